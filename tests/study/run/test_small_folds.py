"""A small fold's path is solved and certified at once. One solve at a time is the judge of that."""

import numpy as np
import pytest
from samples import overlapping

import margin_models as mm
from margin_models.certificate.path_bounds import path_bounds
from margin_models.solvers.native import whole_path
from margin_models.study.run import fit

X, y = overlapping(n=70, d=3)
C = np.array([1e-3, 0.3, 10, 1e4])
MODELS = {
    "hinge": {},
    "squared hinge": {"loss": "squared_hinge"},
    "no intercept": {"intercept": False},
    "class weights": {"class_weight": {1: 5, -1: 0.5}},
}
each_model = pytest.mark.parametrize("options", MODELS.values(), ids=MODELS)


def search(**changes):
    problem = {
        "data": {"X": X, "y": y, "scale": "standard", "weights": np.arange(70) % 4},
        "formulation": "kernel_dual",
        "kernel": {"name": "rbf", "gamma": 0.5},
        "C": [10, 0.01, 1],
        "tol": 1e-9,
        "select": {"folds": 3, "metric": "roc_auc", "threshold": {"sensitivity": 0.7}},
        "evaluate": {"folds": 3, "metrics": ["roc_auc", "f1"]},
    }
    return mm.run(problem | changes)


def assert_alike(one, other):
    assert [row.cv_score for row in one.rows] == pytest.approx([row.cv_score for row in other.rows])
    assert [record.scores for record in one.comparison] == [record.scores for record in other.comparison]
    np.testing.assert_allclose(one.predictions["score"], other.predictions["score"], atol=1e-4)
    assert all(record.certified for record in one.comparison)


@pytest.fixture
def together(monkeypatch):
    """How many values each call has certified."""
    counts = []
    original = fit.outcomes_together

    def counting(*arguments):
        outcomes = original(*arguments)
        counts.append(len(outcomes))
        return outcomes

    monkeypatch.setattr(fit, "outcomes_together", counting)
    return counts


@each_model
def test_the_scores_are_those_of_one_solve_at_a_time(options, together):
    at_once = search(**options)
    assert max(together) == 3
    together.clear()
    singly = search(**options, max_iter=10**9)
    assert max(together) == 0
    assert_alike(at_once, singly)


def test_a_wrong_answer_is_not_certified_but_solved_again(together, monkeypatch):
    expected = search()
    solve = whole_path.solve_whole_path

    def spoiled(*arguments):
        path = solve(*arguments)
        path[0] *= 0.9
        return path

    monkeypatch.setattr(whole_path, "solve_whole_path", spoiled)
    together.clear()
    assert_alike(search(), expected)
    assert max(together) == 2


@each_model
@pytest.mark.parametrize(
    "kernel", [mm.RBF(1e-6), mm.RBF(0.5), mm.Polynomial(degree=3, gamma=1, coef0=1)], ids=repr
)
def test_the_bounds_hold_whatever_is_proposed(options, kernel):
    random = np.random.default_rng(0)
    models = [mm.kernel_dual(X, y, C=value, kernel=kernel, **options) for value in C]
    results = [mm.solve(model) for model in models]
    model = models[0]
    features = model.kernel_features().held()
    data = model.data
    C_per_row = np.outer(C, data.weights)
    ceilings = C_per_row * model.loss.domain[1]
    shifts = model.loss.dual_curvature / C_per_row
    optimal = whole_path.solve_whole_path(features.K, data.y, ceilings, shifts, data.intercept, 1e-9)
    is_positive = model.data.y > 0
    proposals = [optimal, 1.001 * optimal, -optimal, optimal * is_positive, 0 * optimal]
    proposals += [optimal * (1 - size * is_positive) for size in (1e-12, 1e-7, 1e-3)]
    proposals += [optimal * random.uniform(1 - size, 1, optimal.shape) for size in (1e-9, 1e-4, 1)]
    for c in proposals:
        with np.errstate(all="ignore"):
            bounds = path_bounds(features, model.data, model.loss, C, c)
        assert np.all(bounds.lower <= [result.upper_bound for result in results])
        margins = model.data.y * (c @ features.K + bounds.b[:, None])
        losses = model.loss.value(margins) @ model.data.weights
        objective = np.vecdot(c, c @ features.K) + 2 * C * losses
        assert np.all(bounds.upper >= objective)
        is_certified = bounds.within(1e-6)
        best = np.array([result.upper_bound for result in results])
        assert np.all(objective[is_certified] <= best[is_certified] * (1 + 1e-6))
    assert path_bounds(features, model.data, model.loss, C, optimal).within(1e-6)[:2].all()


def test_a_fold_whose_optimum_is_zero_does_not_score_its_rounding():
    random = np.random.default_rng(0)
    data = {"X": random.normal(size=(120, 1)), "y": np.arange(120) % 5 == 0}
    kernel = {"name": "polynomial", "degree": 2, "gamma": 1, "coef0": 1}
    problem = {"data": data, "formulation": "kernel_dual", "kernel": kernel, "C": [0.1, 1]}
    study = mm.run(problem | {"select": {"folds": 3, "metric": "roc_auc"}})
    assert [row.cv_score for row in study.rows] == [0.5, 0.5]
