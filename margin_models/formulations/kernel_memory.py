"""Which kernel matrices are held in memory, and which are computed as their rows are needed."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..linalg.arrays import Array, Matrix, blocks, stored
from ..problem.features import Features
from ..problem.kernel_features import HeldKernel, KernelFeatures
from ..problem.kernels import KernelOperator
from .binary_reduction import BinaryReduction
from .model import Model

# Past this many rows, an SVM does better to compute only its support vectors' rows of the kernel matrix.
_HELD_FOR_AN_SVM = 2000
_HELD_FOR_AN_SVM_PATH = 4000
_ROWS_AT_A_TIME = 32  # of a kernel matrix, which then stay in the processor's cache


def holds_its_kernel(model: Model, memory: float, for_a_path: bool = False) -> bool:
    """Whether the whole matrix is worth keeping, and fits well within `memory` bytes."""
    if model.is_conic:  # Its cvxpy problem has the factor, and nothing reads its features.
        return False
    size = 8 * len(model.data.y) ** 2
    if model.loss is not None and model.loss.dual_curvature is not None:
        most_rows = _HELD_FOR_AN_SVM_PATH if for_a_path else _HELD_FOR_AN_SVM
        return len(model.data.y) <= most_rows and size <= memory / 4
    return size <= memory / 2


def features_of(model: Model, memory: float, for_a_path: bool = False, compiled: bool = False) -> Features:
    if model.linear:
        return model.linear_features
    features = model.kernel_features(compiled)
    return features.held() if holds_its_kernel(model, memory, for_a_path) else features


@dataclass(eq=False)
class SharedFeatures:
    """The parts' features, with no entry of the kernel matrix that is held computed twice."""

    model: BinaryReduction
    memory: float

    def __post_init__(self) -> None:
        model = self.model
        self.whole = model.linear_features if model.linear and model.multiclass == "ovr" else None
        self.kernel = None if model.linear else model.kernel_features()
        if self.kernel and model.multiclass == "ovr" and 8 * self.kernel.n**2 <= self.memory / 2:
            self.kernel = self.kernel.held()
        self.within: dict[int, Array] = {}  # each class's block
        self.locks = [threading.Lock() for _ in model.data.labels]

    @cached_property
    def classes(self) -> list[KernelOperator]:
        assert self.kernel is not None
        return [self.kernel.operator.take(rows) for rows in self.model.members]

    def of(self, number: int, part: Model, memory: float) -> Features:
        kernel = self.kernel
        if kernel is None:
            return self.whole or part.linear_features
        if isinstance(kernel, HeldKernel):
            return kernel
        rows = self.model.rows(number)
        first, second = self.model.sides[number]
        if first is None or not holds_its_kernel(part, memory):
            return KernelFeatures(kernel.operator.take(rows), part.defect)
        between = self._block(first, second)
        strips = (self._within(first), between), (between.T, self._within(second))
        K = _interleaved(strips, is_second=part.data.y > 0)
        return HeldKernel(K, kernel.operator.numbered().take(rows), part.defect)

    def _block(self, first: int, second: int) -> Array:
        one, other = self.classes[first], self.classes[second]
        if _entries_per_row(other.left) < _entries_per_row(one.left) and one.symmetric:
            return self._block(second, first).T  # A sparse product costs by the entries of its left side.
        return one.evaluate(one.left, other.right)

    def _within(self, place: int) -> Array:
        with self.locks[place]:
            block = self.within[place] if place in self.within else self._block(place, place)
            held_bytes = sum(held.nbytes for held in list(self.within.values()))
            if held_bytes + block.nbytes <= self.memory / 2:
                self.within[place] = block
            return block


def _entries_per_row(X: Matrix) -> float:
    return stored(X).size / X.shape[0]


def _interleaved(strips: Sequence[tuple[Array, Array]], is_second: Array) -> Array:
    """The matrix whose four blocks are given class by class, in the order of the rows."""
    K = np.empty((len(is_second), len(is_second)))
    by_class = np.argsort(is_second, kind="stable")
    members = np.split(by_class, [np.count_nonzero(~is_second)])
    # Files are often sorted by class, and slices are the fastest.
    if all(rows[-1] - rows[0] == len(rows) - 1 for rows in members):
        runs = [slice(rows[0], rows[-1] + 1) for rows in members]
        for run, strip in zip(runs, strips, strict=True):
            K[run, runs[0]], K[run, runs[1]] = strip
        return K
    # Gathering columns, a few rows at a time, is several times faster than scattering entries.
    columns = np.argsort(by_class)
    for rows, (left, right) in zip(members, strips, strict=True):
        for few in blocks(len(rows), _ROWS_AT_A_TIME):
            K[rows[few]] = np.hstack([left[few], right[few]]).take(columns, axis=1, mode="clip")
    return K
