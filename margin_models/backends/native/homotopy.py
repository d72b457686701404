"""The hinge's multipliers as a piecewise-linear function of C (Hastie, Rosset, Tibshirani and Zhu, 2004).

Each piece's direction solves a small quadratic program over the rows on the margin. Unlike a linear system on
a guessed set, that is well defined where rows tie, repeat, or outnumber the dimensions (Ong, Shao and Yang,
2010).
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import linalg

from ...numerics.arrays import EPS, Array

_TIED = 1e-9
_MOST_DRIFT = 1e-7  # in the margins
_MOST_IDLE_STEPS = 20
_MOST_PIECES_A_ROW = 60

Restart = Callable[[float], tuple[Array, float]]  # C ↦ α and b, by another solver


class Piece(NamedTuple):
    """From C on, the multipliers are alpha + (C′ − C) × slope."""

    C: float
    alpha: Array
    slope: Array


@dataclass(eq=False)
class Homotopy:
    Q: Array  # yᵢ yⱼ k(xᵢ, xⱼ)
    y: Array
    weights: Array
    intercept: bool
    restart: Restart

    def pieces(self) -> Iterator[Piece]:
        Q, y, weights = self.Q, self.y, self.weights
        C, alpha, idle, leap = 0.0, np.zeros(len(y)), 0, 1e-5
        b, slope = self._first_slope()
        sizes = np.sqrt(np.abs(np.diagonal(Q)))
        for _ in range(_MOST_PIECES_A_ROW * len(y) + 100):
            excess, noise = Q @ alpha + y * b - 1, 8 * EPS * sizes.max() * (sizes @ alpha)
            empty, full = alpha <= 0, alpha >= C * weights
            drift = max(np.max(-excess, where=~full, initial=0), np.max(excess, where=~empty, initial=0))
            if drift > _MOST_DRIFT + 100 * noise or idle > _MOST_IDLE_STEPS:
                if noise > 1e-4 or leap > 1e3:  # Rounding hides the margin from here on.
                    return
                ahead, leap = max(C, 1e-3 / float(sizes.max() * (sizes @ weights))) * (1 + leap), 4 * leap
                found, b = self.restart(ahead)
                found = self._snapped(found, ahead, 1e-7)
                yield Piece(C, alpha, (found - alpha) / (ahead - C))
                C, alpha, idle = ahead, found, 0
                continue
            tied = (np.abs(excess) <= _TIED + noise + drift) | ~(empty | full)
            if C and not np.any(full & ~tied):  # This is the hard margin, which no larger C changes.
                yield Piece(C, alpha, np.zeros_like(alpha))
                return
            # The multipliers themselves, over C, are a direction that is always feasible.
            slope = np.where(full, weights, alpha / C) if C else slope
            slope, slope_b = self._slope(slope, np.flatnonzero(tied), empty, full)
            yield Piece(C, alpha, slope)
            rate = Q @ slope + y * slope_b
            moving = ~tied & (np.abs(rate) > 1e-12 * sizes.max() * (sizes @ np.abs(slope)))
            steps = np.r_[
                -excess[moving] / rate[moving],
                -alpha[slope < 0] / slope[slope < 0],
                (C * weights - alpha)[rising := slope > weights] / (slope - weights)[rising],
            ]
            step = float(steps.min(where=steps > 0, initial=math.inf))
            if step > 1e9 * C > 0 or step == math.inf:
                return
            idle, leap = (idle + 1, leap) if step <= 1e-12 * C else (0, max(leap / 2, 1e-5))
            C, b = C + step, b + step * slope_b
            alpha = self._snapped(alpha + step * slope, C, 1e-11)

    def _snapped(self, alpha: Array, C: float, within: float) -> Array:
        bound = C * self.weights
        return np.where(
            alpha >= (1 - within) * bound, bound, alpha * (alpha > within * min(alpha.max(), bound.max()))
        )

    def _first_slope(self) -> tuple[float, Array]:
        """At C = 0 the heavier class lies on the margin, and its multipliers balance the other's at least
        cost.
        """
        from .smo import smo

        y, weights = self.y, self.weights
        if not self.intercept:
            return 0.0, weights.copy()
        heavier = 1.0 if weights @ y >= 0 else -1.0
        rows, slope = np.flatnonzero(y == heavier), weights.copy()
        slope[rows] *= weights[y != heavier].sum() / weights[rows].sum()
        own, gradient, zeros = slope[rows], -self.Q[rows] @ slope, np.zeros(len(rows))
        enough = 1e-6 * float(np.abs(gradient).max())
        smo(
            self.Q[np.ix_(rows, rows)],
            zeros,
            own,
            gradient,
            zeros,
            weights[rows],
            True,
            enough,
            200 * len(rows),
        )
        slope[rows] = own
        return heavier, slope

    def _slope(self, slope: Array, tied: Array, empty: Array, full: Array) -> tuple[Array, float]:
        """Minimise dᵀQd over the tied rows by active sets, from a feasible d. b's slope is the balance's
        multiplier.
        """
        if not len(tied):
            return slope, 0.0
        Q, y, d = self.Q[np.ix_(tied, tied)], self.y[tied] * self.intercept, slope[tied]
        low, high = np.where(empty[tied], 0, -np.inf), np.where(full[tied], self.weights[tied], np.inf)
        free, gradient = (d > low) & (d < high), self.Q[tied] @ slope
        free[0] |= self.intercept and not free.any()
        unit, slope_b = float(np.abs(Q).max()) or 1.0, 0.0
        noise = 1e-12 * unit * float(np.abs(slope).sum())
        for _ in range(10 * len(tied) + 20):
            own = np.flatnonzero(free)
            system = np.block([[Q[np.ix_(own, own)], unit * y[own, None]], [unit * y[own], 0]])
            solved = linalg.lstsq(system, np.r_[-gradient[own], 0], 1e-14, lapack_driver="gelsy")[0]
            change, slope_b = solved[:-1] * (len(own) > self.intercept), unit * solved[-1]
            with np.errstate(all="ignore"):
                room = np.where(
                    change == 0, np.inf, (np.where(change > 0, high[own], low[own]) - d[own]) / change
                )
            length = min(room.min(initial=1.0), 1.0)
            d[own] += length * change
            gradient = gradient + length * (Q[:, own] @ change)
            if length < 1:
                stopped = own[room.argmin()]
                d[stopped], free[stopped] = (high if change[room.argmin()] > 0 else low)[stopped], False
                continue
            urge = np.where(free, 0, np.where(d <= low, -1, 1) * (gradient + y * slope_b))
            if urge.max() <= noise:
                break
            free[urge.argmax()] = True
        slope = slope.copy()
        slope[tied] = np.clip(d, low, high)
        return slope, slope_b
