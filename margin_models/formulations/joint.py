"""One problem for all the classes, with a row of w and an entry of b for each."""

from dataclasses import dataclass

import cvxpy as cp
import numpy as np

from ..certificate.multinomial import MultinomialFenchel
from ..numerics.arrays import Array
from ..problem.features import Features
from ..problem.multinomial import Multinomial
from ..problem.regularisation import Regularisation
from .design import Formulation
from .model import Model
from .reading import AsWeights, OnTheFactor


@dataclass(frozen=True, eq=False, repr=False)
class Joint(Model):
    """Crammer and Singer's SVM: minimise ‖w‖² + λ Σ loss(m), where m is the lead of a row's own class."""

    def _reading(self) -> AsWeights:
        classes = len(self.data.labels)
        return (
            AsWeights(classes=classes)
            if self.linear
            else OnTheFactor(*self.kernel_and_factor, classes=classes)
        )

    def _scores(self) -> tuple[cp.Variable, cp.Expression, cp.Expression, cp.Expression, list[cp.Constraint]]:
        """w, b, the scores, each row's own score, and the constraint that pins down what all of b share."""
        data, classes = self.data, len(self.data.labels)
        X = data.X if self.linear else self.kernel_and_factor[1]
        w = cp.Variable((classes, X.shape[1]), name="w")
        b = cp.Variable(classes, name="b") if data.intercept else cp.Constant(np.zeros(classes))
        scores = X @ w.T + np.ones((len(data.y), 1)) @ cp.reshape(b, (1, classes), order="C")
        return w, b, scores, scores[np.arange(len(data.y)), data.y], [cp.sum(b) == 0] * data.intercept

    def write(self) -> Formulation:
        assert self.loss is not None
        (w, b, scores, own, pinned), y = self._scores(), self.data.y
        lead, (rows, rivals) = (
            cp.Variable(len(y), name="lead"),
            np.nonzero(y[:, None] != np.arange(w.shape[0])),
        )
        losses, constraints = self.loss.expression(lead)
        objective = self.penalty.expression(w) + _lam() * (self.data.weights @ losses)
        constraints += [own[rows] - scores[rows, rivals] >= lead[rows], *pinned]
        return Formulation(cp.Problem(cp.Minimize(objective), constraints), w, b)


@dataclass(frozen=True, eq=False, repr=False)
class MultinomialModel(Joint):
    """minimise Σ −log softmax(scores)[y] + λ‖w‖²."""

    def write(self) -> Formulation:
        w, b, scores, own, pinned = self._scores()
        losses = cp.log_sum_exp(scores, axis=1) - own
        objective = self.data.weights @ losses + _lam() * self.penalty.expression(w)
        return Formulation(cp.Problem(cp.Minimize(objective), pinned), w, b)

    @property
    def is_conic(self) -> bool:
        return False

    @property
    def sign(self) -> int:
        return 1

    def core(self, features: Features, regularisation: Regularisation) -> Multinomial:
        return Multinomial(features, self.penalty, self.data, regularisation)

    def certifier(self, features: Features, regularisation: Regularisation) -> MultinomialFenchel:
        return MultinomialFenchel(self.core(features, regularisation))

    def centred_intercept(self, u: Array, b: Array) -> Array:
        offsets = map(self.linear_features.offset, u.T, b, [1] * len(b)) if self.linear else b
        return np.array(list(offsets))


def _lam() -> cp.Parameter:
    return cp.Parameter(nonneg=True, name="lam")
