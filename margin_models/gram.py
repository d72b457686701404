"""Kernel matrices in tiles, so that no step needs a whole one."""

import itertools

import numpy as np
from scipy import linalg

from .errors import InputError
from .kernels import Pairing
from .numerics.arrays import EPS, Array, Matrix, blocks
from .numerics.threads import in_parallel

# A tile stays in the processor's cache between its matrix product and its exponential.
_TILE_ENTRIES = 2**17
_TILE_WIDTH = 512
# Single-precision matrices are negative by about 1e-7 of their largest eigenvalue.
_CLEARLY_NEGATIVE = 1e-6


def tiles(rows: int, columns: int) -> tuple[list[slice], list[slice]]:
    width = max(min(columns, max(_TILE_WIDTH, _TILE_ENTRIES // max(rows, 1))), 1)
    return blocks(rows, _TILE_ENTRIES // width), blocks(columns, width)


def kernel_block(
    pairing: Pairing, left: Matrix, right: Matrix, into: tuple[Array, Array] | None = None
) -> Array:
    """The kernel matrix of some of a pairing's rows. `into` is an array to fill, and which of its rows."""
    K, slots = into or (np.empty((left.shape[0], right.shape[0])), None)
    strips, columns = tiles(left.shape[0], right.shape[0])
    lefts, rights = [(strip, left[strip]) for strip in strips], [(part, right[part]) for part in columns]

    def fill(tile: tuple[tuple[slice, Matrix], tuple[slice, Matrix]]) -> None:
        (strip, rows), (part, others) = tile
        K[strip if slots is None else slots[strip], part] = pairing.evaluate(rows, others)

    list(in_parallel(fill, list(itertools.product(lefts, rights))))
    return K


def kernel_product(pairing: Pairing, left: Matrix, right: Matrix, vector: Array) -> Array:
    """That matrix times a vector."""
    product = np.zeros(left.shape[0])
    strips, columns = tiles(len(product), len(vector))
    vector = vector.astype(np.float32) if pairing.is_rough else vector
    parts = [(vector[part], right[part]) for part in columns]

    def fill(strip: slice) -> None:
        rows = left[strip]
        for entries, others in parts:
            product[strip] += pairing.evaluate(rows, others) @ entries

    list(in_parallel(fill, strips))
    return product


def definiteness_deficit(K: Array) -> float:
    """How far below zero rounding has pushed K's least eigenvalue. Raises if it is more than rounding."""
    size = float(np.abs(K).max())
    if (asymmetry := float(np.abs(K - K.T).max())) > _CLEARLY_NEGATIVE * size:
        raise InputError(
            f"the kernel matrix is not symmetric: K[i, j] and K[j, i] differ by {asymmetry:.3g}."
        )
    try:
        np.linalg.cholesky(K + np.diag(8 * len(K) * EPS * np.diag(K)))
    except np.linalg.LinAlgError:
        eigenvalues = linalg.eigvalsh(K)
        if eigenvalues[0] < -_CLEARLY_NEGATIVE * eigenvalues[-1]:
            raise InputError(
                "the kernel is indefinite: "
                f"its matrix has the eigenvalue {eigenvalues[0]:.3g} (the largest is "
                f"{eigenvalues[-1]:.3g}), so the problem is not convex. Use a positive semidefinite kernel."
            ) from None
        return max(-float(eigenvalues[0]), 0.0) + asymmetry
    return asymmetry


def spectrum(K: Array) -> tuple[Array, Array]:
    """The eigenvalues of K that stand above rounding, and their vectors. There is always at least one."""
    values, vectors = linalg.eigh(K)
    kept = values > 2 * EPS * values[-1]
    return (values[kept], vectors[:, kept]) if kept.any() else (np.zeros(1), vectors[:, -1:])
