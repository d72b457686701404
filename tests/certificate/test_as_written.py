"""What is proven is the problem that was written, and ordinary problems get their proof."""

import itertools

import cvxpy as cp
import numpy as np
import pytest
from literature import covariance, hinge, written
from samples import overlapping
from sklearn.datasets import load_breast_cancer, load_iris, make_moons

import margin_models as mm
from margin_models.formulations import exact_atoms, reduction

X, y = overlapping()
RAW, DIAGNOSIS = load_breast_cancer(return_X_y=True)
SVM = mm.solve(mm.soft_margin(X, y), tol=1e-10)


def toy(objective, *constraints, features=1):
    """A problem in w alone."""
    w = cp.Variable(features, name="w")
    goal = objective(w)
    problem = cp.Problem(
        goal if isinstance(goal, cp.Maximize) else cp.Minimize(goal), [c(w) for c in constraints]
    )
    return mm.custom(
        lambda X, y: mm.Formulation(problem, w, 0), np.outer([1.0, -1.0], np.ones(features)), [1, 0]
    )


def svm_with(more):
    """`more` gives a term that is taken from the margins, and constraints."""

    def objective(m, w, X, lam):
        term, *constraints = more(w)
        return cp.sum_squares(w) + lam * hinge(m - term), *constraints

    return mm.custom(written(objective), X, y)


def assert_optimum(result, optimum):
    assert result.status == "optimal", result.message
    assert result.lower_bound - 1e-9 * abs(optimum) <= optimum <= result.upper_bound + 1e-9 * abs(optimum)


@pytest.mark.parametrize("solver", ["auto", "clarabel", "scs"])
def test_a_parameter_counts_with_the_value_that_it_has_now(solver):
    least = cp.Parameter(value=1.0)
    model = toy(cp.sum_squares, lambda w: w >= least)
    for least.value in (1.0, 5.0, 2.0):
        assert_optimum(mm.solve(model, solver), least.value**2)


def test_a_matrix_that_is_a_parameter_counts_with_its_present_value():
    S = cp.Parameter((2, 2), PSD=True, value=np.eye(2))
    model = toy(lambda w: -cp.sum(w), lambda w: cp.quad_form(w, S) <= 2, features=2)
    for size in (1, 4):
        S.value = size * np.eye(2)
        assert_optimum(mm.solve(model), -2 / size**0.5)


@pytest.mark.parametrize("solver", ["auto", "clarabel", "osqp"])
@pytest.mark.parametrize("rows", [(X, y), load_iris(return_X_y=True)], ids=["two classes", "three"])
def test_a_users_function_is_run_once(solver, rows):
    def limited(variables):
        return cp.norm1(variables["w"]) <= budget

    budget = 0.5
    model = mm.soft_margin(*rows).subject_to(limited)
    budget = 50
    for result in (mm.solve(model, solver), *mm.solve_path(model, C=[3], solver=solver)):
        assert (result.status, np.abs(result.w).sum(axis=-1).max() <= 0.5) == ("optimal", True)


def test_a_random_formulation_is_the_problem_that_the_model_shows():
    draws = itertools.count(1)
    model = svm_with(lambda w: [0.1 * next(draws) * cp.norm(w)])
    results = [mm.solve(model), mm.solve(model, "clarabel"), mm.solve_path(model, [1, 7])[0]]
    assert [r.objective for r in results] == pytest.approx(3 * [model.problem.solve("CLARABEL")], rel=1e-6)
    assert next(draws) == 2


@pytest.mark.parametrize(
    "spelling",
    [
        lambda w, S: cp.quad_form(w, S) <= 4,
        lambda w, S: cp.quad_form(w, -S) >= -4,
        lambda w, S: cp.pos(cp.quad_form(2 * w, cp.psd_wrap(S)) - 16) <= 0,
    ],
)
def test_quad_form_keeps_the_directions_of_small_features(spelling):
    rows, labels = RAW[::3], DIAGNOSIS[::3]
    S, base = np.cov(rows.T), mm.soft_margin(rows, labels, C=100)
    truth = mm.solve(base.subject_to(lambda v: cp.norm(np.linalg.cholesky(S).T @ v["w"]) <= 2), tol=1e-7)
    result = mm.solve(base.subject_to(lambda v: spelling(v["w"], S)))
    assert (result.status, result.objective) == ("optimal", pytest.approx(truth.objective, rel=1.2e-6))
    assert result.w @ S @ result.w <= 4 * (1 + 1e-9)


@pytest.mark.parametrize(
    ("objective", "optimum"),
    [
        (lambda w: cp.sum(w**2.001), 2 * 100**2.001),
        (lambda w: cp.sum(w**1.0001), 2 * 100**1.0001),
        (lambda w: cp.sum(w**np.pi), 2 * 100**np.pi),
        (lambda w: cp.pnorm(w, 1.0013), 100 * 2 ** (1 / 1.0013)),
        (lambda w: 1e6 * cp.sum(w**-0.7071), 1e6 * (200**-0.7071 + 900**-0.7071)),
        (lambda w: cp.Maximize(cp.geo_mean(w, [1, 2**0.5])), (200 * 900 ** (2**0.5)) ** (1 / (1 + 2**0.5))),
    ],
)
def test_an_exponent_is_the_one_that_was_written(objective, optimum):
    model = toy(objective, lambda w: w >= 100, lambda w: w <= [200, 900], features=2)
    assert_optimum(mm.solve(model), optimum)
    assert mm.solve(model, "clarabel").objective == pytest.approx(optimum, rel=1e-4)


def test_a_finite_set_is_an_integer_constraint():
    for solver in ("auto", "clarabel"):
        with pytest.raises(mm.UnsupportedError, match="integer"):
            mm.solve(toy(lambda w: cp.sum_squares(w - 0.4) + 1, lambda w: cp.FiniteSet(w, [0, 1])), solver)


TURN = np.array([[0.6, -0.8], [0.8, 0.6]])


@pytest.mark.parametrize(
    ("objective", "cause"),
    [
        (lambda w: cp.quad_form(w, np.diag([1, -5e-11])) + 1, "indefinite"),
        (lambda w: cp.quad_form(w, cp.psd_wrap(TURN @ np.diag([1, -1e-12]) @ TURN.T)) + 1, "indefinite"),
        (lambda w: cp.sum_squares(w) - cp.sum(cp.log_normcdf(w)), "log_normcdf"),
        (lambda w: cp.sum(cp.loggamma(w + 3)), "loggamma"),
    ],
)
@pytest.mark.parametrize("solver", ["auto", "clarabel"])
def test_what_cvxpy_only_approximates_gets_no_bound(objective, cause, solver):
    result = mm.solve(toy(objective, lambda w: cp.abs(w) <= 1e5, features=2), solver)
    assert (result.status, result.lower_bound, cause in result.message) == ("uncertified", None, True)


def test_a_wrong_reduction_is_caught_by_the_written_expressions(monkeypatch):
    reduced = reduction._standard_form

    def with_half_the_cost(data, *more):
        return reduced(data | {"c": data["c"] / 2}, *more)

    def with_looser_constraints(data, *more):
        return reduced(
            data | {"b": data["b"] + 1e-3 * (np.arange(len(data["b"])) >= data["dims"].zero)}, *more
        )

    for fault in (with_half_the_cost, with_looser_constraints):
        monkeypatch.setattr(reduction, "_standard_form", fault)
        result = mm.solve(mm.soft_margin(X, y).subject_to(lambda v: v["b"] <= 100))
        assert result.status != "optimal"
        assert result.upper_bound is None or result.upper_bound >= SVM.objective


def test_every_atom_that_cvxpy_reduces_is_known_to_be_exact_or_known_not_to_be():
    from cvxpy.atoms.affine.affine_atom import AffAtom
    from cvxpy.reductions.dcp2cone.canonicalizers import CANON_METHODS

    names = {atom.__name__ for atom in CANON_METHODS if not issubclass(atom, AffAtom)}
    assert names - exact_atoms._EXACT <= {"von_neumann_entr", "quantum_rel_entr", "And", "Not", "Or", "Xor"}


def test_a_variable_with_a_pattern_of_zeros_has_them():
    def formulation(X, y):
        w, b = cp.Variable((4, 1), name="w", sparsity=([0, 2], [0, 0])), cp.Variable()
        return cp.Problem(
            cp.Minimize(cp.sum_squares(w) + hinge(cp.multiply(y, cp.vec(X @ w, order="F") + b)))
        )

    assert_optimum(
        mm.solve(mm.custom(formulation, X, y)), mm.solve(mm.soft_margin(X[:, [0, 2]], y), tol=1e-10).objective
    )


@pytest.mark.parametrize("C", [1e4, 1e6, 1e8])
def test_the_diagonal_that_is_added_to_a_kernel_is_charged_for(C):
    moons, settings = make_moons(60, noise=0.3, random_state=0), {"C": C, "kernel": mm.RBF(0.01)}
    truth = mm.solve(mm.kernel_dual(*moons, **settings), tol=1e-10)
    result = mm.solve(
        mm.custom(written(lambda m, w, X, lam: [cp.sum_squares(w) + lam * hinge(m)]), *moons, **settings)
    )
    assert result.status == "optimal" or C > 1e4
    assert (result.lower_bound or 0) <= truth.upper_bound
    assert (result.upper_bound or np.inf) >= truth.lower_bound


def test_an_answer_outside_the_span_of_the_rows_is_not_the_optimum():
    wide = np.random.default_rng(0).normal(size=(6, 10))
    model = mm.representer(wide, [0, 1] * 3, C=1, kernel="linear").subject_to(lambda v: [v["b"] <= 10])
    best, outside = mm.solve(model), np.linalg.svd(wide)[2][-1]
    assert [mm.certify(model, w=best.w + far * outside, b=best.b).status for far in (0, 0.01)] == [
        "optimal",
        "inaccurate",
    ]


def test_no_point_found_is_not_infeasible():
    model = mm.custom(
        written(lambda m, w, X, lam: [cp.sum_squares(w), m >= 1]),
        1.7e9 + np.arange(4.0)[:, None],
        [0, 0, 1, 1],
    )
    result = mm.solve(model)
    assert "is infeasible" not in result.message
    assert (result.lower_bound or 0) <= 4 <= (result.upper_bound or 4)


@pytest.mark.parametrize(
    "constraints",
    [
        [lambda w: w == 1, lambda w: w == 2],
        [lambda w: cp.norm(w) <= 1, lambda w: w >= 2],
        [lambda w: w <= -np.inf],
    ],
)
def test_infeasibility_is_proven(constraints):
    assert "The formulation is infeasible" in mm.solve(toy(cp.sum_squares, *constraints)).message


def test_a_panic_in_clarabel_is_no_traceback():
    t, prices = cp.Variable(), np.array([28.82712011383427, 66.30167688802051, 303.88581874281925])
    shares, budget = np.array([0.25, 0.25, 0.5]), 70389869.23235132
    model = toy(
        lambda w: cp.Maximize(t),
        lambda w: cp.PowConeND(w, t, shares),
        lambda w: prices @ w <= budget,
        features=3,
    )
    result = mm.solve(model)
    assert result.status != "optimal" or result.objective == pytest.approx(
        np.prod((budget * shares / prices) ** shares), rel=2e-6
    )


NO_EFFECT = {
    "radius 0": lambda w: [0 * cp.norm(w)],
    "radius 0, L1": lambda w: [0 * cp.norm1(w)],
    "radius 0, largest": lambda w: [cp.Parameter(nonneg=True, value=0) * cp.max(cp.abs(w))],
    "radius 0, L3": lambda w: [0 * cp.pnorm(w, 3)],
    "radius 0, square": lambda w: [0 * cp.sum_squares(w)],
    "radius 0, logistic": lambda w: [np.zeros(4) @ cp.logistic(w)],
    "infinite bounds": lambda w: [0, w >= -np.inf, w <= np.array([9, np.inf, 9, np.inf])],
    "infinite norm": lambda w: [0, cp.norm(w) <= np.inf, cp.norm1(w) <= np.inf, cp.sum_squares(w) <= np.inf],
    "nothing at all": lambda w: [0, 0 * w[0] <= 0],
    "two parts": lambda w: [0, w == cp.Variable(4, nonneg=True) - cp.Variable(4, nonneg=True)],
    "a flat direction": lambda w: [0, w[0] == cp.Variable() + cp.Variable()],
}


@pytest.mark.parametrize("solver", ["auto", "clarabel"])
@pytest.mark.parametrize("name", NO_EFFECT)
def test_a_term_that_has_no_effect_leaves_the_proof(name, solver):
    assert_optimum(mm.solve(svm_with(NO_EFFECT[name]), solver), SVM.objective)


A = np.array([covariance(X), [1, 0, 0, -1]])
LIMITS = {
    "abs": lambda w: [cp.abs(A @ w) <= 0],
    "two sides": lambda w: [A @ w <= 0, A @ w >= -0.0],
    "norm": lambda w: [cp.norm(A @ w) <= 0],
    "L1": lambda w: [0.3 * cp.norm1(A @ w) <= 0],
    "largest": lambda w: [cp.norm_inf(A @ w) - cp.Parameter(value=0) <= 0],
    "squares": lambda w: [cp.sum_squares(A @ w) <= 0],
    "a square each": lambda w: [cp.square(A[0] @ w) + 2 * (A[1] @ w) ** 2 <= 0],
    "twice": lambda w: [A @ w == 0, 2 * A[1] @ w == 0],
}


@pytest.mark.parametrize("solver", ["auto", "clarabel"])
@pytest.mark.parametrize("name", LIMITS)
def test_a_limit_of_zero_is_an_equality(name, solver):
    optimum = mm.solve(mm.soft_margin(X @ np.linalg.svd(A)[2][2:].T, y), tol=1e-10).objective
    result = mm.solve(mm.soft_margin(X, y).subject_to(lambda v: LIMITS[name](v["w"])), solver)
    if solver == "auto" or "square" not in name:  # As it is written, a square at 0 has no multiplier.
        assert_optimum(result, optimum)
        assert np.abs(A @ result.w).max() <= 1e-14
    assert (result.lower_bound or 0) <= optimum


def test_the_multiplier_of_a_limit_of_zero_is_its_price():
    def limited(limit):
        return mm.solve(mm.soft_margin(X, y).subject_to(lambda v: cp.abs(A[0] @ v["w"]) <= limit), tol=1e-9)

    assert limited(0).duals[-1] == pytest.approx(
        (limited(0).objective - limited(1e-5).objective) / 1e-5, rel=1e-2
    )


@pytest.mark.parametrize(
    "penalty",
    [
        lambda w: cp.dotsort(cp.abs(w), np.arange(1.0, 5)),
        lambda w: cp.dotsort(cp.abs(w), [2, 2, 2, 2]),
        lambda w: cp.square(cp.dotsort(cp.abs(w), [3, 1])),
        lambda w: cp.dotsort(w, [-2, 1]) + cp.norm(w),
        lambda w: cp.sum_largest(cp.abs(w), 4),
    ],
)
def test_sorted_penalties_are_certified(penalty):
    model = mm.custom(written(lambda m, w, X, lam: [penalty(w) + hinge(m)]), X, y)
    result = mm.solve(model)
    assert (result.status, result.objective) == (
        "optimal",
        pytest.approx(model.problem.solve("CLARABEL"), rel=1e-6),
    )


def test_levels_that_sum_to_the_intercept_need_no_penalty():
    levels = np.eye(3)[np.arange(60) // 20]
    unpenalised = written(lambda m, w, X, lam: [cp.sum(cp.logistic(-m))])
    optimum = mm.solve(mm.logistic(np.c_[X, levels[:, 1:]], y, lam=0), tol=1e-10).objective
    assert_optimum(mm.solve(mm.custom(unpenalised, np.c_[X, levels], y)), optimum)


@pytest.mark.parametrize("distance", [1e-3, 1e-6, 3e-7, 1e-7, 1e-8])
def test_a_duals_bounds_hold_or_are_withheld_as_two_points_merge(distance):
    def dual(X, y):
        alpha = cp.Variable(len(y), name="alpha")
        objective = cp.sum(alpha) - cp.sum_squares(X.T @ cp.multiply(alpha, y)) / 2
        return cp.Problem(cp.Maximize(objective), [alpha >= 0, y @ alpha == 0])

    result = mm.solve(mm.custom(dual, [[0.0], [distance]], [0, 1], kernel=mm.RBF(1.0)))
    assert (result.lower_bound or 0) <= -1 / np.expm1(-(distance**2)) <= (result.upper_bound or np.inf)
    assert ("nearly singular" in result.message) == (distance <= 1e-6)


@pytest.mark.parametrize("lam", [1e-12, 1e-16, 1e-20])
def test_no_bound_is_given_where_a_singular_kernels_rounding_fits_the_labels(lam):
    formula = "lam * sum_squares(w) + sum_squares(scores - y)"
    result = mm.solve(mm.custom(formula, X[:20, :2], y[:20], lam=lam, kernel=mm.Polynomial(1, 2, 1)))
    assert (result.status, result.lower_bound, result.upper_bound) == ("uncertified", None, None)


def test_one_wild_point_does_not_end_the_search_for_a_kernels_proof():
    rows, labels = overlapping(24, 3)
    formula = "sum_squares(w) + b ** 2 / 100 + lam * sum_squares(pos(1 - margins))"
    model = mm.custom(formula, 1.0 * (rows > 0.3), labels, lam=3, kernel=mm.RBF(0.5))
    assert mm.solve(model, tol=1e-8).status == "optimal"


def test_a_constraint_that_spoils_a_dual_is_refused_at_once():
    def dual(X, y):
        alpha = cp.Variable(len(y), name="alpha")
        objective = cp.sum(alpha) - cp.sum_squares(X.T @ cp.multiply(alpha, y)) / 2
        return cp.Problem(cp.Maximize(objective), [alpha >= 0, alpha <= 1, y @ alpha == 0])

    with pytest.raises(mm.InputError, match="no w = Σ αyx"):
        mm.custom(dual, X, y).subject_to(lambda v: (X[:, 0] * y) @ v["alpha"] == 0)


@pytest.mark.parametrize("k", [2, 3, 3.5, 6, 7])
@pytest.mark.parametrize(("axis", "keepdims"), [(None, False), (0, False), (1, False), (1, True)])
def test_the_largest_entries_along_an_axis_may_be_all_of_them(axis, keepdims, k):
    least = np.array([[1.0, 5.0, 2.0], [4.0, 3.0, 6.0]])
    x = cp.Variable(least.shape)
    prices = np.arange(1, least.sum(axis=axis).size + 1)
    largest = cp.vec(cp.sum_largest(x, k, axis=axis, keepdims=keepdims), order="F")
    result = mm.solve(cp.Problem(cp.Minimize(prices @ largest), [x >= least]))
    slices = least.reshape(1, -1) if axis is None else np.moveaxis(least, axis, 1)
    optimum = prices @ -np.sort(-slices) @ np.clip(k - np.arange(slices.shape[1]), 0, 1)
    assert result.status == "optimal"
    assert result.lower_bound <= optimum <= result.upper_bound
