"""Tables by feature: the weights, and how often a sparse model keeps each."""

from collections import defaultdict

import numpy as np
import pandas as pd

from ..errors import counted
from ..results.pipeline import can_be_saved
from ..results.result import TRUSTED, Result
from ..results.summary import feature_names, row_names, weight_sizes
from ..study.record import StudyRecord
from ..study.record_types import StabilityRecord
from ..study.rows import grouped
from ..study.run.kept_results import trained_model
from .cases import cases_by_variant, cases_of
from .table import Cell, Heading, Line, TextTable
from .wording import number

_MOST_FEATURES = 25
_MOST_CLASSES = 10
_HEADINGS = {"w": "weight", "odds_ratio": "odds ratio", "se": "standard error", "p": "p"}


def stability_tables(study: StudyRecord, most: int = _MOST_FEATURES) -> list[TextTable]:
    """One for each data set and condition, over the outer folds of all its seeds."""
    case_of = cases_by_variant(study)
    tables = []
    for case, records in grouped(study.stability, lambda record: case_of[record.data]).items():
        shares: dict[str, dict[str, float]] = {}  # by model and feature
        for record in records:
            of_model = shares.setdefault(record.name, defaultdict(float))
            of_model[_feature(study, record)] += record.share / len(case.variants)
        kept = dict.fromkeys(name for of_model in shares.values() for name in of_model if of_model[name])
        features = sorted(kept, key=lambda name: -sum(of_model[name] for of_model in shares.values()))
        lines = [
            Line(name, [Cell(_percent(of_model[name])) for of_model in shares.values()])
            for name in features[:most]
        ]
        notes = ["The share of the outer folds in which the feature's weight is not zero."]
        if len(features) > most:
            notes.append(f"Shown: the first {most} of the {len(features):,} that some fold keeps.")
        elif len(features) < study._datasets[case.variants[0]].X.shape[1]:
            notes.append("No fold keeps any other feature.")
        title = f"Features kept on {case.title}"
        tables.append(TextTable(title, "feature", list(map(Heading, shares)), lines, notes, flush_right=True))
    return tables


def _feature(study: StudyRecord, record: StabilityRecord) -> str:
    """A feature without a name has its position, and is called as in the table of weights."""
    has_names = study._datasets[record.data].feature_names
    return record.feature if has_names else f"feature {int(record.feature) + 1}"


def _percent(share: float) -> str:
    return "<1%" if 0 < share < 0.005 else f"{share:.0%}"


def weight_tables(study: StudyRecord) -> list[TextTable]:
    """Each linear model at its best setting, and the selected one first. Of several seeds, the first."""
    tables = []
    for case in cases_of(study):
        data = case.variants[0]
        models = study.best.get(data, {}) or _models_with_one_setting(study, data)
        for name in sorted(models, key=lambda name: models[name] is not study.selected.get(data)):
            result = models[name]
            if (
                can_be_saved(result)
                and result.w is not None
                and len(np.atleast_2d(result.w)) <= _MOST_CLASSES
            ):
                tables.append(_weight_table(f"Weights of {name} on {data}", result))
    return tables


def _models_with_one_setting(study: StudyRecord, data: str) -> dict[str, Result]:
    """Those that the run has kept. Such is a logistic regression at λ = 0, which has standard errors."""
    fits = [
        (row, outcome) for row, outcome in zip(study.rows, study._outcomes, strict=True) if row.data == data
    ]
    return {
        name: trained_model(outcome, study._datasets[data])
        for name, ((row, outcome), *others) in grouped(fits, lambda fit: fit[0].model).items()
        if not others and row.status in TRUSTED and row.train_accuracy is not None and outcome.has_result
    }


def _weight_table(title: str, result: Result) -> TextTable:
    """Those weights come first that move the score the most, as the model scaled the features."""
    frame = result.summary()
    classifier = result._fitted
    sizes = weight_sizes(result._shown)
    order = np.argsort(-sizes, kind="stable")
    notes = ["In the data's own units, in the order of their size in the model."]
    # A reference level is 0 too, and the others are read against it.
    if "se" not in frame and (zeros := int(np.sum(sizes == 0))):
        order = order[:-zeros]
        notes.append(f"Left out: {counted(zeros, 'feature')} of weight 0.")
    if len(order) > _MOST_FEATURES:
        notes.append(f"Shown: the {_MOST_FEATURES} largest of {len(order):,}.")
    if result.loss == "logistic":
        notes.append(frame.attrs["note"])

    if classifier.multiclass:
        headings = [Heading(str(name)) for name in row_names(classifier)]
        values = frame["w"].to_numpy().reshape(len(headings), -1).T
    else:
        headings = [Heading(_HEADINGS[column]) for column in frame]
        values = frame.to_numpy()
    names = [*feature_names(classifier), "intercept"]
    lines = [Line(names[place], list(map(_number, values[place]))) for place in (*order[:_MOST_FEATURES], -1)]
    return TextTable(title, "feature", headings, lines, notes, flush_right=True)


def _number(value: float) -> Cell:
    return Cell() if pd.isna(value) else Cell(number(value + 0.0, digits=4))  # The sum turns −0 into 0.
