"""The multinomial's bounds beside ball arithmetic, where only allowances for rounding keep them true."""

import math

import numpy as np
import pytest
from flint import arb, ctx
from samples import solved
from sklearn.datasets import load_iris

import margin_models as mm
from margin_models.certificate.assessment import Candidate
from margin_models.certificate.fenchel_bounds import gain_below, lower_bound
from margin_models.problem.labelling import ManyClasses
from margin_models.problem.losses import Softmax
from margin_models.problem.risk import Risk


@pytest.fixture(autouse=True)
def _high_precision():
    with ctx.workprec(200):
        yield


def balls(values):
    return np.vectorize(lambda value: arb(float(value)), otypes=[object])(values)


def true_objective(X, y, W, b):
    """At C = 1, and doubled as the certificate's bounds are."""
    scores = balls(X) @ balls(W) + balls(b)
    losses = (sum(s.exp() for s in row).log() - row[label] for row, label in zip(scores, y, strict=True))
    return (balls(W) ** 2).sum() + 2 * sum(losses)


@pytest.mark.parametrize("seed", range(8))
def test_the_upper_bound_allows_for_scores_that_cancel(seed):
    random = np.random.default_rng(seed)
    huge = 1e12 * random.normal(size=(30, 1))
    X = np.c_[huge, random.normal(size=(30, 1)) - huge]
    y = np.arange(30) % 3
    W = np.tile(random.normal(size=3), (2, 1))
    model = mm.logistic(X, y, C=1, intercept=False)
    certifier = model.certifier(model.linear_features, model.regularisation)
    upper = certifier.assess(Candidate(W, np.zeros(3), np.zeros((30, 2))), 1e-6, lambda: None).upper
    truth = true_objective(X, y, W, np.zeros(3))
    assert truth < upper < 1.1 * truth


@pytest.mark.parametrize("classes", [3, 40])
def test_the_entropy_is_rounded_down_even_where_a_rows_class_has_almost_no_probability(classes):
    random = np.random.default_rng(0)
    risk = Risk(Softmax(classes), 1.0, np.ones(1))
    for _ in range(50):
        alpha = (1 - 1e-12) * random.dirichlet(np.full(classes - 1, 0.02), size=1).clip(1e-200)
        p = balls(alpha[0])
        entropy = -sum(share * share.log() for share in [*p, 1 - p.sum()])
        assert entropy - 1e-11 < gain_below(risk, alpha, 0.0, alpha.sum(axis=1)) < entropy


@pytest.mark.parametrize("seed", range(8))
def test_what_is_left_of_the_imbalance_between_classes_is_bounded(seed):
    y = np.arange(300) % 3
    labelling = ManyClasses(y, 3)
    alpha = labelling.balanced(np.random.default_rng(seed).random((300, 2)))
    flows = balls(labelling.by_class(alpha))
    excess = sum(abs(flows[y == k].sum() - flows[:, k].sum()) for k in range(3)) / 2
    assert 0 < excess < labelling.shortfall(alpha, accurately=False).stray < 1e-10


def test_flows_that_do_not_balance_are_charged_for_it():
    """With no features, even flows have more entropy than the optimum, which knows the classes' shares."""
    y = np.repeat([0, 1, 2], [80, 10, 10])
    model = mm.logistic(np.zeros((100, 1)), y, C=1)
    problem = model.core(model.linear_features, model.regularisation)
    even = np.full((100, 2), 1 / 3)
    optimum = -2 * (80 * math.log(0.8) + 20 * math.log(0.1))
    shortfall = problem.labelling.shortfall(even, accurately=False)
    assert lower_bound(problem, even, shortfall, accurately=False).lower <= optimum < 200 * math.log(3)


@pytest.mark.parametrize("options", [{}, {"l1_ratio": 1}, {"kernel": "rbf"}, {"penalty_factor": {1: 0}}])
@pytest.mark.parametrize("solver", ["native", "clarabel"])
def test_the_intercepts_sum_to_zero_in_the_callers_units(options, solver):
    X, y = load_iris(return_X_y=True)
    result = solved(mm.logistic(X[::2] + 100, y[::2], C=1, **options), solver)
    assert abs(result.b.sum()) <= 1e-12 * np.abs(result.b).max()
