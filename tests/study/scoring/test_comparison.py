"""Nested cross-validation, its tests of significance, and what it writes."""

import json
import pickle
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from samples import ROOT, overlapping
from scipy import stats
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import (
    GridSearchCV,
    LeaveOneOut,
    RepeatedStratifiedKFold,
    StratifiedGroupKFold,
    cross_val_score,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC

import margin_models as mm
from margin_models.report.figures.ranks import cliques
from margin_models.report.significance import verdict
from margin_models.study.scoring.comparison import (
    ComparedData,
    add_ranks,
    comparison_record,
    holm,
    significance,
)

X, y = overlapping()
GRID = [0.01, 0.3, 10]


def peer(**options):
    return LogisticRegression(solver="newton-cholesky", tol=1e-12, **options)


def folds(count, repeats=1, seed=0):
    return RepeatedStratifiedKFold(n_splits=count, n_repeats=repeats, random_state=seed)


def table():
    random = np.random.default_rng(1)
    frame = pd.DataFrame(np.exp(X[:, :2]), columns=["a", "b"])
    frame.loc[::7, "a"] = np.nan
    soil = random.choice(["clay", "sand", "sand", None], len(y))
    soil[3] = "peat"
    return frame.assign(soil=soil)


@pytest.mark.parametrize("metric", ["roc_auc", "f1", "neg_brier_score"])
def test_it_equals_a_grid_search_inside_cross_val_score(metric):
    study = mm.run(
        {"data": {"X": X, "y": y, "scale": "standard"}, "formulation": "logistic", "C": np.array(GRID),
         "tol": 1e-10, "select": {"folds": 3, "metric": "log_loss", "seed": 1},
         "evaluate": {"folds": 3, "repeats": 2, "metrics": metric}}
    )  # fmt: skip
    steps = make_pipeline(StandardScaler(), peer())
    search = GridSearchCV(steps, {"logisticregression__C": GRID}, cv=folds(3, seed=1), scoring="neg_log_loss")
    (own,) = study.comparison
    assert own.scores == pytest.approx(
        cross_val_score(search, X, y, cv=folds(3, 2), scoring=metric), rel=1e-5
    )
    assert {choice["C"] for choice in own.choices} <= set(GRID)


def test_imputation_and_encoding_are_fitted_inside_each_fold():
    data = {"X": table(), "y": y, "missing": "median", "categorical": "onehot"}
    model = {"formulation": "kernel_dual", "kernel": "rbf", "C": 3}
    (own,) = mm.run({"data": data, **model, "evaluate": {"folds": 3, "metrics": "roc_auc"}}).comparison
    text = make_pipeline(SimpleImputer(strategy="most_frequent"), OneHotEncoder(handle_unknown="ignore"))
    columns = make_column_transformer((SimpleImputer(strategy="median"), ["a", "b"]), (text, ["soil"]))
    steps = make_pipeline(columns, SVC(C=3, tol=1e-9))
    assert own.scores == pytest.approx(
        cross_val_score(steps, table().fillna(np.nan), y, cv=folds(3), scoring="roc_auc")
    )


def test_groups_stay_together_and_weights_count_in_fit_and_score(write):
    patient, count = np.arange(len(y)) % 11, 1 + np.arange(len(y)) % 3
    frame = pd.DataFrame(X).add_prefix("x").assign(label=y, patient=patient, count=count)
    data = {"path": write("d.csv", frame.to_csv(index=False)), "groups": "patient", "weights": "count"}
    (own,) = mm.run({"data": data, "formulation": "logistic", "C": 1, "evaluate": {"folds": 3}}).comparison
    expected = [
        peer().fit(X[train], y[train], count[train]).score(X[test], y[test], count[test])
        for train, test in StratifiedGroupKFold(3, shuffle=True, random_state=0).split(X, y, patient)
    ]
    assert own.scores == pytest.approx(expected)


def test_leave_one_out():
    rows = np.r_[np.flatnonzero(y == y.min())[:9], np.flatnonzero(y == y.max())[:9]]
    model = {"formulation": "kernel_dual", "kernel": {"name": "rbf", "gamma": 0.2}, "C": 2}
    (row,) = mm.run({"data": {"X": X[rows], "y": y[rows]}, **model, "select": {"folds": "loo"}}).rows
    peers = cross_val_score(SVC(C=2, gamma=0.2, tol=1e-9), X[rows], y[rows], cv=LeaveOneOut())
    assert row.cv_score == pytest.approx(peers.mean())


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"C": GRID, "evaluate": {}}, "3 settings. Add `select`"),
        ({"evaluate": {"metrics": "log_loss"}}, "needs probabilities"),
        ({"select": {"repeats": 1000}, "evaluate": {"repeats": 1000}}, "solves, past the limit"),
        ({"select": {"folds": 15}, "evaluate": {"folds": 2}}, "in an outer training set"),
    ],
)
def test_what_cannot_be_evaluated_is_refused(keys, message):
    with pytest.raises(mm.InputError, match=message):
        mm.run({"data": {"X": X, "y": y}, **keys})


def study_of(scores):
    records = [comparison_record(data, name, "accuracy", list(own)) for (data, name), own in scores.items()]
    add_ranks(records)
    sets = {data: ComparedData(family=data, condition="", folds=5) for data, _ in scores}
    return mm.Study([], [], {"data": sets}, comparison=records, tests=significance(records, sets))


def test_the_corrected_t_test_is_more_cautious_than_the_plain_one():
    a, b = np.array([0.83, 0.85, 0.81, 0.86, 0.84]), np.array([0.80, 0.84, 0.80, 0.81, 0.82])
    study = study_of({("d", "a"): a, ("d", "b"): b})
    t = stats.ttest_rel(a, b).statistic / np.sqrt(1 + 5 / 4)
    assert study.tests[0]["pairs"][0]["p"] == pytest.approx(2 * stats.t.sf(t, 4))
    assert stats.ttest_rel(a, b).pvalue < 0.05
    assert "a is not shown to differ from b" in verdict(study.tests[0])


@pytest.mark.parametrize(("sets", "words", "bars"), [(4, "too few", [(0, 2)]), (8, "is better than b", [])])
def test_ranks_over_several_data_sets(sets, words, bars):
    means = {(k, name): 0.9 - place * (k + 1) / 100 for k in range(sets) for place, name in enumerate("abc")}
    study = study_of({key: [mean] * 5 for key, mean in means.items()})
    assert study.tests[0]["ranks"] == {"a": 1, "b": 2, "c": 3}
    assert words in verdict(study.tests[0])
    assert cliques(study.tests[0]) == bars


def test_holm():
    assert holm(np.array([0.04, 0.01, 0.03])) == pytest.approx([0.06, 0.03, 0.06])


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    folder = tmp_path_factory.mktemp("comparison")
    problem = {
        "data": [{"builtin": "wine", "classes": [0, 1], "scale": "standard", "test": 0.2},
                 {"generate": "moons"}],
        "models": [{"name": "S&VM"}, {"formulation": "logistic", "l1_ratio": 1}],
        "C": GRID, "select": {"folds": 2}, "evaluate": {"folds": 2},
    }  # fmt: skip
    return mm.run(problem, out=folder), folder, problem


def test_the_report_holds_the_comparison(written):
    study, folder, _ = written
    saved = pd.read_csv(folder / "comparison.csv")
    assert list(map(json.loads, saved.scores)) == [own.scores for own in study.comparison]
    assert mm.load_study(folder / "results.json").comparison == study.comparison
    assert r"S\&VM" in (folder / "comparison.tex").read_text(encoding="utf-8")
    assert "<th>S&amp;VM</th>" in (folder / "report.html").read_text(encoding="utf-8")
    assert {"critical_difference", "roc", "confusion", "calibration"} <= study.figures.keys()
    assert study.figures["selection"].axes[0].get_xlabel() == "C"
    assert "S&amp;VM" in study._repr_html_()
    assert len(list(folder.glob("best-*.model"))) == 4 == sum(row.best for row in study.rows)


def test_it_resumes_without_solving(written, monkeypatch):
    study, folder, problem = written
    monkeypatch.setattr("margin_models.study.run.executors.outcomes", None)
    monkeypatch.setattr("margin_models.report.folder.write_report", lambda *_: None)
    assert mm.run(problem, out=folder).comparison == study.comparison


def test_each_row_has_its_result(written):
    study = pickle.loads(pickle.dumps(written[0]))
    assert [result.objective for result in study.results] == pytest.approx(
        [row.objective for row in study.rows]
    )


@pytest.fixture(scope="module")
def illustrated_page(written, tmp_path_factory):
    folder = tmp_path_factory.mktemp("illustrated")
    mm.run(written[2], out=folder)
    return (folder / "report.html").read_text(encoding="utf-8")


@pytest.mark.slow
@pytest.mark.figures("svg")
@pytest.mark.parametrize("width", [1280, 390])
def test_nothing_on_the_page_is_clipped(illustrated_page, tmp_path, width):
    browser = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if browser is None:
        pytest.skip("no browser")
    measure = """<script>onload = () => {
        const cells = [...document.querySelectorAll("td, th, img")];
        parent.postMessage(Math.max(...cells.map(cell => cell.getBoundingClientRect().right)), "*");
    }</script>"""
    assert "<img" in illustrated_page
    (tmp_path / "page.html").write_text(illustrated_page + measure, encoding="utf-8")
    # A headless window cannot be as narrow as a phone, but a frame can.
    (tmp_path / "frame.html").write_text(
        "<script>onmessage = event => document.title = event.data</script>"
        f'<iframe src="page.html" width="{width}" height="800"></iframe>'
    )
    flags = [
        "--headless",
        "--no-sandbox",
        "--disable-background-networking",
        "--virtual-time-budget=5000",
        "--dump-dom",
    ]
    command = [browser, *flags, f"--user-data-dir={tmp_path}/profile", (tmp_path / "frame.html").as_uri()]
    shown = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert 100 < float(shown.partition("<title>")[2].partition("<")[0]) <= width


def test_the_example_script_runs(capsys):
    exec((ROOT / "problems/notebook.py").read_text(encoding="utf-8"), {})
    assert "odds_ratio" in capsys.readouterr().out


def test_a_loaded_study_has_the_figures_that_are_drawn_from_its_rows_and_comparison(written):
    study, folder, _ = written
    loaded = mm.load_study(folder / "results.json")
    need_more = {
        "roc",
        "precision_recall",
        "confusion",
        "calibration",
        "convergence",
        "boundaries",
        "coefficients",
    }
    assert loaded.figures.keys() == study.figures.keys() - need_more
    ours, theirs = (each.figures["selection"].axes[0].lines[0].get_xydata() for each in (loaded, study))
    assert ours.tolist() == theirs.tolist()
