"""Leave-one-out from the answer on all rows.

Without a row whose multiplier is 0, that answer and its certificate still hold. Any other fold starts from
it, and gets a certificate of its own.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..backends import Settings
from ..backends.monitor import Budget, Monitor
from ..certificate.assessment import Candidate
from ..formulations import BuiltIn
from ..numerics.arrays import Array
from ..problem.kernel_features import HeldKernel, LessARow
from ..problem.regularisation import Regularisation
from ..results.result import Result, Status
from .solve import Solved, results_along

if TYPE_CHECKING:
    from ..backends.native.decremental import Decremental


class LeftOut(NamedTuple):
    result: Result  # the fold's own, or the whole one if the fold is as certainly optimal
    score: Array | None  # the fold's classifier at the row, if there is one


class AllRows:
    def __init__(
        self, model: BuiltIn, grid: Sequence[Regularisation], solver: str, settings: Settings
    ) -> None:
        self.model, self.grid, self.solver = model, grid, solver
        self.features = model.features(settings.memory / 2, for_a_path=True)
        self.settings = replace(settings, memory_mb=settings.memory_mb / 2)
        whole = results_along(model, grid, solver, replace(self.settings, only_predicts=False), self.features)
        self.solved = sorted(whole, key=lambda own: own.place)
        # Each is as large as the kernel matrix, and making one takes as much again.
        self.most_tableaux = int(settings.memory / 3 / (8 * self.features.n**2)) - 1
        self.decrementals = [self._decremental(own) for own in self.solved]

    def without(self, row: int) -> Iterator[LeftOut]:
        """For each value of the grid, in order."""
        part = cache(partial(self._part, row))
        features = cache(lambda: self.features.less(row) if isinstance(self.features, HeldKernel) else None)
        for regularisation, whole, decremental in zip(self.grid, self.solved, self.decrementals, strict=True):
            if (score := _idle_score(row, whole, self.model.data.y)) is None and decremental is not None:
                score = self._proven_score(row, decremental.without(row), part(), regularisation)
            if score is not None:
                yield LeftOut(whole.result, np.array([score]))
                continue
            settings = replace(self.settings, start=whole.result)
            result = next(results_along(part(), [regularisation], self.solver, settings, features())).result
            X = self.model.data.X[[row]]
            yield LeftOut(result, result.decision_function(X) if result._classifier else None)

    def _part(self, row: int) -> BuiltIn:
        model, data = self.model, self.model.data
        kept = np.delete(data.kept, row)
        rows = replace(data, X=data.X[kept], y=data.y[kept], weights=data.weights[kept], kept=kept)
        return model.on(rows, model.defect, model.regularisation)

    def _decremental(self, whole: Solved) -> "Decremental | None":
        features, best, data = self.features, whole.best, self.model.data
        if not isinstance(features, HeldKernel) or self.model.loss.dual_curvature is None:
            return None
        if whole.result.status != Status.OPTIMAL or whole.place >= self.most_tableaux:
            return None
        if best is None or best.candidate.alpha is None:  # A general solver need not give multipliers.
            return None
        # These load Numba, which other models never need.
        from ..backends.native.block import Dual
        from ..backends.native.decremental import Decremental

        risk = self.model.core(features, self.grid[whole.place]).risk
        with suppress(np.linalg.LinAlgError):
            dual = Dual.at(best.candidate.alpha * data.y, features, data.y, risk, data.intercept)
            return Decremental(features.K, dual)
        return None

    def _proven_score(self, row: int, c: Array | None, part: BuiltIn, at: Regularisation) -> float | None:
        if c is None:
            return None
        assert isinstance(self.features, HeldKernel)
        kept = part.data.kept
        monitor = Monitor(part.certifier(LessARow(self.features, kept), at), self.settings.tol, Budget())
        if not monitor.offer(Candidate(c[kept], 0.0, c[kept] * part.data.y, dual=True)):
            return None
        assert monitor.best is not None
        return float(self.features.K[row, kept] @ monitor.best.u + monitor.best.b)


def _idle_score(row: int, whole: Solved, y: Array) -> float | None:
    """With a choice of b, the row might be what narrows it."""
    result, best = whole.result, whole.best
    if result.status != Status.OPTIMAL or result.alpha is None or result.b_interval is None:
        return None
    assert best is not None and best.margins is not None  # noqa: PT018
    low, high = result.b_interval
    return float(y[row] * best.margins[row]) if result.alpha[row] == 0 and high - low < 1e-6 else None
