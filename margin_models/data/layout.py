"""How a training file's columns became features and its labels classes.

A test file is read by the same layout, and a saved model keeps it for the files that it will meet.
"""

import itertools
from collections.abc import Iterable, Sequence
from typing import Any

from pydantic import BaseModel, ConfigDict

from ..errors import listing

Label = bool | int | float | str


def described_classes(labels: Sequence[object], counts: Iterable[int] | None) -> str:
    sizes = [""] * len(labels) if counts is None else [f" ({count:,})" for count in counts]
    named = [f"{label!r}{size}" for label, size in zip(labels, sizes, strict=True)]
    return (
        f"+1 is {named[1]}, −1 is {named[0]}"
        if len(named) == 2
        else f"{len(named)} classes: {listing(named, 10)}"
    )


class Feature(BaseModel):
    model_config = ConfigDict(frozen=True)

    place: int  # among the file's columns, from 0
    name: str | None = None
    categories: tuple[str, ...] | None = None  # one feature each


class Side(BaseModel):
    """One class: a label, or a group of them under one name."""

    model_config = ConfigDict(frozen=True)

    label: Label
    members: tuple[Label, ...]


class Layout(BaseModel):
    model_config = ConfigDict(frozen=True)

    sides: tuple[Side, ...]  # negative and positive, or more in sorted order
    other_labels: tuple[Label, ...] = ()  # those that `classes` left out
    n_features: int

    # For a table:
    columns: int | None = None
    features: tuple[Feature, ...] = ()
    label_place: int | None = None
    label_name: str | None = None
    passed: tuple[tuple[str, Feature], ...] = ()  # each argument of `columns`, with the column that it got

    # For LIBSVM's format:
    first_index: int = 1
    used_features: int | None = None  # those after these are zero in every training row
    ignored_indices: tuple[int, ...] = ()
    serials: tuple[int, ...] = ()  # in the precomputed format, the index that belongs to each training row

    def __setstate__(self, state: dict[Any, Any]) -> None:
        """An earlier release's pickle lacks the later fields."""
        super().__setstate__(state | {"__dict__": {"serials": (), "passed": ()} | state["__dict__"]})

    @property
    def encoded_columns(self) -> list[slice]:
        """Those of X that each text column became."""
        stops = itertools.accumulate(len(feature.categories or [0]) for feature in self.features)
        return [
            slice(stop - len(feature.categories), stop)
            for feature, stop in zip(self.features, stops, strict=True)
            if feature.categories
        ]

    @property
    def feature_names(self) -> tuple[str, ...] | None:
        if not self.features or self.features[0].name is None:
            return None
        return tuple(
            f"{feature.name}{suffix}"
            for feature in self.features
            for suffix in (
                [f"={category}" for category in feature.categories] if feature.categories else [""]
            )
        )
