"""The table of data sets × models, and whether its differences are real."""

import hashlib
import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

import numpy as np
from scipy import sparse, stats

from ...data import Dataset
from ...linalg.arrays import Array
from ..record_types import ComparisonRecord, PairTest, SignificanceTest
from ..rows import grouped
from .folds import CrossValidation, Folds
from .metrics import Metric, sign_of

LEVEL = 0.05
FEWEST_FOLDS = 5  # for the t-test on one data set
_ROUNDING = 1e-12
# The classes among whose rows a metric counts the right predictions.
_COUNTED = {
    "accuracy": slice(None),
    "sensitivity": slice(1, 2),
    "recall": slice(1, 2),
    "specificity": slice(1),
}


@dataclass(frozen=True)
class EvaluationPlan:
    loop: CrossValidation
    metrics: list[Metric]

    def on(self, data: Dataset) -> Folds:
        return self.loop.on(data._clean, self.metrics)


class ComparedData(NamedTuple):
    """How the tests count a data set."""

    family: str  # Those of one family share their rows, and count as repeats of one data set.
    condition: str  # its sample size and noise, of which each has its own tests
    folds: int  # in one draw
    class_sizes: tuple[int, ...] = ()

    @classmethod
    def of(cls, family: str, condition: str, folds: Folds) -> "ComparedData":
        sizes = np.bincount(folds.data._places(folds.data.y))
        return cls(family, condition, folds.per_draw, tuple(sizes.tolist()))


def rows_digest(data: Dataset) -> str:
    """The same for the same rows, in whatever order, and however they are weighted, grouped or divided."""
    sums = np.zeros((len(data._labels), data.X.shape[1]), np.uint64)
    for X, y in ((data.X, data.y), (data.X_test, data.y_test)):
        if X is None or y is None:
            continue
        places = data._places(y)
        for place, of_class in enumerate(sums):
            # Sums of the numbers' bits wrap around, where sums of the numbers would round by their order.
            rows = X[np.flatnonzero(places == place)].astype(float)
            if sparse.issparse(rows):
                entries = rows.tocoo()
                np.add.at(of_class, entries.col, entries.data.view(np.uint64))
            else:
                of_class += rows.view(np.uint64).sum(axis=0)
    return hashlib.sha256(b"".join(sorted(of_class.tobytes() for of_class in sums))).hexdigest()


def comparison_record(
    data: str, name: str, metric: str, scores: Sequence[float | None], pooled: bool = False, **more: object
) -> ComparisonRecord:
    """Pooled scores have no `sd`: they differ only as the draws do, which says little of their error."""
    mean = sd = None
    if None not in scores:
        mean = float(np.array(scores).mean())
        sd = None if pooled else float(np.array(scores).std(ddof=1))
    names = {"data": data, "name": name, "metric": metric}
    return ComparisonRecord(names, mean=mean, sd=sd, rank=None, scores=scores, pooled=pooled, **more)


def add_ranks(records: list[ComparisonRecord]) -> None:
    """1 is the best, and ties share their mean."""
    whole = (record for record in records if record.mean is not None)
    for (_, metric), rivals in grouped(whole, lambda record: (record.data, record.metric)).items():
        losses = [round(-sign_of(metric) * rival["mean"], 12) for rival in rivals]
        for rival, rank in zip(rivals, stats.rankdata(losses), strict=True):
            rival["rank"] = float(rank)


def significance(
    records: list[ComparisonRecord], compared: Mapping[str, ComparedData]
) -> list[SignificanceTest]:
    """For each metric and condition, the tests of the models that have a score on every data set."""
    tests = []
    contests = grouped(records, lambda record: (record.metric, compared[record.data].condition))
    for (metric, condition), contest in contests.items():
        data_sets = {record.data for record in contest}
        scored = (record for record in contest if record.mean is not None)
        models = {
            name: list(grouped(results, lambda record: compared[record.data].family).values())
            for name, results in grouped(scored, lambda record: record.name).items()
            if len(results) == len(data_sets)
        }
        if len(models) > 1:
            tests.append(_test(metric, condition, models, compared))
    return tests


def _test(
    metric: str,
    condition: str,
    models: dict[str, list[list[ComparisonRecord]]],
    compared: Mapping[str, ComparedData],
) -> SignificanceTest:
    """Each model has, for each family of data sets, a record for each of its seeds."""
    names = list(models)
    pairs = list(itertools.combinations(range(len(models)), 2))
    means = np.array(
        [[fmean(record["mean"] for record in family) for family in families] for families in models.values()]
    ).round(12)
    family_count = means.shape[1]
    ranks = stats.rankdata(-sign_of(metric) * means, axis=0).mean(axis=1)
    test = SignificanceTest(
        metric=metric,
        ranks=dict(zip(names, ranks.tolist(), strict=True)),
        data_sets=family_count,
        test="none",
        enough=False,
        pairs=[],
        condition=condition,
    )
    if family_count > 1:
        p = [_wilcoxon((means[i] - means[j]).round(12)) for i, j in pairs]
        test |= {"test": "wilcoxon", "enough": enough_data_sets(family_count, len(pairs))}
        if len(models) > 2:
            differ = np.ptp(means, axis=0).any()
            test["friedman_p"] = float(stats.friedmanchisquare(*means).pvalue) if differ else 1.0
    elif any(record.pooled for record in models[names[0]][0]):
        return test  # There are no folds' scores to compare.
    else:
        families = [family for (family,) in models.values()]
        p = [_on_one_data_set(families[i], families[j], compared) for i, j in pairs]
        folds = min(compared[record.data].folds for record in families[0])
        test |= {"test": "corrected t", "enough": folds >= FEWEST_FOLDS}
    may_differ = test["enough"] and test.get("friedman_p", 0) < LEVEL
    test["pairs"] = [
        PairTest(names=[names[i], names[j]], p=raw, p_holm=adjusted, differ=may_differ and adjusted < LEVEL)
        for (i, j), raw, adjusted in zip(pairs, p, holm(np.array(p)).tolist(), strict=True)
    ]
    return test


def enough_data_sets(count: int, pairs: int) -> bool:
    """Even a model that wins on every one of N data sets has a p-value of 2^(1 − N)."""
    return pairs * _least_p_of_signs(count) < LEVEL


def _on_one_data_set(
    one: list[ComparisonRecord], other: list[ComparisonRecord], compared: Mapping[str, ComparedData]
) -> float:
    """The p-value for two models, each with a record for each seed."""
    draws: list[Array] = []
    for ours, theirs in zip(one, other, strict=True):
        draws.extend((np.array(ours.scores) - theirs.scores).reshape(-1, compared[ours.data].folds))
    p = corrected_t_test(draws)
    sizes = compared[one[0].data].class_sizes
    if sizes and (classes := _COUNTED.get(one[0].metric)):
        # A lead of a few rows that falls evenly on the folds looks steady. It shows no more than McNemar's
        # exact test would, if those were the only rows on which the models differ.
        lead = abs(fmean(map(np.mean, draws))) * sum(sizes[classes])
        p = max(p, _least_p_of_signs(lead))
    return p


def _least_p_of_signs(count: float) -> float:
    """The sign test's two-sided p-value where all of so many differences point one way."""
    return min(2.0 ** (1 - count), 1.0)


def corrected_t_test(draws: list[Array]) -> float:
    """Nadeau and Bengio's two-sided p-value, which allows for the folds' shared training rows.

    Each draw has the differences on its folds. Further draws, by seeds or repeats, use the same rows. So
    they steady the mean and the variance, but add nothing to the size of the sample.
    """
    folds = min(map(len, draws))
    mean = abs(fmean(draw.mean() for draw in draws))
    variance = fmean(draw.var(ddof=1) for draw in draws)
    if mean < _ROUNDING:
        return 1.0
    # Equal differences give no measure of their error, so only their signs count.
    if variance < _ROUNDING**2:
        return _least_p_of_signs(folds)
    error = np.sqrt((1 / folds + 1 / (folds - 1)) * variance)
    return float(2 * stats.t.sf(mean / error, folds - 1))


def _wilcoxon(differences: Array) -> float:
    return float(stats.wilcoxon(differences).pvalue) if differences.any() else 1.0


def holm(p: Array) -> Array:
    order = np.argsort(p)
    adjusted = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.minimum(adjusted, 1)[np.argsort(order)]
