"""A saved model, applied to a data file."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..data import DataOptions, Layout
from ..data.layout import Feature, Reading, described_classes
from ..data.new_rows import read_new_rows
from ..data.options import IMPUTATIONS
from ..data.readers.dispatch import read_rows
from ..data.tables.file_rows import Table
from ..errors import InputError
from ..linalg.arrays import widened
from ..problem.kernels import Precomputed
from .classifier import Classifier
from .result import Result


@dataclass(frozen=True)
class Prediction:
    lines: list[tuple[str, ...]]  # one for each of the file's rows; "?" where a row was left out
    right: int
    labelled: int
    summary: str
    notes: list[str]


def predict_file(
    result: Result, path: Path, options: DataOptions, scores: bool, probabilities: bool, id: str | None
) -> Prediction:
    classifier = result._fitted.for_raw_rows()
    if classifier.fill is None and options.missing in IMPUTATIONS:
        raise InputError("this model was trained without imputation, so it has no values to fill in.")
    if classifier.fill is not None and options.missing == "error":
        options = options.model_copy(update={"missing": "median"})
    table = read_rows(path, options)
    layout = layout_of(classifier)
    ids = None
    if id is not None:
        if not isinstance(table, Table):
            raise table.error("--id names a column of a table, and this file is none.")
        column = table.find(id, "--id")[0]
        ids = table.written(column)
        if not layout.features:
            options = options.model_copy(update={"ignore": [*options.ignore, column + 1]})
    rows = read_new_rows(table, layout, options)
    n, d = rows.X.shape
    notes = rows.notes
    if d > classifier.n_features:
        if (classifier.layout and classifier.layout.features) or isinstance(classifier.kernel, Precomputed):
            raise InputError(
                f"{path}: it has {d} features, but the model was trained on {classifier.n_features}."
            )
        notes = [*notes, f"{d - classifier.n_features:,} features of this file were zero throughout training"]
        classifier = classifier.widened(d)
    values = classifier.decision_function(widened(rows.X, classifier.n_features))
    labels = classifier.labels.tolist()
    sides = classifier.classes_of(values)
    numbers = [values] if scores else []
    if probabilities:
        by_class = np.exp(classifier.log_probabilities(values))
        numbers.append(by_class[:, 1:] if len(labels) == 2 else by_class)
        if classifier.probability_caveat:
            notes = [*notes, classifier.probability_caveat]
    columns = [[str(labels[side]) for side in sides]]
    columns += [list(map(repr, column)) for block in numbers for column in block.reshape(n, -1).T.tolist()]
    answers = zip(*columns, strict=True)
    lines = [next(answers) if complete else ("?",) * len(columns) for complete in rows.complete]
    if ids is not None:
        lines = [(cell, *line) for cell, line in zip(ids, lines, strict=True)]
    known = np.full(n, -1) if rows.sides is None else rows.sides
    counts = None if rows.sides is None else np.bincount(known[known >= 0], minlength=len(labels))
    classes = described_classes(labels, counts)
    summary = f"{path.name}: {n:,} rows, {d:,} features; label: {rows.label_column}; {classes}"
    if classifier.threshold or (probabilities and classifier.threshold_probability is not None):
        summary += f". {classifier.decision_rule}"
    return Prediction(lines, int(np.sum(sides == known)), int(np.sum(known >= 0)), summary, notes)


def layout_of(classifier: Classifier) -> Layout:
    """A model that was trained on arrays knows no file, and gets a plain one."""
    features = tuple(
        Feature(place=place, name=name) for place, name in enumerate(classifier.feature_names or ())
    )
    reading = Reading(knows_units=classifier.knows_units)
    layout = classifier.layout or Layout(
        sides=(), n_features=classifier.n_features, features=features, reading=reading
    )
    return layout.for_labels(classifier.labels.tolist())
