"""The best fit that uses only the intercept and the unpenalised features. It is the same at every C."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg, special

from ..linalg.arrays import EPS, Array
from ..problem.losses import Loss

_MOST_STEPS = 100
_MOST_HALVINGS = 40
# Newton's method doubles its digits, so the step that gains less than this share is the last that matters.
_NEGLIGIBLE_GAIN = 1e-20
# A risk that falls to this share of its first value is on its way to 0.
_VANISHED = 1e-14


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


def two_class_null_model(columns: Array, y: Array, weights: Array, loss: Loss) -> NullModel:
    basis = _orthonormal(columns)

    def risk(scores: Array) -> float:
        return float(weights @ loss.value(y * scores))

    def coefficients(scores: Array) -> Array:
        slope, _ = loss.derivatives(y * scores)
        return -weights * slope * y

    def hessian(scores: Array) -> Array:
        _, curvature = loss.derivatives(y * scores)
        return (basis.T * (weights * curvature)) @ basis

    return _by_newton(basis, np.zeros(len(y)), risk, coefficients, hessian)


def multinomial_null_model(columns: Array, y: Array, weights: Array) -> NullModel:
    basis = _orthonormal(columns)
    classes = y.max() + 1
    is_member = y[:, None] == np.arange(classes)

    def risk(scores: Array) -> float:
        return -float(weights @ special.log_softmax(scores, axis=1)[is_member])

    def coefficients(scores: Array) -> Array:
        return weights[:, None] * (is_member - special.softmax(scores, axis=1))

    def hessian(scores: Array) -> Array:
        p = special.softmax(scores, axis=1)
        blocks = np.empty((basis.shape[1], classes, basis.shape[1], classes))
        for k, other in np.ndindex(classes, classes):
            curvature = weights * p[:, k] * (float(k == other) - p[:, other])
            blocks[:, k, :, other] = (basis.T * curvature) @ basis
        return blocks.reshape(basis.shape[1] * classes, -1)

    return _by_newton(basis, np.zeros(is_member.shape), risk, coefficients, hessian)


def _orthonormal(columns: Array) -> Array:
    """A basis of their span, which frees the fit from their units and from any that are dependent."""
    sizes = np.abs(columns).max(axis=0)
    if not sizes.any():
        return columns[:, :0]
    return linalg.orth(columns[:, sizes > 0] / sizes[sizes > 0])


def _by_newton(
    basis: Array,
    scores: Array,
    risk: Callable[[Array], float],
    coefficients: Callable[[Array], Array],
    hessian: Callable[[Array], Array],
) -> NullModel:
    """Minimise the risk over the scores that the basis spans."""
    if basis.shape[1] == 0:
        return NullModel(scores, coefficients(scores), separates=False)
    first_risk = risk(scores)
    for _ in range(_MOST_STEPS):
        current_risk = risk(scores)
        if current_risk <= _VANISHED * first_risk:
            return NullModel(scores, coefficients(scores), separates=True)
        downhill = basis.T @ coefficients(scores)
        step = linalg.lstsq(hessian(scores), downhill.ravel(), cond=1e-13)[0].reshape(downhill.shape)
        change = basis @ step
        for _ in range(_MOST_HALVINGS):
            if risk(scores + change) <= current_risk * (1 + 16 * EPS):
                break
            change = change / 2
        scores = scores + change
        if np.vdot(step, downhill) <= _NEGLIGIBLE_GAIN * current_risk:
            break
    return NullModel(scores, coefficients(scores), separates=False)
