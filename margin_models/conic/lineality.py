"""Lines in a standard form along which b moves, w stays, and nothing changes.

A ranking loss has one, and so has a loss of many classes. Every point of a line is as good as any other, so
we hold one entry of b at 0 for each, and the problem that is left has the same optimum.
"""

from dataclasses import dataclass, replace
from functools import cached_property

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


class LineSearch:
    """For one problem along a path. Where its constraints alone hold b, no objective can set it free."""

    def __init__(self, rounding: float) -> None:
        """Terms cancel if their sum is at most `rounding` of their sizes."""
        self.rounding = rounding
        self._earlier: _Constraints | None = None

    def lines_in(self, faces: Faces, b: Array) -> Lines | None:
        """Idle rows hold nothing back."""
        form = faces.inner
        if self._earlier is None or not self._earlier.are_those_of(form, b):
            self._earlier = _Constraints(form, b, self.rounding)
        elif self._earlier.hold_b:
            return None
        lines = _directions([form.A, form.P, sparse.csr_array(form.c[None])], form.primary, b, self.rounding)
        return (
            Lines(faces, b, np.array(list(lines)), np.column_stack(list(lines.values()))) if lines else None
        )


@dataclass(frozen=True, eq=False)
class _Constraints:
    form: StandardForm
    b: Array
    rounding: float

    def are_those_of(self, form: StandardForm, b: Array) -> bool:
        has_the_columns = np.array_equal(b, self.b) and np.array_equal(form.primary, self.form.primary)
        return has_the_columns and form.has_the_matrix_of(self.form)

    @cached_property
    def hold_b(self) -> bool:
        return not _directions([self.form.A], self.form.primary, self.b, self.rounding)


def _directions(parts: list[Matrix], primary: Array, b: Array, rounding: float) -> dict[int, Array]:
    """Along which no row of these matrices changes, each by the column of b that can be held for it."""
    patterns = [with_entries(part, 1.0 * (part.data != 0)) for part in parts]
    movable = np.ones(parts[0].shape[1], bool)
    movable[primary] = False
    movable[b] = True
    lines = {}
    for column in b:
        movable = _not_plainly_fixed(patterns, movable, column)
        if not movable[column]:
            continue
        movable[column] = False
        if (direction := _line(sparse.vstack(parts, "csr"), column, movable, rounding)) is not None:
            lines[column] = direction
    return lines


def _not_plainly_fixed(patterns: list[Matrix], movable: Array, column: int) -> Array:
    """A variable cannot move if nothing else in one of its rows can. A few rounds settle most problems."""
    with_transposes = [(pattern, pattern.T) for pattern in patterns]
    while movable[column]:
        is_alone = sum(transposed @ (pattern @ movable == 1) for pattern, transposed in with_transposes) > 0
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
