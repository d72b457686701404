"""Factors, groups and a penalty of one's own, through the native solver and the certificate."""

from dataclasses import dataclass, replace
from functools import partial

import cvxpy as cp
import numpy as np
import pytest
from samples import overlapping, solved
from scipy import sparse
from sklearn.datasets import load_breast_cancer

import margin_models as mm
from margin_models.certificate.assessment import Candidate
from margin_models.problem.penalties import ElasticNet, Penalty, Ridge
from margin_models.problem.penalty_sum import PenaltySum

FACTORIES = {
    "hinge": mm.soft_margin,
    "squared_hinge": partial(mm.soft_margin, loss="squared_hinge"),
    "logistic": mm.logistic,
}
LOSSES = {
    "hinge": lambda m: cp.pos(1 - m),
    "squared_hinge": lambda m: cp.pos(1 - m) ** 2,
    "logistic": lambda m: cp.logistic(-m),
}
each_loss = pytest.mark.parametrize("loss", FACTORIES)
GROUPS = ((0, 5), (2, 3, 4), (6, 8, 9))
FACTORS = np.array([2, 0, 0.5, 0.5, 0.5, 2, 3, 1, 3, 3.0])


@dataclass(frozen=True)
class ReverseHuber(Penalty):
    """t up to 1, and (t² + 1)/2 beyond (Owen, 2007)."""

    kink = 1.0

    def value(self, t):
        return t + np.maximum(t - 1, 0) ** 2 / 2

    def conjugate(self, v):
        return np.maximum(v - 1, 0) * (v + 1) / 2

    def smooth_derivatives(self, t):
        return np.maximum(t - 1, 0), 1.0 * (t > 1)

    def expression(self, t, weights):
        return cp.sum(cp.multiply(weights, 2 * cp.abs(t) + cp.pos(cp.abs(t) - 1) ** 2))


def noisy(classes=2):
    random = np.random.default_rng(0)
    X = random.normal(size=(90, 10))
    y = (3 * X[:, 1:5] @ random.normal(size=(4, classes)) + 4 * random.normal(size=(90, classes))).argmax(
        axis=1
    )
    return X, 2 * y - 1 if classes == 2 else y


@pytest.mark.parametrize("term", [Ridge(), ElasticNet(0.4), ReverseHuber()], ids=repr)
def test_the_gradient_closes_fenchels_inequality_and_cvxpy_has_the_same_value(term):
    penalty = PenaltySum(term, FACTORS, GROUPS)
    w = np.linspace(-2, 3, 10)
    places, kinks = penalty.kinks(w.shape)
    v = penalty.smooth_derivatives(w)[0]
    v[places] += kinks.gradient(w[places])
    assert penalty.value(w).sum() + penalty.conjugate(v).sum() == pytest.approx(v @ w, rel=1e-12)
    assert penalty.expression(cp.Constant(w), 0.3).value == pytest.approx(0.6 * penalty.value(w).sum())


@each_loss
@pytest.mark.parametrize("r", [0, 0.5, 1])
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_the_answer_and_its_zeros_are_those_of_a_problem_written_by_hand(loss, r, layout):
    X, y = noisy()
    w, b = cp.Variable(10), cp.Variable()
    blocks = [*map(list, GROUPS), [1], [7]]
    lengths = sum(FACTORS[block[0]] * np.sqrt(len(block)) * cp.norm(w[block]) for block in blocks)
    risk = cp.sum(LOSSES[loss](cp.multiply(y, X @ w + b)))
    by_hand = cp.Problem(cp.Minimize((1 - r) / 2 * (FACTORS @ w**2) + r * lengths + 0.15 * risk))
    optimum = by_hand.solve("CLARABEL") * (1 / 0.15 if loss == "logistic" else 2)
    model = FACTORIES[loss](layout(X), y, C=0.15, l1_ratio=r, penalty_factor=FACTORS, penalty_groups=GROUPS)
    result = solved(model, "native")
    assert result.objective == pytest.approx(optimum, rel=1e-6)
    assert np.flatnonzero(result.w).tolist() == np.flatnonzero(np.abs(w.value) > 1e-5).tolist()
    assert (np.count_nonzero(result.w) < 10) == (r > 0)


@pytest.mark.parametrize(("factory", "classes"), [*((f, 2) for f in FACTORIES.values()), (mm.logistic, 3)])
@pytest.mark.parametrize("layout", [{}, {"factors": FACTORS, "groups": GROUPS}], ids=["uniform", "grouped"])
def test_a_new_penalty_is_one_class_and_is_solved_and_certified(factory, classes, layout):
    X, y = noisy(classes)
    model = replace(factory(X / 4, y, C=0.8), penalty=PenaltySum(ReverseHuber(), **layout))
    result = solved(model, "native")
    optimum = model.problem.solve("CLARABEL")
    assert result.objective == pytest.approx(optimum, rel=1e-6)
    assert (np.abs(result.w).min(), np.abs(result.w).max() > 1) == (0, True)
    assert r"\operatorname{ReverseHuber}" in model._repr_latex_()


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("classes", [2, 3])
def test_groups_of_more_weights_than_a_dense_hessian_holds_are_certified(layout, classes):
    random = np.random.default_rng(0)
    X = random.normal(size=(150, 3000)) * (random.random((150, 3000)) < 0.1)
    groups = np.arange(3000).reshape(-1, 50).tolist()
    model = mm.logistic(layout(X), np.arange(150) % classes, C=5, l1_ratio=1, penalty_groups=groups)
    in_use = solved(model, "native").w.reshape(-1, 50) != 0
    assert np.array_equal(in_use.any(axis=1), in_use.all(axis=1))
    assert (1000 if classes == 2 else 1200) < in_use.sum() < in_use.size


@each_loss
def test_multipliers_that_pull_on_an_unpenalised_feature_prove_no_false_bound(loss):
    """The optimum with that feature held at zero has multipliers that are right in all other ways."""
    X, y = noisy()
    model = FACTORIES[loss](X, y, C=0.05, penalty_factor={1: 0})
    optimum = solved(model, "native").objective
    without = solved(FACTORIES[loss](np.delete(X, 1, axis=1), y, C=0.05), "native")
    certifier = model.certifier(model.linear_features, model.regularisation)
    candidate = Candidate(np.insert(without.w, 1, 0), without.b, without.alpha)
    unit = model.regularisation.penalty_weight
    assert unit * certifier.assess(candidate, 1e-6, lambda: None).lower <= optimum < 0.95 * without.objective


@pytest.mark.parametrize("classes", [2, 3])
def test_an_unpenalised_feature_that_only_one_class_has_leaves_no_minimiser(classes):
    X, y = noisy(classes)
    X[:, 0] = (y == 1) * (np.arange(len(y)) < 30)
    result = mm.solve(mm.logistic(X, y, C=1, penalty_factor={0: 0}))
    assert result.status == "no_minimizer"
    assert (result.w[..., 0].any(), result.w[..., 1:].any()) == (True, False)


@pytest.mark.parametrize("loss", ["hinge", "squared_hinge"])
@pytest.mark.parametrize("r", [0, 1])
def test_unpenalised_features_that_separate_the_classes_cost_nothing(loss, r):
    X, y = overlapping()
    X[:, 0] = y * (1 + X[:, 0] ** 2) + 7
    result = solved(FACTORIES[loss](X, y, C=1, l1_ratio=r, penalty_factor={0: 0}), "native")
    assert (result.objective, result.lower_bound, result.w[1:].any()) == (0, 0, False)


@each_loss
def test_an_unpenalised_feature_that_is_constant_changes_nothing(loss):
    X, y = load_breast_cancer(return_X_y=True)
    X, y = X[::2], y[::2]
    without = solved(FACTORIES[loss](X, y, C=1, l1_ratio=1), "native")
    model = FACTORIES[loss](np.c_[np.full(len(y), 3), X], y, C=1, l1_ratio=1, penalty_factor={0: 0})
    assert solved(model, "native", max_iter=500).objective == pytest.approx(without.objective, rel=2e-6)
