import json
import runpy
from dataclasses import replace

import cvxpy as cp
import numpy as np
import pytest
from samples import ROOT, overlapping

import margin_models as mm

l1_svm = runpy.run_path(str(ROOT / "problems/l1_svm.py"))["l1_svm"]
X, y = overlapping()


def plain(X, y, lam):
    return replace(l1_svm(X, y, lam), primal=None, lower_bound=None)


def test_with_its_dual_it_is_certified_and_without_it_is_not():
    certified, bare = (mm.solve_path(mm.custom(function, X, y), [0.05, 5]) for function in (l1_svm, plain))
    assert [result.status for result in certified + bare] == 2 * ["optimal"] + 2 * ["uncertified"]
    assert [result.objective for result in bare] == pytest.approx(
        [result.objective for result in certified], rel=1e-6
    )
    assert np.sum(np.abs(certified[0].w) > 1e-6) < np.sum(np.abs(certified[1].w) > 1e-6)


def test_a_constraint_is_never_solved_as_if_it_were_not_there():
    model = mm.soft_margin(X * [1, -1, 1, 1], y).subject_to(lambda v: [v["w"] >= 0])
    result = mm.solve(model)
    assert (result.status, result.w[1]) == ("uncertified", pytest.approx(0, abs=1e-6))
    with pytest.raises(mm.UnsupportedError, match="clarabel"):
        mm.solve(model, "native")


def test_a_setting_that_it_would_ignore_is_refused():
    with pytest.raises(mm.InputError, match="no argument 'weights'"):
        mm.custom(l1_svm, X, y, class_weight="balanced")


def with_objective(objective):
    def function(X, y, lam):
        w = cp.Variable(X.shape[1], name="w")
        return cp.Problem(cp.Minimize(objective(w, lam) + cp.sum_squares(X @ w - y)))

    return function


def too_high(X, y, lam):
    written = l1_svm(X, y, lam)
    return replace(written, lower_bound=lambda lam: written.problem.constraints[0].dual_value.sum())


@pytest.mark.parametrize(
    ("function", "failing"),
    [
        (l1_svm, []),
        (with_objective(lambda w, lam: -cp.norm1(w)), [0]),
        (with_objective(lambda w, lam: cp.sum_squares(w) / lam), [1]),
        (lambda X, y, lam: replace(l1_svm(X, y, lam), primal=lambda w, b, lam: 1e3), [3]),
        (too_high, [4]),
    ],
    ids=["sound", "not convex", "not DPP", "wrong primal", "unsafe bound"],
)
def test_check_formulation_finds_each_kind_of_mistake(function, failing):
    assert [
        place for place, check in enumerate(mm.check_formulation(function)) if check.verdict == "fails"
    ] == failing


def test_code_runs_only_with_allow_code(cli, write, tmp_path):
    code = f"""
import margin_models as mm
open({str(tmp_path / "ran")!r}, "w").close()
def positive(X, y):
    return mm.logistic(X, y).subject_to(lambda v: v["w"] >= 0)
"""
    write("mine.py", code)
    file = write("p.yaml", "data: {generate: moons}\nformulation: mine.py:positive\nlambda: 4")
    refused = cli("run", file)
    assert (refused.status, "--allow-code" in refused.err, cli("check", file).status) == (2, True, 0)
    assert not (tmp_path / "ran").exists()
    (row,) = json.loads(cli("run", file, "--allow-code", "--json").out)
    assert (row["formulation"], row["status"], row["C"]) == ("positive", "uncertified", 0.125)
