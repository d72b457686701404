"""The twin SVM of Jayadeva, Khemchandani and Chandra (2007), with the penalty of Shao and others (2011)."""

from dataclasses import dataclass

import cvxpy as cp
import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

import margin_models as mm


@dataclass
class TwinSVM(ClassifierMixin, BaseEstimator):
    """Each of two classes has a plane of its own, and a row goes to the nearer one."""

    C: float = 1.0
    ridge: float = 1.0

    def fit(self, X, y):
        first, second = self.classes_ = np.unique(y)
        self.planes_ = [self.plane(X[y == label], X[y != label]) for label in (first, second)]
        return self

    def plane(self, own, others):
        """Close to its own rows, with the others on one side of it. Its w has length 1."""
        w, b = cp.Variable(own.shape[1]), cp.Variable()
        closeness = cp.sum_squares(own @ w + b) / 2
        intrusion = cp.sum(cp.pos(1 + others @ w + b))
        penalty = (cp.sum_squares(w) + cp.square(b)) / 2
        mm.solve(cp.Problem(cp.Minimize(closeness + self.C * intrusion + self.ridge * penalty)))
        length = np.linalg.norm(w.value)
        return w.value / length, b.value / length

    def decision_function(self, X):
        to_first, to_second = (np.abs(X @ w + b) for w, b in self.planes_)
        return to_first - to_second

    def predict(self, X):
        return self.classes_[(self.decision_function(X) > 0).astype(int)]
