"""The hinge's multipliers as a piecewise-linear function of C (Hastie, Rosset, Tibshirani and Zhu, 2004).

Each piece's direction solves a small quadratic program over the rows on the margin. Unlike a linear system
on a guessed set, that is well defined where rows tie, repeat, or outnumber the dimensions
(Ong, Shao and Yang, 2010).
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import linalg

from ...linalg.arrays import EPS, Array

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
        Q = self.Q
        y = self.y
        weights = self.weights
        C = 0.0
        alpha = np.zeros(len(y))
        idle = 0
        leap = 1e-5
        b, slope = self._first_slope()
        sizes = np.sqrt(np.abs(np.diagonal(Q)))
        for _ in range(_MOST_PIECES_A_ROW * len(y) + 100):
            excess = Q @ alpha + y * b - 1
            noise = 8 * EPS * sizes.max() * (sizes @ alpha)
            empty = alpha <= 0
            full = alpha >= C * weights
            drift = max(np.max(-excess, where=~full, initial=0), np.max(excess, where=~empty, initial=0))
            if drift > _MOST_DRIFT + 100 * noise or idle > _MOST_IDLE_STEPS:
                if noise > 1e-4 or leap > 1e3:  # Rounding hides the margin from here on.
                    return
                ahead = max(C, 1e-3 / float(sizes.max() * (sizes @ weights))) * (1 + leap)
                leap = 4 * leap
                alpha_ahead, b = self.restart(ahead)
                alpha_ahead = self._snapped(alpha_ahead, ahead, within=1e-7)
                yield Piece(C, alpha, (alpha_ahead - alpha) / (ahead - C))
                C = ahead
                alpha = alpha_ahead
                idle = 0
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
            rising = slope > weights
            steps = np.r_[
                -excess[moving] / rate[moving],
                -alpha[slope < 0] / slope[slope < 0],
                (C * weights - alpha)[rising] / (slope - weights)[rising],
            ]
            step = float(steps.min(where=steps > 0, initial=math.inf))
            if step == math.inf or (C > 0 and step > 1e9 * C):
                return
            if step <= 1e-12 * C:
                idle += 1
            else:
                idle = 0
                leap = max(leap / 2, 1e-5)
            C = C + step
            b = b + step * slope_b
            alpha = self._snapped(alpha + step * slope, C, within=1e-11)

    def _snapped(self, alpha: Array, C: float, within: float) -> Array:
        bound = C * self.weights
        is_clear_of_zero = alpha > within * min(alpha.max(), bound.max())
        return np.where(alpha >= (1 - within) * bound, bound, alpha * is_clear_of_zero)

    def _first_slope(self) -> tuple[float, Array]:
        """b at C = 0, and the slope of the multipliers there.

        The heavier class lies on the margin, and its multipliers balance the other's at least cost.
        """
        from .smo import smo

        y = self.y
        weights = self.weights
        if not self.intercept:
            return 0.0, weights.copy()
        heavier = 1.0 if weights @ y >= 0 else -1.0
        rows = np.flatnonzero(y == heavier)
        slope = weights.copy()
        slope[rows] *= weights[y != heavier].sum() / weights[rows].sum()
        heavier_slope = slope[rows]
        gradient = -self.Q[rows] @ slope
        zeros = np.zeros(len(rows))
        enough = 1e-6 * float(np.abs(gradient).max())
        paired = True
        most_steps = 200 * len(rows)
        block = self.Q[np.ix_(rows, rows)]
        smo(block, zeros, heavier_slope, gradient, zeros, weights[rows], paired, enough, most_steps)
        slope[rows] = heavier_slope
        return heavier, slope

    def _slope(self, slope: Array, tied: Array, empty: Array, full: Array) -> tuple[Array, float]:
        """Minimise dᵀQd over the tied rows by active sets, from a feasible d.

        The slope of b is the multiplier of the classes' balance.
        """
        if not len(tied):
            return slope, 0.0
        Q = self.Q[np.ix_(tied, tied)]
        y = self.y[tied] * self.intercept
        d = slope[tied]
        low, high = np.where(empty[tied], 0, -np.inf), np.where(full[tied], self.weights[tied], np.inf)
        free = (d > low) & (d < high)
        gradient = self.Q[tied] @ slope
        if self.intercept and not free.any():
            free[0] = True
        unit = float(np.abs(Q).max()) or 1.0
        slope_b = 0.0
        noise = 1e-12 * unit * float(np.abs(slope).sum())
        for _ in range(10 * len(tied) + 20):
            rows = np.flatnonzero(free)
            system = np.block([[Q[np.ix_(rows, rows)], unit * y[rows, None]], [unit * y[rows], 0]])
            solved = linalg.lstsq(system, np.r_[-gradient[rows], 0], cond=1e-14, lapack_driver="gelsy")[0]
            # With an intercept the classes must stay in balance, so one row cannot move alone.
            can_move = len(rows) > (1 if self.intercept else 0)
            change = solved[:-1] if can_move else np.zeros(len(rows))
            slope_b = unit * solved[-1]
            bounds = np.where(change > 0, high[rows], low[rows])
            with np.errstate(all="ignore"):
                room = np.where(change == 0, np.inf, (bounds - d[rows]) / change)
            length = min(room.min(initial=1.0), 1.0)
            d[rows] += length * change
            gradient = gradient + length * (Q[:, rows] @ change)
            if length < 1:
                blocking = room.argmin()
                d[rows[blocking]] = bounds[blocking]
                free[rows[blocking]] = False
                continue
            urge = np.where(free, 0, np.where(d <= low, -1, 1) * (gradient + y * slope_b))
            if urge.max() <= noise:
                break
            free[urge.argmax()] = True
        slope = slope.copy()
        slope[tied] = np.clip(d, low, high)
        return slope, slope_b
