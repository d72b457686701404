"""The table of data sets × models, and whether its differences are real."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

from ...data import Dataset
from ...numerics.arrays import Array
from ..rows import Record, grouped
from .folds import CrossValidation, Folds
from .metrics import Metric, sign_of

LEVEL = 0.05
FEWEST_FOLDS = 5  # for the t-test on one data set
COMPARISON_FIELDS = (
    "data", "name", "metric", "mean", "sd", "rank", "scores", "choices", "certified", "pooled",
)  # fmt: skip


@dataclass(frozen=True)
class EvaluationPlan:
    loop: CrossValidation
    metrics: list[Metric]

    def on(self, data: Dataset) -> Folds:
        return self.loop.on(data._clean, self.metrics)


class Standing(NamedTuple):
    """How the tests count a data set."""

    family: str  # Those of one family share their rows, and count as repeats of one data set.
    condition: str  # its sample size and noise, of which each has its own tests
    folds: int  # in one draw


def record(data: str, name: str, metric: str, scores: list[Any], pooled: bool = False, **more: Any) -> Record:
    """Pooled scores have no `sd`: they differ only as the draws do, which says little of their error."""
    mean = sd = None
    if None not in scores:
        mean = float(np.mean(scores))
        sd = None if pooled else float(np.std(scores, ddof=1))
    names = {"data": data, "name": name, "metric": metric}
    return Record(names, mean=mean, sd=sd, rank=None, scores=scores, pooled=pooled, **more)


def add_ranks(records: list[Record]) -> None:
    """1 is the best, and ties share their mean."""
    whole = (record for record in records if record.mean is not None)
    for (_, metric), rivals in grouped(whole, lambda record: (record.data, record.metric)).items():
        losses = [round(-sign_of(metric) * rival.mean, 12) for rival in rivals]
        for rival, rank in zip(rivals, stats.rankdata(losses), strict=True):
            rival["rank"] = float(rank)


def significance(records: list[Record], standings: Mapping[str, Standing]) -> list[dict[str, Any]]:
    """For each metric and condition, the tests of the models that have a score on every data set."""
    tests = []
    contests = grouped(records, lambda record: (record.metric, standings[record.data].condition))
    for (metric, condition), contest in contests.items():
        data_sets = {record.data for record in contest}
        scored = (record for record in contest if record.mean is not None)
        models = {
            name: list(grouped(results, lambda record: standings[record.data].family).values())
            for name, results in grouped(scored, lambda record: record.name).items()
            if len(results) == len(data_sets)
        }
        if len(models) > 1:
            test = _test(metric, models, folds=standings[contest[0].data].folds)
            tests.append(test | {"condition": condition})
    return tests


def _test(metric: str, models: dict[str, list[list[Record]]], folds: int) -> dict[str, Any]:
    """Each model has, for each family of data sets, a record for each of its seeds."""
    names = list(models)
    pairs = list(itertools.combinations(range(len(models)), 2))
    means = np.array(
        [[fmean(record.mean for record in family) for family in families] for families in models.values()]
    ).round(12)
    family_count = means.shape[1]
    ranks = stats.rankdata(-sign_of(metric) * means, axis=0).mean(axis=1)
    test: dict[str, Any] = {"metric": metric, "ranks": dict(zip(names, ranks.tolist(), strict=True))}
    test["data_sets"] = family_count
    if family_count > 1:
        p = [_wilcoxon((means[i] - means[j]).round(12)) for i, j in pairs]
        test |= {"test": "wilcoxon", "enough": enough_data_sets(family_count, len(pairs))}
        if len(models) > 2:
            differ = np.ptp(means, axis=0).any()
            test["friedman_p"] = float(stats.friedmanchisquare(*means).pvalue) if differ else 1.0
    elif any(record.pooled for record in models[names[0]][0]):
        return test | {"test": "none", "enough": False, "pairs": []}  # There are no folds' scores to compare.
    else:
        scores = np.array([np.hstack([record.scores for record in family]) for (family,) in models.values()])
        p = [corrected_t_test(scores[i] - scores[j], test_over_training=1 / (folds - 1)) for i, j in pairs]
        test |= {"test": "corrected t", "enough": scores.shape[1] >= FEWEST_FOLDS}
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
