"""The ramp-loss SVM, by the concave–convex procedure of Collobert, Sinz, Weston and Bottou (2006)."""

from dataclasses import dataclass

import cvxpy as cp
import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

import margin_models as mm


@dataclass
class RampSVM(ClassifierMixin, BaseEstimator):
    """For two classes. The ramp pos(1 - m) - pos(s - m) is a hinge that stops growing below the margin s."""

    C: float = 1.0
    s: float = 0.0
    max_rounds: int = 20

    def fit(self, X, y):
        _, positive = self.classes_ = np.unique(y)
        w, b = cp.Variable(X.shape[1]), cp.Variable()
        margins = cp.multiply(np.where(y == positive, 1, -1), X @ w + b)
        svm = cp.sum_squares(w) / 2 + self.C * cp.sum(cp.pos(1 - margins))
        outliers = np.zeros(len(y))  # so the first round is the SVM
        for _ in range(self.max_rounds):
            tangent = self.C * outliers @ (margins - self.s)  # of the concave part, at the last answer
            mm.solve(cp.Problem(cp.Minimize(svm + tangent)))
            earlier, outliers = outliers, margins.value < self.s
            if np.array_equal(earlier, outliers):
                break
        self.w_, self.b_ = w.value, b.value
        return self

    def decision_function(self, X):
        return X @ self.w_ + self.b_

    def predict(self, X):
        return self.classes_[(self.decision_function(X) > 0).astype(int)]
