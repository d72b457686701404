"""`penalty_factor`, `penalty_groups` and `C: auto`, in problem files and on the command line."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss
from sklearn.model_selection import StratifiedKFold

import margin_models as mm
from margin_models.solving.auto_grid import auto_grid

LASSO = {"formulation": "logistic", "l1_ratio": 1}
HEAD = "data: {path: patients.csv, categorical: onehot}\nformulation: logistic\nl1_ratio: 1\n"


@pytest.fixture
def patients(tmp_path, monkeypatch):
    """The features are site=a, site=b, site=c, site=d, age, 2019 and 1. Only one row is at site a."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"site": ["a", *rng.choice(["b", "c", "d"], 59)]})
    for name in ("age", "2019", "1"):
        frame[name] = rng.normal(size=60).round(3)
    signal = frame["age"] / 2 + frame["2019"] + 2 * (frame["site"] == "b") - 0.7
    frame["ill"] = (signal + rng.logistic(size=60) > 0).astype(int)
    monkeypatch.chdir(tmp_path)
    frame.to_csv("patients.csv", index=False)
    return frame


DATA = {"path": "patients.csv", "categorical": "onehot", "header": True}


@pytest.fixture
def run(patients, write):
    head = HEAD.replace("onehot", "onehot, header: true")
    return lambda keys, **options: mm.run(write("p.yaml", head + keys), **options)


def optimum(X, y=None, **keys):
    return mm.solve(mm.logistic(X, y, l1_ratio=1, **keys), tol=1e-9)


@pytest.mark.parametrize(
    ("keys", "factors", "groups"),
    [
        ("penalty_factor: {age: 0}", {"age": 0}, None),
        ("Penalty-Factor:\n  age: '2e-1'", {"age": 0.2}, None),
        ("penalty_factor: {4: 2}", {"age": 2}, None),
        ('penalty_factor: {"4": 2}', {"age": 2}, None),
        ("penalty_factor: [1, 1, 1, 1, 2, 1, 1]", {"age": 2}, None),
        ("penalty_factor: {2019: 3}", {"2019": 3}, None),
        ("penalty_factor: {'1': 3}", {"1": 3}, None),
        ("penalty_factor: {site: 0.5}", {"site": 0.5}, None),
        ("penalty_factor: {site=b: 0.5}", {"site=b": 0.5}, None),
        ("penalty_factor: {age: 1}", None, None),
        ("penalty_groups: Categorical", None, [["site"]]),
        ("penalty_groups: site", None, [["site"]]),
        ("penalty_groups: [age, 2019]", None, [["age", "2019"]]),
        ("penalty_groups: [site, [2019, 4]]", None, [["site"], ["age", "2019"]]),
    ],
)
def test_a_penalty_as_people_type_it_is_the_one_solved(run, keys, factors, groups):
    (row,) = run(f"C: 0.5\n{keys}").rows
    expected = optimum(mm.load(**DATA), C=0.5, penalty_factor=factors, penalty_groups=groups)
    assert (row.penalty_factor, row.penalty_groups) == (factors, groups)
    assert (row.status, row.objective) == ("optimal", pytest.approx(expected.objective, rel=2e-6))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("penalty_factor:\n  site: 1\n  aeg: 0", "line 6, penalty_factor.aeg: .*unknown feature 'aeg'.*age"),
        ("penalty_factor:\n  age: -1", "line 5, penalty_factor.age: .*negative"),
        ("penalty_factor: {age:0}", "line 4, .*space after the colon"),
        ("penalty_factor: {age: no}", "line 4, .*should be a number"),
        ("penalty_factor: {1: 0}", "line 4, .*'1' or 'site=b'.*quotes"),
        ("penalty_factor: {7: 0}", "line 4, .*out of range"),
        ("penalty_factor: 0", r"line 4, .*as in \{age: 0\}"),
        ("penalty_factor: [0, 1]", "line 4, .*2 entries, for 7 features"),
        ("penalty_factor: [{age: 0}, {age: 1}]", "line 4, .*no axis"),
        ("penalty_groups:\n- [site]\n- [age, sex]", "line 6, .*unknown feature 'sex'"),
        ("penalty_groups: [[age, 2019], [age, site]]", "line 4, .*overlap"),
        ("penalty_groups: [site, age]", "line 4, .*list of lists"),
        ("penalty_groups: [[age, 2019]]\npenalty_factor: {age: 0}", "line 4, .*same penalty_factor"),
        ("penalty_factor: {age: 0}\nmodels: [{formulation: hard_margin}]", "line 4, .*hard_margin takes no"),
        ("models:\n- {l1_ratio: 0, kernel: rbf, penalty_factor: {age: 0}}", "line 5, .*linear kernel"),
        ("lambda: auto", "line 4, lambda: .*`C: auto`"),
        ("C: [auto, 1]", "line 4, C: .*stands alone"),
    ],
)
def test_a_mistake_is_reported_at_its_line(run, keys, message):
    with pytest.raises(mm.InputError, match=message):
        run(keys)


def test_groups_that_change_nothing_draw_a_warning():
    study = mm.run({"data": {"generate": "moons"}, "penalty_groups": "categorical"})
    assert ["no effect without an L1 part" in study.warnings[0], "ties nothing" in study.warnings[1]] == [
        True,
        True,
    ]


def test_rows_of_different_penalties_are_different_problems(run):
    study = run(
        "C: 0.5\npenalty_factor: {age: 9}\nmodels: [{}, {penalty_factor: null}, {penalty_groups: site}]"
    )
    assert len({round(row.objective, 3) for row in study.rows}) == 3
    assert max(row.excess for row in study.rows) < 2e-6
    assert "penalty_groups" in repr(study)


def test_a_reference_keeps_its_own_penalty(run):
    models = "[{name: heavy, penalty_factor: {age: 9}}, {name: even}]"
    heavy, even = run(f"C: 0.5\ncompare_to: heavy\nmodels: {models}").rows
    assert heavy.angle < 0.1 < 5 < even.angle


@pytest.mark.parametrize("jobs", [None, 1])
def test_the_penalty_follows_its_features_into_a_fold_that_lacks_a_level(run, patients, jobs):
    keys = "C: 1\ntol: 1e-9\npenalty_factor: {age: 0}\npenalty_groups: categorical\n"
    (row,) = run(keys + "select: {folds: 3, metric: log_loss}", jobs=jobs).rows
    X = pd.get_dummies(patients.drop(columns="ill"), dtype=float)
    y = patients["ill"].to_numpy()
    losses = []
    for train, test in StratifiedKFold(3, shuffle=True, random_state=0).split(X, y):
        seen = X.loc[:, X.iloc[train].any()]
        levels = [name for name in seen if name.startswith("site")]
        fit = optimum(seen.iloc[train], y[train], C=1, penalty_factor={"age": 0}, penalty_groups=[levels])
        losses.append(log_loss(y[test], fit.predict_proba(seen.iloc[test])))
    assert row.cv_score == pytest.approx(np.mean(losses), rel=1e-4)


@pytest.mark.parametrize("factor", [0, 5])
@pytest.mark.parametrize("l1_ratio", [0, 0.5])
def test_leaving_one_out_agrees_with_solving_each_fold(factor, l1_ratio):
    keys = {
        "data": {"generate": {"name": "overlapping", "rows": 12, "features": 3}},
        "loss": ["hinge", "squared_hinge"], "l1_ratio": l1_ratio, "penalty_factor": {0: factor},
        "C": 0.3, "tol": 1e-9, "select": {"folds": "loo"},
    }  # fmt: skip
    quick, slow = (mm.run(keys | {"warm_start": warm}) for warm in (True, False))
    assert [row.cv_score for row in quick.rows] == [row.cv_score for row in slow.rows]
    scores = [next(iter(study._held_out["overlapping"].values())).scores for study in (quick, slow)]
    assert scores[0] == pytest.approx(scores[1], abs=1e-3)


def test_the_store_knows_a_penalty_by_the_features_that_it_falls_on(run, patients):
    def is_stored(keys):
        return "stored" in run(keys, out="out").rows[0].timing

    assert not is_stored("")
    assert not is_stored("penalty_factor: {age: 2}")
    assert is_stored("penalty_factor: {4: 2}")
    assert not is_stored("penalty_factor: {age: 2}\npenalty_groups: site")
    assert not is_stored("penalty_factor: {age: 2}")
    patients.rename(columns={"age": "2019", "2019": "age"}).to_csv("patients.csv", index=False)
    assert not is_stored("penalty_factor: {age: 2}")


def test_the_selected_model_and_the_rows_are_saved_with_their_penalty(run, cli):
    study = run("C: 0.5\npenalty_factor: {age: 0}\npenalty_groups: site\nselect: {folds: 3}", out="out")
    assert mm.load_study("out/results.json").rows == study.rows
    assert pd.read_csv("out/results.csv")["penalty_factor"].tolist() == ["age=0"]
    assert cli("verify", "out/selected.model", "patients.csv", "--header", "true").out.startswith("holds")


def test_each_model_has_its_own_auto_grid_and_its_solvers_share_it(patients):
    keys = {"l1_ratio": [0, 1], "solver": ["native", "clarabel"], "C": "auto"}
    study = mm.run({"data": DATA | {"scale": "standard"}, "formulation": "logistic"} | keys)
    scaled = mm.load(**DATA, scale="standard")
    ridge, lasso = (auto_grid(mm.logistic(scaled, l1_ratio=ratio)) for ratio in (0, 1))
    assert [row.C for row in study.rows] == pytest.approx(2 * ridge + 2 * lasso, rel=1e-9)
    assert study.rows[40].n_nonzero == 0 < study.rows[41].n_nonzero
    assert study.results[45].objective == pytest.approx(study.rows[45].objective)


def test_an_outer_fold_has_no_part_in_its_auto_grid():
    data = {"generate": {"name": "overlapping", "rows": 40, "features": 3}}
    study = mm.run(LASSO | {"data": data, "C": "auto", "select": {"folds": 2}, "evaluate": {"folds": 2}})
    rows = mm.load(**data)
    folds = StratifiedKFold(2, shuffle=True, random_state=0).split(rows.X, rows.y)
    for (train, _), choice in zip(folds, study.comparison[0].choices, strict=True):
        grid = auto_grid(mm.logistic(rows.X[train], rows.y[train], l1_ratio=1))
        assert any(choice["C"] == pytest.approx(C, rel=1e-9) for C in grid)


def test_an_auto_grid_is_counted_before_it_is_fitted_and_resumes(run, cli):
    keys = "C: auto\nselect: {folds: 2}"
    first = run(keys, out="out")
    assert "20 rows, each also on 2 folds: 63 solves" in cli("check", "p.yaml").out
    again = run(keys, out="out", jobs=1)
    assert [(row.C, row.timing) for row in again.rows] == [(row.C, "single, stored") for row in first.rows]


def test_under_auto_a_model_without_lambda_has_one_row_and_a_users_has_twenty():
    def ridge(X, y, lam):
        return mm.soft_margin(X, y, lam).problem

    data = {"generate": {"name": "overlapping", "rows": 20}}
    hard, *rows = mm.run({"data": data, "formulation": ["hard_margin", ridge], "C": "auto"}).rows
    assert hard.C is None
    assert [row.C for row in rows] == pytest.approx(auto_grid(mm.soft_margin(mm.load(**data))))


def test_the_flags_give_the_penalty_and_the_grid(patients, cli):
    command = "solve patients.csv --header true --categorical onehot --formulation logistic --l1-ratio 1"
    flags = "--penalty-factor age=0,site=2 --penalty-groups 2019,1 --penalty-groups site --C auto"
    rows = json.loads(cli(*command.split(), *flags.split(), "--json").out)
    assert (len(rows), rows[0]["n_nonzero"]) == (20, 1)
    assert rows[0]["penalty_factor"] == {"age": 0, "site": 2}
    assert rows[0]["penalty_groups"] == [["site"], ["2019", "1"]]
    assert "--save keeps one" in cli(*command.split(), "--C", "auto", "--save", "m.model").err


@pytest.mark.parametrize(
    ("keys", "weight", "advice"),
    [
        ("C: [1e-4, 1e-3]", "weight", "larger C, or `C: auto`"),
        (
            "lambda: [1e3, 1e4]\npenalty_factor: {age: 0}",
            "penalised weight",
            "larger C (smaller λ), or `C: auto`",
        ),
    ],
)
def test_a_lasso_grid_with_no_weight_left_says_so(run, keys, weight, advice):
    (warning,) = run(f"{keys}\nselect: {{folds: 3}}").warnings
    assert f"every {weight} is zero" in warning
    assert warning.endswith(advice)


@pytest.mark.parametrize(
    ("formulation", "grid", "advice"),
    [
        ("logistic", {"C": [1e-3, 3e-2]}, "largest C. Widen the grid to larger C"),
        ("logistic", {"lambda": [1e3, 10]}, "largest C. Widen the grid to larger C (smaller λ)"),
        ("soft_margin", {"lambda": [1e-6, 1e-2]}, "largest C. Widen the grid to larger C (larger λ)"),
        ("logistic", {"lambda": [1e-1, 1e-8]}, "smallest C. Widen the grid to smaller C (larger λ)"),
        (
            "soft_margin",
            {"C": [1e-9, 1e-8, 1e-7]},
            "the same at every C of the grid, so the smallest is taken",
        ),
    ],
)
def test_the_edge_warning_points_towards_better_scores(formulation, grid, advice):
    metric = "log_loss" if formulation == "logistic" else "accuracy"
    data = {"builtin": "breast_cancer", "scale": "standard"}
    study = mm.run(
        {"data": data, "formulation": formulation, "select": {"folds": 2, "metric": metric}} | grid
    )
    (warning,) = study.warnings
    assert warning.endswith(advice)
