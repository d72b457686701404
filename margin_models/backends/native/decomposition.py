"""The dual of a large kernel machine, one working set at a time.

In the coefficients c = αy it reads: maximise y·c − ½ cᵀ(K + diag(softness))c, with Σ c = 0 and c in a box.
Rows that seem sure to stay at a bound are set aside (shrinking), and are checked again after each stage.
"""

import itertools
import math
from dataclasses import dataclass, replace

import numpy as np

from ...certificate import Candidate, OutOfBudget, Referee
from ...kernels import Pairing
from ...losses import MarginLoss
from ...numerics.arrays import Array, blocks, largest
from ...spaces import LARGEST_FACTOR, HeldKernel, KernelSpace
from .lagrangian import State, estimated_gap, finish, rounds
from .margin import is_exact
from .newton import Point, Problem
from .row_cache import HeldRows, RowCache
from .smo import smo

_SMALLEST_SET = 512
_FEW_ROWS = 250
# Compiled code hears neither Ctrl-C nor the clock, so it returns after about a tenth of a second.
_BURST_ENTRIES = 10**8
_MOST_STAGES = 40
_ROUGH_UP_TO_C = 100
_MOST_SETS = 2000  # in one stage
_FIRST_VIOLATION = 1e-2
_MOST_NEWTON_ROUNDS = 25
_MOST_NOISE = 0.01  # in the margins
# Working sets in one stage that neither SMO nor Newton's method could solve, before the stage is given up.
_MOST_FAILURES = 3


@dataclass(eq=False)
class _Dual:
    """The rows in play. `gradient` is y − (K + diag(softness))c."""

    rows: Array
    c: Array
    gradient: Array
    low: Array
    high: Array
    paired: bool

    def take(self, kept: Array) -> "_Dual":
        parts = self.rows[kept], self.c[kept], self.gradient[kept], self.low[kept], self.high[kept]
        return _Dual(*parts, self.paired)

    @property
    def free(self) -> Array:
        return (self.c > self.low) & (self.c < self.high)

    def urges(self) -> tuple[Array, Array, float]:
        """How much each entry wants to rise and to fall, and the intercept that these are measured from."""
        rise, fall = (
            np.where(self.c < self.high, self.gradient, -np.inf),
            np.where(self.c > self.low, -self.gradient, -np.inf),
        )
        ends = [end for end in (rise.max(), -fall.max()) if math.isfinite(end)]
        level = self.gradient[self.free] if self.free.any() else ends
        b = float(np.median(level)) if self.paired and len(level) else 0.0
        return rise - b, fall + b, b

    def violation(self) -> float:
        rise = float(np.where(self.c < self.high, self.gradient, -np.inf).max())
        fall = -float(np.where(self.c > self.low, self.gradient, np.inf).min())
        return rise + fall if self.paired else max(rise, fall)


class Decomposition:
    def __init__(
        self, space: KernelSpace, y: Array, intercept: bool, loss: MarginLoss, memory: float, referee: Referee
    ) -> None:
        self.space, self.y, self.intercept, self.loss, self.referee = space, y, intercept, loss, referee
        # A working set's matrix is held up to four times over while it is factored; the cache has the rest.
        self.largest_set = max(min(int(math.sqrt(memory / 64)), LARGEST_FACTOR + 1000), 32)
        self.cache_memory = max(memory - 32 * self.largest_set**2, 0)
        self.c = np.zeros(space.n)
        self.seconds_per_entry = 0.0
        self.random = np.random.default_rng(0)

    def solve(self, alpha: Array) -> None:
        """`alpha` must be feasible."""
        referee, self.c = self.referee, alpha * self.y
        enough, best_gap, stalls = _FIRST_VIOLATION, math.inf, 0
        with referee.offering_at_last(self._candidate):
            dual = self._all_rows()
            # The first stage finds the support vectors. Single precision does for that, unless C is large.
            pairing = (
                self.space.pairing.rough() if self.loss.price.max() <= _ROUGH_UP_TO_C else self.space.pairing
            )
            for _ in range(_MOST_STAGES):
                self._stage(dual, enough, pairing)
                pairing = self.space.pairing
                dual = self._all_rows()
                problem, state = self._as_primal(dual, self.space, self.loss)
                gap = estimated_gap(problem, self.loss, state)
                if gap <= referee.tol or referee.tracing or enough <= 1e-9:
                    self.referee.offer(self._candidate())
                stalls = 0 if gap < best_gap / 2 else stalls + 1
                best_gap = min(gap, best_gap)
                if referee.satisfied or stalls > 5:
                    break
                enough = max(enough * min(max(referee.tol / max(gap, 1e-300) / 10, 1e-6), 0.2), 1e-13)
            if not (is_exact(referee) or (referee.satisfied and dual.violation() < 1e-9)):
                self._finish(dual)

    def _candidate(self) -> Candidate:
        return Candidate(self.c.copy(), 0.0, self.c * self.y)

    def _all_rows(self) -> _Dual:
        gradient = self.y - self.space.scores(self.c) - self.loss.softness * self.c
        low, high = np.where(self.y > 0, 0, -self.loss.cap), np.where(self.y > 0, self.loss.cap, 0)
        return _Dual(np.arange(self.space.n), self.c.copy(), gradient, low, high, self.intercept)

    def _stage(self, dual: _Dual, enough: float, pairing: Pairing) -> None:
        cache: HeldRows | RowCache | None = None
        rough, failures = pairing.is_rough, 0
        for _ in range(_MOST_SETS):
            violation = dual.violation()
            lost_in_rounding = np.max(self.space.score_error(self.c)) > _MOST_NOISE
            if violation <= enough or failures >= (1 if rough else _MOST_FAILURES) or lost_in_rounding:
                return
            self._start_iteration()
            rise, fall, _ = dual.urges()
            in_play = np.maximum(rise, fall) >= -violation / 2 - 0.02
            if np.count_nonzero(in_play) < 0.6 * len(in_play):
                dual, rise, fall, cache = dual.take(in_play), rise[in_play], fall[in_play], None
            if cache is None:
                space = self.space
                cache = (
                    HeldRows(space, dual.rows)
                    if isinstance(space, HeldKernel)
                    else RowCache(pairing, dual.rows, self.cache_memory)
                )
            chosen = self._working_set(dual, rise, fall)
            block = dual.take(chosen)
            # Stopping short lets rows be set aside. That pays, unless the block must be computed again.
            settled = isinstance(cache, RowCache) or len(rise) <= _FEW_ROWS or violation <= _FIRST_VIOLATION
            at_once = settled and len(chosen) == len(rise)
            wanted = enough if at_once else max(enough / 2, violation / 10)
            failures += not self._improve(block, cache.block(chosen), wanted, rough)
            change = block.c - dual.c[chosen]
            moved = np.flatnonzero(change)
            if len(moved) == 0:
                return
            self.c[block.rows] = dual.c[chosen] = block.c
            if len(chosen) < len(rise):
                start = self.referee.elapsed
                dual.gradient -= cache.combination(chosen[moved], change[moved], block.free[moved])
                if not self.seconds_per_entry:
                    self.seconds_per_entry = (self.referee.elapsed - start) / (len(moved) * len(rise))
            dual.gradient[chosen] = block.gradient

    def _start_iteration(self) -> None:
        """Stop early enough to leave time for the certificate, which evaluates every support vector's row."""
        referee = self.referee
        if referee.seconds_left < 0.5 * self.seconds_per_entry * self.space.n * np.count_nonzero(self.c):
            raise OutOfBudget(f"the time limit of {referee.time_limit:g} s")
        referee.start_iteration()

    def _working_set(self, dual: _Dual, rise: Array, fall: Array) -> Array:
        """The free rows, as far as they fit, and those that most want to move each way."""
        free = np.flatnonzero(dual.free)
        fresh = min(_SMALLEST_SET, self.largest_set // 2)
        if len(dual.rows) <= min(len(free) + 2 * fresh, self.largest_set):
            return np.arange(len(dual.rows))
        room = self.largest_set - fresh
        free = free[largest(np.maximum(rise, fall)[free], room)]
        chosen = [free]
        for urge in (rise.copy(), fall.copy()):
            urge[free] = -np.inf
            # The worst offenders crowd together, and mending a few mends them all. A random sample of
            # offenders spreads over the data, so that most of its rows move, and move only once.
            priority = np.where(urge > 0, self.random.random(len(urge)), urge)
            priority[largest(urge, fresh // 128 + 1)] = 1
            chosen.append(largest(priority, fresh // 2))
        return np.unique(np.concatenate(chosen))

    def _improve(self, block: _Dual, K: Array, enough: float, rough: bool) -> bool:
        """SMO, and Newton's method if SMO has spent as much as that would. False if both fall short."""
        loss = self.loss.take(block.rows)
        # Newton's method needs only a few steps from near the answer, and none helps on a rough block.
        near = block.violation() <= 10 * _FIRST_VIOLATION and not rough
        free = int(np.count_nonzero(block.free))
        steps = 1500 + (free**2 // 12 if near else 20 * len(K) + free**2 // 4)
        quadratic, box = (K, loss.softness, block.c, block.gradient), (block.low, block.high, block.paired)
        for burst in blocks(steps, _BURST_ENTRIES // len(K)):
            if converged := smo(*quadratic, *box, enough, burst.stop - burst.start):
                break
            self.referee.poll()
        if converged or np.count_nonzero(block.free) > LARGEST_FACTOR:
            return True
        if rough:  # Single precision has made K indefinite, which Newton's method cannot bear.
            return False
        problem, start = self._as_primal(block, HeldKernel(K), loss)
        # The further the start is from the answer, the wider the first parabola must be.
        start = replace(start, sigma=start.sigma / min(max(100 * block.violation(), 1), 60))
        for state in itertools.islice(rounds(problem, loss, start, self.referee), _MOST_NEWTON_ROUNDS):
            if self._adopt(block, problem, loss, self._exact(problem, loss, state), enough):
                return True
        return False

    def _as_primal(self, dual: _Dual, space: KernelSpace, loss: MarginLoss) -> tuple[Problem, State]:
        y, b = self.y[dual.rows], dual.urges()[2]
        margins = y * (y - dual.gradient - loss.softness * dual.c + b)
        problem = Problem(space, y, dual.paired, fixed_b=-float(dual.c.sum()))
        return problem, State.resuming(Point(dual.c.copy(), b, margins), dual.c * y, loss)

    def _exact(self, problem: Problem, loss: MarginLoss, state: State) -> Array:
        """The free coefficients come from the classifier: α carries its margins' rounding, times σ."""
        free = (state.alpha > 0) & (state.alpha < loss.cap)
        return np.where(free, finish(problem, loss, state, self.referee).point.u, state.alpha * problem.y)

    def _adopt(self, block: _Dual, problem: Problem, loss: MarginLoss, c: Array, enough: float) -> bool:
        """Take the coefficients of a Newton solve, if they are feasible and as near optimal as was asked."""
        c = np.clip(c, block.low, block.high)
        trial = _Dual(block.rows, c, block.gradient, block.low, block.high, block.paired)
        if block.paired and trial.free.any():
            c[trial.free] += (block.c.sum() - c.sum()) / np.count_nonzero(trial.free)
            np.clip(c, block.low, block.high, out=c)
        trial.gradient = block.gradient - problem.space.scores(c - block.c) - loss.softness * (c - block.c)
        unbalanced = block.paired and abs(block.c.sum() - c.sum()) > 1e-12 * np.abs(c).sum()
        noise = 4 * float(np.max(problem.space.score_error(c)))
        gain = float((trial.gradient + block.gradient) @ (c - block.c)) / 2
        harmless = gain >= -noise * np.abs(c - block.c).sum() and noise < _MOST_NOISE
        if unbalanced or not (harmless and trial.violation() <= max(enough, noise)):
            return False
        block.c, block.gradient = c, trial.gradient
        return True

    def _finish(self, dual: _Dual) -> None:
        """The exact answer on the free rows, where factoring them is cheap beside the work already done."""
        block = dual.take(np.flatnonzero(dual.free))
        count = len(block.rows)
        if count == 0 or count > min(self.largest_set, max(self.space.n / 10, 500)):
            return
        loss = self.loss.take(block.rows)
        problem, state = self._as_primal(block, self.space.take(block.rows), loss)
        self.c[block.rows] = self._exact(problem, loss, state)
        self.referee.offer(self._candidate())
