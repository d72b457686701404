"""How a training file's columns became features and its labels classes.

A test file is read by the same layout, and a saved model keeps it for the files that it will meet.
"""

import itertools
from collections.abc import Iterable, Sequence

from pydantic import BaseModel, ConfigDict

from ..errors import listing
from ..migrations import upgraded_when_unpickled

Label = bool | int | float | str
# The unit of a workbook's cell that holds 0.05 and shows 5%. That of the text 5%, which is read as 5, is "%".
PERCENT_FORMAT = "% format"


def described_classes(labels: Sequence[object], counts: Iterable[int] | None) -> str:
    sizes = [""] * len(labels) if counts is None else [f" ({count:,})" for count in counts]
    named = [f"{label!r}{size}" for label, size in zip(labels, sizes, strict=True)]
    if len(named) == 2:
        return f"+1 is {named[1]}, −1 is {named[0]}"
    return f"{len(named)} classes: {listing(named, most=10)}"


@upgraded_when_unpickled
class Feature(BaseModel):
    model_config = ConfigDict(frozen=True)

    place: int  # among the file's columns, from 0
    name: str | None = None
    categories: tuple[str, ...] | None = None  # one feature each; "" is the blank in a column of ticks
    unit: str | None = None  # the currency or % that its cells had

    @property
    def has_ticks(self) -> bool:
        return "" in (self.categories or ())


@upgraded_when_unpickled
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
    cell_formats: bool = False  # whether a workbook's were read for units
    knows_units: bool = True  # If not, a feature without a unit may have had any.


class Side(BaseModel):
    """One class: a label, or a group of them under one name."""

    model_config = ConfigDict(frozen=True)

    label: Label
    members: tuple[Label, ...]


@upgraded_when_unpickled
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

    def for_labels(self, labels: Sequence[Label]) -> "Layout":
        """For a model that has these classes in this order. It may have fewer than the file, or others."""
        own = {side.label: side for side in self.sides}
        sides = tuple(own.get(label) or Side(label=label, members=(label,)) for label in labels)
        left_out = (member for side in self.sides if side not in sides for member in side.members)
        return self.model_copy(update={"sides": sides, "other_labels": (*self.other_labels, *left_out)})

    def as_encoded(self) -> "Layout":
        """For a table that has a column of numbers for each level of a text column."""
        units = [feature.unit for feature in self.features for _ in feature.categories or [None]]
        names = self.feature_names or [None] * len(units)
        features = (Feature(place=place, name=name, unit=units[place]) for place, name in enumerate(names))
        return self.model_copy(update={"features": tuple(features)})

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
                names += [f"{feature.name}={category or '(blank)'}" for category in feature.categories]
            else:
                names.append(str(feature.name))
        return tuple(names)
