"""The best fit that uses only the intercept and the unpenalised features. It is the same at every C."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg

from ..linalg.arrays import Array
from ..linalg.newton_systems import System
from ..problem.features import LinearFeatures, Poll
from ..problem.labelling import Labelling
from ..problem.losses import Loss
from ..problem.risk import Risk
from ..solvers.native.newton import Descent, Subproblem

# Beside this many times the risk, the ridge that `Descent` adds is far below rounding.
_UNPENALISED = 1e40
# Newton's method doubles its digits, so the step that gains less than this share is the last that matters.
_NEGLIGIBLE_GAIN = 1e-20
# A risk that falls to this share of its first value is on its way to 0.
_VANISHED = 1e-14
_ON_THE_KINK = 1e-13


@dataclass(frozen=True, eq=False)
class NullModel:
    scores: Array
    coefficients: Array  # αy at C = 1: minus the risk's gradient in the scores
    separates: bool  # its risk is 0, or tends to 0

    def with_steepest_slope(self, slope: float, weights: Array) -> "NullModel":
        """Scaled so that the greatest α is `slope` times its row's weight."""
        if self.separates:
            return self
        steepest = np.abs(self.coefficients / weights).max()
        return replace(self, coefficients=self.coefficients * (slope / steepest))


class _LeastNormDescent(Descent):
    """The Hessian is singular along a column that separates some rows, and no step may run off along it."""

    def newton_system(self, poll: Poll, fallback_curvature: float = 1.0) -> System:
        features = self.problem.features
        assert isinstance(features, LinearFeatures)
        basis = features.X
        labelling = self.problem.labelling
        curvature = labelling.curvature(self.curvature)
        n, size = basis.shape
        scores_per_row = np.size(self.point.b)
        hessian = np.empty((size, scores_per_row, size, scores_per_row))
        for k, unit in enumerate(np.eye(scores_per_row)):
            change = np.tile(unit, n).reshape(n, *np.shape(self.point.b))
            bends = labelling.coefficients(curvature.bend(labelling.margins(change))).reshape(n, -1)
            for other, bend in enumerate(bends.T):
                hessian[:, k, :, other] = (basis.T * bend) @ basis
        matrix = hessian.reshape(size * scores_per_row, -1)
        return lambda g, g_b: (linalg.lstsq(matrix, g.ravel(), cond=1e-13)[0].reshape(g.shape), 0 * g_b)


def fit_null_model(columns: Array, labelling: Labelling, loss: Loss, weights: Array) -> NullModel:
    """Minimise the risk over the scores that the columns span."""
    risk = Risk(loss, 1.0, weights)
    scores = np.zeros((len(weights), *np.shape(labelling.prior(weights))))
    first_risk = risk.values(labelling.margins(scores)).sum()
    basis = _orthonormal(columns)
    separates = False
    if size := basis.shape[1]:
        features = LinearFeatures.of(basis, centred=False, uncertainty=np.zeros(size))
        problem = Subproblem(features, labelling, intercept=False)
        start = problem.point(basis.T @ scores, np.zeros(scores.shape[1:]))
        descent = _LeastNormDescent(problem, replace(risk, C=_UNPENALISED / weights.mean()), start)
        for _ in descent.steps(_NEGLIGIBLE_GAIN, iterate=lambda: None, poll=lambda: None):
            if separates := bool(risk.values(descent.point.margins).sum() <= _VANISHED * first_risk):
                break
        scores = basis @ descent.point.u
    alpha, _ = risk.multipliers(labelling.margins(scores))
    if loss.has_quadratic_dual:  # A step may end on the kink of a row, and leave it the margin's rounding.
        alpha[alpha <= _ON_THE_KINK * weights] = 0
    return NullModel(scores, labelling.coefficients(alpha), separates)


def _orthonormal(columns: Array) -> Array:
    """A basis of their span, which frees the fit from their units and from any that are dependent."""
    sizes = np.abs(columns).max(axis=0)
    if not sizes.any():
        return columns[:, :0]
    return linalg.orth(columns[:, sizes > 0] / sizes[sizes > 0])
