"""The certificate of any cvxpy problem."""

import pickle

import cvxpy as cp
import numpy as np
import pytest
from literature import FORMULATIONS, hinge, written
from samples import INSTALLED, overlapping, separable
from scipy import sparse
from sklearn.datasets import load_wine

import margin_models as mm
from margin_models.conic.cones import Cones
from margin_models.linalg.least_norm import Equations

X, y = overlapping()


def optimum_of(model):
    return model.problem.solve("CLARABEL", tol_gap_abs=1e-10, tol_gap_rel=1e-10, tol_feas=1e-10)


def assert_brackets(result, optimum):
    assert result.lower_bound is None or result.lower_bound <= optimum + 2e-8 * abs(optimum)
    assert result.upper_bound is None or result.upper_bound >= optimum - 2e-8 * abs(optimum)
    assert result.status != "optimal" or result.objective == pytest.approx(optimum, rel=1.1e-6)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", FORMULATIONS)
def test_formulations_from_the_literature_are_certified_with_no_dual(name):
    raw, kind = load_wine(return_X_y=True)
    for rows in ((X, y), (raw[:, [1, 4, 7, 12]], kind == 1)):
        model = mm.custom(FORMULATIONS[name], *rows, lam=0.7)
        result = mm.solve(model)
        assert (result.status, result.gap <= 1e-6) == ("optimal", True)
        assert_brackets(result, optimum_of(model))


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", ["l1", "fair", "simplex", "distance weighted", "lp boost", "support matrix"])
@pytest.mark.parametrize("solver", ["clarabel", "scs"])
def test_a_solver_that_is_stopped_early_gets_no_false_verdict(name, solver):
    model = mm.custom(FORMULATIONS[name], X, y)
    results = [mm.solve(model, solver, max_iter=steps) for steps in (1, 3, 6, None)]
    for result in results:
        assert_brackets(result, optimum_of(model))
    assert (results[0].status != "optimal", results[-1].status) == (True, "optimal")


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_power_cones_of_both_kinds_are_certified():
    def powers(m, w, X, lam):
        size, shares = cp.Variable(4), cp.Variable(3)
        cones = cp.PowCone3D(size, np.ones(4), w, 0.6), cp.PowConeND(shares, w[0], np.array([0.2, 0.3, 0.5]))
        return cp.sum(size) + cp.sum(shares) + lam * hinge(m), *cones

    model = mm.custom(written(powers), X, y)
    result = mm.solve(model)
    assert result.status == "optimal"
    assert_brackets(result, optimum_of(model))


@pytest.mark.parametrize(
    "solver", [name for name in ("auto", "clarabel", "osqp", "scs", "highs") if name in ("auto", *INSTALLED)]
)
def test_the_classifier_satisfies_its_constraints(solver):
    constraints = lambda v: [v["w"] >= 0, v["w"][0] <= 0.1, cp.sum(v["w"]) == 1]  # noqa: E731
    result = mm.solve(mm.soft_margin(X * [1, -1, 1, 1], y).subject_to(constraints), solver)
    assert (result.status, result.w.min() >= 0, result.w[0] <= 0.1) == ("optimal", True, True)
    assert result.w.sum() == pytest.approx(1, abs=1e-14)


@pytest.mark.parametrize("solver", ["highs", "piqp"])
def test_the_pos_trap_is_caught_and_the_row_shows_the_solvers_own_answer(solver):
    pytest.importorskip({"highs": "highspy"}.get(solver, solver))
    model = mm.custom(written(lambda m, w, X, lam: [cp.sum_squares(w) + lam * hinge(m)]), X, y)
    result, optimum = mm.solve(model, solver), mm.solve(mm.soft_margin(X, y)).objective
    own = result.w @ result.w + np.maximum(1 - y * result.decision_function(X), 0).sum()
    assert result.objective == pytest.approx(own, rel=1e-6)
    assert (result.status == "optimal") == (own <= optimum * (1 + 1e-6))


def test_a_maximised_or_negative_objective_keeps_its_sign():
    plain = mm.solve(mm.soft_margin(X, y)).objective
    lowered, maximised = (
        mm.solve(mm.custom(written(objective), X, y))
        for objective in (
            lambda m, w, X, lam: [cp.sum_squares(w) + hinge(m) - 100],
            lambda m, w, X, lam: [cp.Maximize(100 - cp.sum_squares(w) - hinge(m))],
        )
    )
    assert lowered.lower_bound <= plain - 100 <= lowered.objective == lowered.upper_bound < 0
    assert 0 < maximised.lower_bound == maximised.objective <= 100 - plain <= maximised.upper_bound
    assert (lowered.status, maximised.status) == ("optimal", "optimal")


@pytest.mark.parametrize("solver", ["auto", "clarabel", "scs"])
@pytest.mark.parametrize(
    ("objective", "word"),
    [
        (lambda m, w, X, lam: [cp.norm(w), m >= 1], "infeasible"),
        (lambda m, w, X, lam: [-cp.sum(m), w >= 0], "unbounded"),
    ],
)
def test_a_formulation_without_a_solution_says_so(objective, word, solver):
    result = mm.solve(mm.custom(written(objective), X, y), solver)
    assert (result.status, f"The formulation is {word}" in result.message) == ("failed", True)


def test_integers_and_missing_cones_are_unsupported():
    integer = written(lambda m, w, X, lam: [hinge(m), w == cp.Variable(4, integer=True)])
    for function, solver, reason in (
        (integer, "auto", "integer"),
        (FORMULATIONS["support matrix"], "osqp", "semidefinite"),
    ):
        with pytest.raises(mm.UnsupportedError, match=reason):
            mm.solve(mm.custom(function, X, y), solver)


@pytest.mark.parametrize("solver", ["auto", "clarabel"])
@pytest.mark.parametrize(
    "model",
    [
        mm.max_margin([[0.0, 0], [1, 0]], [0, 1]),
        mm.hard_margin(*separable()),
        mm.logistic(X, y, l1_ratio=0.5),
        mm.representer(X[:30], y[:30], C=1, kernel="rbf"),
    ],
    ids=repr,
)
def test_a_constraint_that_does_not_bind_changes_nothing(model, solver):
    free, bound = mm.solve(model), mm.solve(model.subject_to(lambda v: v["b"] <= 100), solver)
    assert (bound.status, bound.objective) == ("optimal", pytest.approx(free.objective, rel=2e-6))
    assert bound.margin == pytest.approx(free.margin, rel=1e-3)


def test_an_unpickled_hard_margin_has_no_path():
    with pytest.raises(mm.InputError, match="no λ"):
        mm.solve_path(pickle.loads(pickle.dumps(mm.hard_margin(X, y))), [1])


def test_nearly_dependent_columns_get_no_false_bound():
    hidden = np.random.default_rng(0).normal(size=60) + y
    function = written(lambda m, w, X, lam: [cp.sum(cp.logistic(-m))])
    optimum = mm.solve(mm.custom(function, np.c_[X, hidden], y)).objective
    for closeness in (1e-3, 1e-7, 1e-11):
        result = mm.solve(mm.custom(function, np.c_[X, X[:, 0] + closeness * hidden], y))
        assert (result.lower_bound or 0) <= optimum * (1 + 1e-4)


@pytest.mark.parametrize(
    ("cones", "boundary", "dual_boundary"),
    [
        (Cones(0, 1), [0], [0]),
        (Cones(0, 0, soc=(3,)), [5, 3, -4], [5, 3, -4]),
        (Cones(0, 0, psd=(2,)), [1, 2 * 2**0.5, 4], [1, 2 * 2**0.5, 4]),
        (Cones(0, 0, exp=1), [2, 2, 2 * np.e], [-1, 1, np.exp(-2)]),
        (Cones(0, 0, p3d=(0.25,)), [16, 1, -2], [4, 0.75, 2]),
        (Cones(0, 0, pnd=((0.5, 0.25, 0.25),)), [4, 16, 1, 4], [2, 4, 0.25, 4]),
    ],
)
def test_a_cone_holds_a_point_only_with_its_whole_radius(cones, boundary, dual_boundary):
    for point, dual in ((boundary, False), (dual_boundary, True)):
        step, ones = 1e-9 * cones.centre, np.ones(len(point))
        assert cones.contain(point + step, 1e-12 * ones, dual)
        assert not cones.contain(point + step, 1e-8 * ones, dual)
        assert not cones.contain(point - step, 0 * ones, dual)


def test_the_distance_to_an_exact_solution_is_a_bound_or_infinite():
    for closeness in (1, 1e-4, 1e-9, 0):
        M = np.array([[1.0, 1, 0], [1, 1, closeness], [-2, -2, 0]])
        equations = Equations(sparse.csr_array(M[:2]), np.array([2, 2 + 1e-12]))
        solution, radius = equations.solution_near(np.array([1.0, 1, 0]), finely=True)
        distance = abs(solution[2]) + radius[2]
        assert distance >= ((2 + 1e-12 - 2) / closeness if closeness else np.inf)
        assert distance < np.inf or closeness < 1e-7
