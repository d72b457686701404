"""The numbers of a declared figure: one row field against another, averaged over the seeds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import median
from typing import Any

import pandas as pd

from ..errors import InputError, listing, suggestion
from .averages import AVERAGES
from .record_types import AboutSelect, Record
from .row_fields import Trait, fields_with
from .rows import Row, grouped, is_a_seed
from .scoring.metrics import sign_of

# Each row field that holds a mapping, and what its entries' names begin with.
_NESTED = {"generate": "generate.", "params": "params.", "solver_options": "options."}
# What a problem file chooses, from the most general. A name that ends in a dot stands for all that begin so.
_AXES = (
    "source", "generate.", "train_size", "label_noise", "feature_noise", "test_noise",
    "model", "formulation", "loss", "multiclass", "steps", "l1_ratio", "gamma", "kernel",
    "solver", "tol", "condition", "options.", "params.", "C", "log10_C",
)  # fmt: skip
# The key of a problem file without which fields that begin so are empty.
_NEEDS = {"test_": "test", "cv_": "select", "test_score": "select"}
_NEEDS |= dict.fromkeys(fields_with(Trait.COMPARED), "compare_to")


def flattened(row: Row) -> dict[str, Any]:
    """A row with a field for each parameter, such as `params.radius`. Collections become text."""
    values = dict(row)
    for field, prefix in _NESTED.items():
        for name, value in (row[field] or {}).items():
            values[prefix + name] = "None" if value is None else value
    # A variant's name spells out its axes, and those are fields of their own.
    values["variant"] = row.data
    values["data"] = row.source or row.data
    values["name"] = row.name or row.model
    return {name: str(value) if isinstance(value, list | dict) else value for name, value in values.items()}


def _meanings(name: str, rows: Sequence[Mapping[str, Any]]) -> list[str]:
    """The fields that a name stands for. A parameter needs no prefix, unless that leaves it in doubt."""
    known = dict.fromkeys(field for row in rows for field in row)
    namesakes = [field for field in known if field == name or field.endswith(f".{name}")]
    if not namesakes:
        hint = (
            " A metric gets its field when it is listed under `metrics`." if name.startswith("test_") else ""
        )
        raise InputError(f"rows have no field '{name}'.{hint} {suggestion(name, known)}")
    if name not in known and len(namesakes) > 1:
        raise InputError(f"'{name}' may mean {listing(namesakes)}. Write it in full.")
    # An estimator's C or gamma belongs on the same axis as ours.
    return [field for field in namesakes if name not in known or field in (name, f"params.{name}")]


def require_drawable(planned: list[Row], name: str, is_y: bool, lacking: Mapping[str, bool]) -> None:
    """`lacking` says which of `test`, `select` and `compare_to` the study lacks."""
    _meanings(name, list(map(flattened, planned)))
    if is_y and name in fields_with(Trait.TEXT):
        raise InputError(f"y must be a number, and {name} is not.")
    for beginning, key in _NEEDS.items():
        if name.startswith(beginning) and name != "test_noise" and lacking.get(key):
            outer = name.replace("test_", "outer_", 1)
            advice = (
                f" The mean over the outer folds is {outer}." if outer in planned[0] and outer != name else ""
            )
            raise InputError(f"{name} needs `{key}`, which this study lacks.{advice}")


@dataclass(frozen=True)
class Curves:
    """`table` has the columns of `panels`, then `by`, `along`, `x`, `y`, and low, high and seeds."""

    figure: Record  # as it was declared
    table: pd.DataFrame
    panels: list[str]  # the axes that remain
    along: str | None  # where x is measured, and not chosen: the axis that the curve follows


def curves_of(figure: Record, rows: list[Row], select: AboutSelect | None) -> Curves:
    points = list(map(flattened, rows))
    _align_seeds(points)
    x_is_chosen = _is_chosen(figure.x, points)
    for name in (figure.x, figure.y, figure.by):
        fields = _meanings(name, points)
        for point in points:
            point[name] = next((point[field] for field in fields if point.get(field) is not None), None)
    keys = list(dict.fromkeys([figure.by, *([figure.x] if x_is_chosen else [])]))
    if select:
        points = _best(points, keys, sign_of(select["metric"]))
    axes = _remaining_axes(points, keys, only_the_datas=select is not None)
    along = axes.pop() if axes and not x_is_chosen else None
    keys = [*axes, figure.by, *([along] if along else []), *keys[1:]]
    points = [point for point in points if point[figure.y] is not None]
    average = AVERAGES[figure.average]
    records = []
    for values, repeats in grouped(points, lambda point: tuple(map(point.get, keys))).items():
        record = dict(zip(keys, values, strict=True))
        if not x_is_chosen:
            record[figure.x] = average(point[figure.x] for point in repeats).value
        y = average(point[figure.y] for point in repeats)
        records.append(record | {figure.y: y.value, "low": y.low, "high": y.high, "seeds": y.seeds})
    columns = list(dict.fromkeys([*keys, figure.x, figure.y, "low", "high", "seeds"]))
    return Curves(figure, pd.DataFrame(records, columns=columns), axes, along)


def _align_seeds(points: list[dict[str, Any]]) -> None:
    """What is fitted to the data differs by seed. Rows in the same place of the plan get its median."""
    for family in grouped(points, lambda point: (point["data"], point["model"], point["solver"])).values():
        by_seed = grouped(family, lambda point: tuple(point[name] for name in point if is_a_seed(name)))
        if len(set(map(len, by_seed.values()))) > 1:
            continue
        for repeats in zip(*by_seed.values(), strict=True):
            for field in fields_with(Trait.FITTED):
                values = [point[field] for point in repeats]
                if len(set(values)) > 1 and None not in values:
                    shared = repeats[0]["kernel_name"] if field == "kernel" else median(values)
                    for point in repeats:
                        point[field] = shared


def _is_chosen(name: str, points: list[dict[str, Any]]) -> bool:
    """Whether the problem file sets it, so that the seeds share its values."""
    is_a_parameter = any("." in field for field in _meanings(name, points))
    return is_a_parameter or name in fields_with(Trait.CHOSEN | Trait.TEXT)


def _best(points: list[dict[str, Any]], keys: list[str], sign: int) -> list[dict[str, Any]]:
    """Each model's best row. Where the figure runs along one of its own axes, the best at each value."""
    scored = (point for point in points if point["cv_score"] is not None)
    rivals = grouped(scored, lambda point: (point["variant"], point["model"], *map(point.get, keys)))
    return [
        max(group, key=lambda point: (bool(point["best"]), sign * point["cv_score"]))
        for group in rivals.values()
    ]


def _remaining_axes(points: list[dict[str, Any]], keys: list[str], only_the_datas: bool) -> list[str]:
    """Those along which rows still differ that agree in `keys` and in the axes found so far."""
    fields = dict.fromkeys(field for point in points for field in point)
    candidates = _AXES[: _AXES.index("model") + 1] if only_the_datas else _AXES
    found: list[str] = []
    for axis in candidates:
        for field in [name for name in fields if name.startswith(axis)] if axis.endswith(".") else [axis]:
            alike = grouped(points, lambda point: tuple(point.get(key) for key in (*keys, *found)))
            varies = any(len({point.get(field) for point in group}) > 1 for group in alike.values())
            if varies and not is_a_seed(field):
                found.append(field)
    return found
