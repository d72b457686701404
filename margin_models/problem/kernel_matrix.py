"""Kernel matrices in tiles, so that no step needs a whole one."""

import itertools
import math
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import linalg

from ..errors import InputError
from ..linalg.arrays import EPS, Array, Matrix, blocks, squared_norms
from ..linalg.rounding import UNDERFLOW
from ..linalg.threads import in_parallel
from ..utils.long_steps import within_limits
from ..utils.polling import poll_limits
from .kernels import KernelOperator

# A tile stays in the processor's cache between its matrix product and its exponential.
_TILE_ENTRIES = 2**17
_TILE_WIDTH = 512
# Single-precision matrices are negative by about 1e-7 of their largest eigenvalue.
_SINGLE_PRECISION = 1e-6


def tiles(rows: int, columns: int) -> tuple[list[slice], list[slice]]:
    width = max(min(columns, max(_TILE_WIDTH, _TILE_ENTRIES // max(rows, 1))), 1)
    return blocks(rows, _TILE_ENTRIES // width), blocks(columns, width)


def kernel_block(
    operator: KernelOperator, left: Matrix, right: Matrix, into: tuple[Array, Array] | None = None
) -> Array:
    """The kernel matrix of some of an operator's rows. `into` is an array to fill, and which of its rows."""
    if into is None and 0 < left.shape[0] * right.shape[0] <= _TILE_ENTRIES:
        return np.ascontiguousarray(operator.evaluate(left, right), dtype=float)
    if into is None:
        K = np.empty((left.shape[0], right.shape[0]))
        slots = None
    else:
        K, slots = into
    strips, columns = tiles(left.shape[0], right.shape[0])
    lefts = [(strip, left[strip]) for strip in strips]
    rights = [(part, right[part]) for part in columns]

    def fill(tile: tuple[tuple[slice, Matrix], tuple[slice, Matrix]]) -> None:
        (strip, rows), (part, others) = tile
        K[strip if slots is None else slots[strip], part] = operator.evaluate(rows, others)

    for _ in in_parallel(fill, list(itertools.product(lefts, rights))):
        poll_limits()
    return K


def kernel_product(operator: KernelOperator, left: Matrix, right: Matrix, vector: Array) -> Array:
    """That matrix times a vector, or times several."""
    product = np.zeros((left.shape[0], *vector.shape[1:]))
    strips, columns = tiles(len(product), len(vector))
    vector = vector.astype(np.float32) if operator.is_rough else vector
    parts = [(vector[part], right[part]) for part in columns]

    def fill(strip: slice) -> None:
        rows = left[strip]
        for entries, others in parts:
            product[strip] += operator.evaluate(rows, others) @ entries

    for _ in in_parallel(fill, strips):
        poll_limits()
    return product


def training_product(operator: KernelOperator, used: Array, vector: Array) -> tuple[Array, int]:
    """The `used` columns of a square matrix times a vector, and the most roundings in an entry of that."""
    n = operator.left.shape[0]
    if operator.symmetric and len(used) > 2 * _TILE_WIDTH:
        roundings = _TILE_WIDTH + len(used) // _TILE_WIDTH + 2
        return _mirrored_product(operator, used, vector), roundings
    _, parts = tiles(n, len(used))
    roundings = parts[0].stop + len(parts)
    return kernel_product(operator, operator.left, operator.right[used], vector), roundings


def _mirrored_product(operator: KernelOperator, used: Array, vector: Array) -> Array:
    """Among the `used` rows, each tile below the diagonal also serves as its mirror image."""
    product = np.zeros(operator.left.shape[0])
    parts = blocks(len(used), _TILE_WIDTH)
    rest = np.delete(np.arange(len(product)), used)
    strips = [rows[part] for rows in (used, rest) for part in blocks(len(rows), _TILE_WIDTH)]
    columns = [(part, operator.right[used[part]]) for part in parts]

    def share(number: int) -> tuple[Array, Array]:
        rows = operator.left[strips[number]]
        direct = np.zeros(len(strips[number]))
        mirrored = np.zeros(parts[number].start if number < len(parts) else 0)
        for part, others in columns[: number + 1]:
            tile = operator.evaluate(rows, others)
            direct += tile @ vector[part]
            if part.start < len(mirrored):
                mirrored[part] = vector[parts[number]] @ tile
        return direct, mirrored

    for strip, (direct, mirrored) in zip(strips, in_parallel(share, range(len(strips))), strict=True):
        poll_limits()
        product[strip] += direct
        product[used[: len(mirrored)]] += mirrored
    return product


@dataclass(frozen=True, eq=False)
class Defect:
    """How far a user's matrix K is from (K + Kᵀ)/2 + diag(shift), which is positive semidefinite."""

    shift: Array | float = 0.0
    asymmetry: float = 0.0  # the longest row of K − Kᵀ
    note: str = ""

    def score_error(self, u: Array) -> Array | float:
        """The bounds are made to hold for both matrices."""
        if not (self.asymmetry or np.count_nonzero(self.shift)):
            return 0.0
        of_asymmetry = self.asymmetry * float(np.linalg.norm(u)) if self.asymmetry else 0.0
        return self.shift * np.abs(u) + of_asymmetry


def defect_of(K: Array, diagonal: Array) -> Defect:
    """K may be a sample of the matrix that has this diagonal. Raises if no rounding explains the defect."""
    n = len(diagonal)
    size = float(np.abs(K).max())
    largest = float(np.abs(K - K.T).max())
    if largest > _SINGLE_PRECISION * size:
        raise InputError(f"the kernel matrix is not symmetric: K[i, j] and K[j, i] differ by {largest:.3g}.")
    asymmetry = math.sqrt(squared_norms(K - K.T).max() * n / len(K))
    faults = []
    if largest > 64 * EPS * size:
        faults.append(f"is not symmetric (by {largest:.1e})")
    K = (K + K.T) / 2
    shift = 8 * n * EPS * np.abs(diagonal)
    try:
        np.linalg.cholesky(K + np.diag(8 * n * EPS * np.diag(K) + UNDERFLOW))
    except np.linalg.LinAlgError:
        least, *_, greatest = linalg.eigvalsh(K)
        if least < -_SINGLE_PRECISION * greatest:
            raise InputError(
                f"the kernel is indefinite: its matrix has the eigenvalue {least:.3g} (the largest is "
                f"{greatest:.3g}), so the problem is not convex. Use a positive semidefinite kernel."
            ) from None
        shift += (max(-least, 0) + 8 * EPS * greatest) * n / len(K)
        faults.append(f"has the eigenvalue {least:.1e}")
    note = (
        f"The kernel matrix {' and '.join(faults)}, so the bounds are widened to hold for a symmetric, "
        "positive semidefinite one beside it too. Computing it in double precision would narrow them."
    )
    return Defect(shift, asymmetry, note if faults else "")


def spectrum(K: Array) -> tuple[Array, Array]:
    """The eigenvalues of K that stand above rounding, and their vectors. There is always at least one."""
    values, vectors = linalg.eigh(K)
    kept = values > 2 * EPS * values[-1]
    return (values[kept], vectors[:, kept]) if kept.any() else (np.zeros(1), vectors[:, -1:])


def factor_of(K: Array, defect: Defect) -> Array:
    """A triangular F with FFᵀ = K plus a diagonal as small as rounding allows. No direction of K is dropped.

    cvxpy's own `quad_form` rejects most valid kernel matrices for their rounding.
    """
    shift = defect.shift + 8 * len(K) * EPS * np.diagonal(K) + 1e-300
    for _ in range(8):
        with suppress(np.linalg.LinAlgError):
            return within_limits(partial(np.linalg.cholesky, (K + K.T) / 2 + np.diag(shift)))
        shift *= 10
    raise InputError("the kernel matrix is too far from positive semidefinite to be factored.")


def without_rounding(K: Array) -> tuple[Array, str]:
    """For a matrix that is indefinite only by being written with few digits, the nearest semidefinite one.

    The note says so. Any other matrix comes back as it is.
    """
    if K.shape != K.T.shape or not np.isfinite(K).all() or not K.any() or np.array_equal(K, K.round(1)):
        return K, ""
    sample = K[:: len(K) // 200 + 1]
    magnitudes = 10.0 ** np.floor(np.log10(np.abs(sample), out=np.zeros_like(sample), where=sample != 0))
    units_by_decimals = [10.0**-places for places in range(2, 9)]
    units_by_significant_digits = (magnitudes / 10**digits for digits in range(2, 7))
    steps = [
        np.max(unit)
        for unit in itertools.chain(units_by_decimals, units_by_significant_digits)
        if np.abs(sample / unit - (sample / unit).round()).max() < 1e-5
    ]
    if not steps or np.abs(K - K.T).max() > 1.01 * steps[0]:
        return K, ""
    values, vectors = linalg.eigh((K + K.T) / 2)
    # Independent roundings move an eigenvalue by about 0.6 √n steps, and those of repeated rows by more.
    if not -2 * math.sqrt(len(K)) * steps[0] <= values[0] < -8 * len(K) * EPS * values[-1]:
        return K, ""
    factor = vectors * np.sqrt(np.maximum(values, 0))
    note = (
        f"The kernel matrix is rounded to steps of {steps[0]:g}, which left an eigenvalue of "
        f"{values[0]:.1e}. Its negative eigenvalues were set to 0, and the certificate is for that matrix."
    )
    return factor @ factor.T, note
