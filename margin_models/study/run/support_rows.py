"""A kernel model's support vectors are training rows, so the store holds their positions in their place."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

from pydantic import TypeAdapter
from scipy import sparse

from ...data import Dataset
from ...linalg.arrays import Matrix
from ...problem.kernels import Precomputed
from ...results.serialisers import Points
from ..split import prepared_rows
from ..tasks import Task

Encoded = dict[str, Any]  # a Result, as `encode` gives it
_POINTS: TypeAdapter[Matrix] = TypeAdapter(Points)


class SupportRows:
    def __init__(self, task: Task, data: Dataset) -> None:
        self.task = task
        self.data = data

    @cached_property
    def _X(self) -> Matrix:
        return prepared_rows(self.data, self.task).rows.X

    def removed_from(self, model: Encoded) -> Encoded | None:
        """None if some support vector is not exactly a training row."""
        try:
            return self._converted(model, self._positions)
        except KeyError:
            return None

    def restored_to(self, model: Encoded) -> Encoded:
        return self._converted(model, lambda positions: self._X[positions])

    def _positions(self, points: Encoded) -> list[int]:
        by_content = {row: position for position, row in enumerate(_contents(self._X))}
        return [by_content[row] for row in _contents(_POINTS.validate_python(points))]

    def _converted(self, part: Any, convert: Callable[[Any], Any]) -> Any:
        """At any depth, since a Result may hold others."""
        if isinstance(self.task.model.kernel, Precomputed):  # Its points are positions already.
            return part
        if isinstance(part, list) and part and isinstance(part[0], dict):
            return [self._converted(entry, convert) for entry in part]
        if not isinstance(part, dict):
            return part
        if "kernel" in part and part.get("support_points") is not None:
            return part | {"support_points": convert(part["support_points"])}
        return {name: self._converted(entry, convert) for name, entry in part.items()}


def _contents(X: Matrix) -> list[object]:
    if not sparse.issparse(X):
        return [row.tobytes() for row in X]
    spans = map(slice, X.indptr[:-1], X.indptr[1:])
    return [frozenset(zip(X.indices[span].tolist(), X.data[span].tolist(), strict=True)) for span in spans]
