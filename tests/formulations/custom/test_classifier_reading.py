"""The classifier that predicts is the one that the user's problem defines."""

import cvxpy as cp
import numpy as np
import pytest
from literature import OBJECTIVES
from samples import overlapping
from scipy import sparse
from sklearn.datasets import load_iris
from sklearn.svm import NuSVC

import margin_models as mm

X, y = overlapping(40, 3)
X = X + 2
NEW = overlapping(10, 3, seed=1)[0] + 2


def least(objective, *constraints):
    return cp.Problem(cp.Minimize(objective), list(constraints))


def hinge(margins):
    return cp.sum(cp.pos(1 - margins))


def through_a_variable(X, y, w, b):
    scores = cp.Variable(len(y))
    return hinge(cp.multiply(y, scores - b)), scores - X @ w == 0


def a_constraint_for_each_row(X, y, w, b):
    slack = [cp.Variable(nonneg=True) for _ in y]
    return sum(slack), *(y[i] * (X[i] @ w - b / 4) >= 1 - slack[i] for i in range(len(y)))


def in_two_parts(X, y, w, b):
    up, down = cp.Variable(nonneg=True), cp.Variable(nonneg=True)
    return hinge(cp.multiply(y, X @ w + up - down)), up <= 50, down <= 50


def beside_a_bound_on_the_scores(X, y, w, b):
    most = cp.Variable()
    return hinge(cp.multiply(y, X @ w - b)), X @ w <= most, most <= 1000


SPELLINGS = {
    "subtracted": lambda X, y, w, b: [hinge(cp.multiply(y, X @ w - b))],
    "scaled": lambda X, y, w, b: [hinge(cp.multiply(y, X @ w + 10 * b))],
    "a third": lambda X, y, w, b: [hinge(cp.multiply(y, b / -3 + w @ X.T))],
    "signed rows": lambda X, y, w, b: [hinge((y[:, None] * X) @ w - y * b)],
    "diagonal": lambda X, y, w, b: [hinge(np.diag(y) @ (X @ w - np.ones(len(y)) * b))],
    "augmented": lambda X, y, w, b: [hinge(cp.multiply(y, np.c_[X, -np.ones(len(y))] @ cp.hstack([w, b])))],
    "class by class": lambda X, y, w, b: [hinge(X[y > 0] @ w - 2 * b) + hinge(2 * b - X[y < 0] @ w)],
    "a sum over rows": lambda X, y, w, b: [
        sum(cp.pos(1 - t * (x @ w - b)) for x, t in zip(X, y, strict=True))
    ],
    "scaled rows": lambda X, y, w, b: [cp.sum(cp.pos(3 - (3 * y[:, None] * X) @ w + 3 * y * b)) / 3],
    "with a constant": lambda X, y, w, b: [hinge(cp.multiply(y, X @ w + b + 7))],
    "through a variable": through_a_variable,
    "a constraint for each row": a_constraint_for_each_row,
    "in two parts": in_two_parts,
    "beside a bound": beside_a_bound_on_the_scores,
    "entry by entry": lambda X, y, w, b: [hinge(cp.multiply(y, cp.sum(cp.multiply(X, w[None]), axis=1) - b))],
    "sliced losses": lambda X, y, w, b: [
        cp.sum(cp.pos(1 - X @ w + b)[y > 0]) + cp.sum(cp.pos(1 + X @ w - b)[y < 0])
    ],
    "pieces side by side": lambda X, y, w, b: [
        cp.sum(cp.max(cp.vstack([k - k * cp.multiply(y, X @ w - b) for k in (1, 0.5, 0)]), axis=0))
    ],
    "b in a maximum": lambda X, y, w, b: [cp.sum(cp.maximum(1 - cp.multiply(y, X @ w), y * b) - y * b)],
}


def svm_spelt(spelling, name=None):
    def formulation(X, y):
        w, b = cp.Variable(X.shape[1], name="w"), cp.Variable(name=name)
        loss, *constraints = spelling(X, y, w, b)
        return least(cp.sum_squares(w) + 2 * loss, *constraints)

    return formulation


def assert_scores(result, expected, rows=NEW):
    assert result.status == "optimal", result.message
    assert result.decision_function(rows) == pytest.approx(expected.decision_function(rows), abs=5e-3)


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize(("name", "features"), [("b", 3), (None, 1)])
def test_the_intercept_is_read_from_how_it_enters_the_scores(spelling, name, features):
    rows = X[:, :features]
    result = mm.solve(mm.custom(svm_spelt(SPELLINGS[spelling], name), rows, y))
    assert_scores(result, mm.solve(mm.soft_margin(rows, y, C=1)), NEW[:, :features])


@pytest.mark.parametrize("solver", ["auto", "clarabel", "osqp"])
@pytest.mark.parametrize("kernel", ["linear", mm.RBF(0.5)], ids=str)
def test_a_subtracted_intercept_is_right_with_any_solver_and_kernel(solver, kernel):
    model = mm.custom(svm_spelt(SPELLINGS["subtracted"], "b"), sparse.csr_array(X), y, kernel=kernel)
    assert_scores(mm.solve(model, solver), mm.solve(mm.kernel_dual(X, y, C=1, kernel=kernel)))


@pytest.mark.parametrize("spelling", ["subtracted", "signed rows", "class by class", "a sum over rows"])
def test_rows_that_mirror_one_another_do_not_hide_the_sign(spelling):
    rows, labels = np.array([[-4.0], [-2], [2], [4]]), np.array([-1, 1, 1, 1])
    result = mm.solve(mm.custom(svm_spelt(SPELLINGS[spelling]), rows, labels))
    assert_scores(result, mm.solve(mm.soft_margin(rows, labels, C=1)), rows)


@pytest.mark.parametrize("spelling", ["subtracted", "class by class", "a constraint for each row"])
@pytest.mark.parametrize(
    ("rows", "labels"),
    [
        ([[0], [1]], [-1, 1]),
        ([[-1], [1]], [-1, 1]),
        ([[0], [1], [5]], [-1, -1, 1]),
        ([[0], [0], [0], [1], [1], [1], [1]], [-1, -1, 1, -1, 1, 1, 1]),
        ([[1, 0], [0, 1]], [-1, 1]),
        ([[1, 1], [2, 2], [3, 3], [6, 6]], [-1, -1, 1, 1]),
    ],
    ids=["a class of zeros", "mirrored", "one positive", "binary", "identity", "parallel"],
)
def test_equal_parallel_and_empty_rows_are_told_apart_by_their_places(spelling, rows, labels):
    rows = 4.0 * np.array(rows)
    result = mm.solve(mm.custom(svm_spelt(SPELLINGS[spelling]), rows, labels))
    assert_scores(result, mm.solve(mm.soft_margin(rows, labels, C=1)), rows)


def test_lambda_in_the_scores_is_followed_along_a_path():
    def formulation(X, y, lam):
        w, b = cp.Variable(3, name="w"), cp.Variable()
        return least(cp.sum_squares(w / lam) + lam * hinge(cp.multiply(y, X @ w / lam - b)))

    for result in mm.solve_path(mm.custom(formulation, X, y), [0.5, 4]):
        expected = mm.solve(mm.soft_margin(X, y, lam=result.lam))
        assert result.b / result.lam == pytest.approx(expected.b, abs=1e-3)


def test_an_intercept_may_be_the_last_entry_of_the_weights():
    def formulation(X, y):
        theta = cp.Variable(4)
        margins = cp.multiply(y, np.c_[X, np.full(len(y), 5.0)] @ theta)
        return mm.Formulation(least(cp.sum_squares(theta[:3]) + 2 * hinge(margins)), theta[:3])

    assert_scores(mm.solve(mm.custom(formulation, X, y)), mm.solve(mm.soft_margin(X, y, C=1)))


def test_a_b_that_is_returned_with_the_wrong_sign_is_put_right_with_a_warning():
    def formulation(X, y):
        problem = svm_spelt(SPELLINGS["subtracted"], "b")(X, y)
        return mm.Formulation(problem, problem.var_dict["w"], problem.var_dict["b"])

    with pytest.warns(UserWarning, match="not quite the b"):
        model = mm.custom(formulation, X, y)
    assert_scores(mm.solve(model), mm.solve(mm.soft_margin(X, y, C=1)))


@pytest.mark.parametrize(
    ("spelling", "b"),
    [
        (lambda X, y, w, t: [hinge(cp.multiply(y, X @ w))], 0),
        (lambda X, y, w, t: [hinge(cp.multiply(y, X @ w - 0.5))], -0.5),
        (lambda X, y, w, t: [cp.sum(cp.pos(t - cp.multiply(y, X @ w))) - 30 * t], 0),
        (lambda X, y, w, t: [hinge(cp.multiply(y, X @ w)) + t, w <= t, -w <= t], 0),
        (lambda X, y, w, t: [hinge(cp.multiply(y, X @ w) - t), cp.norm(w) <= 10 * t], 0),
    ],
    ids=["none", "fixed", "a margin", "a bound on w", "a radius"],
)
def test_no_other_scalar_is_taken_for_the_intercept(spelling, b):
    result = mm.solve(mm.custom(svm_spelt(spelling), X - 2, y))
    assert (result.status, result.b) == ("optimal", b)


def tied_to_a_scalar(X, y, w, b):
    copies = cp.Variable(len(y))
    return hinge(cp.multiply(y, X @ w + copies)), copies == b


def with_costly_flips(margins):
    price = cp.Variable()
    return [price / 10 + cp.mean(cp.maximum(cp.logistic(-margins), cp.logistic(margins) - price))]


UNREADABLE = {
    "centred": (lambda X, y, w, b: [hinge(cp.multiply(y, (X - X.mean(axis=0)) @ w + b))], "each row of X"),
    "scaled": (lambda X, y, w, b: [hinge(cp.multiply(y, (X / X.std(axis=0)) @ w))], "each row of X"),
    "rows of unit length": (
        lambda X, y, w, b: [cp.sum(cp.logistic(-(y / np.linalg.norm(X, axis=1))[:, None] * X @ w))],
        "own score",
    ),
    "a b for each class": (
        lambda X, y, w, b: [hinge(X[y > 0] @ w + b) + hinge(-X[y < 0] @ w - cp.Variable())],
        "neither to all scores",
    ),
    "uneven b": (lambda X, y, w, b: [hinge(cp.multiply(y, X @ w + np.arange(len(y)) * b))], "neither to all"),
    "targets 0 and 1": (lambda X, y, w, b: [cp.sum_squares(X @ w + b - (y > 0))], "constants differ"),
    "b outside a minimum": (
        lambda X, y, w, b: [0, cp.min(X[y > 0] @ w) + b >= 1, cp.max(X[y < 0] @ w) + b <= -1],
        "does not fix b",
    ),
    "soft ranking": (
        lambda X, y, w, b: [cp.log_sum_exp(-X[y > 0] @ w - b) + cp.log_sum_exp(X[y < 0] @ w + b)],
        "does not fix b",
    ),
    "copies of b": (tied_to_a_scalar, "tied to other variables"),
    "all rows against all labels": (
        lambda X, y, w, b: [hinge(cp.multiply(y[:, None], X @ w + b))],
        "own score",
    ),
    "negated hinge": (lambda X, y, w, b: [hinge(cp.multiply(y, b - X @ w))], "may be −w"),
    "negated squares": (lambda X, y, w, b: [cp.sum_squares(b - X @ w - y)], "may be −w"),
    "negated with flips": (lambda X, y, w, b: with_costly_flips(cp.multiply(y, b - X @ w)), "may be −w"),
}


@pytest.mark.parametrize("name", UNREADABLE)
def test_a_classifier_that_cannot_be_told_is_refused_with_the_ways_to_state_it(name):
    spelling, cause = UNREADABLE[name]
    ways = r"def f\(w, margins, C\).*Formulation\(problem, w, b\)"
    with pytest.raises(mm.InputError, match=f"cannot be read.*{cause}.*{ways}"):
        mm.custom(svm_spelt(spelling), X, y)


@pytest.mark.parametrize("name", OBJECTIVES)
def test_the_formulations_of_the_literature_are_read(name):
    def formulation(X, y, lam):
        w, b = cp.Variable(X.shape[1], name="w"), cp.Variable(name="threshold")
        goal, *constraints = OBJECTIVES[name](cp.multiply(y, X @ w - b), w, X, lam)
        return cp.Problem(goal if isinstance(goal, cp.Maximize) else cp.Minimize(goal), constraints)

    model = mm.custom(formulation, *overlapping(20, 4))
    model.variables["threshold"].value = 3
    assert model.written.b.value == -3


@pytest.mark.parametrize("cost", [0, 1])
def test_a_loss_in_which_labels_may_flip_is_read_at_any_cost(cost):
    def spelling(X, y, w, b):
        margins, price = cp.multiply(y, X @ w - b), cp.Variable()
        return price + cp.sum(cp.maximum(0, 1 - margins, 1 + margins - cost * price)), cp.norm(w) <= price

    model = mm.custom(svm_spelt(spelling, "b"), X, y)
    model.variables["b"].value = 3
    assert model.written.b.value == -3


def test_a_bare_b_follows_the_scores_even_where_the_margins_differ():
    def formulation(X, y):
        w, b = cp.Variable(3), cp.Variable(name="b")
        margins = cp.multiply(y, X @ w - b) - np.linspace(0, 1, len(y))
        return mm.Formulation(least(cp.sum_squares(w) + hinge(margins)), w, b)

    with pytest.warns(UserWarning, match="not quite the b"):
        result = mm.solve(mm.custom(formulation, X, y))
    assert result.b == pytest.approx(-result.variables["b"])


def test_a_matrix_of_weights_is_flattened_as_the_scores_flatten_it():
    rows = np.c_[X, X[:, 0] * X[:, 1]]

    def formulation(X, y):
        w, b = cp.Variable((2, 2), name="w"), cp.Variable()
        return least(cp.sum_squares(w) + 2 * hinge(cp.multiply(y, X @ cp.vec(w, order="C") + b)))

    assert_scores(mm.solve(mm.custom(formulation, rows, y)), mm.solve(mm.soft_margin(rows, y, C=1)), rows)


def test_coefficients_on_another_matrix_than_K_are_refused():
    def formulation(X, y, K):
        c, b = cp.Variable(len(y)), cp.Variable()
        scores = (K + 1e-8 * np.eye(len(y))) @ c + b
        return mm.Formulation(least(cp.quad_form(c, K) + hinge(cp.multiply(y, scores))), c, b)

    with pytest.raises(mm.InputError, match="neither K nor X"):
        mm.custom(formulation, X, y, kernel=mm.RBF(2))


def test_coefficients_on_a_kernel_matrix_of_the_functions_own_making_are_no_weights():
    def formulation(X, y):
        c, b = cp.Variable(len(y)), cp.Variable()
        return mm.Formulation(
            least(cp.sum_squares(X.T @ c) + 2 * hinge(cp.multiply(y, X @ X.T @ c + b))), c, b
        )

    result = mm.solve(mm.custom(formulation, X, y, kernel=mm.RBF(2)))
    assert_scores(result, mm.solve(mm.kernel_dual(X, y, C=1, kernel=mm.RBF(2))))


def test_an_expression_for_b_is_taken_as_it_is_given():
    def formulation(X, y):
        w, b, mean = cp.Variable(3), cp.Variable(), X.mean(axis=0)
        problem = least(cp.sum_squares(w) + 2 * hinge(cp.multiply(y, (X - mean) @ w + b)))
        return mm.Formulation(problem, w, b - mean @ w)

    assert_scores(mm.solve(mm.custom(formulation, X, y)), mm.solve(mm.soft_margin(X, y, C=1)))


QUADRATICS = {
    "of the rows": lambda X, y, K, alpha: cp.sum_squares(X.T @ cp.multiply(alpha, y)),
    "of K": lambda X, y, K, alpha: cp.quad_form(cp.multiply(alpha, y), K),
    "of Q": lambda X, y, K, alpha: cp.quad_form(alpha, np.outer(y, y) * K),
}
BALANCES = {
    "plain": lambda y, alpha: [y @ alpha == 0],
    "reversed and scaled": lambda y, alpha: [cp.Constant(0) == 3 * cp.sum(cp.multiply(alpha, y))],
    "class by class": lambda y, alpha: [cp.sum(alpha[y < 0]) == cp.sum(alpha[y > 0])],
    "two inequalities": lambda y, alpha: [y @ alpha <= 0, y @ alpha >= 0],
}


def dual_spelt(quadratic="of K", balance="plain", scale=1):
    def dual(X, y, C, K):
        alpha = cp.Variable(len(y), name="alpha")
        gain = scale * (cp.sum(alpha) - QUADRATICS[quadratic](X, y, K, alpha) / 2)
        constraints = [alpha >= 0, alpha <= C, *(BALANCES[balance](y, alpha) if balance else [])]
        return cp.Problem(cp.Maximize(gain) if scale > 0 else cp.Minimize(gain), constraints)

    return dual


@pytest.mark.parametrize("kernel", ["linear", mm.RBF(0.5)], ids=str)
@pytest.mark.parametrize(
    "spelling",
    [
        *({"quadratic": name} for name in QUADRATICS),
        *({"balance": name, "scale": -0.1} for name in BALANCES),
        {"balance": None, "scale": 2},
    ],
    ids=str,
)
def test_a_dual_in_alpha_gives_the_svm(spelling, kernel):
    # A constant column looks like Σ αy, and is not.
    rows = np.c_[X, np.ones(len(X))]
    result = mm.solve(mm.custom(dual_spelt(**spelling), rows, y, C=2, kernel=kernel))
    intercept = spelling.get("balance", True) is not None
    expected = mm.solve(mm.kernel_dual(rows, y, C=2, kernel=kernel, intercept=intercept))
    assert_scores(result, expected, rows + 0.1)
    assert result.coefficients == pytest.approx(result.alpha * y)


@pytest.mark.parametrize("solver", ["clarabel", "osqp"])
def test_a_dual_takes_named_solvers_a_path_and_many_classes(solver):
    rows, kinds = (part[::3] for part in load_iris(return_X_y=True))
    path = mm.solve_path(mm.custom(dual_spelt(), rows, kinds, kernel=mm.RBF(0.5)), C=[1, 3], solver=solver)
    assert_scores(path[1], mm.solve(mm.kernel_dual(rows, kinds, C=3, kernel=mm.RBF(0.5))), rows)


def test_the_duals_of_other_losses_give_their_classifiers():
    def dual(gain):
        def formulation(X, y, K):
            alpha = cp.Variable(len(y), name="alpha", nonneg=True)
            return least(cp.quad_form(cp.multiply(y, alpha), K) / 2 - gain(alpha), alpha @ y == 0)

        return mm.solve(mm.custom(formulation, X, y))

    squared = dual(lambda alpha: cp.sum(alpha) - cp.sum_squares(alpha) / 4)
    assert_scores(squared, mm.solve(mm.soft_margin(X, y, C=1, loss="squared_hinge")))
    logistic = dual(lambda alpha: cp.sum(cp.entr(alpha) + cp.entr(1 - alpha)))
    assert_scores(logistic, mm.solve(mm.logistic(X, y, C=1)))


@pytest.mark.parametrize("gamma", [0.5, 200, 1e6])
def test_squares_of_alpha_are_not_taken_for_a_narrow_kernel(gamma):
    def dual(X, y, C, K):
        alpha = cp.Variable(len(y), name="alpha", nonneg=True)
        squares = cp.quad_form(cp.multiply(y, alpha), K) + cp.sum_squares(alpha) / (2 * C)
        return least(squares / 2 - cp.sum(alpha), alpha @ y == 0)

    rows, labels, settings = X[:-5], np.sign(X[:-5, 0] - 2.6), {"C": 0.1, "kernel": mm.RBF(gamma)}
    expected = mm.solve(mm.kernel_dual(rows, labels, loss="squared_hinge", **settings))
    assert_scores(mm.solve(mm.custom(dual, rows, labels, **settings)), expected)


def test_a_dual_may_hold_the_squared_hinge_on_the_diagonal_of_its_matrix():
    def dual(X, y, K):
        alpha = cp.Variable(len(y), name="alpha", nonneg=True)
        Q = np.outer(y, y) * K + np.eye(len(y)) / 2
        return least(cp.quad_form(alpha, Q) / 2 - cp.sum(alpha), alpha @ y == 0)

    assert_scores(mm.solve(mm.custom(dual, X, y)), mm.solve(mm.soft_margin(X, y, C=1, loss="squared_hinge")))


@pytest.mark.parametrize(
    "quadratic",
    [
        lambda X, K, signed: cp.quad_form(signed, K + 1),
        lambda X, K, signed: cp.sum_squares((X - X.mean(axis=0)).T @ signed),
        lambda X, K, signed: cp.sum_squares(cp.pos(cp.abs(X.T @ signed) - 1)),
        lambda X, K, signed: cp.norm(X.T @ signed),
        lambda X, K, signed: np.arange(1.0, 4) @ cp.square(X.T @ signed),
    ],
    ids=["b in the kernel", "centred", "elastic net", "not squared", "weighted features"],
)
def test_a_dual_with_another_term_in_place_of_the_kernels_is_refused(quadratic):
    def dual(X, y, K):
        alpha = cp.Variable(len(y), name="alpha", bounds=[0, 1])
        return least(quadratic(X, K, cp.multiply(y, alpha)) - cp.sum(alpha))

    with pytest.raises(mm.InputError, match=r"is not the term.*def f\(w, margins, C\)"):
        mm.custom(dual, 1000 * X, y)


def test_a_dual_that_fixes_the_sum_of_each_class_is_the_nu_svm():
    def nu_dual(X, y, K):
        alpha = cp.Variable(len(y), name="alpha")
        sums = [cp.sum(alpha[y == side]) == 0.25 * len(y) for side in (-1, 1)]
        return least(cp.quad_form(cp.multiply(y, alpha), K), alpha >= 0, alpha <= 1, *sums)

    ours = mm.solve(mm.custom(nu_dual, X, y, kernel=mm.RBF(0.5))).decision_function(NEW)
    theirs = NuSVC(nu=0.5, gamma=0.5, tol=1e-9).fit(X, y).decision_function(NEW)
    assert ours * (theirs @ theirs) / (ours @ theirs) == pytest.approx(theirs, abs=2e-3)


def test_a_first_argument_named_K_gets_the_kernel_matrix():
    def dual(K, y, C):
        return dual_spelt()(None, y, C, K)

    for kernel in ("linear", "rbf"):
        assert_scores(
            mm.solve(mm.custom(dual, X, y, C=2, kernel=kernel)),
            mm.solve(mm.kernel_dual(X, y, C=2, kernel=kernel)),
        )


def test_a_primal_in_coefficients_is_no_dual():
    def primal(X, y, K):
        alpha, b = cp.Variable(len(y), name="alpha"), cp.Variable()
        return least(cp.quad_form(alpha, K) + 2 * hinge(cp.multiply(y, K @ alpha - b)))

    def with_its_coefficients(X, y, K):
        problem = primal(X, y, K)
        return mm.Formulation(problem, problem.var_dict["alpha"])

    with pytest.raises(mm.InputError, match=r"taken for a dual.*Formulation\(problem, c, b\)"):
        mm.custom(primal, X, y, kernel=mm.RBF(2))
    result = mm.solve(mm.custom(with_its_coefficients, X, y, kernel=mm.RBF(2)))
    assert_scores(result, mm.solve(mm.kernel_dual(X, y, C=1, kernel=mm.RBF(2))))


def test_a_dual_is_judged_by_its_alpha_alone():
    model, built_in = mm.custom(dual_spelt(), X, y, C=1), mm.solve(mm.kernel_dual(X, y, C=1), tol=1e-9)
    assert_scores(mm.certify(model, alpha=built_in.alpha), built_in)
    with pytest.raises(mm.InputError, match="alpha alone"):
        mm.certify(model, w=built_in.w, b=built_in.b + 1)
    with pytest.raises(mm.UnsupportedError, match="dual"):
        mm.solve(model, lambda X: (np.zeros(3), 0.0))


@pytest.mark.parametrize("solver", ["auto", "clarabel", "scs"])
def test_the_variables_and_duals_are_those_of_cvxpy(solver, tmp_path):
    def formulation(X, y, radius):
        w, b, slack = (
            cp.Variable(3, name="w"),
            cp.Variable(name="b"),
            cp.Variable(len(y), name="xi", nonneg=True),
        )
        constraints = [cp.multiply(y, X @ w - b) >= 1 - slack, cp.SOC(cp.Constant(radius), w), w[0] == w[1]]
        return cp.Problem(cp.Maximize(-cp.sum_squares(slack)), constraints)

    model = mm.custom(formulation, X, y, params={"radius": 0.5})
    mm.solve(model, solver).save(tmp_path / "m")
    result = mm.load_result(tmp_path / "m")
    assert all(variable.value is None for variable in model.variables.values())
    model.problem.solve("CLARABEL")
    assert (set(result.variables), result.params) == ({"w", "b", "xi"}, {"radius": 0.5})
    assert result.variables["b"] == pytest.approx(-result.b, abs=1e-9)
    for name, value in result.variables.items():
        assert value == pytest.approx(model.variables[name].value, abs=2e-3)
    for ours, constraint in zip(result.duals, model.problem.constraints, strict=True):
        pairs = (
            zip(ours, constraint.dual_value, strict=True)
            if isinstance(constraint, cp.SOC)
            else [(ours, constraint.dual_value)]
        )
        for part, theirs in pairs:
            assert part == pytest.approx(theirs, rel=2e-3, abs=5e-3)
