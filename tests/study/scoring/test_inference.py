"""Intervals, tests of significance and baselines, where the truth is known."""

import numpy as np
import pytest
from samples import overlapping
from scipy import sparse, stats

import margin_models as mm
from margin_models.report.score_table import score_table
from margin_models.study.scoring.comparison import ComparedData, comparison_record, rows_digest, significance
from margin_models.study.scoring.intervals import interval
from margin_models.study.scoring.metrics import METRICS, Undefined, metric_of
from margin_models.study.scoring.predictions import Predictions

X, y = overlapping(n=90)


def drawn(random, positives, negatives, shift, kind="plain"):
    """Normal scores, `shift` apart. A group is three rows that are much alike."""
    truth = np.repeat([1, 0], [positives, negatives])
    noise = random.normal(size=len(truth))
    weights = random.lognormal(size=len(truth)) if kind == "weights" else None
    groups = None
    if kind == "groups":
        groups = np.arange(len(truth)).repeat(3)
        truth = truth[groups]
        noise = 0.8 * noise[groups] + 0.6 * random.normal(size=len(groups))
    scores = noise + shift * (truth - 0.5)
    logarithms = -np.logaddexp(0, shift * np.c_[scores, -scores])
    return Predictions(np.arange(2), truth, (scores > 0).astype(int), scores, logarithms, weights, groups)


@pytest.mark.parametrize("shift", [1, 4])
@pytest.mark.parametrize(
    ("name", "kind"),
    [(name, "plain") for name in ("f1", "balanced_accuracy", "log_loss", "neg_brier_score")]
    + [
        (name, kind)
        for name in ("sensitivity", "roc_auc", "average_precision")
        for kind in ("plain", "weights", "groups")
    ],
)
def test_intervals_cover_with_15_positive_rows(name, kind, shift):
    random = np.random.default_rng(0)
    truth = METRICS[name](drawn(random, 15_000, 60_000, shift, kind))
    ends = np.array([interval(METRICS[name], drawn(random, 15, 60, shift, kind))[:2] for _ in range(200)])
    assert np.mean((ends[:, 0] <= truth) & (truth <= ends[:, 1])) >= 0.9
    # With these weights, 15 rows are worth about 6.
    assert np.mean(ends[:, 1] - ends[:, 0]) < (0.75 if kind == "weights" else 0.6)


def test_the_bootstrap_covers_where_most_samples_are_perfect():
    random = np.random.default_rng(0)
    metric = METRICS["matthews_corrcoef"]
    truth = metric(drawn(random, 50_000, 50_000, 4.5))
    ends = np.array([interval(metric, drawn(random, 15, 15, 4.5))[:2] for _ in range(20)])
    assert np.mean((ends[:, 0] <= truth) & (truth <= ends[:, 1])) >= 0.9
    assert ends[:, 0].min() > 0.3


@pytest.mark.parametrize("shift", [1, 20])
@pytest.mark.parametrize("name", ["accuracy", "sensitivity", "specificity", "precision", "jaccard"])
def test_a_proportion_has_wilsons_interval(name, shift):
    said = drawn(np.random.default_rng(0), 15, 40, shift)
    (cleared, accused), (missed, found) = said.confusion
    right, wrong = {
        "accuracy": (cleared + found, accused + missed),
        "sensitivity": (found, missed),
        "specificity": (cleared, accused),
        "precision": (found, accused),
        "jaccard": (found, accused + missed),
    }[name]
    expected = stats.binomtest(right, right + wrong).proportion_ci(method="wilson")
    assert interval(metric_of(name), said)[:2] == pytest.approx(tuple(expected))


@pytest.mark.parametrize("name", ["accuracy", "f1", "roc_auc", "average_precision", "log_loss"])
def test_copies_of_a_row_in_its_group_add_no_evidence(name):
    said = drawn(np.random.default_rng(0), 15, 40, 2)
    copies = Predictions(**vars(said) | {"groups": np.arange(55)}).at(np.arange(55).repeat(4))
    width, of_copies = (np.ptp(interval(METRICS[name], rows)[:2]) for rows in (said, copies))
    assert of_copies == pytest.approx(width)


def test_with_many_rows_the_interval_of_an_area_is_as_wide_as_its_error():
    random = np.random.default_rng(0)
    samples = [drawn(random, 500, 500, 1) for _ in range(200)]
    error = np.std([METRICS["roc_auc"](said) for said in samples])
    assert np.ptp(interval(METRICS["roc_auc"], samples[0])[:2]) == pytest.approx(3.92 * error, rel=0.15)


def test_a_precision_of_no_rows_has_no_interval():
    said = Predictions(np.arange(2), np.arange(10) % 2, np.zeros(10, int), -np.ones(10))
    with pytest.raises(Undefined, match="share of no rows"):
        interval(METRICS["precision"], said)


def test_a_users_metric_has_an_interval_at_a_perfect_score():
    def found(y, scores):
        return np.mean(scores[y == 1] > 0)

    truth = np.arange(60) % 2
    study = mm.run({"data": {"X": X[:60] + 20 * truth[:, None], "y": truth, "test": 0.5}, "metrics": [found]})
    (tested,) = study.holdout
    assert (tested.score, tested.high, tested.interval) == (1, 1, "bootstrap")
    assert 0.7 < tested.low < 0.9


def test_a_metric_that_makes_its_own_predictions_has_no_interval():
    def right(result, X, y):
        return np.mean(result.predict(X) == y)

    study = mm.run({"data": {"X": X, "y": y, "test": 0.5}, "metrics": [right]})
    assert study.holdout[0].score > 0.5
    assert study.holdout[0].low is None
    assert any("no interval for right" in warning for warning in study.warnings)


def p_value(*differences, metric="roc_auc", class_sizes=(50, 50)):
    """Each argument has one seed's differences on its folds."""
    records = [
        comparison_record(str(seed), name, metric, list(0.5 + share * np.array(folds)))
        for seed, folds in enumerate(differences)
        for share, name in enumerate("ab")
    ]
    standings = {own.data: ComparedData("rows", "", 5, class_sizes) for own in records}
    return significance(records, standings)[0]["pairs"][0]["p"]


def test_seeds_and_repeats_of_the_same_rows_add_no_evidence():
    folds = [0.03, 0.01, 0.01, 0.05, 0.02]
    assert p_value(*[folds] * 10) == pytest.approx(p_value(folds))
    assert p_value(folds * 10) == pytest.approx(p_value(folds))


def test_equal_differences_count_only_by_their_signs():
    assert p_value([0.05] * 5) == p_value([0.1] * 5, [0.1] * 5) == stats.binomtest(5, 5).pvalue


def test_a_lead_of_one_row_in_each_fold_is_not_significant():
    assert p_value([1 / 21] + [1 / 20] * 4, metric="accuracy", class_sizes=(50, 51)) > 0.05


def test_rows_are_known_again_in_another_order_or_split():
    digest = rows_digest(mm.load(X=X, y=y))
    assert rows_digest(mm.load(X=X[::-1], y=y[::-1], test=0.3, seed=4)) == digest
    assert rows_digest(mm.load(X=sparse.csr_array(X), y=y)) == digest
    assert rows_digest(mm.load(X=X, y=np.roll(y, 1))) != digest


def test_splits_of_one_table_are_one_data_set():
    splits = [mm.load(X=X, y=y, test=0.2, seed=seed) for seed in range(3)]
    (test,) = mm.run({"data": splits, "formulation": ["logistic", "soft_margin"], "evaluate": {}}).tests
    assert test["data_sets"] == 1


def test_seeds_that_change_nothing_leave_the_table_as_it_was():
    def cells(seed):
        study = mm.run({"data": {"X": X, "y": y, "seed": seed, "label_noise": [0, 0.2]}, "evaluate": {}})
        return score_table(study).lines[0]

    assert cells([0, 1, 2]) == cells(0)


def test_the_baseline_is_the_best_constant_for_its_metric():
    def cost(y, predicted):
        return -np.mean(10 * (y > predicted) + (y < predicted))

    data = {"X": X[:80], "y": (np.arange(80) < 20).astype(int), "test": 0.25}
    scoring = {"select": {"metric": cost}, "evaluate": {"metrics": [cost, "accuracy"]}}
    study = mm.run({"data": data, **scoring})
    scores = {(own.on, own.metric): own.score for own in study.baselines}
    expected = {(on, "cost"): -0.75 for on in ("select", "test", "evaluate")}
    assert scores == pytest.approx(expected | {("test", "accuracy"): 0.75, ("evaluate", "accuracy"): 0.75})
    assert "commonest" not in study.methods


def test_leaving_a_row_out_does_not_turn_the_baseline_against_it():
    study = mm.run({"data": {"X": X[:12], "y": np.arange(12) % 2}, "evaluate": {"folds": "loo"}})
    assert study.baselines[0].score == 0.5
