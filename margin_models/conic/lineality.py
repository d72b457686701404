"""Lines in a standard form along which b moves, w stays, and nothing changes.

A ranking loss has one, and so has a loss of many classes. Every point of a line is as good as any other, so
we hold one entry of b at 0 for each, and the problem that is left has the same optimum.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import lsqr

from ..linalg.arrays import Array, Matrix, row_reduced, scale_columns, scale_rows, with_entries
from .facial_reduction import Faces
from .program import StandardForm

# A least-squares solution has noise below this share of its largest entry, where the line has zeros.
_NOISE = 1e-11
_REFINEMENTS = 3


@dataclass(frozen=True, eq=False)
class Lines:
    faces: Faces  # of the form that has all of b
    b: Array  # its columns there
    held: Array  # those of them that are held at 0
    directions: Array  # a column for each line

    @classmethod
    def found_in(cls, faces: Faces, b: Array, rounding: float) -> Self | None:
        """Terms cancel if their sum is at most `rounding` of their sizes. Idle rows hold nothing back."""
        form = faces.inner
        parts = (form.A, form.P, sparse.csr_array(form.c[None]))
        patterns = [with_entries(part, 1.0 * (part.data != 0)) for part in parts]
        movable = np.ones(len(form.c), bool)
        movable[np.setdiff1d(form.primary, b)] = False
        lines = {}
        for column in b:
            movable = _not_plainly_fixed(patterns, movable, column)
            if not movable[column]:
                continue
            movable[column] = False
            if (direction := _line(sparse.vstack(parts, "csr"), column, movable, rounding)) is not None:
                lines[column] = direction
        return cls(faces, b, np.array(list(lines)), np.column_stack(list(lines.values()))) if lines else None

    @cached_property
    def form(self) -> StandardForm:
        """Without the columns that are held."""
        whole = self.faces.whole
        kept = np.delete(np.arange(len(whole.c)), self.held)
        return replace(
            whole,
            P=whole.P[kept][:, kept],
            c=whole.c[kept],
            A=whole.A[:, kept],
            primary=np.searchsorted(kept, whole.primary[~np.isin(whole.primary, self.held)]),
            units=whole.units[kept],
        )

    @cached_property
    def slopes(self) -> Array:
        """How b changes along each line, in the user's units."""
        return self.directions[self.b] * self.faces.whole.units[self.b, None]

    @property
    def held_entries(self) -> tuple[int, ...]:
        return tuple(np.flatnonzero(np.isin(self.b, self.held)).tolist())

    def steps(self, change: Array) -> Array:
        """How far to go along each line, to come nearest to this change of b."""
        return np.linalg.lstsq(self.slopes, change)[0]

    def when_held(self, b: Array) -> Array:
        """The other entries of b, once it is moved to where the held ones are 0."""
        is_held = np.isin(self.b, self.held)
        return (b - self.slopes @ np.linalg.solve(self.slopes[is_held], b[is_held]))[~is_held]

    def padded(self, x: Array) -> Array:
        """A point of `form`, as one of the whole."""
        return np.insert(x, np.sort(self.held) - np.arange(len(self.held)), 0.0)

    def moved(self, x: Array, b: Array) -> Array:
        """A point of the whole, moved along the lines to this b."""
        change = b - (x * self.faces.whole.units)[self.b]
        return self.faces.inside_idle_rows(x + self.directions @ self.steps(change), poll=lambda: None)


def _not_plainly_fixed(patterns: list[Matrix], movable: Array, column: int) -> Array:
    """A variable cannot move if nothing else in one of its rows can. A few rounds settle most problems."""
    while movable[column]:
        is_alone = sum((pattern @ movable == 1) @ pattern for pattern in patterns) > 0
        if not np.any(is_alone & movable):
            break
        movable = movable & ~is_alone
    return movable


def _line(M: Matrix, column: int, movable: Array, rounding: float) -> Array | None:
    """d with Md = 0, which is 1 in this column, and otherwise 0 where it is not movable."""
    d = np.eye(1, len(movable), column)[0]
    M = scale_columns(M, movable + d)
    widest = row_reduced(np.maximum, M, np.abs(M.data))
    M = scale_rows(1 / np.where(widest > 0, widest, 1), M)
    lengths = np.sqrt(np.bincount(M.indices, M.data**2, len(d)))
    units = movable / np.where(lengths > 0, lengths, 1)
    others = scale_columns(M, units)
    for _ in range(_REFINEMENTS):
        d -= units * lsqr(others, M @ d, atol=1e-12, btol=1e-12)[0]
        d[movable & (np.abs(d) < _NOISE * np.abs(d).max())] = 0
        if np.all(np.abs(M @ d) <= rounding * (abs(M) @ np.abs(d))):
            return d
    return None
