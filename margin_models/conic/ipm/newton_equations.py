"""Newton's equations at one point.

P dx + Aᵀdz = −dual residual,   A dx + ds = −primal residual,   dz + H ds = target.
A soft equality has s = −softness × z, so its H is 1/softness.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from ...linalg.arrays import Array
from ...linalg.compiled import compiled
from .cone_program import Batch, NewtonSystem, Program

_MOST_REFINEMENTS = 4


class PrimalDual(NamedTuple):
    """Or a step. x is in the system's coordinates."""

    x: Array
    s: Array
    z: Array

    def moved(self, step: "PrimalDual", length: float) -> "PrimalDual":
        return PrimalDual(self.x + length * step.x, self.s + length * step.s, self.z + length * step.z)


class Residuals(NamedTuple):
    dual: Array
    primal: Array


@partial(compiled, fastmath={"reassoc"})
def worth_of(errors: Array, prices: Array) -> float:
    """The most that they can change the objective."""
    total = 0.0
    for i in range(len(errors)):
        total += abs(errors[i] * prices[i])
    return total


class Newton:
    def __init__(self, program: Program, batches: list[Batch], system: NewtonSystem) -> None:
        self.batches = batches
        self.system = system
        self.softness = program.softness
        self.equalities = slice(0, len(program.softness))
        self.border = system.border
        # H's diagonal. A hard equality's is infinite, and is held as 0: its `slackness` stands for it.
        self.diagonal = np.zeros(len(program.b))
        np.divide(1, program.softness, out=self.diagonal[self.equalities], where=program.softness > 0)
        self.slackness = np.zeros(len(self.border))

    def factor(self, point: PrimalDual) -> None:
        hessians = [batch.scale(point.s, point.z) for batch in self.batches]
        for batch, hessian in zip(self.batches, hessians, strict=True):
            if not batch.has_root:
                self.diagonal[batch.rows] = hessian.diagonal
        if len(self.border):
            self.weights = self.diagonal[self.border]
            np.divide(1, self.weights, out=self.slackness, where=self.weights > 0)
        self.system.factor(self.diagonal, self.slackness, hessians)

    def step(self, residuals: Residuals, target: Array) -> PrimalDual:
        """The target of an equality must be 0."""
        border = self.border
        known = target + self._times_hessian(residuals.primal)
        of_border = residuals.primal[border]
        if len(border):
            # A border row's own weight may be huge, so it is never multiplied in. And its target, which is
            # as large as z, would have to cancel in Aᵀz, so it goes to the row's own equation.
            known[border] -= self.weights * of_border + target[border]
            of_border += self.slackness * target[border]
        rhs = self.system.A.transposed_times(known)
        rhs += residuals.dual
        minus_dx, minus_multipliers = self.system.solve(rhs, of_border)
        ds = self.system.A.times(minus_dx)
        ds -= residuals.primal
        dz = target - self._times_hessian(ds)
        if len(border):
            dz[border] += self.weights * ds[border] - target[border] - minus_multipliers
        return PrimalDual(-minus_dx, ds, dz)

    def refined_step(
        self, point: PrimalDual, residuals: Residuals, target: Array, harmless: float
    ) -> PrimalDual:
        """Refined until its errors can change the objective by no more than `harmless`."""
        step = self.step(residuals, target)
        worst = np.inf
        for _ in range(_MOST_REFINEMENTS):
            errors = self._errors(step, residuals, target)
            worth = worth_of(errors.dual, point.x) + worth_of(errors.dual, step.x)
            worth += worth_of(errors.primal, point.z)
            if worth <= harmless or worth > worst / 2:
                break
            correction = self.step(errors, target=np.zeros(len(target)))
            step = step.moved(correction, length=1.0)
            worst = worth
            step.s[self.border] += errors.primal[self.border]
        step.s[self.equalities] = -self.softness * step.z[self.equalities]
        return step

    def _errors(self, step: PrimalDual, residuals: Residuals, target: Array) -> Residuals:
        """ds is made from dx, and outside the border dz from ds, so only the other equations can be off."""
        system = self.system
        border = self.border
        dual = system.fold(
            system.curvature_times(step.x) + system.A.transposed_times(step.z) + residuals.dual
        )
        primal = np.zeros(len(target))
        if len(border):
            missed = step.z - target + self._times_hessian(step.s)
            multipliers = missed[border] - self.weights * step.s[border]
            primal[border] = -step.s[border] - self.slackness * multipliers
        return Residuals(dual, primal)

    def _times_hessian(self, ds: Array) -> Array:
        product = self.diagonal * ds
        for batch in self.batches:
            if not batch.is_diagonal:
                batch.multiply(ds, product)
        return product
