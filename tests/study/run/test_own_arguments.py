"""In a study, a user's function gets its columns, its C and its own default."""

import runpy
from functools import partial

import numpy as np
import pytest
from samples import ROOT

import margin_models as mm
from margin_models.study.config.plan import make_plan
from margin_models.study.config.source import Source

rng = np.random.default_rng(0)
X = rng.normal(size=(24, 2))
y = (X @ [1, -1] + rng.normal(size=24) > 0).astype(int)
COST = np.exp(X[:, 0])
DATA = {"X": X, "y": y, "columns": {"cost": COST}}
CODE = """
import functools
import cvxpy as cp
import numpy as np
import margin_models as mm

SMALL = 0.25

def svm(X, y, C, cost=1.0):
    w, b = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b")
    losses = cp.multiply(cost, cp.pos(1 - cp.multiply(y, X @ w + b)))
    return cp.Problem(cp.Minimize(cp.sum_squares(w) + 2 * C * cp.sum(losses)))

def costly(X, y, cost, C):
    assert np.array_equal(cost, np.exp(X[:, 0])), "the column has lost its rows"
    return svm(X, y, C, cost)

def no_lambda(X, y, cost): return svm(X, y, 1, cost)
def factory(X, y, cost, **rows): return mm.soft_margin(X, y, sample_weight=cost, **rows)
def no_column(X, y, C, **others): return svm(X, y, C, **others)
def literal(X, y, lam=0.5): return svm(X, y, lam / 2)
def named_C(X, y, *, C=0.25): return svm(X, y, C)
def computed(X, y, C=SMALL): return svm(X, y, C)
def other_name(X, y, strength=0.25): return svm(X, y, strength)
fixed = functools.partial(svm, C=0.25)
"""


@pytest.fixture
def mine(write):
    path = write("mine.py", CODE)
    return lambda name: f"{path}:{name}"


def run(keys, **options):
    return mm.run(keys, allow_code=True, **options)


def optimum(C, weights=None):
    return pytest.approx(mm.solve(mm.soft_margin(X, y, C=C, sample_weight=weights)).objective, 1e-5)


def test_only_a_function_that_names_a_column_gets_it(mine):
    names = [*map(mine, ["costly", "factory", "no_column"]), "soft_margin"]
    study = run({"data": DATA, "formulation": names, "C": 2})
    assert [row.objective for row in study.rows] == [
        optimum(2, COST),
        optimum(2, COST),
        optimum(2),
        optimum(2),
    ]
    assert study.warnings == []


def test_a_third_argument_that_a_column_fills_is_no_lambda(mine):
    study = run({"data": DATA, "formulation": mine("no_lambda"), "C": [1, 2], "evaluate": {"folds": 2}})
    assert [(row.C, row.objective) for row in study.rows] == [(None, optimum(1, COST))]


def test_a_dataset_brings_the_columns_that_the_function_names(write):
    functions = runpy.run_path(str(write("mine.py", CODE)))
    data = mm.load(X=X, y=y, columns={"cost": COST, "other": y})
    assert mm.solve(mm.custom(functions["costly"], data, C=2)).objective == optimum(2, COST)
    assert mm.solve(mm.custom(functions["no_column"], data, C=2)).objective == optimum(2)
    assert mm.solve(mm.custom(functions["svm"], data, C=2, params={"cost": 3})).objective == optimum(6)
    assert mm.solve(mm.custom(functions["svm"], data, C=2, columns={"cost": 2 * COST})).objective == optimum(
        4, COST
    )


@pytest.mark.parametrize(
    ("keys", "jobs"),
    [({"select": {"folds": "loo"}}, 1), ({"select": {"folds": 2}, "evaluate": {"folds": 2}}, 2)],
)
def test_columns_follow_the_rows_into_every_fold(mine, keys, jobs):
    """`costly` fails if they do not."""
    study = run({"data": DATA | {"test": 0.25}, "formulation": mine("costly"), "C": 1} | keys, jobs=jobs)
    assert (study.rows[0].status, study.rows[0].selected, study.warnings) == ("optimal", True, [])
    assert all(record.certified for record in study.comparison)


def test_columns_follow_the_rows_into_class_pairs_on_a_cluster(mine):
    distributed = pytest.importorskip("distributed")
    keys = {"data": DATA | {"y": np.arange(24) % 3}, "formulation": mine("costly"), "select": {"folds": 2}}
    options = {"n_workers": 1, "threads_per_worker": 1, "dashboard_address": None, "host": "127.0.0.1"}
    with distributed.LocalCluster(processes=False, protocol="tcp", **options) as cluster:
        study = run(keys, scheduler=cluster.scheduler_address)
    assert (study.rows[0].status, study.rows[0].selected, study.warnings) == ("optimal", True, [])


def test_a_changed_column_is_solved_again(mine, tmp_path):
    def row(cost):
        keys = {"data": DATA | {"columns": {"cost": cost}}, "formulation": mine("svm"), "C": 1}
        return run(keys, out=tmp_path / "out").rows[0]

    assert row(COST).objective == optimum(1, COST)
    assert row(2 * COST).objective == optimum(2, COST)


def test_long_columns_that_differ_in_the_middle_are_two_data_sets():
    rows = {"X": np.arange(2000.0)[:, None], "y": np.arange(2000) % 2}
    texts = [np.where(np.arange(2000) == place, "a", "b").astype(object) for place in (900, 901, 901)]
    plan = make_plan(Source({"data": [rows | {"columns": {"z": text}} for text in texts]}), False)
    first, second, third = (step.task.data for step in plan.steps)
    assert first != second == third


def test_a_column_that_no_formulation_names_draws_a_warning(mine):
    study = run({"data": DATA, "formulation": [mine("literal"), "logistic"]})
    assert study.warnings == [
        "data: no formulation has an argument 'cost', so that entry of `columns` is not used."
    ]


@pytest.mark.parametrize("name", ["literal", "named_C", "computed", "fixed", "from Python", "other_name"])
def test_without_a_grid_a_function_has_its_own_default(mine, write, name):
    svm = runpy.run_path(str(write("other.py", CODE)))["svm"]
    keys = {
        "data": {"X": X, "y": y},
        "formulation": partial(svm, C=0.25) if name == "from Python" else mine(name),
    }
    (row,) = run(keys | {"select": {"folds": 2}}).rows
    assert (row.objective, row.selected) == (optimum(0.25), True)
    assert (row["lambda"], row.C) == ((None, None) if name == "other_name" else (0.5, 0.25))


def test_the_fair_classifier_keeps_each_limit_and_pays_for_it():
    study = mm.run(ROOT / "problems/fair.yaml", allow_code=False)
    data = mm.load(generate={"name": "biased", "rows": 600, "features": 4}, columns={"z": "first"}, test=0.5)
    at_1 = [place for place, row in enumerate(study.rows) if row.C == 1]
    *fair, free = (study.rows[place] for place in at_1)
    scores = [study.results[place].decision_function(data.X) for place in at_1]
    covariances = [np.cov(data.columns["z"], each, bias=True)[0, 1] for each in scores]
    assert covariances[:-2] == pytest.approx([row.params["limit"] for row in fair[:-1]], abs=1e-4)
    assert np.all(np.diff([row.objective for row in fair]) < 0)
    assert fair[-1].objective == pytest.approx(free.objective, 1e-5)
    assert {row.status for row in fair} == {"optimal"}
