from dataclasses import replace

import numpy as np
import pytest
from samples import as_csv, overlapping
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

import margin_models as mm
from margin_models.data.scaling import fit_scaling
from margin_models.results.result import Status
from margin_models.solving.solve import results_along

MOONS = {
    "data": {"generate": {"name": "moons", "noise": 0.3}, "test": 0.25},
    "formulation": "kernel_dual",
    "kernel": {"name": "rbf", "gamma": [0.01, 1, 300]},
    "C": [0.01, 0.3, 3, 30, 1e4],
}


@pytest.mark.parametrize(
    ("scale", "scaler"), [("standard", StandardScaler()), ("minmax", MinMaxScaler((-1, 1)))]
)
@pytest.mark.parametrize("metric", ["accuracy", "balanced_accuracy", "roc_auc", "log_loss"])
def test_scores_equal_a_pipelines_that_scales_inside_each_fold(write, metric, scale, scaler):
    X, y = overlapping()
    X = np.exp(2 * X)
    select = {"folds": 4, "repeats": 2, "seed": 3, "metric": metric}
    data = {"path": write("d.csv", as_csv(X, y)), "scale": scale}
    (row,) = mm.run({"data": data, "formulation": "logistic", "C": 2, "tol": 1e-10, "select": select}).rows
    peer = make_pipeline(scaler, LogisticRegression(C=2, solver="newton-cholesky", tol=1e-12))
    folds = RepeatedStratifiedKFold(n_splits=4, n_repeats=2, random_state=3)
    scores = np.abs(cross_val_score(peer, X, y, cv=folds, scoring=metric.replace("log_", "neg_log_")))
    assert [row.cv_score, row.cv_se] == pytest.approx([scores.mean(), scores.std(ddof=1) / 2], rel=1e-5)


def test_the_best_row_is_refitted_and_the_one_se_rule_regularises_more():
    best, careful = (mm.run(MOONS | {"select": {"rule": rule}}) for rule in ("best", "one_se"))
    (top,), (simple,) = ([row for row in study.rows if row.selected] for study in (best, careful))
    assert top.cv_score == max(row.cv_score for row in best.rows)
    assert simple.C == min(row.C for row in best.rows if row.cv_score >= top.cv_score - top.cv_se) < top.C
    assert best.selected["moons"].objective == pytest.approx(top.objective)
    assert (top.test_score, best.warnings) == (top.test_accuracy, [])


def test_a_best_value_at_the_edge_and_a_test_set_with_one_class_draw_warnings(write):
    test = write("test.csv", "0,1,1\n0.5,1,1\n")
    study = mm.run(
        MOONS | {"data": {"generate": "moons", "test": test}, "C": [1e-3, 1], "select": {"metric": "roc_auc"}}
    )
    assert any("edge of the grid" in warning for warning in study.warnings)
    assert any("only one class" in warning for warning in study.warnings)


def test_an_uncertified_fit_is_not_selected_over_a_certified_one():
    models = [{"C": 3, "max_iter": 6}, {"C": 1e-3}]
    rough, sound = mm.run(MOONS | {"kernel": "rbf", "models": models, "select": {}}).rows
    assert (rough.status, rough.cv_score > sound.cv_score, sound.selected) == ("limit", True, True)


@pytest.mark.parametrize("method", ["minmax", "standard"])
def test_sparse_data_stays_sparse_and_gives_the_dense_classifier(method):
    X, y = overlapping(80, 10)
    X = X * (X > 1)
    scaled = [
        fit_scaling(method, rows, model_ignores_shifts=True).apply(rows) for rows in (sparse.csr_array(X), X)
    ]
    assert scaled[0].nnz == np.count_nonzero(X)
    first, second = (mm.solve(mm.soft_margin(rows, y)).decision_function(rows) for rows in scaled)
    assert first == pytest.approx(second, abs=1e-6)


def leave_uncertified(monkeypatch, applies):
    """As if no bound were known for the results to which this applies."""

    def without_a_bound(*arguments):
        for solved in results_along(*arguments):
            if applies(solved.result):
                solved = solved._replace(result=replace(solved.result, status=Status.UNCERTIFIED))
            yield solved

    monkeypatch.setattr("margin_models.study.run.fit.results_along", without_a_bound)
    monkeypatch.setattr("margin_models.study.run.fit.outcomes_together", lambda *_: {})


def test_choosing_an_uncertified_row_over_a_certified_one_draws_a_warning(monkeypatch):
    leave_uncertified(monkeypatch, lambda result: result.C > 1)
    problem = {
        "data": {"generate": "moons"},
        "models": [{"name": "curved", "formulation": "kernel_dual", "kernel": "rbf", "C": [1e-3, 10]}],
        "select": {"folds": 2},
        "evaluate": {"folds": 2},
    }
    study = mm.run(problem)
    assert [(row.status, row.selected) for row in study.rows] == [("optimal", False), ("uncertified", True)]
    assert [warning for warning in study.warnings if "uncertified" in warning] == [
        "moons: a setting of curved with an uncertified fit is selected over certified ones",
        "moons: on an outer fold, a setting of curved with an uncertified fit is chosen over certified ones",
    ]


def test_of_two_rows_that_are_otherwise_alike_the_certified_one_is_selected(monkeypatch):
    leave_uncertified(monkeypatch, lambda result: result.solver == "clarabel")
    study = mm.run({"data": {"generate": "moons"}, "solver": ["clarabel", "native"], "select": {"folds": 2}})
    assert study.rows[0].cv_score == study.rows[1].cv_score
    assert [row.solver for row in study.rows if row.selected] == ["native"]
    assert study.warnings == []
