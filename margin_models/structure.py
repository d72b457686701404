"""What a built-in model is, apart from its cvxpy text. The certificate and native solvers see only this."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .errors import InputError
from .gram import definiteness_deficit
from .kernels import Kernel, Linear, Precomputed
from .losses import Hard, Loss
from .numerics.arrays import Array, Matrix, dense_if_small
from .spaces import HeldKernel, KernelSpace, LinearSpace, Space
from .training import TrainingSet

# Sparse data this small is solved as dense, which needs no compiled code.
_SMALL_ENTRIES = 1e6
# A user's kernel function is tested for definiteness on this many rows; all would cost n³.
_TESTED_ROWS = 3000


@dataclass(frozen=True, eq=False)
class Structure:
    data: TrainingSet
    loss: type[Loss]
    kernel: Kernel
    deficit: float = 0.0  # see `definiteness_deficit`
    unit_norm: bool = False  # the classifier is reported with ‖w‖ = 1
    any_separator: bool = False  # there is nothing to minimise

    @property
    def linear(self) -> bool:
        return isinstance(self.kernel, Linear)

    @property
    def hard(self) -> bool:
        return self.loss is Hard

    @property
    def anchors(self) -> Matrix:
        return self.kernel.anchors(self.data.X, self.data.kept)

    @cached_property
    def features(self) -> LinearSpace:
        X = dense_if_small(self.data.X, _SMALL_ENTRIES)
        return LinearSpace.centred(X) if self.data.intercept else LinearSpace(X)

    def kernel_space(self, memory: float = 0.0) -> KernelSpace:
        """The whole matrix is held if it fits in `memory` bytes."""
        space = KernelSpace(self.kernel.pairing(self.data.X, self.anchors), self.deficit)
        if 8 * space.n**2 > memory:
            return space
        return HeldKernel(space.block(slice(None), slice(None)), self.deficit, space.pairing.magnitude)

    def space(self, memory: float = 0.0) -> Space:
        return self.features if self.linear else self.kernel_space(memory)

    def kernel_matrix(self, rows: Array | slice = slice(None)) -> Array:
        return self.kernel_space().block(rows, rows)

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "features"}


def structure_of(data: TrainingSet, loss: type[Loss], kernel: Kernel) -> Structure:
    """Fit the kernel to the data, and refuse one that would make the problem non-convex."""
    n, d = data.X.shape
    precomputed = isinstance(kernel, Precomputed)
    if precomputed and d != data.n_given:
        raise InputError(f"a precomputed kernel matrix must be square, but X is {data.n_given} × {d}.")
    structure = Structure(data, loss, kernel.fitted(data.X))
    if kernel.known_definite:
        return structure
    tested = np.arange(n) if precomputed else np.sort(np.random.default_rng(0).permutation(n)[:_TESTED_ROWS])
    return Structure(data, loss, structure.kernel, definiteness_deficit(structure.kernel_matrix(tested)))
