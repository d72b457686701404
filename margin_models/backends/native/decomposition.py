"""The dual of a large kernel machine, one working set at a time.

In the coefficients c = αy it reads: maximise y·c − ½ cᵀ(K + diag(diagonal_shift))c, with Σ c = 0 and c in a
box. Rows that seem sure to stay at a bound are set aside (shrinking), and are checked again after each stage.
This is the decomposition method of Osuna, Freund and Girosi (1997), with Joachims's shrinking (1999).
"""

import itertools
import math
import time
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...certificate.assessment import Candidate
from ...numerics.arrays import Array, blocks, largest
from ...problem.features import LARGEST_FACTOR
from ...problem.kernel_features import HeldKernel, KernelFeatures
from ...problem.kernels import KernelOperator
from ...problem.problem import Risk
from ..monitor import Monitor, offering_at_last
from .lagrangian import State, estimated_gap, finish, rounds
from .margin import is_exact
from .newton import Point, Subproblem
from .row_cache import HeldRows, RowCache
from .smo import smo

_SMALLEST_SET = 512
_FEW_ROWS = 250
_AT_ONE_GO_ROWS = 1200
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
    """The rows in play. `gradient` is y − (K + diag(diagonal_shift))c."""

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

    def violations(self) -> tuple[Array, Array, float]:
        """Each entry's KKT violation upwards and downwards, and the intercept that they are measured from."""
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
        self, features: KernelFeatures, y: Array, intercept: bool, risk: Risk, memory: float, monitor: Monitor
    ) -> None:
        self.features, self.y, self.intercept, self.risk, self.monitor = features, y, intercept, risk, monitor
        # A working set's matrix is held up to four times over while it is factored; the cache has the rest.
        self.largest_set = max(min(int(math.sqrt(max(memory, 0) / 64)), LARGEST_FACTOR + 1000), 32)
        self.cache_memory = max(memory - 32 * self.largest_set**2, 0)
        self.c = np.zeros(features.n)
        self.seconds_per_entry = 0.0
        self.random = np.random.default_rng(0)

    def solve(self, alpha: Array, exactly: bool) -> None:
        """`alpha` must be feasible. `exactly` goes on past the certificate, to the exact support vectors."""
        monitor, self.c = self.monitor, alpha * self.y
        enough, best_gap, stalls = _FIRST_VIOLATION, math.inf, 0
        with offering_at_last(monitor, self._candidate):
            dual = self._all_rows()
            if not exactly and self._at_one_go(dual):
                return
            # The first stage finds the support vectors. Single precision does for that, unless C is large.
            operator = (
                self.features.operator.rough()
                if self.risk.C_per_row.max() <= _ROUGH_UP_TO_C
                else self.features.operator
            )
            for _ in range(_MOST_STAGES):
                self._stage(dual, enough, operator)
                operator = self.features.operator
                dual = self._all_rows()
                problem, state = self._as_primal(dual, self.features, self.risk)
                gap = estimated_gap(problem, self.risk, state)
                if gap <= monitor.tol or monitor.tracing or enough <= 1e-9:
                    self.monitor.offer(self._candidate())
                stalls = 0 if gap < best_gap / 2 else stalls + 1
                best_gap = min(gap, best_gap)
                if monitor.done or stalls > 5:
                    break
                enough = max(enough * min(max(monitor.tol / max(gap, 1e-300) / 10, 1e-6), 0.2), 1e-13)
            if not (is_exact(monitor) or (monitor.done and (not exactly or dual.violation() < 1e-9))):
                self._finish(dual)

    def _at_one_go(self, dual: _Dual) -> bool:
        """SMO on all of a held matrix. An easy problem is done before working sets could be chosen."""
        features, monitor = self.features, self.monitor
        if not isinstance(features, HeldKernel) or features.n > _AT_ONE_GO_ROWS:
            return False
        monitor.iterate()
        terms = features.K, self.risk.diagonal_shift, dual.c, dual.gradient, dual.low, dual.high, dual.paired
        # The gap is about the violation × Σ C over the free rows, and the objective about Σ α.
        for enough, steps in ((monitor.tol, 4 * features.n), (monitor.tol / 100, features.n)):
            converged = self._smo(*terms, enough, steps + 1000)
            self.c[:] = dual.c
            if not converged or monitor.offer(self._candidate()):
                break
        return monitor.done

    def _smo(self, *arguments: Any) -> bool:
        """Compiling it takes seconds, once, which are no part of a solve's time or of its limit."""
        routine: Any = smo
        if not routine.signatures:
            with self.monitor.budget.paused():
                routine(*arguments[:-1], 0)
        return routine(*arguments)

    def _candidate(self) -> Candidate:
        return Candidate(self.c.copy(), 0.0, self.c * self.y, dual=True)

    def _all_rows(self) -> _Dual:
        gradient = self.y - self.features.scores(self.c) - self.risk.diagonal_shift * self.c
        low, high = (
            np.where(self.y > 0, 0, -self.risk.upper_bound),
            np.where(self.y > 0, self.risk.upper_bound, 0),
        )
        return _Dual(np.arange(self.features.n), self.c.copy(), gradient, low, high, self.intercept)

    def _stage(self, dual: _Dual, enough: float, operator: KernelOperator) -> None:
        cache: HeldRows | RowCache | None = None
        rough, failures = operator.is_rough, 0
        for _ in range(_MOST_SETS):
            violation = dual.violation()
            lost_in_rounding = self.features.typical_error(self.c) > _MOST_NOISE
            if violation <= enough or failures >= (1 if rough else _MOST_FAILURES) or lost_in_rounding:
                return
            self._start_iteration()
            rise, fall, _ = dual.violations()
            in_play = np.maximum(rise, fall) >= -violation / 2 - 0.02
            if np.count_nonzero(in_play) < 0.6 * len(in_play):
                dual, rise, fall, cache = dual.take(in_play), rise[in_play], fall[in_play], None
            if cache is None:
                features = self.features
                cache = (
                    HeldRows(features, dual.rows)
                    if isinstance(features, HeldKernel)
                    else RowCache(operator, dual.rows, self.cache_memory)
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
                start = time.perf_counter()
                dual.gradient -= cache.combination(chosen[moved], change[moved], block.free[moved])
                if not self.seconds_per_entry:
                    self.seconds_per_entry = (time.perf_counter() - start) / (len(moved) * len(rise))
            dual.gradient[chosen] = block.gradient

    def _start_iteration(self) -> None:
        """Stop early enough to leave time for the certificate, which evaluates every support vector's row."""
        self.monitor.poll(
            reserve=0.5 * self.seconds_per_entry * self.features.n * int(np.count_nonzero(self.c))
        )
        self.monitor.iterate()

    def _working_set(self, dual: _Dual, rise: Array, fall: Array) -> Array:
        """The free rows, as far as they fit, and those that most want to move each way."""
        free = np.flatnonzero(dual.free)
        fresh = min(_SMALLEST_SET, self.largest_set // 2)
        if len(dual.rows) <= min(len(free) + 2 * fresh, self.largest_set):
            return np.arange(len(dual.rows))
        room = self.largest_set - fresh
        free = free[largest(np.maximum(rise, fall)[free], room)]
        chosen = [free]
        for wanted in (rise.copy(), fall.copy()):
            wanted[free] = -np.inf
            # The worst offenders crowd together, and mending a few mends them all. A random sample of
            # offenders spreads over the data, so that most of its rows move, and move only once.
            priority = np.where(wanted > 0, self.random.random(len(wanted)), wanted)
            priority[largest(wanted, fresh // 128 + 1)] = 1
            chosen.append(largest(priority, fresh // 2))
        return np.unique(np.concatenate(chosen))

    def _improve(self, block: _Dual, K: Array, enough: float, rough: bool) -> bool:
        """SMO, and Newton's method if SMO has spent as much as that would. False if both fall short."""
        risk = self.risk.take(block.rows)
        # Newton's method needs only a few steps from near the answer, and none helps on a rough block.
        near = block.violation() <= 10 * _FIRST_VIOLATION and not rough
        free = int(np.count_nonzero(block.free))
        steps = 1500 + (free**2 // 12 if near else 20 * len(K) + free**2 // 4)
        quadratic, box = (
            (K, risk.diagonal_shift, block.c, block.gradient),
            (block.low, block.high, block.paired),
        )
        for burst in blocks(steps, _BURST_ENTRIES // len(K)):
            if converged := self._smo(*quadratic, *box, enough, burst.stop - burst.start):
                break
            self.monitor.poll()
        if converged or np.count_nonzero(block.free) > LARGEST_FACTOR:
            return True
        if rough:  # Single precision has made K indefinite, which Newton's method cannot bear.
            return False
        kernel = HeldKernel(K)
        problem, start = self._as_primal(block, kernel, risk)
        # The further the start is from the answer, the wider the first parabola must be.
        start = replace(start, sigma=start.sigma / min(max(100 * block.violation(), 1), 60))
        for state in itertools.islice(rounds(problem, risk, start, self.monitor), _MOST_NEWTON_ROUNDS):
            if self._adopt(block, kernel, risk, self._exact(problem, risk, state), enough):
                return True
        return False

    def _as_primal(self, dual: _Dual, features: KernelFeatures, risk: Risk) -> tuple[Subproblem, State]:
        y, b = self.y[dual.rows], dual.violations()[2]
        margins = y * (y - dual.gradient - risk.diagonal_shift * dual.c + b)
        problem = Subproblem(features, y, dual.paired, fixed_b=-float(dual.c.sum()))
        return problem, State.resuming(Point(dual.c.copy(), b, margins), dual.c * y, risk)

    def _exact(self, problem: Subproblem, risk: Risk, state: State) -> Array:
        """The free coefficients come from the classifier: α carries its margins' rounding, times σ."""
        free = (state.alpha > 0) & (state.alpha < risk.upper_bound)
        return np.where(free, finish(problem, risk, state, self.monitor).point.u, state.alpha * problem.y)

    def _adopt(self, block: _Dual, kernel: HeldKernel, risk: Risk, c: Array, enough: float) -> bool:
        """Take the coefficients of a Newton solve, if they are feasible and as near optimal as was asked."""
        c = np.clip(c, block.low, block.high)
        trial = _Dual(block.rows, c, block.gradient, block.low, block.high, block.paired)
        if block.paired and trial.free.any():
            c[trial.free] += (block.c.sum() - c.sum()) / np.count_nonzero(trial.free)
            np.clip(c, block.low, block.high, out=c)
        trial.gradient = block.gradient - kernel.scores(c - block.c) - risk.diagonal_shift * (c - block.c)
        unbalanced = block.paired and abs(block.c.sum() - c.sum()) > 1e-12 * np.abs(c).sum()
        noise = 4 * kernel.typical_error(c)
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
        if count == 0 or count > min(self.largest_set, max(self.features.n / 10, 500)):
            return
        risk = self.risk.take(block.rows)
        problem, state = self._as_primal(block, self.features.take(block.rows), risk)
        self.c[block.rows] = self._exact(problem, risk, state)
        self.monitor.offer(self._candidate())
