"""The folds, the threshold, the intervals, the tests, and the averages over seeds."""

from collections.abc import Iterable, Iterator

from ...study.record import StudyRecord
from ...study.record_types import AboutEvaluate, AboutFolds, AboutSelect
from ...study.rows import Row, grouped
from ...study.scoring.comparison import LEVEL
from ...study.scoring.folds import LOO
from ...study.scoring.intervals import RESAMPLES, Method
from ...study.scoring.metrics import is_built_in, title_of
from ..cases import cases_of
from ..chosen_settings import threshold_aim
from ..scores import guess_of
from ..significance import method_of
from ..wording import joined

_MOST_METRICS = 30
_SUMMARIES = {"mean": "the mean and one standard deviation", "median": "the median and the quartiles"}


def on_the_scoring(study: StudyRecord) -> Iterator[str]:
    select = study.about["select"]
    evaluate = study.about["evaluate"]
    if select and any(row.selected for row in study.rows):
        yield from _selection(study, select)
    if evaluate and any(record.mean is not None for record in study.comparison):
        yield from _evaluation(study, evaluate)
        yield from _tests(study)
    if any(row.selected for row in study.rows) or any(record.pooled for record in study.comparison):
        yield (
            "Wherever folds were pooled, each fold's scores were first standardised by the mean and standard "
            "deviation of its model's scores, and its probabilities were adjusted to common class shares."
        )
    yield from _test_scores(study)
    yield from _own_metrics(study)
    has_scores = any(record.score is not None for record in study.baselines)
    if has_scores and (study.holdout or any(row.selected for row in study.rows) or study.tests):
        yield f"The baseline made one prediction for all rows, {guess_of(study)} on the training rows."


def _metrics(names: Iterable[str]) -> str:
    return joined(map(title_of, names), most=_MOST_METRICS)


def _own_metrics(study: StudyRecord) -> Iterator[str]:
    """A name such as cost does not tell which way is better."""
    names = [record.metric for record in (*study.comparison, *study.holdout)]
    if select := study.about["select"]:
        names.append(select["metric"])
        if threshold := select["threshold"]:
            names.append(threshold["metric"])
    for name in dict.fromkeys(names):
        if not is_built_in(name):
            yield f"The metric {title_of(name)} was a custom function, signed so that greater is better."


def _folds(study: StudyRecord, loop: AboutFolds) -> str:
    has_groups = [bool(data["groups"]) for data in study.about["data"]]
    if loop["folds"] == LOO:
        if all(has_groups):
            return "leave-one-group-out cross-validation"
        where = " (of a whole group, where rows have groups)" if any(has_groups) else ""
        return f"leave-one-out cross-validation{where}"
    facts = [f"seed {loop['seed']}"]
    if loop["repeats"] > 1:
        facts.insert(0, f"repeated {loop['repeats']} times")
    if any(has_groups):
        facts.append("with each group's rows in one fold")
    return f"stratified {loop['folds']}-fold cross-validation ({', '.join(facts)})"


def _selection(study: StudyRecord, select: AboutSelect) -> Iterator[str]:
    metric = title_of(select["metric"])
    if select["rule"] == "one_se":
        rule = f"The most regularised one within one standard error of the best {metric} was chosen"
    else:
        rule = f"The one with the best {metric} was chosen, with ties going to the most regularised"
    yield f"Settings were compared by {_folds(study, select)} on the training rows."
    yield f"{rule}, and was fitted to all the training rows."
    if len({row.model for row in study.rows if row.best}) > 1:
        yield "That was done among all settings for the selected model, and among each other model's own."
    if any(data["select_pools"] for data in study.about["data"]):
        yield f"Where some of those folds lacked a class, the {metric} was that of their pooled predictions."
    if aim := threshold_aim(study):
        yield f"The decision threshold was chosen {aim}, from the out-of-fold scores."
    ours = (row for row in study.rows if row.best and not row.estimator)
    if not all(_has_log_odds(study, row) for row in ours):
        yield "A model without probabilities got them by Platt's scaling of its out-of-fold scores."


def _has_log_odds(study: StudyRecord, row: Row) -> bool:
    is_declared = study.about["grids"][row.model]["probabilities"]
    return row.multiclass != "ovo" and bool(row.loss == "logistic" or (is_declared and row.loss is None))


def _evaluation(study: StudyRecord, evaluate: AboutEvaluate) -> Iterator[str]:
    scored = f"Each model was scored by {_metrics(evaluate['metrics'])}"
    if study.about["select"]:
        choices = "setting and threshold were" if threshold_aim(study) else "setting was"
        yield (
            f"{scored} in an outer {_folds(study, evaluate)}, "
            f"and its {choices} chosen afresh on each outer fold's training rows."
        )
    else:
        yield f"{scored} in {_folds(study, evaluate)}."
    if pooled := [record.metric for record in study.comparison if record.pooled]:
        yield f"Where some folds lacked a class, the held-out predictions were pooled for {_metrics(pooled)}."
    if study.stability:
        yield "A feature's stability is the share of those folds in which its weight was not zero."


def _tests(study: StudyRecord) -> Iterator[str]:
    tests = [test for test in study.tests if test["enough"]]
    if not tests:
        return
    has_seeds = any(case.seeds > 1 for case in cases_of(study))
    sentences = []
    for test in tests:
        if test["test"] == "wilcoxon":
            over = "the data sets' mean scores"
            after = ", after Friedman's test of the ranks" if "friedman_p" in test else ""
        else:
            over = "the folds' scores of all seeds" if has_seeds else "the folds' scores"
            after = ""
        method = f"{method_of(test)}, two-sided at the {LEVEL:.0%} level{after}"
        sentences.append(f"Pairs of models were compared on {over} by {method}.")
    yield from dict.fromkeys(sentences)
    if len({test["condition"] for test in tests}) > 1:
        yield "Each condition was tested by itself, and seeds never counted as separate data sets."


def _intervals(study: StudyRecord) -> Iterator[str]:
    if not (records := [record for record in study.holdout if record.low is not None]):
        return
    has_groups = {data["has_test_groups"] for data in study.about["data"] if data["test_rows"]}
    units = joined(("whole groups" if whole else "rows" for whole in sorted(has_groups)), "or")
    percentiles = f"percentiles of {RESAMPLES:,} bootstrap resamples of {units}"
    methods: dict[str | None, str] = {
        Method.WILSON: "Wilson's",
        Method.CLOPPER_PEARSON: "Clopper and Pearson's at an effective sample size",
        Method.BOOTSTRAP: f"{percentiles}, widened by pseudo-observations of errors and of successes",
        None: percentiles,
    }
    for method, alike in grouped(records, lambda record: record.interval).items():
        yield f"The 95% intervals for {_metrics(record.metric for record in alike)} are {methods[method]}."
    is_uneven = True in has_groups or any(data["has_test_weights"] for data in study.about["data"])
    if is_uneven and any(record.interval for record in records):
        yield "They allow for the test rows' groups and weights."


def _test_scores(study: StudyRecord) -> Iterator[str]:
    if not (records := [record for record in study.holdout if record.score is not None]):
        return
    unseen = ", which had no part in any fold" if study.about["select"] or study.about["evaluate"] else ""
    scored = (
        f"On the test rows{unseen}, models were scored by {_metrics(record.metric for record in records)}"
    )
    yield f"{scored}."
    yield from _intervals(study)
    if any(case.seeds > 1 for case in cases_of(study)):
        yield "Scores over several seeds are summarised by their mean and standard deviation."


def on_the_averaging(study: StudyRecord) -> Iterator[str]:
    for average, figures in grouped(study.about["figures"], lambda figure: figure["average"]).items():
        names = joined((figure["name"] for figure in figures), most=len(figures))
        noun = "figure" if len(figures) == 1 else "figures"
        yield f"In the {noun} {names}, a point with several seeds shows {_SUMMARIES[average]}."
