"""Newton's equations, (P + AᵀHA) dx = rhs, solved by way of the arrow.

Eliminating the blocks leaves a dense *core* in the global variables, as in the methods for SVMs of Ferris and
Munson (2002), and of Gertz and Griffin (2005). Border rows, and the terms of low rank in a long cone's H,
join the core with a multiplier each.
"""

from collections.abc import Iterator
from contextlib import nullcontext

import numpy as np

from ...linalg.arrays import Array, dense
from ...linalg.threads import blas_threads
from .block_layout import BlockLayout
from .blocks import Blocks
from .cone_program import Batch, ConeHessian, NewtonSystem, Program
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
        self.A_transposed = layout.A.T
        self.size = layout.A.shape[1]
        self.globals = slice(self.size - len(layout.global_columns), self.size)
        self._core = np.empty((len(layout.global_columns), len(layout.global_columns)))
        self.P_diagonal = self.spread(program.P.diagonal())
        self.curvatures = self.P_diagonal[layout.places[layout.curved_columns]]
        self.P_coupled = None  # its other entries, which only global variables have
        if is_coupled(program.P).any():
            self.P_coupled = dense(program.P[layout.global_columns][:, layout.global_columns])
            np.fill_diagonal(self.P_coupled, 0)
        self._eliminated: Array | None = None  # the border, as the blocks' elimination leaves it
        rows = layout.A[layout.border]
        self._across = dense(rows[:, self.globals])
        # A row of global variables alone has nothing to do with the blocks.
        self._meets_blocks = np.diff(rows[:, : self.globals.start].indptr) > 0
        self.border_rows = dense(rows[self._meets_blocks])

    def curvature_times(self, x: Array) -> Array:
        product = self.P_diagonal * x
        if self.P_coupled is not None:
            product[self.globals] += self.P_coupled @ x[self.globals]
        return product

    def fold(self, gradient: Array) -> Array:
        """Move what a gradient has in the slots to the global variables, in place."""
        for group, slab in self._slabs(gradient):
            if group.slots:
                slots = slab[..., group.variables :, :]
                flat = slots.reshape(*slots.shape[:-2], group.slots * group.count)
                gradient[..., self.globals][..., group.rows.columns] += (group.rows.U_transposed @ flat.T).T
                slots[:] = 0
        return gradient

    def fill(self, x: Array) -> Array:
        """Compute the slots from the global variables, in place."""
        for group, slab in self._slabs(x):
            if group.slots:
                slots = group.rows.U @ x[self.globals][group.rows.columns]
                slab[group.variables :] = slots.reshape(group.slots, -1)
        return x

    def _slabs(self, vectors: Array) -> Iterator[tuple[Blocks, Array]]:
        for group, slab in zip(self.layout.groups, self.layout.slabs, strict=True):
            yield group, vectors[..., slab].reshape(*vectors.shape[:-1], *group.shape)

    def factor(self, diagonal: Array, slackness: Array, hessians: list[ConeHessian]) -> None:
        root_of_diagonal = np.sqrt(np.concatenate([diagonal, self.curvatures]))
        roots = {number: each.root for number, each in enumerate(hessians) if each.root is not None}
        with blas_threads() if len(self._core) >= LARGE_CORE else nullcontext():
            core = self._core
            core[:] = 0 if self.P_coupled is None else self.P_coupled
            np.fill_diagonal(core, self.P_diagonal[self.globals])
            for group in self.layout.groups:
                group.factor(root_of_diagonal, roots, core)
            vectors, slackness = self._border(slackness, hessians)
            if len(slackness) == 0:
                self._solve_core = definite_solver(core)
                return
        self._forward(vectors)
        self._eliminated = vectors[:, : self.globals.start]
        self._met = np.r_[np.flatnonzero(self._meets_blocks), len(self.border) : len(slackness)]
        across = np.empty((len(slackness), len(core)))
        across[: len(self.border)] = self._across
        across[self._met] = vectors[:, self.globals]
        among = np.diag(slackness)
        among[np.ix_(self._met, self._met)] += self._eliminated @ self._eliminated.T
        self._solve_core = saddle_solver(core, across, among)

    def _border(self, slackness: Array, hessians: list[ConeHessian]) -> tuple[Array, Array]:
        """Vectors v, each with its slackness, that add Σ vvᵀ/slackness to what the blocks hold."""
        vectors = [self.border_rows]
        inverse_weights = [slackness]
        for batch, hessian in zip(self.batches, hessians, strict=True):
            if hessian.vectors is not None and hessian.weights is not None:
                rank, _, count = hessian.vectors.shape
                in_rows = np.zeros((self.A.shape[0], rank, count))
                in_rows[batch.rows, :, np.arange(count)] = hessian.vectors.transpose(1, 2, 0)
                vectors.append((self.A_transposed @ in_rows.reshape(len(in_rows), -1)).T)
                inverse_weights.append(1 / hessian.weights.ravel())
        return np.ascontiguousarray(np.concatenate(vectors)), np.concatenate(inverse_weights)

    def _forward(self, rhs: Array) -> None:
        for group, slab in self._slabs(rhs):
            group.forward(slab)
        self.fold(rhs)

    def solve(self, rhs: Array, of_border: Array) -> tuple[Array, Array]:
        self._forward(rhs)
        wanted = rhs[self.globals]
        if self._eliminated is not None:
            missed = np.zeros(len(self.border) + len(self._met) - len(self.border_rows))
            missed[self._met] = -(self._eliminated @ rhs[: self.globals.start])
            missed[: len(of_border)] += of_border
            wanted = np.concatenate([wanted, missed])
        solved = self._solve_core(wanted)
        rhs[self.globals] = solved[: len(self._core)]
        multipliers = solved[len(self._core) :]
        if self._eliminated is not None:
            rhs[: self.globals.start] -= multipliers[self._met] @ self._eliminated
        for group, slab in self._slabs(self.fill(rhs)):
            group.backward(slab)
        return rhs, multipliers[: len(of_border)]
