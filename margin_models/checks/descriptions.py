"""What a result says of its classifier beside the bounds: `margin`, `b_interval` and `support`.

These are reported with no allowance for rounding, so each is refuted only by more than rounding can explain.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from flint import arb

from ..certificate import exact_check
from ..certificate.exact_check import ball, require
from ..linalg.arrays import Array, dense

# Far above the worst rounding of a sum of as many terms as the verifier takes on.
_ROUNDING = 1e-9
# A classifier may have been stretched by 1e-7, to lift rows onto the margin.
_STRETCH = 1e-6


@dataclass(frozen=True, eq=False)
class ScoredClassifier:
    """A classifier of two classes, on its training rows."""

    data: exact_check.Data
    u: Array
    b: float

    @cached_property
    def products(self) -> exact_check.Numbers:
        return self.data.times(ball(self.u))

    def margins_at(self, b: float) -> exact_check.Numbers:
        return ball(self.data.y) * (self.products + b)

    @cached_property
    def margins(self) -> exact_check.Numbers:
        return self.margins_at(self.b)

    @cached_property
    def error(self) -> Array:
        """More than doubles can have lost of each row's score."""
        data = self.data
        u = np.abs(self.u)
        if data.kernel in ("linear", "matrix"):
            return _ROUNDING * (abs(data.X) @ u + abs(self.b))
        X = dense(data.X)
        if data.kernel == "rbf":  # A squared distance is the difference of two larger numbers.
            lengths = np.sqrt(1 + 1e-4 * data.gamma * ((X - X.mean(axis=0)) ** 2).sum(axis=1))
        else:
            lengths = (data.gamma * (X * X).sum(axis=1) + abs(data.coef0)) ** (data.degree / 2)
        return _ROUNDING * (lengths * (lengths @ u) + abs(self.b))


def check_margin(scored: ScoredClassifier, loss: str, margin: float) -> None:
    """It is 1/‖w‖, or for the hard margin the distance to the nearest row."""
    square = exact_check.squared_norm(scored.data, scored.u, scored.products)
    # A square below 1e-300 has lost digits to underflow.
    error = _ROUNDING * abs(square) + 1e-300
    if scored.data.kernel != "linear":
        error += ball(np.abs(scored.u)) @ ball(scored.error)
    level = arb(1)
    if loss == "hard":
        level = exact_check.least(scored.margins) + arb(0, float(scored.error.max()))
    claimed = level * level / margin / margin if margin > 0 else None
    require(
        claimed is not None and not abs(claimed - square) > error,
        f"The classifier's margin is not {margin:.6g}.",
    )


def check_interval(scored: ScoredClassifier, loss: str, interval: tuple[float, float]) -> None:
    """Every b in it is as good as the classifier's. By convexity, it is enough that its ends are."""
    low, high = interval
    require(low <= scored.b <= high, "b lies outside b_interval.")
    require(scored.data.intercept or low == high, "b_interval is wide, though the model has no intercept.")
    slack = _STRETCH * (1 + abs(low) + abs(high)) + float(scored.error.max())

    def cost(margins: exact_check.Numbers) -> arb:
        return (
            -exact_check.least(margins)
            if loss == "hard"
            else exact_check.risk(scored.data, loss, arb(1), margins)
        )

    for end in (low + slack, high - slack):
        if high - low > 2 * slack:
            at_b = cost(scored.margins)
            worse = cost(scored.margins_at(end)) > at_b + _ROUNDING * abs(at_b)
            require(not worse, "An end of b_interval is worse than b.")


def check_support(scored: ScoredClassifier, loss: str, alpha: Array, is_support: Array) -> None:
    """A row is a support vector if its α, relative to the largest, exceeds its room beyond the margin."""
    must = may = alpha > 0
    if loss != "logistic" and alpha.any():
        margins = np.array(scored.margins, dtype=float)
        level = margins.min() if loss == "hard" else 1.0
        shares = alpha if loss == "hard" else alpha / scored.data.weights
        shares = shares / shares.max()
        lead = shares * level - (margins - level)
        doubt = 2 * scored.error
        if loss == "hard":  # The level is itself a rounded margin.
            doubt = doubt + 2 * scored.error.max()
        must = (shares > 1e-11) & (lead > doubt)
        may = may & (lead >= -doubt)
    require(is_support[must].all() and may[is_support].all(), "These are not the support vectors.")
