"""An optimum of w = 0 is returned exactly, and a w that is only small is left alone."""

import cvxpy as cp
import numpy as np
import pytest
from scipy import sparse

import margin_models as mm
from margin_models.solving import zero_weights

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(80, 3))
SIGNAL = X @ [1, -0.7, 1] + 0.5 * RANDOM.normal(size=80)
BALANCED = np.where(np.median(SIGNAL) < SIGNAL, 1, -1)
UNEVEN = np.where(np.quantile(SIGNAL, 0.7) < SIGNAL, 1, -1)  # 24 against 56
NOISE = np.where(np.arange(80) < 12, 1, -1)
THREE = np.arange(80) % 3
XOR = np.array([[0.1, 0.1], [0.7, 0.7], [0.1, 0.7], [0.7, 0.1]]), np.array([1, 1, -1, -1])
PULL = X.T @ BALANCED / 2  # minus the logistic loss's gradient at 0
HINGE = "sum(pos(1 - margins))"
LOGISTIC = "sum(logistic(-margins))"
NU = {
    "minimize": "sum_squares(w) / 2 - 0.1 * rho + mean(slack)",
    "subject_to": ["margins >= rho - slack", "slack >= 0"],
    "variables": {"rho": 1, "slack": "n"},
}
ROBUST = {
    "minimize": "2 * price + mean(maximum(0, 1 - margins, 1 + margins - price))",
    "subject_to": ["norm(w) <= price"],
    "variables": {"price": 1},
}


def dual(X, y, C):
    alpha = cp.Variable(len(y), name="alpha")
    objective = cp.sum(alpha) - cp.sum_squares(X.T @ cp.multiply(alpha, y)) / 2
    return cp.Problem(cp.Maximize(objective), [alpha >= 0, alpha <= C, alpha @ y == 0])


def nuclear(w, margins):
    return 1000 * cp.normNuc(cp.reshape(w, (3, 1), order="F")) + cp.sum(cp.pos(1 - margins))


def ranking(w, scores, y):
    return 1000 * cp.norm(w) + cp.logistic(cp.mean(scores[y < 0]) - cp.mean(scores[y > 0]))


def weights_of(result):
    return result.coefficients if result.w is None else result.w


def near_the_threshold(share):
    return mm.custom(f"norm(w) + C * {LOGISTIC}", X, BALANCED, C=share / np.linalg.norm(PULL))


# Each has its model, and the b that is best beside w = 0.
ZERO = {
    "norm": (lambda: mm.custom(f"1000 * norm(w) + {LOGISTIC}", X, BALANCED), 0),
    "norm, uneven": (lambda: mm.custom(f"1000 * norm(w) + {LOGISTIC}", X, UNEVEN), np.log(24 / 56)),
    "b in an interval": (lambda: mm.custom(f"1000 * pnorm(w, 3) + {HINGE}", X, BALANCED), 0),
    "groups": (lambda: mm.custom(f"1000 * (norm(w[:2]) + abs(w[2])) + {HINGE}", X, UNEVEN), -1),
    "squares": (lambda: mm.custom("1000 * norm1(w) + sum_squares(1 - margins)", X, UNEVEN), -0.4),
    "just before the threshold": (lambda: near_the_threshold(0.9999), 0),
    "semidefinite": (lambda: mm.custom(nuclear, X, BALANCED), 0),
    "below the least nu": (lambda: mm.custom(NU, X, NOISE), 0),
    "robust": (lambda: mm.custom(ROBUST, X, BALANCED), 0),
    "ridge on noise": (lambda: mm.custom(f"norm(w) ** 2 + {HINGE}", X, NOISE), -1),
    "singular kernel": (
        lambda: mm.custom(f"sum_squares(w) + {HINGE}", X[:, :2], NOISE, kernel=mm.Polynomial(2)),
        -1,
    ),
    "b left free": (lambda: mm.custom(ranking, X, UNEVEN), -1),
    "symmetric": (lambda: mm.custom(f"sum_squares(w) + {LOGISTIC}", *XOR), 0),
    "dual": (lambda: mm.custom(dual, X, NOISE, C=1), -1),
    "kernel": (lambda: mm.custom(f"1000 * norm(w) + {HINGE}", X, BALANCED, kernel="rbf"), 0),
    "joint formula": (
        lambda: mm.custom(f"1000 * sum(abs(w)) + {HINGE}", X[:78], THREE[:78], multiclass="joint"),
        0,
    ),
    "Crammer and Singer": (lambda: mm.soft_margin(X, THREE, multiclass="joint", l1_ratio=1, C=1e-3), 0),
    "lasso": (lambda: mm.logistic(X, BALANCED, l1_ratio=1, C=0.999 / np.abs(PULL).max()), 0),
    "weights": (lambda: mm.logistic(X, UNEVEN, l1_ratio=0.5, C=0.01, class_weight="balanced"), 0),
    "multinomial": (lambda: mm.logistic(X[:78], THREE[:78], l1_ratio=1, C=0.01), 0),
    "L1 hinge": (lambda: mm.soft_margin(sparse.csr_array(X), UNEVEN, l1_ratio=1, C=0.02), -1),
    "grouped hinge": (lambda: mm.soft_margin(X, UNEVEN, l1_ratio=1, C=0.02, penalty_groups=[[0, 1]]), -1),
    "hinge on noise": (lambda: mm.soft_margin(X, NOISE, C=1e-9), -1),
    "polynomial": (lambda: mm.kernel_dual(X[:, :2], NOISE, C=1, kernel=mm.Polynomial(2)), -1),
    "one against the rest": (lambda: mm.soft_margin(X, THREE, multiclass="ovr", l1_ratio=1, C=1e-3), -1),
    "symmetric, built in": (lambda: mm.logistic(*XOR), 0),
}
SMALL = {
    "ridge": lambda: mm.custom(f"sum_squares(w) + 1e-9 * {HINGE}", X, UNEVEN),
    "squared norm": lambda: mm.custom(f"norm(w) ** 2 + 1e-9 * {HINGE}", X, UNEVEN),
    "squared norm, beyond the path's end": lambda: mm.custom(
        f"norm(w) ** 2 + 1e-15 * {LOGISTIC}", X, BALANCED
    ),
    "squared L1 norm": lambda: mm.custom(f"norm1(w) ** 2 + 1e-9 * {HINGE}", X, BALANCED),
    "a power near 1": lambda: mm.custom(f"sum(abs(w) ** 1.125) + 1e-3 * {LOGISTIC}", X, BALANCED),
    "one weight under a ridge": lambda: mm.custom(
        f"norm1(w[:2]) + w[2] ** 2 + 1e-9 * {LOGISTIC}", X, BALANCED
    ),
    "just past the threshold": lambda: near_the_threshold(1 + 1e-6),
    "huge units": lambda: mm.custom(f"norm(w) + {LOGISTIC}", 1e9 * X, BALANCED),
    "tiny units": lambda: mm.custom(f"norm(w) ** 2 + {LOGISTIC}", 1e-9 * X, UNEVEN),
    "tiny margin": lambda: mm.custom("norm1(w) + sum(pos(1e-9 - margins))", X, BALANCED),
    "dual": lambda: mm.custom(dual, X, UNEVEN, C=1e-9),
    "logistic": lambda: mm.logistic(X, UNEVEN, C=1e-9),
    "hinge": lambda: mm.soft_margin(X, UNEVEN, C=1e-9),
    "lasso": lambda: mm.logistic(X, BALANCED, l1_ratio=1, C=1.001 / np.abs(PULL).max()),
    "kernel": lambda: mm.kernel_dual(X, NOISE, C=1e-9, kernel="rbf"),
}


@pytest.mark.parametrize("name", ZERO)
def test_every_solver_gives_the_same_classifier_where_the_optimum_is_zero(name):
    make, b = ZERO[name]
    results = [mm.solve(make(), solver) for solver in ("auto", "clarabel", "scs")]
    for result in results:
        assert result.status == "optimal"
        assert not weights_of(result).any()
        assert np.array_equal(result.b, results[0].b)
        assert result.b == pytest.approx(b, rel=1e-5, abs=0)


@pytest.mark.parametrize("solver", ["libsvm", "liblinear", "osqp"])
def test_other_libraries_give_zero_too(solver):
    result = mm.solve(mm.soft_margin(X, NOISE), solver)
    assert (result.status, result.w.tolist(), result.b) == ("optimal", [0, 0, 0], -1)
    assert np.abs(result.coefficients @ X).max() < 1e-9 * result.alpha.sum()


@pytest.mark.parametrize("name", SMALL)
def test_a_small_w_stays(name):
    result = mm.solve(SMALL[name]())
    assert result.status == "optimal"
    assert weights_of(result).any()


def test_the_bounds_and_the_variables_are_those_of_the_zero_classifier():
    result = mm.solve(mm.custom(ROBUST, X, UNEVEN), "scs")
    margins = UNEVEN * result.b
    price = result.variables["price"]
    by_hand = 2 * price + np.maximum(np.maximum(1 - margins, 0), 1 + margins - price).mean()
    assert not result.variables["w"].any()
    assert result.variables["b"] == result.b
    assert result.lower_bound <= 1 <= by_hand <= result.upper_bound
    assert result.duals[0] == pytest.approx(1.5, abs=0.5)


def test_a_path_is_zero_up_to_the_threshold_and_no_further():
    grid = np.array([0.01, 0.99, 1.01, 100]) / np.linalg.norm(PULL)
    path = mm.solve_path(near_the_threshold(1), C=grid)
    assert [result.w.any() for result in path] == [False, False, True, True]


def test_an_answer_from_elsewhere_is_judged_as_it_is():
    model = mm.soft_margin(X, NOISE)
    w = np.full(3, 1e-12)
    for result in (mm.certify(model, w=w), mm.solve(model, lambda X: (w, -1.0))):
        assert result.status == "optimal"
        assert result.w == pytest.approx(w, rel=1e-6, abs=0)


def test_a_solver_that_was_stopped_gets_no_credit_for_zero():
    result = mm.solve(mm.custom(f"1000 * norm(w) + {LOGISTIC}", X, UNEVEN), max_iter=3)
    assert result.status == "limit"


@pytest.mark.parametrize("C", [1e-5, 1])
def test_a_w_that_is_plainly_not_zero_costs_no_further_solve(C, monkeypatch):
    for name in ("end_of_path", "null_models", "least_pressing_multipliers"):
        monkeypatch.delattr(zero_weights, name)
    texts = (f"sum_squares(w) + C * {HINGE}", f"sum_squares(w) + square(b) + C * {HINGE}")
    formulas = [mm.custom(text, X, BALANCED, C=C) for text in texts]
    for model in (*formulas, mm.soft_margin(X, BALANCED, C=C), mm.logistic(X, UNEVEN, C=C)):
        assert mm.solve(model).status == "optimal"


def test_a_study_scores_no_noise():
    def strong(w, margins, C):
        return cp.norm(w) + C * cp.sum(cp.logistic(-margins))

    problem = {
        "data": mm.load(X=X[:, :1], y=NOISE),
        "formulation": [strong, "soft_margin"],
        "C": [1e-4, 1e-3],
        "select": {"folds": 3, "metric": "roc_auc"},
    }
    assert [row["cv_score"] for row in mm.run(problem).rows] == [0.5] * 4
