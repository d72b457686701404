"""Labels of any kind, and their signs or places."""

from collections.abc import Iterable
from datetime import date, time, timedelta
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

from ..errors import InputError, listing
from ..linalg.arrays import Array

_FEW_CLASSES = 10
_NO_LABELS = {"nan", "inf", "-inf", "<NA>", "NaT"}
_DATES = (date, time, timedelta, np.datetime64, np.timedelta64, pd.Period)
# Pairs of labels that say which of them is the positive: the second.
_SIGNED_LABELS = {
    (0, 1), (-1, 1), ("no", "yes"), ("n", "y"), ("false", "true"), ("f", "t"),
    ("negative", "positive"), ("neg", "pos"), ("-", "+"),
}  # fmt: skip


def as_number(label: object) -> float | None:
    try:
        number = float(label)  # type: ignore[arg-type]
    except (TypeError, ValueError):
        return None
    return number if np.isfinite(number) and "_" not in str(label) else None


def label_key(label: object) -> float | str:
    """What two spellings of one label share: +1 and 1.000, or ' Yes' and 'yes'."""
    number = None if isinstance(label, bool | np.bool_) else as_number(label)
    if number is not None:
        return number
    return " ".join(normalize("NFC", str(label)).split()).casefold()


def mean_no_and_yes(first: object, second: object) -> bool:
    return (label_key(first), label_key(second)) in _SIGNED_LABELS


def in_order(labels: Iterable[Any]) -> list[Any]:
    """Sorted by value if all are numbers, and otherwise as text."""
    listed = list(labels)
    if all(as_number(label) is not None for label in listed):
        return sorted(listed, key=float)
    return sorted(listed, key=str)


def find_label(wanted: object, labels: list[Any], what: str) -> Any:
    """The one of `labels` that the user means."""
    matches = [label for label in labels if label == wanted]
    if not matches:
        matches = [label for label in labels if label_key(label) == label_key(wanted)]
    if not matches:
        raise InputError(f"{what} names {wanted!r}, which is not a label. The labels are {listing(labels)}.")
    return matches[0]


def as_vector(values: Any, name: str, rows: int) -> Array:
    vector = np.asarray(values)
    if vector.ndim == 2 and vector.shape[1] == 1:
        vector = vector[:, 0]
    if vector.ndim != 1:
        raise InputError(f"{name} must hold one value a row, but its shape is {vector.shape}.")
    if len(vector) != rows:
        raise InputError(f"X and {name} differ in length: X has {rows} rows, and {name} has {len(vector)}.")
    return vector


def are_dates(labels: Any) -> bool:
    values = np.asarray(labels)
    if values.dtype != object:
        return values.dtype.kind in "mM"
    return any(issubclass(kind, _DATES) for kind in set(map(type, values.flat)) - {type(pd.NaT)})


def refuse_dates(y: Any) -> None:
    if are_dates(y):
        raise InputError(
            "y holds dates or times, which cannot be labels. "
            "If each one is a class, make text of them, as with np.asarray(y).astype(str)."
        )


def with_positive(y: Array, positive: object) -> Array:
    """Labels that remember which is +1, through slicing too, so that a factory need not be told again."""
    return y.view(np.dtype(y.dtype, metadata={"positive": positive}))


def encode(y: Array, positive: object = None) -> tuple[Array, Array]:
    """For two labels, each row's sign and [negative, positive].

    For more, each row's place among the sorted labels.
    """
    refuse_dates(y)
    if positive is None and y.dtype.metadata:
        positive = y.dtype.metadata.get("positive")
    try:
        distinct = list(dict.fromkeys(y.tolist())) if y.dtype == object else np.unique(y).tolist()
    except TypeError:
        raise InputError("y must hold one label a row, not a list or a record.") from None
    for label in distinct:
        if label is None or (not isinstance(label, str) and str(label) in _NO_LABELS):
            kind = "infinity" if "inf" in str(label) else "a missing label (NaN)"
            raise InputError(f"y contains {kind}. Drop those rows.")
    distinct = in_order(distinct)
    if len(distinct) == 1:
        raise InputError(f"y has only one class, {distinct[0]!r}. A classifier needs two classes.")
    if len(distinct) == 2:
        if positive is not None and find_label(positive, distinct, "positive") == distinct[0]:
            distinct.reverse()
        return np.where(y == distinct[1], 1.0, -1.0), np.array(distinct, dtype=y.dtype.str)
    if likeness := no_classes(distinct, len(y)):
        shown = listing(distinct, most=4)
        raise InputError(
            f"y has {len(distinct):,} classes ({shown}), and looks like {likeness}, not like labels."
        )
    if positive is not None:
        raise InputError(f"positive is for two classes, and y has {len(distinct)}.")
    return places_of(y, distinct), np.array(distinct, dtype=y.dtype.str)


def places_of(y: Array, labels: Iterable[Any]) -> Array:
    places = {label: place for place, label in enumerate(labels)}
    return np.fromiter(map(places.__getitem__, y.tolist()), int, len(y))


def no_classes(distinct: list[Any], rows: int) -> str | None:
    """What more than two values are, if they cannot well be labels."""
    fractions = any(isinstance(label, float) and not label.is_integer() for label in distinct)
    if fractions and len(distinct) > min(rows / 10, _FEW_CLASSES):
        return "a measurement"
    return "an id or a measurement" if len(distinct) > max(rows / 2, _FEW_CLASSES) else None
