"""The native interior-point method for cvxpy's standard form."""

import tracemalloc

import cvxpy as cp
import numpy as np
import pytest
from literature import FORMULATIONS, hinge, written
from samples import overlapping
from scipy import sparse
from sklearn.datasets import load_breast_cancer, make_blobs

import margin_models as mm
from margin_models.conic.ipm import nonsymmetric_cones
from margin_models.conic.ipm.nonsymmetric_cones import EXPONENTIAL, Nonsymmetric
from margin_models.conic.ipm.symmetric_cones import SecondOrder

X, y = overlapping(120, 5)
NATIVE = "native interior point"
ARROWS = [name for name in FORMULATIONS if name != "support matrix"]


def method_of(model):
    return model.reduction.at(model.regularisation.lam).prover.search.native_method()


def assert_native(result):
    assert (result.status, result.algorithm) == ("optimal", NATIVE), result.message


@pytest.mark.parametrize("name", ARROWS)
def test_it_solves_each_formulation_alone_on_dense_and_sparse_rows(name):
    holes = X * (np.abs(X) > 0.7)
    dense, compressed = (
        mm.solve(mm.custom(FORMULATIONS[name], rows, y)) for rows in (holes, sparse.csr_array(holes))
    )
    for result in (dense, compressed):
        assert_native(result)
        assert result.iterations < 40
    assert dense.objective == pytest.approx(compressed.objective, rel=1e-6)


@pytest.mark.parametrize(
    "name", ["l1", "l2 norm", "l infinity", "group lasso", "fused", "robust", "huber", "logistic"]
)
def test_a_weak_penalty_on_raw_data_is_certified(name):
    assert (
        mm.solve(mm.custom(FORMULATIONS[name], *load_breast_cancer(return_X_y=True), lam=1e4)).status
        == "optimal"
    )


def test_what_it_does_not_take_goes_to_clarabel():
    result = mm.solve(mm.custom(FORMULATIONS["support matrix"], X, y))
    assert (result.status, result.algorithm.startswith("Clarabel"), result.message) == ("optimal", True, "")


def looped(X, y):
    w, b = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b")
    losses = [cp.maximum(1 - t * (x @ w + b), 0.3 * (t * (x @ w + b) - 1)) for x, t in zip(X, y, strict=True)]
    return cp.Problem(cp.Minimize(cp.sum_squares(w) + sum(losses)))


@pytest.mark.parametrize("formulation", [looped, FORMULATIONS["pinball"], FORMULATIONS["logistic"]])
def test_the_core_is_the_classifier_and_each_row_of_x_is_held_once(formulation):
    layout = method_of(mm.custom(formulation, X, y)).system.layout
    assert len(layout.global_columns) == 6
    assert sum(group.rows.U.shape[0] for group in layout.groups) == 120


def test_a_loss_that_spans_all_rows_is_a_border():
    layout = method_of(mm.custom(FORMULATIONS["budget"], X, y)).system.layout
    assert (len(layout.global_columns), len(layout.border)) == (6, 1)


def test_with_more_features_than_rows_the_rows_are_the_border():
    model = mm.custom(FORMULATIONS["l1"], *overlapping(30, 400))
    assert len(method_of(model).system.layout.border) == 30
    assert_native(mm.solve(model))


def test_added_constraints_and_crammer_and_singer_take_the_same_road():
    assert_native(mm.solve(mm.logistic(X, y).subject_to(lambda v: v["w"] >= 0)))
    joint = mm.soft_margin(*make_blobs(160, 3, centers=8, cluster_std=4, random_state=0), multiclass="joint")
    result = mm.solve(joint)
    assert_native(result)
    assert result.objective == pytest.approx(joint.problem.solve("CLARABEL"), rel=1e-6)


def test_a_large_core_with_a_border_is_solved():
    assert_native(mm.solve(mm.custom(FORMULATIONS["robust"], *overlapping(420, 5), kernel="rbf")))


def test_it_keeps_to_its_limits_and_leaves_a_trace():
    model = mm.custom(FORMULATIONS["logistic"], X, y)
    stopped, late, traced = (
        mm.solve(model, max_iter=3),
        mm.solve(model, time_limit=1e-6),
        mm.solve(model, trace=True),
    )
    assert (stopped.status, stopped.iterations, stopped.w.shape) == ("limit", 3, (5,))
    assert (late.status, "time limit" in late.message) == ("limit", True)
    assert (len(traced.trace), traced.trace[-1].gap <= 1e-6) == (traced.iterations, True)
    assert all(point.objective is None or point.objective >= traced.lower_bound for point in traced.trace)


def test_a_path_starts_from_its_neighbours_and_has_the_same_answers():
    grid = np.logspace(-1, 1, 7)
    path = mm.solve_path(mm.custom(FORMULATIONS["l1"], X, y), grid)
    alone = [mm.solve(mm.custom(FORMULATIONS["l1"], X, y, lam=lam)) for lam in grid]
    assert [r.objective for r in path] == pytest.approx([r.objective for r in alone], rel=1e-6)
    assert sum(r.iterations for r in path) < sum(r.iterations for r in alone)


def test_a_neighbour_that_is_far_off_costs_no_steps():
    path = mm.solve_path(mm.custom(FORMULATIONS["distance weighted"], X, y), [1e-5, 1e4])
    alone = mm.solve(mm.custom(FORMULATIONS["distance weighted"], X, y, lam=1e4))
    assert_native(path[1])
    assert path[1].iterations <= alone.iterations


def test_memory_grows_with_the_rows_alone():
    least_squares, peaks = written(lambda m, w, X, lam: [cp.sum_squares(w) + cp.sum_squares(1 - m)]), []
    for rows in (2000, 20_000):
        model = mm.custom(least_squares, *overlapping(rows, 10))
        tracemalloc.start()
        assert_native(mm.solve(model))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < min(12 * peaks[0], 40 * model.data.X.nbytes)


def test_a_bound_on_a_long_sum_of_squares_is_certified():
    bounded = written(
        lambda m, w, X, lam: [cp.norm1(w) + hinge(m) / 1e4, cp.sum_squares(1 - m) <= 0.7 * len(X)]
    )
    assert_native(mm.solve(mm.custom(bounded, *overlapping(8000, 3))))


def barrier_of(alpha, t, p, q):
    if alpha == EXPONENTIAL:
        return -np.log((p * np.log(q / p) - t) * p * q)
    return -np.log((p ** (2 * alpha) * q ** (2 - 2 * alpha) - t**2) * p ** (1 - alpha) * q**alpha)


def times_hessian(cone, v):
    product = np.empty(len(v))
    cone.multiply(v, product)
    return product


@pytest.mark.parametrize("alpha", [EXPONENTIAL, 0.1, 0.3, 0.5, 0.8])
def test_a_barriers_derivatives_agree_with_differences(alpha):
    cone = Nonsymmetric(np.arange(3).reshape(3, 1), np.array([alpha]))
    random, h = np.random.default_rng(0), 1e-5
    s, z, u, v = (cone.centre()[:, 0] * size + 0.1 * random.normal(size=3) for size in (1, 1, 0, 0))

    def centring(point, mu, ds, dz):
        target = np.zeros(3)
        cone.scale(point, z)
        cone.add_centring(mu, ds, dz, target)
        return target

    def gradient(point):
        return -centring(point, 1.0, 0 * u, 0 * u)

    def hessian_times_v(point):
        return (gradient(point + h * v) - gradient(point - h * v)) / (2 * h)

    slope = (barrier_of(alpha, *(s + h * u)) - barrier_of(alpha, *(s - h * u))) / (2 * h)
    assert gradient(s) @ u == pytest.approx(slope, rel=1e-6)
    change = (hessian_times_v(s + 100 * h * u) - hessian_times_v(s - 100 * h * u)) / (200 * h)
    assert centring(s, 0.0, u, hessian_times_v(s)) == pytest.approx(change / 2, abs=1e-7)
    assert times_hessian(cone, s) == pytest.approx(z)
    if alpha == EXPONENTIAL:
        shadow = nonsymmetric_cones._exponential_shadow(tuple(z))
    else:
        shadow = nonsymmetric_cones._power_shadow(tuple(z), alpha)
    assert -gradient(np.array(shadow)) == pytest.approx(z, abs=1e-6)


@pytest.mark.parametrize("length", [1, 3, 30])
def test_a_second_order_cones_hessian_is_its_scaling_in_either_form(length):
    random, cone = np.random.default_rng(0), SecondOrder(np.arange(length).reshape(-1, 1))
    s, z, v = (cone.centre()[:, 0] * size + random.normal(size=length) for size in (4, 4, 0))
    hessian = cone.scale(s, z)
    if cone.has_root:
        H = hessian.root[..., 0].T @ hessian.root[..., 0]
    else:
        edges = hessian.vectors[..., 0]
        H = hessian.diagonal * np.eye(length) + edges.T @ (hessian.weights * edges)
    assert H @ v == pytest.approx(times_hessian(cone, v))
    assert H @ s == pytest.approx(z)
