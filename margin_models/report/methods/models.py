"""Each model, with its objective and its grid."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from ...errors import canonical
from ...formulations import FACTORIES
from ...solving.auto_grid import GRID_SIZE
from ...study.config.schema import GRID_KEYS
from ...study.record import StudyRecord
from ...study.record_types import AboutGrid
from ...study.rows import Row, as_pairs, grouped
from ..chosen_settings import regularisation
from ..wording import joined, number, written
from .objectives import NOTATION, described_objective

_MOST_SPELLED_OUT = 6  # values of a grid that is evenly spaced
_KERNELS = {
    "rbf": "the RBF kernel exp(−γ‖x − z‖²)",
    "polynomial": "the polynomial kernel (γ x·z + coef0)^degree",
    "precomputed": "a precomputed kernel",
    "callable": "a custom kernel",
    "linear": "the linear kernel",
}
_GAMMAS = {"scale": "1/(features × the variance of the training entries)", "auto": "1/features"}
_WAYS = {"ovo": "one against one", "ovr": "each against the rest", "joint": "jointly"}


def on_the_models(study: StudyRecord) -> Iterator[str]:
    stated = [
        row for row in study.rows if row.formula or (row.formulation in FACTORIES and not row.estimator)
    ]
    if any(row.multiclass != "joint" for row in stated):
        has_kernels = any(row.kernel != "linear" for row in stated)
        yield NOTATION + (
            " With a kernel, x stands for its image in the kernel's feature space." if has_kernels else ""
        )
    elif stated:
        yield "Each class has its own weights, and its own score f(x) = w·x + b."
    if ways := {row.multiclass for row in stated if row.formula}:
        joint = "; with classes taken jointly, a row's margins are its own class's score less each other's"
        yield f"In a formula, scores and margins hold those of all n rows{joint if 'joint' in ways else ''}."
    for name, rows in grouped(study.rows, lambda row: row.model).items():
        grid = study.about["grids"][name]
        by_C = grid["given_in"] in ("C", "auto")
        details = [*_kernels(grid), *_grid(rows, by_C, grid), *_penalties(rows), *_parameters(rows)]
        described = f"The model {name} was {_kinds(rows, by_C, grid)}"
        yield f"{described}, with {joined(details, most=len(details))}." if details else f"{described}."
        yield from _particulars(rows, grid)
        yield from _directions(rows, grid)
        yield from _own_data(study, rows)
    if study.about["compare_to"]:
        yield f"Angles and distances between classifiers were measured from {study.about['compare_to']}."


def _directions(rows: list[Row], grid: AboutGrid) -> Iterator[str]:
    """`simpler` may be shared with other models, and name axes that this one lacks."""
    axes = {canonical(name) for row in rows for name in row.params or {}}
    if any(row.formulation not in FACTORIES and not row.estimator for row in rows):
        axes |= {canonical(name) for spellings in GRID_KEYS.items() for name in spellings}
    for axis, way in grid["simpler"].items():
        if canonical(axis) in axes:
            values = "no" if way == "neither" else way
            yield f"In its selection, {values} values of {axis} counted as more regularised."


def _own_data(study: StudyRecord, rows: list[Row]) -> Iterator[str]:
    sources = {data["name"]: data["source"] for data in study.about["data"]}
    own = [sources[row.data] for row in rows]
    if set(own) != set(sources.values()):
        yield f"It was fitted only to {joined(own, most=len(own))}."


def _kinds(rows: list[Row], by_C: bool, grid: AboutGrid) -> str:
    kinds = []
    for alike in grouped(rows, lambda row: (row.formulation, row.loss, row.multiclass == "joint")).values():
        if estimator := alike[0].estimator:
            kinds.append(_component(estimator, "estimator", grid))
        else:
            kinds.append(described_objective(alike[0], by_C, {row.l1_ratio or 0 for row in alike}))
    return "; or ".join(dict.fromkeys(kinds))


def _component(name: str, kind: str, grid: AboutGrid) -> str:
    """A step that occurs twice has its place after its name."""
    is_own = {name, name.rstrip("0123456789")} & set(grid["own_components"])
    return f"the {kind} {name}" if is_own else f"scikit-learn's {name}"


def _among(name: str, texts: Iterable[str]) -> str:
    first, *others = dict.fromkeys(texts)
    return f"{name} in {{{', '.join([first, *others])}}}" if others else f"{name} = {first}"


def _kernels(grid: AboutGrid) -> Iterator[str]:
    kernels = grid["kernel_params"]
    if kernels.keys() <= {"linear"}:
        return
    described = []
    for name, params in kernels.items():
        settings = [
            _among(
                "γ" if key == "gamma" else key,
                (_GAMMAS.get(value, value) if isinstance(value, str) else f"{value:.6g}" for value in values),
            )
            for key, values in params.items()
        ]
        described.append(f"{_KERNELS[name]} ({', '.join(settings)})" if settings else _KERNELS[name])
    yield " or ".join(described)


def _grid(rows: list[Row], by_C: bool, grid: AboutGrid) -> Iterator[str]:
    if grid["given_in"] == "auto":
        yield f"{GRID_SIZE} logarithmically spaced values of C in a range fitted to the training rows"
        return
    points = [regularisation(row, by_C) for row in rows]
    values = {number(value, digits=4, log10=log10): log10 for _, value, log10 in points}
    values.pop("", None)
    if not values:
        return
    name = "C" if by_C else "λ"
    # With λ = 0 there is no logarithm, and C is infinite.
    logarithms = np.array(list(values.values()), dtype=float)
    steps = np.diff(logarithms)
    if len(values) > _MOST_SPELLED_OUT and np.allclose(steps, steps[0]):
        first, *_, last = values
        yield f"{len(values)} logarithmically spaced values of {name} from {first} to {last}"
    else:
        yield _among(name, values)


def _penalties(rows: list[Row]) -> Iterator[str]:
    ratios = list(dict.fromkeys(row.l1_ratio for row in rows if row.l1_ratio is not None))
    if any(ratios) and ratios != [1]:
        yield _among("r", map(written, ratios))


def _parameters(rows: list[Row]) -> Iterator[str]:
    pairs = (pair for row in rows for pair in (row.params or {}).items())
    for name, of_name in grouped(pairs, lambda pair: pair[0]).items():
        yield _among(name, (written(value) for _, value in of_name))


def _particulars(rows: list[Row], grid: AboutGrid) -> Iterator[str]:
    """Each is the same in all of a model's rows that have it."""

    def given(field: str) -> Any:
        return next((row[field] for row in rows if row[field]), None)

    if steps := given("steps"):
        named = joined(
            (_component(step, "transformer", grid) for step in steps.split(", ")), "and then", len(steps)
        )
        yield f"Its features came from {named}, fitted on the training rows alone."
    if any(row.intercept is False for row in rows):
        yield "It had no intercept."
    if grid["probabilities"]:
        yield "Its scores were taken to be log odds."
    if factors := given("penalty_factor"):
        yield f"Each feature's penalty was multiplied by a factor, which was 1 but for {as_pairs(factors)}."
    if (groups := given("penalty_groups")) and given("l1_ratio"):
        named = joined(("+".join(group) for group in groups), most=len(groups))
        yield (
            f"In ‖w‖₁, each of the groups {named} counted as the Euclidean norm of its weights "
            "times the square root of its size."
        )
    if (weights := given("class_weight")) == "balanced":
        yield "Its classes were weighted in inverse proportion to their sizes."
    elif weights:
        yield f"Its classes were weighted as {weights}."
    ways = dict.fromkeys(row.multiclass for row in rows if row.multiclass)
    if ways.keys() - {"joint"}:
        yield f"It took more than two classes {joined(map(_WAYS.get, ways), 'or')}."
