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
    if len(named) == 2:
        return f"+1 is {named[1]}, −1 is {named[0]}"
    return f"{len(named)} classes: {listing(named, most=10)}"


class Feature(BaseModel):
    model_config = ConfigDict(frozen=True)

    place: int  # among the file's columns, from 0
    name: str | None = None
    categories: tuple[str, ...] | None = None  # one feature each
    unit: str | None = None  # the currency or % that its cells had

    def __setstate__(self, state: dict[Any, Any]) -> None:
        """An earlier release's pickle has no unit."""
        super().__setstate__(state | {"__dict__": {"unit": None} | state["__dict__"]})


class Reading(BaseModel):
    """How a file's bytes became cells. None is for what is unknown, or does not apply to its format."""

    model_config = ConfigDict(frozen=True)

    encoding: str | None = None
    sheet: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    grouped: bool = False  # the other mark groups thousands, as the user stated or a cell showed
    header: bool | None = None  # as the user stated it
    unnamed_label: str | None = None  # first or last, if the header has no name for it
    transposed: bool = False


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
    reading: Reading = Reading()

    # For a table:
    columns: int | None = None
    features: tuple[Feature, ...] = ()
    label_place: int | None = None
    label_name: str | None = None
    passed: tuple[tuple[str, Feature], ...] = ()  # each argument of `columns`, with each column that it got

    # For LIBSVM's format:
    first_index: int = 1
    used_features: int | None = None  # those after these are zero in every training row
    ignored_indices: tuple[int, ...] = ()
    serials: tuple[int, ...] = ()  # in the precomputed format, the index that belongs to each training row

    def __setstate__(self, state: dict[Any, Any]) -> None:
        """An earlier release's pickle lacks the later fields."""
        fields = {"serials": (), "passed": (), "reading": Reading()} | state["__dict__"]
        super().__setstate__(state | {"__dict__": fields})

    @property
    def encoded_columns(self) -> list[slice]:
        """Those of X that each text column became."""
        widths = (len(feature.categories) if feature.categories else 1 for feature in self.features)
        stops = itertools.accumulate(widths)
        return [
            slice(stop - len(feature.categories), stop)
            for feature, stop in zip(self.features, stops, strict=True)
            if feature.categories
        ]

    @property
    def feature_names(self) -> tuple[str, ...] | None:
        if not self.features or self.features[0].name is None:
            return None
        names: list[str] = []
        for feature in self.features:
            if feature.categories:
                names += [f"{feature.name}={category}" for category in feature.categories]
            else:
                names.append(str(feature.name))
        return tuple(names)
