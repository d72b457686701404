"""The table of data sets × models, and whether its differences are real."""

import itertools
from typing import Any

import numpy as np
from scipy import stats

from ...numerics.arrays import Array
from ...plumbing.schema import Several
from ..rows import Record, grouped
from .folds import CrossValidation
from .metrics import metric_named
from .selection import MetricName

LEVEL = 0.05
FEWEST_FOLDS = 5  # for the t-test on one data set
COMPARISON_FIELDS = ("data", "name", "metric", "mean", "sd", "rank", "scores", "choices", "certified")


class Evaluation(CrossValidation):
    metrics: Several[MetricName] | None = None
    """The default is the metric of `select`, or accuracy."""


def record(data: str, name: str, metric: str, scores: list[Any], **more: Any) -> Record:
    mean = sd = None
    if None not in scores:
        mean = float(np.mean(scores))
        sd = float(np.std(scores, ddof=1))
    return Record(data=data, name=name, metric=metric, mean=mean, sd=sd, rank=None, scores=scores, **more)


def add_ranks(records: list[Record]) -> None:
    """1 is the best, and ties share their mean."""
    whole = (record for record in records if record.mean is not None)
    for (_, metric), rivals in grouped(whole, lambda record: (record.data, record.metric)).items():
        losses = [round(-metric_named(metric).sign * rival.mean, 12) for rival in rivals]
        for rival, rank in zip(rivals, stats.rankdata(losses), strict=True):
            rival["rank"] = float(rank)


def significance(records: list[Record], folds: dict[str, int]) -> list[dict[str, Any]]:
    """For each metric, the tests of the models that have a score on every data set.

    `folds` gives each data set's number in one draw.
    """
    tests = []
    for metric, of_metric in grouped(records, lambda record: record.metric).items():
        scored = (record for record in of_metric if record.mean is not None)
        models = grouped(scored, lambda record: record.name)
        models = {name: results for name, results in models.items() if len(results) == len(folds)}
        if len(models) > 1:
            tests.append(_test(metric, models, list(folds.values())))
    return tests


def _test(metric: str, models: dict[str, list[Record]], folds: list[int]) -> dict[str, Any]:
    """Each model has a record for each data set, and `folds` a number for each."""
    names = list(models)
    pairs = list(itertools.combinations(range(len(models)), 2))
    means = np.array([[record.mean for record in results] for results in models.values()]).round(12)
    ranks = stats.rankdata(-metric_named(metric).sign * means, axis=0).mean(axis=1)
    test: dict[str, Any] = {"metric": metric, "ranks": dict(zip(names, ranks.tolist(), strict=True))}
    if len(folds) == 1:
        scores = np.array([results[0].scores for results in models.values()])
        p = [corrected_t_test(scores[i] - scores[j], test_over_training=1 / (folds[0] - 1)) for i, j in pairs]
        test |= {"test": "corrected t", "enough": scores.shape[1] >= FEWEST_FOLDS}
    else:
        p = [_wilcoxon((means[i] - means[j]).round(12)) for i, j in pairs]
        test |= {"test": "wilcoxon", "enough": enough_data_sets(len(folds), len(pairs))}
        if len(models) > 2:
            differ = np.ptp(means, axis=0).any()
            test["friedman_p"] = float(stats.friedmanchisquare(*means).pvalue) if differ else 1.0
    may_differ = test["enough"] and test.get("friedman_p", 0) < LEVEL
    test["pairs"] = [
        {
            "names": [names[i], names[j]],
            "p": raw,
            "p_holm": adjusted,
            "differ": may_differ and adjusted < LEVEL,
        }
        for (i, j), raw, adjusted in zip(pairs, p, holm(np.array(p)).tolist(), strict=True)
    ]
    return test


def enough_data_sets(count: int, pairs: int) -> bool:
    """Even a model that wins on every one of N data sets has a p-value of 2^(1 − N)."""
    return pairs * 2.0 ** (1 - count) < LEVEL


def corrected_t_test(differences: Array, test_over_training: float) -> float:
    """Nadeau and Bengio's two-sided p-value, which allows for the folds' shared training rows."""
    variance = (1 / len(differences) + test_over_training) * differences.var(ddof=1)
    if np.abs(differences).max() < 1e-12 or variance == 0:
        return float(np.abs(differences).max() < 1e-12)
    return float(2 * stats.t.sf(abs(differences.mean()) / np.sqrt(variance), len(differences) - 1))


def _wilcoxon(differences: Array) -> float:
    return float(stats.wilcoxon(differences).pvalue) if differences.any() else 1.0


def holm(p: Array) -> Array:
    order = np.argsort(p)
    adjusted = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.minimum(adjusted, 1)[np.argsort(order)]
