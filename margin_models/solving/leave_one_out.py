"""Leave-one-out from the answer on all rows.

Without a row whose multiplier is 0, that answer's w and its certificate still hold, and b is chosen again.
Any other fold starts from it, and gets a certificate of its own. That answer has seen the row, so it must
not settle what the fold leaves open: there the fold is solved from nothing.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..certificate.assessment import Candidate
from ..formulations import BuiltIn
from ..formulations.kernel_memory import features_of
from ..linalg.arrays import Array
from ..problem.features import Features
from ..problem.kernel_features import HeldKernel, KernelWithoutRow
from ..problem.regularisation import Regularisation
from ..results.result import Result, Status
from ..solvers import Settings
from ..solvers.monitor import Budget, Monitor
from .solve import Solved, results_along

if TYPE_CHECKING:
    from ..solvers.native.decremental import Decremental


class LeftOut(NamedTuple):
    result: Result  # the fold's own, or the whole one if the fold is as certainly optimal
    score: Array | None  # the fold's classifier at the row, if there is one
    training_scores: Array = np.zeros(0)  # and at the other rows
    weights: Array = np.zeros(0)  # its w, or with a kernel its coefficients


class AllRows:
    def __init__(
        self, model: BuiltIn, grid: Sequence[Regularisation], solver: str, settings: Settings
    ) -> None:
        self.model = model
        self.grid = grid
        self.solver = solver
        _, curvature = model.penalty.smooth_derivatives(np.ones(model.data.X.shape[1]))
        self.is_strictly_convex = bool(curvature.all())
        self.features = features_of(model, settings.memory / 2, for_a_path=True)
        self.settings = replace(settings, memory_mb=settings.memory_mb / 2)
        whole = results_along(model, grid, solver, replace(self.settings, only_predicts=False), self.features)
        self.solved = sorted(whole, key=lambda solved: solved.place)
        # Each is as large as the kernel matrix, and making one takes as much again.
        self.most_tableaux = int(settings.memory / 3 / (8 * self.features.n**2)) - 1
        self.decrementals = [self._decremental(solved) for solved in self.solved]

    def without(self, row: int) -> Iterator[LeftOut]:
        """For each value of the grid, in order."""
        part = cache(partial(self._part, row))
        features = cache(lambda: self.features.less(row) if isinstance(self.features, HeldKernel) else None)
        for place, regularisation in enumerate(self.grid):
            fold = None
            # Where the penalty is flat, a fold may have many minimisers, or many directions that recede.
            if self.is_strictly_convex and not regularisation.unpenalised:
                fold = self._from_the_whole(row, place, part, features)
            if fold is None or self._is_a_tie(fold):
                fold = self._solved(row, part(), regularisation, self.settings)
            yield fold

    def _from_the_whole(
        self, row: int, place: int, part: Callable[[], BuiltIn], features: Callable[[], Features | None]
    ) -> LeftOut:
        whole = self.solved[place]
        decremental = self.decrementals[place]
        fold = self._idle(row, whole)
        if fold is None and decremental is not None:
            fold = self._proven(row, decremental.without(row), part(), whole)
        if fold is not None:
            return fold
        settings = replace(self.settings, start=whole.result)
        return self._solved(row, part(), self.grid[place], settings, features())

    def _solved(
        self,
        row: int,
        part: BuiltIn,
        at: Regularisation,
        settings: Settings,
        features: Features | None = None,
    ) -> LeftOut:
        solved = next(results_along(part, [at], self.solver, settings, features))
        result = solved.result
        if result._classifier is None:
            return LeftOut(result, None)
        X = self.model.data.X
        margins = solved.best.margins if solved.best else None
        if margins is None or part.linear:
            training = np.delete(result.decision_function(X), row)
        else:
            training = part.data.y * margins
        return LeftOut(result, result.decision_function(X[[row]]), training, result._fitted.weights)

    def _is_a_tie(self, fold: LeftOut) -> bool:
        """Whether the row may lie on the boundary, where its side would be that of the start's error.

        A gap of `tol` leaves an error of about its square root in a score.
        """
        if fold.score is None:
            return False
        return bool(abs(fold.score.item()) <= math.sqrt(self.settings.tol))

    def _idle(self, row: int, whole: Solved) -> LeftOut | None:
        """Even with α = 0, a row on the margin can be what ends the interval of the best b."""
        result = whole.result
        best = whole.best
        y = self.model.data.y
        if result.status != Status.OPTIMAL or result.alpha is None or result.alpha[row] != 0:
            return None
        assert best is not None and best.margins is not None  # noqa: PT018
        scores = y * best.margins
        others = np.delete(np.arange(len(y)), row)
        if self.model.data.intercept:
            risk = self.model.core(self.features, self.grid[whole.place]).risk.take(others)
            low, high = risk.best_intercepts(scores[others], y[others], start=0.0)
            scores = scores + (low + high) / 2
        return LeftOut(result, scores[[row]], scores[others], result._fitted.weights)

    def _part(self, row: int) -> BuiltIn:
        model = self.model
        data = model.data
        kept = np.delete(data.kept, row)
        rows = replace(data, X=data.X[kept], y=data.y[kept], weights=data.weights[kept], kept=kept)
        return model.on(rows, model.defect, model.regularisation)

    def _decremental(self, whole: Solved) -> "Decremental | None":
        features = self.features
        best = whole.best
        data = self.model.data
        if not isinstance(features, HeldKernel) or not self.model.loss.has_quadratic_dual:
            return None
        if whole.result.status != Status.OPTIMAL or whole.place >= self.most_tableaux:
            return None
        if best is None or best.candidate.alpha is None:  # A general solver need not give multipliers.
            return None
        if not best.u.any():  # Pivots would put back the rounding that w = 0 is free of.
            return None
        # These load Numba, which other models never need.
        from ..solvers.native.decremental import Decremental
        from ..solvers.native.dual_block import BlockDual

        risk = self.model.core(features, self.grid[whole.place]).risk
        with suppress(np.linalg.LinAlgError):
            dual = BlockDual.at(best.candidate.alpha * data.y, features, data.y, risk, data.intercept)
            return Decremental(features.K, dual)
        return None

    def _proven(self, row: int, c: Array | None, part: BuiltIn, whole: Solved) -> LeftOut | None:
        if c is None:
            return None
        assert isinstance(self.features, HeldKernel)
        kept = part.data.kept
        at = self.grid[whole.place]
        monitor = Monitor(
            part.certifier(KernelWithoutRow(self.features, kept), at), self.settings.tol, Budget()
        )
        if not monitor.offer(Candidate(c[kept], b=0.0, alpha=c[kept] * part.data.y, dual=True)):
            return None
        best = monitor.best
        assert best is not None and best.margins is not None  # noqa: PT018
        score = self.features.K[row, kept] @ best.u + best.b
        return LeftOut(whole.result, np.array([score]), part.data.y * best.margins, best.u)
