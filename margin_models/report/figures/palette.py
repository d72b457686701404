"""A model has one colour in every figure, and nothing else that a legend names has that colour."""

import itertools
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from ...study.record import StudyRecord
from ...study.rows import Row, grouped
from ...utils.plotting import MARKERS, looks
from ..cases import models_of

Look = dict[str, Any]  # arguments to Matplotlib's `plot`
Looks = dict[str, Look]  # by a curve's name
_DASHES = ("-", "--", ":", "-.")


def model_looks(study: StudyRecord) -> Looks:
    # A stored study may compare a model under a name that its rows lack.
    compared = (record.name for record in study.comparison)
    best = (name for models in study.best.values() for name in models)
    return looks([*models_of(study), *compared, *best])


def other_looks(study: StudyRecord, names: Iterable[str]) -> Looks:
    """For what is no model, such as a solver. A study's only model needs no colour to be kept for it."""
    models = models_of(study)
    return looks(names, skip=len(models) if len(models) > 1 else 0)


def curve_looks(study: StudyRecord, owners: Mapping[str, set[str]]) -> Looks:
    """`owners` has the models in each curve. The curves of one model differ in their dashes and markers."""
    of_models = model_looks(study)
    if len(of_models) == 1 or any(len(models) != 1 for models in owners.values()):
        return other_looks(study, owners)
    styles = {}
    for model, names in grouped(owners, lambda name: min(owners[name])).items():
        first = MARKERS.index(of_models[model]["marker"])
        markers = itertools.cycle(MARKERS[first:] + MARKERS[:first])
        for name, marker, dashes in zip(names, markers, itertools.cycle(_DASHES)):
            styles[name] = of_models[model] | {"marker": marker, "linestyle": dashes}
    return styles


def row_looks(study: StudyRecord, rows: Iterable[Row], name_of: Callable[[Row], str]) -> Looks:
    curves = grouped(rows, name_of)
    return curve_looks(study, {name: {row.model for row in its_rows} for name, its_rows in curves.items()})
