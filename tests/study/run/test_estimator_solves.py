"""The solves that an estimator makes while it is fitted: their count, the report, and `--strict`."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import cvxpy as cp
import numpy as np
import pytest
from samples import overlapping
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import BaggingClassifier

import margin_models as mm
from margin_models.running import run_plan
from margin_models.study.config.plan import make_plan
from margin_models.study.config.source import read_source

X, y = overlapping(n=30, d=2)
MINE = """
import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

import margin_models as mm


class Twice(ClassifierMixin, BaseEstimator):
    def __init__(self, short_at=0, then="go on"):
        self.short_at = short_at
        self.then = then

    def fit(self, X, y):
        model = mm.soft_margin(X, y)
        self.result_ = mm.solve(model)
        self.classes_ = np.unique(y)
        is_short = len(y) == self.short_at
        with ThreadPoolExecutor(1) as pool:
            pool.submit(mm.solve, model, **({"solver": "scs", "max_iter": 1} if is_short else {})).result()
        if is_short and self.then == "raise":
            raise ValueError("no answer")
        if is_short and self.then == "crash":
            os._exit(1)
        return self

    def predict(self, X):
        return self.result_.predict(X)
"""
TWICE = {"data": {"generate": {"name": "overlapping", "rows": 40}}, "estimator": "mine.py:Twice"}
FOLDS = {"select": {"folds": 2}, "evaluate": {"folds": 4}}  # of 20, 30 and 15 training rows
FIELDS = ("solves", "solves_certified", "fold_solves", "fold_solves_certified")
FITTING = threading.Barrier(2)
LASTING_POOL = ThreadPoolExecutor(1)


def counts(row):
    return tuple(row[field] for field in FIELDS)


def estimator_that(act):
    class Acting(ClassifierMixin, BaseEstimator):
        def fit(self, X, y):
            act(mm.soft_margin(X, y))
            self.classes_ = np.unique(y)
            return self

        def predict(self, X):
            return np.full(len(X), self.classes_[0])

    return Acting()


def row_of(estimator, labels=y, **keys):
    (row,) = mm.run({"data": {"X": X, "y": labels, "test": 0.2}, "estimator": estimator, **keys}).rows
    assert row.status == "uncertified", row.message
    return row


def solver_that_solves(X, y, C):
    result = mm.solve(mm.soft_margin(X, y, C=C), tol=1e-9)
    return result.w, result.b


def solve_in_threads(model):
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(mm.solve, [model] * 3))


def solve_in_the_lasting_pool(model):
    LASTING_POOL.submit(mm.solve, model).result()


def solve_after_the_other_thread(model):
    FITTING.wait(60)  # It starts,
    FITTING.wait(60)  # and it has finished.
    mm.solve(model)


@pytest.fixture
def problem(write):
    write("mine.py", MINE)
    return lambda **keys: write("problem.yaml", json.dumps(TWICE | keys))


@pytest.mark.parametrize(
    ("act", "solves"),
    [
        (lambda model: None, None),
        (mm.solve, 1),
        (lambda model: mm.solve(cp.Problem(cp.Minimize(1 + cp.abs(cp.Variable())))), 1),
        (lambda model: mm.solve_path(model, C=[0.1, 1, 10]), 3),
        (lambda model: mm.exact_path(model).at(C=1), 1),
        (lambda model: mm.solve(model, solver_that_solves), 1),
        (solve_in_threads, 3),
        (lambda model: mm.run({"data": {"X": X, "y": y}, "C": [1, 2], "select": {"folds": 2}}), None),
    ],
    ids=[
        "none",
        "a model",
        "a problem",
        "a path",
        "an exact path",
        "a solve in a solve",
        "threads",
        "a study",
    ],
)
def test_each_answer_counts_once(act, solves):
    assert counts(row_of(estimator_that(act))) == (solves, solves, None, None)


def test_a_pool_that_one_fit_starts_counts_for_the_next_too():
    with LASTING_POOL:
        row = row_of(estimator_that(solve_in_the_lasting_pool), select={"folds": 3})
    assert counts(row) == (1, 1, 3, 3)


def test_our_estimators_count_once_however_many_classes_they_have():
    bagged = BaggingClassifier(mm.SVMClassifier(), n_estimators=3)
    assert counts(row_of(bagged, labels=[0, 1, 2] * 10)) == (3, 3, None, None)


def test_neither_a_metrics_solves_nor_timing_runs_count():
    def solving(y):
        return mm.solve(mm.soft_margin([[0], [1]], [0, 1])).objective

    row = row_of(estimator_that(mm.solve), metrics=[solving], repeats=2)
    assert (row.solves, row.test_solving > 0) == (1, True)


def test_what_another_thread_solves_during_the_fit_does_not_count():
    def elsewhere():
        FITTING.wait(60)
        try:
            solve_in_threads(mm.soft_margin(X, y))
            return row_of(estimator_that(solve_in_threads))
        finally:
            FITTING.wait(60)

    with ThreadPoolExecutor(1) as pool:
        other = pool.submit(elsewhere)
        assert (row_of(estimator_that(solve_after_the_other_thread)).solves, other.result().solves) == (1, 3)


def test_every_view_says_that_each_solve_has_a_proof_and_the_folder_reproduces(cli, problem, tmp_path):
    out = tmp_path / "out"
    run = cli("run", problem(**FOLDS), "--allow-code", "--strict", "--out", out)
    study = mm.load_study(out)
    assert (run.status, study.rows[0].status) == (0, "uncertified")
    in_folds = 2 * (2 + 4 * (2 + 1))
    assert counts(study.rows[0]) == (2, 2, in_folds, in_folds)
    files = [(out / name).read_text(encoding="utf-8") for name in ("report.html", "methods.txt")]
    for view in (" ".join(run.out.split()), study._repr_html_(), *files):
        assert "no certificate as a whole, but each of their 30 solves has one." in view
        assert "own process are counted" in view
    assert mm.reproduce(out, allow_code=True)


@pytest.mark.parametrize(
    ("params", "lacking"),
    [
        ({"short_at": 40}, "1 of their 30 solves lacks"),
        ({"short_at": 20}, "2 of their 30 solves lack"),
        ({"short_at": 30}, "4 of their 30 solves lack"),
        ({"short_at": 15}, "8 of their 30 solves lack"),
        ({"short_at": 30, "then": "raise"}, "4 of their 30 solves lack"),
    ],
    ids=["all rows", "select", "evaluate", "select within evaluate", "a fold that fails"],
)
def test_strict_fails_for_a_solve_without_proof_wherever_it_is(cli, problem, params, lacking):
    run = cli("run", problem(**FOLDS, params=params), "--allow-code", "--strict")
    assert (run.status, f"and {lacking} one." in " ".join(run.out.split())) == (1, True)


@pytest.mark.slow
def test_a_fold_that_crashes_counts_as_a_solve_without_proof(problem):
    file = problem(select={"folds": 2}, params={"short_at": 20, "then": "crash"})
    assert counts(mm.run(file, allow_code=True, jobs=2).rows[0]) == (2, 2, 2, 0)


def test_strict_fails_for_an_estimator_that_makes_no_solve(cli, problem):
    models = [{"estimator": "mine.py:Twice"}, {"estimator": "GaussianNB"}]
    run = cli("run", problem(estimator=None, models=models), "--allow-code", "--strict")
    assert run.status == 1
    assert "(GaussianNB) have no certificate. Estimators (Twice)" in " ".join(run.out.split())


def test_a_resumed_study_counts_the_solves_of_its_stored_fits(problem, tmp_path):
    def interrupt(done, total):
        if done == 9:
            raise KeyboardInterrupt

    file = problem(**FOLDS, params={"short_at": 20})
    with pytest.raises(KeyboardInterrupt):
        run_plan(make_plan(read_source(file), True), tmp_path / "out", None, None, interrupt)
    assert list((tmp_path / "out" / "solves").glob("code-*"))
    assert counts(mm.run(file, out=tmp_path / "out", allow_code=True).rows[0]) == (2, 2, 28, 26)


@pytest.mark.slow
def test_solves_are_counted_on_a_cluster(problem):
    distributed = pytest.importorskip("distributed")
    in_this_process = {"processes": False, "protocol": "tcp", "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=2, **in_this_process) as cluster:
        study = mm.run(problem(select={"folds": 2}), allow_code=True, scheduler=cluster.scheduler_address)
    assert counts(study.rows[0]) == (2, 2, 4, 4)
