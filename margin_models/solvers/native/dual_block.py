"""A kernel machine's dual on rows whose matrix is at hand.

With c = αy it reads: maximise y·c − ½ cᵀ(K + diag(diagonal_shift))c, with Σ c = 0 and c in a box.
SMO suits many free rows that are far apart, and the active-set method few or crowded ones. Neither is known
beforehand, so SMO runs first, for a fraction of what the other would cost.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg.lapack import dpotrf

from ...linalg.arrays import Array, blocks, summed_sizes
from ...linalg.rounding import ROUNDOFF
from ...problem.features import LARGEST_FACTOR, Features
from ...problem.risk import Risk
from ..monitor import Monitor
from .active_set import CONVERGED, CROWDED, UNFINISHED, lifted_block, pivot
from .smo import smo, steps_before_pivoting, still_finding_free_rows

MOST_NOISE = 0.01  # in the margins
# Compiled code hears neither Ctrl-C nor the clock, so it returns after about a tenth of a second.
_BURST_ENTRIES = 10**8
_BURST_PRODUCTS = 5e8
_MOST_TURNS = 30


@dataclass(eq=False)
class BlockDual:
    """The rows in play. `gradient` is y − (K + diag(diagonal_shift))c."""

    rows: Array
    c: Array
    gradient: Array
    low: Array
    high: Array
    diagonal_shift: Array
    paired: bool

    @classmethod
    def at(cls, c: Array, features: Features, y: Array, risk: Risk, paired: bool) -> "BlockDual":
        """On all rows."""
        gradient = y - features.scores(c) - risk.diagonal_shift * c
        reach = y * risk.upper_bound
        low, high = np.minimum(reach, 0.0), np.maximum(reach, 0.0)
        return cls(np.arange(len(y)), c.copy(), gradient, low, high, risk.diagonal_shift, paired)

    def take(self, kept: Array) -> "BlockDual":
        return BlockDual(
            self.rows[kept],
            self.c[kept],
            self.gradient[kept],
            self.low[kept],
            self.high[kept],
            self.diagonal_shift[kept],
            self.paired,
        )

    @property
    def free(self) -> Array:
        return (self.c > self.low) & (self.c < self.high)

    def violations(self) -> tuple[Array, Array, float]:
        """Each entry's KKT violation upwards and downwards, and the intercept that they are measured from."""
        rise = np.where(self.c < self.high, self.gradient, -np.inf)
        fall = np.where(self.c > self.low, -self.gradient, -np.inf)
        ends = [end for end in (rise.max(), -fall.max()) if math.isfinite(end)]
        level = self.gradient[self.free] if self.free.any() else ends
        b = float(np.median(level)) if self.paired and len(level) else 0.0
        return rise - b, fall + b, b

    def violation(self) -> float:
        rise = float(np.where(self.c < self.high, self.gradient, -np.inf).max())
        fall = -float(np.where(self.c > self.low, self.gradient, np.inf).min())
        return rise + fall if self.paired else max(rise, fall)


@dataclass(eq=False)
class Block:
    """Both methods change `dual` in place."""

    dual: BlockDual
    K: Array
    monitor: Monitor

    def solve(self, enough: float) -> bool:
        """Whether the violation came down to `enough`, or as near as rounding lets it."""
        n = len(self.K)
        opening_steps = 0 if self.dual.c.any() else n
        for _ in range(_MOST_TURNS):
            before = self._free_count()
            if self.by_smo(enough, steps=opening_steps + steps_before_pivoting(before, n)):
                return True
            free = self._free_count()
            if still_finding_free_rows(before, free):
                opening_steps = 0
            elif free > LARGEST_FACTOR:
                return True
            elif (ending := self.by_pivots(enough)) != CROWDED:
                return ending == CONVERGED or self.by_smo(enough, steps=20 * n)
        return False

    def by_smo(self, enough: float, steps: int) -> bool:
        for burst in blocks(steps, _BURST_ENTRIES // len(self.K)):
            if self._run(smo, enough, burst.stop - burst.start):
                return True
            self.monitor.poll()
        return False

    def by_pivots(self, enough: float) -> int:
        """How the active-set method ended. Its answer is dropped if rounding has swamped it."""
        dual = self.dual
        n = len(self.K)
        start = self._factor()
        if start is None:
            return UNFINISHED
        R, free, count, lift = start
        c = dual.c.copy()
        gradient = dual.gradient.copy()
        # An exact answer costs it hardly more. Some pivots for each row are enough, unless it is cycling.
        work = 20.0 * n * (len(R) ** 2 + 20 * n)
        while True:
            ending, count = self._run(pivot, enough / 1000, R, free, count, lift, min(work, _BURST_PRODUCTS))
            work -= _BURST_PRODUCTS
            if ending != UNFINISHED or work <= 0:
                break
            self.monitor.poll()
        lengths = np.sqrt(np.abs(self.K.diagonal()))
        change = dual.c - c
        noise = 8 * ROUNDOFF * float(lengths.max() * (lengths @ np.abs(dual.c)))
        # The objective is quadratic, so its mean gradient along the change gives what it has gained.
        is_sound = noise < MOST_NOISE and (dual.gradient + gradient) @ change >= -2 * noise * summed_sizes(
            change
        )
        if not is_sound:
            dual.c[:] = c
            dual.gradient[:] = gradient
            return UNFINISHED
        return CONVERGED if ending == CONVERGED or dual.violation() <= max(enough, noise) else ending

    def _factor(self) -> tuple[Array, Array, int, float] | None:
        """The last arguments of `pivot`. Rows near a bound go last, from where they are cheapest to drop."""
        dual = self.dual
        n = len(self.K)
        slack = np.minimum(dual.c - dual.low, dual.high - dual.c)
        count = int(np.count_nonzero(slack > 0))
        room = min(count + min(count, 300) + 100, n)
        freest_first = (-slack).argsort()[:room]
        free = freest_first[:count]
        R = np.empty((room, room))
        diagonal = self.K.diagonal()
        typical_entry = float(np.sort(diagonal[free])[count // 2] if count else diagonal[0])
        lift = typical_entry if dual.paired else 0.0
        if count:
            matrix = lifted_block(self.K, dual.diagonal_shift, free, lift)
            factor, failed = dpotrf(matrix.T, lower=True, overwrite_a=True, clean=False)
            if failed:
                return None
            R[:count, :count] = factor.T
        return R, freest_first, count, lift

    def _free_count(self) -> int:
        return int(np.count_nonzero(self.dual.free))

    def _run(self, routine: Any, *further: Any) -> Any:
        dual = self.dual
        problem = (self.K, dual.diagonal_shift, dual.c, dual.gradient, dual.low, dual.high, dual.paired)
        return routine(*problem, *further)
