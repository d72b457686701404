"""`penalty_factor` and `penalty_groups`: from what YAML makes of them to positions among the features."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from ...data import Dataset
from ...errors import InputError, canonical
from ...formulations.penalty_options import CATEGORICAL, Columns, Groups, by_position, penalty_from
from ...problem.labels import as_number
from ..model_spec import ModelSpec
from .entries import Entry
from .source import Place, Source


@dataclass(frozen=True)
class PenaltyReader:
    """Of one entry, on one data set. Each error points at the line of its feature or its group."""

    source: Source
    entry: Entry
    data: Dataset

    def applied_to(self, model: ModelSpec) -> ModelSpec:
        if not self.entry.penalty_keys:
            return model
        columns = Columns.of(self.data, self.data.X.shape[1])
        written_factors = self._factors(columns)
        written_groups = self._groups(columns)
        with self._blaming(self.entry.place("penalty_factor")):
            factors, _ = by_position(written_factors, None, columns)
        with self._blaming(self.entry.place("penalty_groups")):
            penalty = penalty_from(model.l1_ratio, factors, written_groups, columns)
        other_than_1 = tuple((j, factor) for j, factor in enumerate(factors.tolist()) if factor != 1)
        return replace(model, penalty_factor=other_than_1, penalty_groups=penalty.groups)

    @contextmanager
    def _blaming(self, place: Place) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise self.source.error(place, f"for {self.data.name}, {error}") from None

    def _factors(self, columns: Columns) -> Mapping[Any, float] | list[float] | None:
        written = self.entry["penalty_factor"]
        if not isinstance(written, dict):
            return written
        factors: dict[Any, float] = {}
        for key, factor in written.items():
            with self._blaming(self.entry.place("penalty_factor", key)):
                feature = _name_or_position(key, columns)
                columns.positions(feature, "penalty_factor")
                if feature in factors:
                    raise InputError(f"penalty_factor names {feature!r} twice.")
            factors[feature] = factor
        return factors

    def _groups(self, columns: Columns) -> Groups | list[Any] | None:
        written = self.entry["penalty_groups"]
        if written is None:
            return None
        if written == CATEGORICAL:
            return columns.text_columns
        groups: list[Any] = []
        for index, group in enumerate(written):
            with self._blaming(self.entry.place("penalty_groups", index)):
                keys = group if isinstance(group, list) else [group]
                features = [_name_or_position(key, columns) for key in keys]
                for feature in features:
                    columns.positions(feature, "penalty_groups")
            groups.append(features if isinstance(group, list) else features[0])
        # A text column is a group by itself. Without one, a flat list can only mean one group.
        is_flat = not any(isinstance(group, list) or group in columns.levels_by_name for group in groups)
        return [groups] if groups and is_flat else groups


def _name_or_position(key: Any, columns: Columns) -> Any:
    """YAML reads the name 2019 as a number, while JSON and the command line give the position 3 as text."""
    names = [*columns.levels_by_name, *columns.labels]
    if isinstance(key, str):
        return int(key) if key.isdecimal() and key not in names else key
    if isinstance(key, bool):
        namesakes = [name for name in names if canonical(name) == canonical(key)]
    else:
        namesakes = [name for name in names if as_number(name) == key]
    if not namesakes:
        return key
    meanings = list(namesakes)
    if type(key) is int and 0 <= key < columns.count and columns.labels[key] not in meanings:
        meanings.append(columns.labels[key])
    if len(meanings) > 1:
        raise InputError(
            f"{key} may mean the feature '{meanings[0]}' or '{meanings[1]}'. Write its name in quotes."
        )
    return namesakes[0]
