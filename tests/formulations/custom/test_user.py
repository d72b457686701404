import json
from dataclasses import replace

import cvxpy as cp
import numpy as np
import pytest
from l1_svm import l1_svm
from samples import ROOT, overlapping
from sklearn.svm import NuSVC

import margin_models as mm
from margin_models.study.config.source import read_source

nu_svm = read_source(ROOT / "problems/catalogue.yaml").content["models"][0]["formulation"]
X, y = overlapping()


def plain(X, y, lam):
    return replace(l1_svm(X, y, lam), primal=None, lower_bound=None)


def test_it_is_certified_with_its_own_dual_and_without():
    certified, bare = (mm.solve_path(mm.custom(function, X, y), [0.05, 5]) for function in (l1_svm, plain))
    assert [result.status for result in certified + bare] == 4 * ["optimal"]
    assert [result.objective for result in bare] == pytest.approx(
        [result.objective for result in certified], rel=1e-6
    )
    assert np.sum(np.abs(certified[0].w) > 1e-6) < np.sum(np.abs(certified[1].w) > 1e-6)


def test_a_constraint_is_never_solved_as_if_it_were_not_there():
    model = mm.soft_margin(X * [1, -1, 1, 1], y).subject_to(lambda v: [v["w"] >= 0])
    result = mm.solve(model)
    assert (result.status, result.w[1]) == ("optimal", pytest.approx(0, abs=1e-6))
    with pytest.raises(mm.UnsupportedError, match="clarabel"):
        mm.solve(model, "native")


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_the_nu_svm_agrees_with_scikit_learns_and_is_saved(kernel, tmp_path):
    new = overlapping(seed=1)[0]
    mm.solve(mm.custom(nu_svm, X, y, params={"nu": 0.55}, kernel=kernel)).save(tmp_path / "m")
    result = mm.load_result(tmp_path / "m")
    ours, theirs = (
        result.decision_function(new),
        NuSVC(nu=0.55, kernel=kernel, tol=1e-9).fit(X, y).decision_function(new),
    )
    assert (result.status, result.lam) == ("optimal", None)
    assert ours * (theirs @ theirs) / (ours @ theirs) == pytest.approx(theirs, abs=1e-3)


def test_params_are_axes_of_the_functions_that_name_them():
    rows = mm.run(ROOT / "problems/catalogue.yaml").rows
    assert [(row.params, row["lambda"]) for row in rows[2:4]] == [({"nu": 0.4}, None), (None, 0.1)]
    assert (len(rows), {row.status for row in rows}, sum(row.selected for row in rows)) == (
        12,
        {"optimal"},
        1,
    )
    for attempt, cause in (
        (lambda: mm.custom(nu_svm, X, y, params={"nu": 0.5, "mu": 1}), "does not use 'mu'"),
        (lambda: mm.custom(nu_svm, X, y, C=1, params={"nu": 0.5}), "no λ"),
        (lambda: mm.run({"data": {"generate": "moons"}, "params": {"nu": 1}}), "params.nu: no formulation"),
    ):
        with pytest.raises(mm.InputError, match=cause):
            attempt()


@pytest.mark.parametrize(
    "margins",
    [
        lambda X, y, w, c: [cp.multiply(y, X @ w + c)],
        lambda X, y, w, c: [(y[:, None] * X) @ w - y * c],
        lambda X, y, w, c: [X[y > 0] @ w + c, -X[y < 0] @ w - c],
    ],
)
def test_an_intercept_of_any_name_is_found_and_a_margin_is_not_taken_for_it(margins):
    def formulation(X, y):
        w, offset, rho = cp.Variable(4, name="w"), cp.Variable(name="coefficients"), cp.Variable()
        losses = sum(cp.sum(cp.pos(rho - m)) for m in margins(X, y, w, offset))
        return cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 - 0.55 * rho + losses / 60))

    result, expected = (
        mm.solve(mm.custom(formulation, X + 5, y)),
        mm.solve(mm.custom(nu_svm, X + 5, y, params={"nu": 0.55})),
    )
    assert result.b == pytest.approx(expected.b, abs=1e-4)


def test_a_variable_may_be_named_coefficients():
    def formulation(X, y):
        w = cp.Variable(4, name="coefficients")
        return mm.Formulation(cp.Problem(cp.Minimize(cp.sum_squares(X @ w - y))), w)

    assert mm.solve(mm.custom(formulation, X, y), "clarabel").w == pytest.approx(np.linalg.lstsq(X, y)[0])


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
    checks = mm.check_formulation(function, *overlapping(20, 2), lam=[0.1, 1])
    assert [place for place, check in enumerate(checks) if check.verdict == "fails"] == failing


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
    assert (row["formulation"], row["status"], row["C"]) == ("positive", "optimal", 0.125)
