"""One problem for all the classes, with a row of w and an entry of b for each."""

from dataclasses import dataclass, field
from typing import NamedTuple

import cvxpy as cp
import numpy as np

from ..certificate.fenchel import Fenchel
from ..linalg.arrays import Array
from ..problem.features import Features
from ..problem.losses import Loss, Softmax
from ..problem.problem import Problem
from ..problem.regularisation import Regularisation
from .custom.constrained import Constrained
from .design import Formulation
from .model import Constraints
from .notation import latex
from .parametrisation import AsWeights, OnTheFactor
from .scorer import Scorer
from .single_model import SingleModel


class _JointTerms(NamedTuple):
    w: cp.Variable
    b: cp.Expression
    scores: cp.Expression
    true_scores: cp.Expression  # of each row's class
    pinned: list[cp.Constraint]  # what all of b share changes nothing, and is held at 0


@dataclass(frozen=True, eq=False, repr=False)
class Joint(SingleModel):
    """Crammer and Singer's SVM: minimise ‖w‖² + λ Σ loss(m), where m is the lead of a row's own class."""

    loss: Loss = field(kw_only=True)

    def subject_to(self, constraints: Constraints) -> Constrained:
        return Constrained.of(self, constraints)

    def typeset(self) -> str:
        return latex(self.name, self.loss, self.penalty, self.data.weights, linear=self.linear, joint=True)

    def _parametrisation(self) -> AsWeights:
        classes = len(self.data.labels)
        return (
            AsWeights(classes=classes)
            if self.linear
            else OnTheFactor(*self.kernel_and_factor, classes=classes)
        )

    def _classifier(self) -> _JointTerms:
        data = self.data
        classes = len(data.labels)
        X = data.X if self.linear else self.kernel_and_factor[1]
        scorer = Scorer(X, data.y, data.intercept, classes)
        w, b, scores = scorer.w, scorer.b, scorer.scores
        pinned = [cp.sum(b) == 0] if data.intercept else []
        return _JointTerms(w, b, scores, scores[np.arange(len(data.y)), data.y], pinned)

    def write(self) -> Formulation:
        w, b, scores, true_scores, pinned = self._classifier()
        rows, rivals = np.nonzero(self.data.y[:, None] != np.arange(w.shape[0]))
        lead = cp.Variable(len(self.data.y), name="lead")
        losses, constraints = self.loss.expression(lead)
        objective = self.penalty.expression(w) + _lam() * (self.data.weights @ losses)
        constraints += [true_scores[rows] - scores[rows, rivals] >= lead[rows], *pinned]
        return Formulation(cp.Problem(cp.Minimize(objective), constraints), w, b)


@dataclass(frozen=True, eq=False, repr=False)
class MultinomialModel(Joint):
    """minimise Σ −log softmax(scores)[y] + λ‖w‖²."""

    def write(self) -> Formulation:
        w, b, scores, true_scores, pinned = self._classifier()
        losses = cp.log_sum_exp(scores, axis=1) - true_scores
        objective = self.data.weights @ losses + _lam() * self.penalty.expression(w)
        return Formulation(cp.Problem(cp.Minimize(objective), pinned), w, b)

    @property
    def is_conic(self) -> bool:
        return False

    @property
    def sign(self) -> int:
        return 1

    def core(self, features: Features, regularisation: Regularisation) -> Problem:
        return Problem(features, Softmax(len(self.data.labels)), self.penalty, self.data, regularisation)

    def certifier(self, features: Features, regularisation: Regularisation) -> Fenchel:
        return Fenchel(self.core(features, regularisation), self.kernel)

    def centred_intercept(self, u: Array, b: Array) -> Array:
        return self.linear_features.offset(u, np.asarray(b), 1) if self.linear else np.asarray(b)


def _lam() -> cp.Parameter:
    return cp.Parameter(nonneg=True, name="lam")
