"""Mehrotra's predictor-corrector method (1992), from a start that need not be feasible.

It has no embedding that would show a program to be infeasible or unbounded: on one of those it just stalls.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from ...linalg.arrays import Array, are_stored_alike
from .arrow import Arrow
from .block_layout import laid_out
from .cone_program import Batch, NewtonSystem, Program, same_pattern
from .few_long_rows import FewLongRows, Lifting, cost_by_long_rows
from .newton_equations import Newton, PrimalDual, Residuals, worth_of
from .nonsymmetric_cones import EXPONENTIAL, Nonsymmetric
from .partition import partition_of
from .substitution import Substitution, substitution_in
from .symmetric_cones import Nonnegative, SecondOrder

_MOST_STEPS = 150
_MOST_SUBSTITUTIONS = 3
# The share of the way to the boundary that a step goes.
_BOLD = 0.99
_CAUTIOUS = 0.9
# After a few steps shorter than this, the method starts again; and after a few more, it gives up.
_SHORT_STEP = 0.1
_SHORT_STEPS_IN_A_RUN = 7
_MOST_RUNS = 2
# A neighbour's answer is moved inwards by a share of its own size. With less, it is too near the boundary.
_LEAST_INWARDS = 0.04
_LEAST_SLACK = 0.01  # at the start, as a share of the constants
_NEAR = 1e-3  # as a relative gap
# A gap that has fallen so far is closing on an optimum of 0, where no relative gap can.
_VANISHING = 1e-24


@dataclass(frozen=True, eq=False)
class Iterate:
    point: PrimalDual
    residuals: Residuals
    objective: float
    complementarity: float  # s·z
    gap: float  # that, and what the residuals may be worth


class PredictorCorrector:
    def __init__(
        self,
        program: Program,
        changes: list[Substitution | Lifting],
        system: Callable[[Program, list[Batch]], NewtonSystem],
    ) -> None:
        self.program = program
        self.changes = changes
        self.batches = _batches(program)
        self.system = system(program, self.batches)
        self.newton = Newton(program, self.batches, self.system)
        self.c = self.system.spread(program.c)
        self.equalities = slice(0, len(program.softness))
        self.conic = slice(len(program.softness), None)
        self.degree = max(sum(batch.degree for batch in self.batches), 1)
        self.centre = np.zeros(len(program.b))
        for batch in self.batches:
            self.centre[batch.rows] = batch.centre()
        self.neighbour: PrimalDual | None = None  # the answer to a program that has the same layout
        self.converged: PrimalDual | None = None

    @classmethod
    def of(cls, program: Program, likely_global: Array, earlier: Self | None = None) -> Self | None:
        """With the cheaper system; None if neither fits. An earlier one on the same rows lends its answer."""
        changes: list[Substitution | Lifting] = []
        while len(changes) < _MOST_SUBSTITUTIONS and (substitution := substitution_in(program)):
            changes.append(substitution)
            program = substitution.after
            likely_global = likely_global[substitution.kept_columns]
        if (
            earlier is not None
            and isinstance(earlier.system, Arrow)
            and _same_shape(earlier.program, program)
        ):
            method = cls(program, changes, partial(Arrow, layout=earlier.system.layout))
            method.neighbour = earlier.converged
            return method
        if not program.A.nnz:
            return None
        batches = _batches(program)
        partition = partition_of(program, batches, likely_global)
        if cost_by_long_rows(program, batches) < (partition.cost(program.A) if partition else np.inf):
            lifting = Lifting.of(program, batches, likely_global)
            method = cls(lifting.after, [*changes, lifting], FewLongRows)
            if earlier is not None and _same_shape(earlier.program, method.program):
                method.neighbour = earlier.converged
            return method
        if partition is None:
            return None
        return cls(program, changes, partial(Arrow, layout=laid_out(program, batches, partition)))

    def answer(self, point: PrimalDual) -> tuple[Array, Array]:
        """x and z, for the program as it was given."""
        x = point.x[self.system.places]
        z = point.z
        for change in reversed(self.changes):
            x, z = change.restored(x, z)
        return x, z

    def iterates(self, aim: float) -> Iterator[Iterate]:
        """They slow down near the relative gap `aim`, so as to stay well inside the cones."""
        now = self._at(self._warm_start() or self._cold_start())
        short_steps = 0
        first_gap = now.gap
        for _ in range(_MOST_STEPS):
            step, length = self._step_from(now, aim)
            point = now.point.moved(step, length)
            if now.gap < _NEAR * abs(now.objective):
                self.system.fill(point.x)  # Summed over many steps, the slots have drifted by rounding.
            now = self._at(point)
            if not _VANISHING * first_gap <= now.gap < np.inf:
                return
            if now.gap < _NEAR * abs(now.objective):
                self.converged = now.point
            yield now
            if length < _SHORT_STEP:
                short_steps += 1
            if short_steps == _MOST_RUNS * _SHORT_STEPS_IN_A_RUN:
                return
            is_far = now.gap > _NEAR * abs(now.objective)
            if is_far and length < _SHORT_STEP and short_steps % _SHORT_STEPS_IN_A_RUN == 0:
                # Steps are short from a start that is much smaller than the answer.
                s, z = (10 * _typical(part[self.conic]) * self.centre for part in now.point[1:])
                now = self._at(PrimalDual(now.point.x, s, z))

    def made_feasible(self, now: Iterate) -> PrimalDual:
        """The latest iterate without its residuals. The step is small where the point is near a boundary."""
        target = np.zeros(len(self.centre))
        step = self.newton.refined_step(now.point, now.residuals, target, harmless=1e-9 * now.gap)
        return now.point.moved(step, length=1.0)

    def _step_from(self, now: Iterate, aim: float) -> tuple[PrimalDual, float]:
        point = now.point
        self.newton.factor(point)
        predicted = self.newton.step(now.residuals, self._to_the_boundary(point))
        shrinkage = (1 - self._longest_step(predicted, most=1.0)) ** 2
        least = min(aim * abs(now.objective) / 4, now.complementarity / 3)
        mu = max(shrinkage * now.complementarity, least) / self.degree
        step = self._corrected(now, mu, predicted)
        length = _BOLD * self._longest_step(step, 1 / _BOLD)
        if length >= _SHORT_STEP / 2:
            return step, length
        # The point is too near a boundary for the prediction to be of use, so it only moves inwards.
        nothing = PrimalDual(*map(np.zeros_like, point))
        inwards = self._corrected(now, max(mu, 0.8 * now.complementarity / self.degree), nothing)
        cautious = _CAUTIOUS * self._longest_step(inwards, 1 / _CAUTIOUS)
        return (inwards, cautious) if cautious > length else (step, length)

    def _to_the_boundary(self, point: PrimalDual) -> Array:
        target = -point.z
        target[self.equalities] = 0
        return target

    def _corrected(self, now: Iterate, mu: float, predicted: PrimalDual) -> PrimalDual:
        target = self._to_the_boundary(now.point)
        for batch in self.batches:
            batch.add_centring(mu, predicted.s, predicted.z, target)
        return self.newton.refined_step(now.point, now.residuals, target, harmless=1e-4 * now.gap)

    def _longest_step(self, step: PrimalDual, most: float) -> float:
        for batch in self.batches:
            most = batch.longest_step(step.s, step.z, most)
        return most

    def _warm_start(self) -> PrimalDual | None:
        """The neighbour's answer, moved inwards until s·z is about as large as its residuals are worth."""
        if self.neighbour is None:
            return None
        x, s, z = self.neighbour
        # Multipliers grow with the weight of the term that they price.
        pull = self.system.fold(self.system.A.transposed_times(z))
        growth = -pull @ self.system.fold(self.system.curvature_times(x) + self.c) / (pull @ pull)
        if growth > 0:
            z = growth * z
        near = self._at(PrimalDual(x, s.copy(), z))
        inwards = PrimalDual(0 * x, *(_typical(part[self.conic]) * self.centre for part in (s, z)))
        share = near.gap / (inwards.s @ z + inwards.z @ s)
        # One that misses by more than its own size is no better than the centre.
        return near.point.moved(inwards, max(share, _LEAST_INWARDS)) if share < 1 else None

    def _cold_start(self) -> PrimalDual:
        """The centre of the cones, at the sizes that least-squares solutions have."""
        nothing = PrimalDual(
            np.zeros(self.system.size), np.zeros(len(self.centre)), np.zeros(len(self.centre))
        )
        self.newton.factor(PrimalDual(nothing.x, self.centre, self.centre))
        slacks = self.newton.step(Residuals(nothing.x, -self.program.b), nothing.z).s[self.conic]
        prices = self.newton.step(Residuals(self.c, nothing.s), nothing.z).z[self.conic]
        # A start that is too large costs a step or two, and one that is too small costs dozens.
        # Wide data can be fitted exactly, and then the slacks say nothing of their size.
        s_size = 4 * (max(_typical(slacks), _LEAST_SLACK * _typical(self.program.b[self.conic])) or 1)
        z_size = 10 * (_typical(prices) or np.abs(self.program.P.data).max(initial=0) or 1)
        return PrimalDual(nothing.x, s_size * self.centre, z_size * self.centre)

    def _at(self, point: PrimalDual) -> Iterate:
        system = self.system
        x, s, z = point
        s[self.equalities] = -self.program.softness * z[self.equalities]
        curvature = system.curvature_times(x)
        residuals = Residuals(
            dual=system.fold(curvature + self.c + system.A.transposed_times(z)),
            primal=system.A.times(x) + s - self.program.b,
        )
        misses = -s[self.equalities] @ z[self.equalities]
        objective = float((x @ curvature + misses) / 2 + self.c @ x + self.program.offset)
        complementarity = float(s[self.conic] @ z[self.conic])
        worth = worth_of(residuals.primal, z) + worth_of(residuals.dual, x)
        return Iterate(point, residuals, objective, complementarity, complementarity + worth)


def _typical(values: Array) -> float:
    return float(np.linalg.norm(values) / np.sqrt(len(values) or 1))


def _same_shape(first: Program, second: Program) -> bool:
    return (
        are_stored_alike(first.A, second.A)
        and same_pattern(first.P, second.P)
        and np.array_equal(first.softness == 0, second.softness == 0)
        and (first.nonneg, first.exp) == (second.nonneg, second.exp)
        and np.array_equal(first.soc, second.soc)
    )


def _batches(program: Program) -> list[Batch]:
    start = len(program.softness)
    batches: list[Batch] = [Nonnegative(slice(start, start + program.nonneg))] if program.nonneg else []
    start += program.nonneg
    firsts = start + np.cumsum(program.soc) - program.soc
    for length in np.unique(program.soc):
        batches.append(SecondOrder(firsts[program.soc == length] + np.arange(length)[:, None]))
    start += int(program.soc.sum())
    if program.exp:
        rows = start + 3 * np.arange(program.exp) + np.array([[0], [1], [2]])
        batches.append(Nonsymmetric(rows, np.full(program.exp, EXPONENTIAL)))
    start += 3 * program.exp
    if len(program.powers):
        # Clarabel's order has the bounded entry last, and ours has it first.
        rows = start + 3 * np.arange(len(program.powers)) + np.array([[2], [0], [1]])
        batches.append(Nonsymmetric(rows, program.powers))
    return batches
