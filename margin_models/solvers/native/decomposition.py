"""The dual of a large kernel machine, one working set at a time.

Rows that seem sure to stay at a bound are set aside (shrinking), and are checked again after each stage.
This is the decomposition method of Osuna, Freund and Girosi (1997), with Joachims's shrinking (1999).
"""

import math
import time
from functools import cached_property

import numpy as np

from ...certificate.assessment import Candidate
from ...linalg.arrays import Array, largest, summed_sizes
from ...problem.features import LARGEST_FACTOR
from ...problem.kernel_features import HeldKernel, KernelFeatures
from ...problem.kernels import KernelOperator
from ...problem.risk import Risk
from ..monitor import Monitor, offering_at_last
from .dual_block import MOST_NOISE, Block, BlockDual
from .primal_dual import estimated_gap, is_exact
from .row_cache import HeldRows, RowCache

_SMALLEST_SET = 512
_FEW_ROWS = 250
_AT_ONE_GO_ROWS = 4000
_MOST_STAGES = 40
_ROUGH_UP_TO_C = 100
_MOST_SETS = 2000  # in one stage
_FIRST_VIOLATION = 1e-2
_SETTLED = 3e-3  # a violation at which few rows have yet to change sides
_EXACT = 1e-9  # a violation that shows the support vectors to be the right ones
# Working sets in one stage that could not be solved, before the stage is given up.
_MOST_FAILURES = 3


class Decomposition:
    def __init__(
        self, features: KernelFeatures, y: Array, intercept: bool, risk: Risk, memory: float, monitor: Monitor
    ) -> None:
        self.features = features
        self.y = y
        self.intercept = intercept
        self.risk = risk
        self.monitor = monitor
        # A working set's matrix is held up to four times over while it is factored; the cache has the rest.
        self.largest_set = max(min(int(math.sqrt(max(memory, 0) / 64)), LARGEST_FACTOR + 1000), 32)
        self.cache_memory = max(memory - 32 * self.largest_set**2, 0)
        self.c = np.zeros(features.n)
        self.seconds_per_entry = 0.0

    @cached_property
    def random(self) -> np.random.Generator:
        return np.random.default_rng(0)

    def solve(self, alpha: Array, exactly: bool) -> None:
        """`alpha` must be feasible. `exactly` goes on past the certificate, to the exact support vectors."""
        monitor = self.monitor
        self.c = alpha * self.y
        enough = _FIRST_VIOLATION
        best_gap = math.inf
        stalls = 0
        with offering_at_last(monitor, self._candidate):
            dual = self._all_rows()
            if self._at_one_go(dual, exactly):
                return
            # The first stage finds the support vectors. Single precision does for that, unless C is large.
            operator = self.features.operator
            if self.risk.C_per_row.max() <= _ROUGH_UP_TO_C:
                operator = operator.rough()
            for _ in range(_MOST_STAGES):
                self._stage(dual, enough, operator)
                operator = self.features.operator
                dual = self._all_rows()
                gap = self._estimated_gap(dual)
                if gap <= monitor.tol or monitor.tracing or enough <= 1e-9:
                    self.monitor.offer(self._candidate())
                stalls = 0 if gap < best_gap / 2 else stalls + 1
                best_gap = min(gap, best_gap)
                if monitor.done or stalls > 5:
                    break
                shrinkage = min(max(monitor.tol / max(gap, 1e-300) / 10, 1e-6), 0.2)
                enough = max(enough * shrinkage, 1e-13)
            finished = is_exact(monitor) or (monitor.done and (not exactly or dual.violation() <= _EXACT))
            if not finished and self._worth_finishing(dual):
                self._finish(dual)

    def _at_one_go(self, dual: BlockDual, exactly: bool) -> bool:
        """All of a held matrix as one block, which is solved before working sets could be chosen."""
        features = self.features
        monitor = self.monitor
        if not isinstance(features, HeldKernel) or features.n > min(self.largest_set, _AT_ONE_GO_ROWS):
            return False
        monitor.iterate()
        block = Block(dual, features.K, monitor)
        self.c = dual.c
        if exactly and block.solve(_SETTLED):  # The exact answer then spares SMO half its steps.
            self._make_exact(block)
        if not block.solve(monitor.tol):
            return False
        # The gap is about the violation × Σ C over the free rows, and the objective about Σ α.
        exposure = summed_sizes(self.risk.upper_bound[dual.free])
        enough = monitor.tol * max(summed_sizes(dual.c) / (exposure or 1), 0.02)
        if enough < monitor.tol and dual.violation() > enough:
            block.solve(enough)
        if exactly:
            self._make_exact(block)
        return monitor.offer(self._candidate())

    def _make_exact(self, block: Block) -> None:
        if block.dual.violation() > _EXACT and self._worth_finishing(block.dual):
            block.by_pivots(_EXACT)

    def _candidate(self) -> Candidate:
        return Candidate(self.c.copy(), 0.0, self.c * self.y, dual=True)

    def _all_rows(self) -> BlockDual:
        return BlockDual.at(self.c, self.features, self.y, self.risk, self.intercept)

    def _stage(self, dual: BlockDual, enough: float, operator: KernelOperator) -> None:
        cache: HeldRows | RowCache | None = None
        rough = operator.is_rough
        failures = 0
        for _ in range(_MOST_SETS):
            violation = dual.violation()
            lost_in_rounding = self.features.typical_error(self.c) > MOST_NOISE
            if violation <= enough or failures >= (1 if rough else _MOST_FAILURES) or lost_in_rounding:
                return
            self._start_iteration()
            rise, fall, _ = dual.violations()
            in_play = np.maximum(rise, fall) >= -violation / 2 - 0.02
            if np.count_nonzero(in_play) < 0.6 * len(in_play):
                dual = dual.take(in_play)
                rise, fall = rise[in_play], fall[in_play]
                cache = None
            if cache is None:
                cache = self._cache_for(dual.rows, operator)
            chosen = self._working_set(dual, rise, fall)
            block = dual.take(chosen)
            # Stopping short lets rows be set aside. That pays, unless the block must be computed again.
            settled = isinstance(cache, RowCache) or len(rise) <= _FEW_ROWS or violation <= _FIRST_VIOLATION
            at_once = settled and len(chosen) == len(rise)
            wanted = enough if at_once else max(enough / 2, violation / 10)
            if not self._improve(Block(block, cache.block(chosen), self.monitor), wanted, rough):
                failures += 1
            change = block.c - dual.c[chosen]
            moved = np.flatnonzero(change)
            if len(moved) == 0:
                return
            self.c[block.rows] = block.c
            dual.c[chosen] = block.c
            if len(chosen) < len(rise):
                start = time.perf_counter()
                dual.gradient -= cache.combination(chosen[moved], change[moved], block.free[moved])
                if not self.seconds_per_entry:
                    self.seconds_per_entry = (time.perf_counter() - start) / (len(moved) * len(rise))
            dual.gradient[chosen] = block.gradient

    def _cache_for(self, rows: Array, operator: KernelOperator) -> HeldRows | RowCache:
        if isinstance(self.features, HeldKernel):
            return HeldRows(self.features, rows)
        return RowCache(operator, rows, self.cache_memory)

    def _start_iteration(self) -> None:
        """Stop early enough to leave time for the certificate, which evaluates every support vector's row."""
        reserve = 0.5 * self.seconds_per_entry * self.features.n * int(np.count_nonzero(self.c))
        self.monitor.poll(reserve=reserve)
        self.monitor.iterate()

    def _working_set(self, dual: BlockDual, rise: Array, fall: Array) -> Array:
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

    def _improve(self, block: Block, enough: float, rough: bool) -> bool:
        if not rough:
            return block.solve(enough)
        # Single precision has made K indefinite, which a factorisation cannot bear.
        free = int(np.count_nonzero(block.dual.free))
        steps = 1500 + 20 * len(block.K) + free**2 // 4
        return block.by_smo(enough, steps) or free > LARGEST_FACTOR

    def _estimated_gap(self, dual: BlockDual) -> float:
        _, _, b = dual.violations()
        margins = self.y * (self.y - dual.gradient - dual.diagonal_shift * dual.c + b)
        return estimated_gap(self.risk, dual.c * self.y, margins)

    def _worth_finishing(self, dual: BlockDual) -> bool:
        """Whether factoring the free rows is cheap beside the work already done."""
        return 0 < int(dual.free.sum()) <= min(self.largest_set, max(self.features.n / 10, 500))

    def _finish(self, dual: BlockDual) -> None:
        """The exact answer on the free rows."""
        free = dual.take(np.flatnonzero(dual.free))
        Block(free, self.features.block(free.rows, free.rows), self.monitor).by_pivots(_EXACT)
        self.c[free.rows] = free.c
        self.monitor.offer(self._candidate())
