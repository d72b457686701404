from functools import partial

import cvxpy as cp
import numpy as np
import pytest
from samples import overlapping, solved
from scipy import sparse
from sklearn.svm import LinearSVC

import margin_models as mm
from margin_models.problem.penalties import ElasticNet, Ridge

each_penalty = pytest.mark.parametrize("penalty", [Ridge(), ElasticNet(0.3), ElasticNet(1.0)], ids=repr)
FACTORIES = {
    "hinge": mm.soft_margin,
    "squared_hinge": partial(mm.soft_margin, loss="squared_hinge"),
    "logistic": mm.logistic,
}
each_loss = pytest.mark.parametrize("loss", FACTORIES)


@each_penalty
def test_the_conjugate_is_the_supremum_that_defines_it(penalty):
    v, grid = np.array([0, 0.2, 0.5, 0.99, 1, 1.5, 2]), np.linspace(0, 100, 200_001)
    supremum = (v[:, None] * grid - penalty.value(grid)).max(axis=1)
    assert penalty.conjugate(v) == pytest.approx(np.where(supremum < 40, supremum, np.inf), abs=1e-6)


@each_penalty
@pytest.mark.parametrize("weight", [1, 0.04])
def test_the_cvxpy_expression_is_twice_the_value(penalty, weight):
    w = np.array([-2, 0, 0.5])
    assert penalty.expression(cp.Constant(w), weight).value == pytest.approx(
        2 * weight * penalty.value(abs(w)).sum()
    )


@each_loss
@pytest.mark.parametrize("r", [0.4, 1])
@pytest.mark.parametrize("shape", [(80, 12), (25, 400)])
def test_the_native_answer_is_that_of_a_problem_written_by_hand_with_exact_zeros(loss, r, shape):
    X, y = overlapping(*shape)
    X[:, 3:] = np.random.default_rng(1).normal(size=X[:, 3:].shape)
    weights, w, b = np.linspace(0.5, 2, len(y)), cp.Variable(X.shape[1]), cp.Variable()
    m = cp.multiply(y, X @ w + b)
    losses = {"hinge": cp.pos(1 - m), "squared_hinge": cp.pos(1 - m) ** 2, "logistic": cp.logistic(-m)}[loss]
    by_hand = cp.Problem(
        cp.Minimize((1 - r) / 2 * cp.sum_squares(w) + r * cp.norm1(w) + 0.15 * weights @ losses)
    )
    optimum = by_hand.solve("CLARABEL") * (1 / 0.15 if loss == "logistic" else 2)
    for layout in (np.asarray, sparse.csr_array):
        result = solved(FACTORIES[loss](layout(X), y, C=0.15, l1_ratio=r, sample_weight=weights), "native")
        assert result.objective == pytest.approx(optimum, rel=1e-6)
        assert np.flatnonzero(result.w).tolist() == np.flatnonzero(np.abs(w.value) > 1e-5).tolist()
        assert 0 < np.count_nonzero(result.w) < X.shape[1]


def test_c_means_what_it_does_in_liblinear():
    X, y = overlapping(80, 12)
    peer = LinearSVC("l1", C=0.05, fit_intercept=False, tol=1e-10).fit(X, y)
    ours = mm.SVMClassifier(0.05, loss="squared_hinge", l1_ratio=1, fit_intercept=False).fit(X, y)
    assert ours.coef_ == pytest.approx(peer.coef_, abs=1e-5)


@each_loss
def test_a_path_runs_from_no_weights_to_many_and_saves_iterations(loss):
    model, grid = FACTORIES[loss](*overlapping(60, 200), l1_ratio=1), np.geomspace(1e-3, 30, 20)
    warm = mm.solve_path(model, C=grid, solver="native")
    cold = [mm.solve_path(model, C=C, solver="native")[0] for C in grid]
    assert {result.status for result in warm} == {"optimal"}
    assert [result.objective for result in warm] == pytest.approx(
        [result.objective for result in cold], rel=2e-6
    )
    assert (np.count_nonzero(warm[0].w), np.count_nonzero(warm[-1].w) > 10) == (0, True)
    assert sum(result.iterations for result in warm) < sum(result.iterations for result in cold)


@each_loss
def test_data_that_is_large_and_sparse_both_ways_is_certified(loss):
    X = sparse.random_array((1600, 4000), density=0.006, format="csr", rng=0)
    y = X @ np.random.default_rng(0).normal(size=4000) > 0
    result = solved(FACTORIES[loss](X, y, C=3 if loss == "logistic" else 0.6, l1_ratio=1), "native")
    assert 300 < np.count_nonzero(result.w) < 2500


@pytest.mark.parametrize(
    ("attempt", "cause"),
    [
        (lambda X, y: mm.logistic(X, y, l1_ratio=1.5), "l1_ratio must lie from 0"),
        (lambda X, y: mm.soft_margin(X, y, l1_ratio=np.nan), "l1_ratio must be a finite number"),
        (lambda X, y: mm.logistic(X, y, l1_ratio=0.5, kernel="rbf"), "l1_ratio.*linear kernel"),
        (lambda X, y: mm.kernel_dual(X, y, l1_ratio=0.5), "l1_ratio.*soft_margin and logistic"),
        (lambda X, y: mm.SVMClassifier(l1_ratio=1, kernel="rbf").fit(X, y), "l1_ratio.*linear kernel"),
        (lambda X, y: mm.logistic(X, y, penalty="l1"), "set by l1_ratio"),
        (lambda X, y: mm.run({"data": {"generate": "moons"}, "penalty": "l1"}), "penalty: .*set by l1_ratio"),
        (lambda X, y: mm.run({"data": {"generate": "moons"}, "l1_ratio": -1}), "l1_ratio must lie"),
        (
            lambda X, y: mm.run({"data": {"generate": "moons"}, "formulation": "kernel_dual", "l1_ratio": 1}),
            "l1_ratio.*linear kernel",
        ),
    ],
)
def test_a_penalty_that_cannot_be_had_gets_an_error(attempt, cause):
    with pytest.raises(mm.InputError, match=cause):
        attempt(*overlapping())


def test_it_is_an_axis_a_flag_and_a_field_and_the_table_counts_the_weights(cli):
    rows = mm.run(
        {"data": {"builtin": "breast_cancer", "scale": "standard"}, "l1_ratio": [0, 1], "C": 0.01}
    ).rows
    assert [(row.l1_ratio, row.n_nonzero, row.excess < 1e-6) for row in rows] == [(0, 30, True), (1, 4, True)]
    printed = cli("solve", "breast_cancer", "--l1-ratio", "1").out
    assert ("l1_ratio=1" in printed, "non-zero" in printed) == (True, True)
    assert "set by l1_ratio" in cli("solve", "breast_cancer", "--penalty", "l1").err
