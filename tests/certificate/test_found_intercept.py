"""A b that is no column of the standard form: it is not affine, or the problem leaves it free."""

import cvxpy as cp
import numpy as np
import pytest
from samples import overlapping
from sklearn.datasets import load_iris

import margin_models as mm
from margin_models.formulations.free_intercept import least_error_intercept

X, y = overlapping(41)
X = X + 3
squares = cp.sum_squares


def machine(X, y, lam):
    """The minimax probability machine."""
    w = cp.Variable(X.shape[1], name="w")
    means = [X[y == side].mean(axis=0) @ w for side in (1, -1)]
    spreads = [cp.norm((X[y == side] - X[y == side].mean(axis=0)) @ w) for side in (1, -1)]
    problem = cp.Problem(cp.Minimize(sum(spreads) + lam * squares(w)), [means[0] - means[1] == 1])
    return mm.Formulation(problem, w, spreads[0] / sum(spreads) - means[0])


@pytest.mark.parametrize("solver", ["auto", "clarabel", "ecos", "scs"])
def test_a_b_that_is_not_affine_is_evaluated_at_each_answer_of_a_path(solver):
    for result in mm.solve_path(mm.custom(machine, X, y), [0.1, 30], solver=solver):
        written = machine(X, y, result.lam)
        written.problem.solve("CLARABEL")
        assert (result.status, result.b) == ("optimal", pytest.approx(written.b.value, rel=1e-3))


def test_an_answer_from_elsewhere_must_have_the_b_that_is_stated():
    model = mm.custom(machine, X, y, lam=1)
    best = mm.solve(model)
    same, without, other = (mm.certify(model, w=best.w, b=b) for b in (best.b, None, best.b + 0.1))
    assert (same.status, same.b) == ("optimal", best.b)
    assert (without.status, without.b) == ("optimal", pytest.approx(best.b))
    assert (other.status, other.b) == ("inaccurate", best.b + 0.1)


def with_b(intercept):
    def function(X, y):
        w = cp.Variable(X.shape[1], name="w")
        return mm.Formulation(cp.Problem(cp.Minimize(squares(X @ w - y))), w, intercept(w))

    return mm.custom(function, X, y)


@pytest.mark.parametrize("solver", ["auto", "clarabel"])
@pytest.mark.parametrize("intercept", [lambda w: cp.sqrt(-1 - cp.norm(w)), lambda w: cp.exp(1e3 + w[0])])
def test_a_b_that_is_not_a_number_is_no_answer(intercept, solver):
    result = mm.solve(with_b(intercept), solver)
    assert (result.status, "b is NaN or infinite" in result.message) == ("failed", True)


def test_a_b_that_the_answer_gives_no_value_is_refused():
    with pytest.raises(mm.InputError, match="variable t is not in the problem"):
        mm.solve(with_b(lambda w: cp.norm(w) * cp.Variable(name="t")))


def pairs(w, scores, y):
    return squares(w) + cp.sum(cp.pos(1 - scores[y > 0][:, None] + scores[y < 0][None, :])) / 40


def top_push(w, scores, y):
    t = cp.Variable(name="t")
    return cp.Problem(cp.Minimize(squares(w) + squares(cp.pos(1 + t - scores[y > 0]))), [scores[y < 0] <= t])


def fisher(w, scores, y):
    spread = cp.var(scores[y > 0]) + cp.var(scores[y < 0])
    return cp.Problem(cp.Minimize(spread), [cp.mean(scores[y > 0]) >= 1 + cp.mean(scores[y < 0])])


def with_a_hinge_that_costs_nothing(w, scores, margins, y):
    slack = cp.Variable(len(y), nonneg=True)
    return cp.Problem(cp.Minimize(pairs(w, scores, y) + 0 * cp.sum(slack)), [margins >= 1 - slack])


FREE = [
    pairs,
    top_push,
    fisher,
    with_a_hinge_that_costs_nothing,
    "sum_squares(w) + sum_squares(X @ w - y)",
    "sum_squares(w) + sum_squares(scores - mean(scores) - y)",
    lambda w, scores, y: squares(w) - cp.mean(scores[y > 0]) + cp.mean(scores[y < 0]),
    lambda w, scores, y: (
        squares(w) + cp.max(scores[y < 0]) - cp.min(scores[y > 0]) / 9 - 8 / 9 * cp.mean(scores[y > 0])
    ),
    lambda w, scores, y: squares(w) + cp.log_sum_exp(scores[y < 0]) + cp.log_sum_exp(-scores[y > 0]),
]


def fewest_errors(scores, weights=1):
    return min(np.sum(weights * ((scores > level) != (y > 0))) for level in [-np.inf, *scores])


@pytest.mark.parametrize("formula", FREE)
def test_a_free_b_makes_the_fewest_errors_with_every_solver(formula):
    model = mm.custom(formula, X, y)
    best = mm.solve(model)
    assert np.sum(best.predict(X) != y) == fewest_errors(X @ best.w)
    solvers = ["clarabel", "scs"] + (["piqp"] if model.problem.is_qp() else [])
    for result in (best, *(mm.solve(model, solver) for solver in solvers)):
        assert (result.status, result.b) == ("optimal", pytest.approx(best.b, rel=2e-3))
        assert result.variables["b"] == pytest.approx(result.b)
        assert "leaves b free" in result.message


def test_a_variable_that_moves_with_b_is_reported_where_b_is():
    for settings in ({}, {"solver": "clarabel"}, {"solver": "scs", "max_iter": 30}):
        result = mm.solve(mm.custom(top_push, X, y, kernel="rbf"), **settings)
        assert result.variables["t"] == pytest.approx(result.decision_function(X)[y < 0].max(), abs=1e-2)


def test_a_free_b_honours_the_weights():
    weights = np.where(y > 0, 20.0, 1.0)
    formula = "sum_squares(w) + weights @ square(scores - mean(scores) - y)"
    result = mm.solve(mm.custom(formula, X, y, sample_weight=weights))
    scores = X @ result.w
    assert weights @ (result.predict(X) != y) == fewest_errors(scores, weights)
    assert np.sum(result.predict(X) != y) > fewest_errors(scores)


def test_a_free_b_that_is_given_stays():
    model = mm.custom(top_push, X, y)
    best = mm.solve(model)
    for result in (mm.certify(model, w=best.w, b=7), mm.solve(model, lambda: (best.w, 7))):
        assert (result.status, result.b, result.variables["b"]) == ("optimal", 7, pytest.approx(7))
    assert mm.certify(model, w=best.w).b == pytest.approx(best.b)
    assert mm.solve(mm.custom(top_push, X, y, intercept=False)).b == 0


@pytest.mark.parametrize("term", ["1e-12 * square(b - 5)", "1e-12 * abs(b - 5)", "square(1e-9 * b - 1)"])
def test_a_b_that_matters_only_slightly_is_not_free(term):
    model = mm.custom(f"sum_squares(w) + sum_squares(scores - mean(scores) - y) + {term}", X, y)
    with pytest.raises(mm.InputError, match="give b too"):
        mm.certify(model, w=np.ones(4))


def test_a_loss_that_falls_for_ever_with_b_is_not_optimal():
    def tilted(w, scores, y):
        return squares(w) + cp.max(scores[y < 0]) - (1 + 1e-9) * cp.mean(scores[y > 0])

    assert not mm.solve(mm.custom(tilted, X, y)).certified


@pytest.mark.parametrize(
    ("scores", "labels", "threshold"),
    [
        ([0, 1, 2, 6], [0, 1, 0, 1], 4),
        ([0, 1, 2, 3], [0, 1, 0, 1], 0.5),
        ([0, 1, 1 + 1e-9, 4], [0, 0, 1, 1], 2.5),
        ([0, 0, 0], [0, 1, 1], -1),
        ([0, 1, 2], [1, 0, 0], 4),
    ],
    ids=["widest gap", "then the lowest", "rounding splits no tie", "equal scores", "beyond all"],
)
def test_ties_between_thresholds_are_broken_as_stated(scores, labels, threshold):
    b = least_error_intercept(np.array(scores, float), np.array(labels, bool), np.ones(len(labels)))
    assert b == pytest.approx(-threshold, abs=1e-4)


FLOWERS, KINDS = (part[::4] for part in load_iris(return_X_y=True))


def multinomial(w, margins):
    return squares(w) + cp.sum(cp.log_sum_exp(cp.hstack([-margins, np.zeros((len(KINDS), 1))]), axis=1))


@pytest.mark.parametrize("solver", ["auto", "ecos", "scs"])
def test_a_joint_b_has_sum_zero(solver):
    result = mm.solve(mm.custom(multinomial, FLOWERS, KINDS, multiclass="joint"), solver)
    ours = mm.solve(mm.logistic(FLOWERS, KINDS, lam=1))
    assert (result.status, result.b) == ("optimal", pytest.approx(ours.b, abs=5e-3))
    assert result.b.sum() == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize("penalty", ["0", "sum_squares(b - 1)"])
def test_a_joint_b_that_is_given_stays(penalty):
    formula = f"sum_squares(w) + sum(pos(1 - margins)) + {penalty}"
    model = mm.custom(formula, FLOWERS, KINDS, multiclass="joint")
    best = mm.solve(model, "osqp")
    same, shifted = (mm.certify(model, w=best.w, b=best.b + shift) for shift in (0, 2))
    assert (best.status, same.status, list(same.b)) == ("optimal", "optimal", list(best.b))
    assert (shifted.status == "optimal", list(shifted.b)) == (penalty == "0", list(best.b + 2))


@pytest.mark.parametrize("tied", [False, True])
def test_a_joint_b_that_is_freer_is_nearest_to_each_classs_threshold(tied):
    def centred(w, b, scores):
        targets = np.eye(3)[KINDS]
        loss = squares(scores - cp.mean(scores, axis=0, keepdims=True) - targets)
        return cp.Problem(cp.Minimize(squares(w) + loss), [b[0] == b[1]] if tied else [])

    for solver in ("auto", "clarabel"):
        result = mm.solve(mm.custom(centred, FLOWERS, KINDS, multiclass="joint"), solver)
        b = np.array(
            [
                least_error_intercept(FLOWERS @ w, k == KINDS, np.ones(len(KINDS)))
                for k, w in enumerate(result.w)
            ]
        )
        if tied:
            b[:2] = b[:2].mean()
        assert (result.status, result.b) == ("optimal", pytest.approx(b - b.mean()))


@pytest.mark.parametrize("solver", ["auto", "clarabel", "scs"])
def test_entries_of_w_that_the_problem_leaves_out_are_zero(solver):
    result = mm.solve(mm.custom("sum_squares(X[:, :2] @ w[:2] + b - y)", X, y), solver)
    assert (result.status, result.w[2:]) == ("optimal", pytest.approx([0, 0], abs=1e-9))
