"""Newton's equations, (P + AᵀHA) dx = rhs, solved by way of the arrow.

Eliminating the blocks leaves a dense *core* in the global variables, as in the methods for SVMs of Ferris and
Munson (2002), and of Gertz and Griffin (2005). Border rows, and the terms of low rank in a long cone's H,
join the core with a multiplier each.
"""

from contextlib import nullcontext

import numpy as np

from ...linalg.arrays import Array, dense
from ...linalg.threads import blas_threads
from .block_layout import BlockLayout
from .cone_program import Batch, ConeHessian, NewtonSystem, Program, long_cones_in
from .schur_complement import LARGE_CORE, definite_solver, saddle_solver
from .substitution import is_coupled


class Arrow(NewtonSystem):
    """Its vectors are in the layout's coordinates."""

    def __init__(self, program: Program, batches: list[Batch], layout: BlockLayout) -> None:
        self.layout = layout
        self.places = layout.places
        self.border = layout.border
        self.batches = batches
        self.A = layout.A
        self.size = layout.A.shape[1]
        self.globals = slice(self.size - len(layout.global_columns), self.size)
        self._core = np.empty((len(layout.global_columns), len(layout.global_columns)))
        self.P_diagonal = self.spread(program.P.diagonal())
        self.curvatures = self.P_diagonal[layout.places[layout.curved_columns]]
        self.P_coupled = None  # its other entries, which only global variables have
        if is_coupled(program.P).any():
            self.P_coupled = dense(program.P[layout.global_columns][:, layout.global_columns])
            np.fill_diagonal(self.P_coupled, 0)
        self._with_slots = [group for group in layout.groups if group.slots]
        self._with_variables = [group for group in layout.groups if group.variables]
        # The multipliers are those of the border rows, and then two for each long cone.
        self._multipliers = len(self.border) + 2 * long_cones_in(batches)
        self._met = np.concatenate([layout.crossing, np.arange(len(self.border), self._multipliers)])

    def curvature_times(self, x: Array) -> Array:
        product = self.P_diagonal * x
        if self.P_coupled is not None:
            product[self.globals] += self.P_coupled @ x[self.globals]
        return product

    def fold(self, gradient: Array) -> Array:
        """Move what a gradient has in the slots to the global variables, in place."""
        of_globals = gradient.T[self.globals]
        for group in self._with_slots:
            slots = gradient.T[group.slot_places]
            of_globals[group.rows.columns] += group.rows.U_transposed @ slots
            slots.fill(0)
        return gradient

    def fill(self, x: Array) -> Array:
        """Compute the slots from the global variables, in place."""
        of_globals = x[self.globals]
        for group in self._with_slots:
            x[group.slot_places] = group.rows.U @ of_globals[group.rows.columns]
        return x

    def factor(self, diagonal: Array, slackness: Array, hessians: list[ConeHessian]) -> None:
        root_of_diagonal = np.sqrt(np.concatenate([diagonal, self.curvatures]))
        with blas_threads() if len(self._core) >= LARGE_CORE else nullcontext():
            core = self._core
            core[:] = 0 if self.P_coupled is None else self.P_coupled
            core.flat[:: len(core) + 1] = self.P_diagonal[self.globals]
            for group in self.layout.groups:
                group.factor(root_of_diagonal, hessians, core)
            if not self._multipliers:
                self._solve_core = definite_solver(core)
                return
        vectors, slackness = self._border(slackness, hessians)
        self._forward(vectors)
        self._eliminated = vectors[:, : self.globals.start]  # the border, as the elimination leaves it
        across = np.empty((len(slackness), len(core)))
        across[: len(self.border)] = self.layout.border_in_core
        across[self._met] = vectors[:, self.globals]
        among = np.diag(slackness)
        among[self._met[:, None], self._met] += self._eliminated @ self._eliminated.T
        self._solve_core = saddle_solver(core, across, among)

    def _border(self, slackness: Array, hessians: list[ConeHessian]) -> tuple[Array, Array]:
        """Vectors v, each with its slackness, that add Σ vvᵀ/slackness to what the blocks hold."""
        vectors = [self.layout.crossing_rows]
        inverse_weights = [slackness]
        for batch, hessian in zip(self.batches, hessians, strict=True):
            if hessian.vectors is not None and hessian.weights is not None:
                for of_each_cone in hessian.vectors:
                    for rows, vector in zip(np.asarray(batch.rows).T, of_each_cone.T, strict=True):
                        in_rows = np.zeros(self.A.shape[0])
                        in_rows[rows] = vector
                        vectors.append(self.A.transposed_times(in_rows)[None])
                inverse_weights.append(1 / hessian.weights.ravel())
        return np.ascontiguousarray(np.concatenate(vectors)), np.concatenate(inverse_weights)

    def _forward(self, vectors: Array) -> None:
        for group in self._with_variables:
            group.forward(vectors)
        self.fold(vectors)

    def solve(self, rhs: Array, of_border: Array) -> tuple[Array, Array]:
        self._forward(rhs[None])
        wanted = rhs[self.globals]
        if self._multipliers:
            missed = np.zeros(self._multipliers)
            missed[self._met] = -(self._eliminated @ rhs[: self.globals.start])
            missed[: len(of_border)] += of_border
            wanted = np.concatenate([wanted, missed])
        solved = self._solve_core(wanted)
        rhs[self.globals] = solved[: len(self._core)]
        multipliers = solved[len(self._core) :]
        if self._multipliers:
            rhs[: self.globals.start] -= multipliers[self._met] @ self._eliminated
        self.fill(rhs)
        for group in self._with_variables:
            group.backward(rhs)
        return rhs, multipliers[: len(of_border)]
