import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import overlapping, separable, solved

import margin_models as mm
from margin_models.problem.kernel_span import Span

RBF = mm.RBF(0.3)
SUBSPACE = "native Newton in a growing subspace"


@given(
    seed=st.integers(0, 10_000),
    loss=st.sampled_from(["hinge", "squared_hinge"]),
    kernel=st.sampled_from([mm.RBF(1e-4), RBF, mm.RBF(30), mm.Polynomial(0.5, 2, 1)]),
    intercept=st.booleans(),
    repeats=st.booleans(),
)
def test_a_path_by_active_sets_has_the_objectives_of_single_solves(seed, loss, kernel, intercept, repeats):
    X, y = overlapping(40, 3, seed)
    if repeats:  # Some twice with their own label, and some with the other.
        X, y = np.r_[X, X[:20]], np.r_[y, y[:10], -y[10:20]]
    grid, options = [0.01, 1, 1000], {"kernel": kernel, "loss": loss, "intercept": intercept}
    path = mm.solve_path(mm.kernel_dual(X, y, C=1, **options), C=grid, solver="native")
    for C, warm in zip(grid, path, strict=True):
        cold = solved(mm.kernel_dual(X, y, C=C, **options), "native")
        assert warm.algorithm != cold.algorithm
        assert (warm.status, warm.objective) == ("optimal", pytest.approx(cold.objective, rel=2e-6))


def test_active_sets_find_the_hard_margins_exact_support_vectors():
    X, y = separable(700, 3)
    result = solved(mm.kernel_dual(X, y, kernel=RBF), "native")
    margins = y * result.decision_function(X)
    assert margins[result.support] == pytest.approx(1, abs=1e-7)
    assert np.delete(margins, result.support).min() > 1 + 1e-7


def test_a_span_holds_the_rows_and_sums_that_it_took_in():
    X, y = overlapping(300)
    kernel = mm.logistic(np.r_[X, X], np.r_[y, y], kernel=RBF).kernel_features().held()
    span, c = Span(kernel), np.random.default_rng(0).normal(size=600)
    span.take_in_rows(50, np.arange(600) < 100, lambda: None)
    assert span.take_in_sum(c, kernel.K @ c) > 0
    rest = kernel.K - span.coordinates @ span.coordinates.T
    assert np.linalg.eigvalsh(rest).min() > -1e-8
    assert rest @ c == pytest.approx(0, abs=1e-7)
    assert span.outside == pytest.approx(np.diagonal(rest), abs=1e-10)
    assert np.count_nonzero(span.outside[:100] < 1e-10) == span.rank - 1
    assert span.take_in_sum(c, kernel.K @ c) == 0


@pytest.mark.parametrize("kernel", [RBF, mm.RBF(20), mm.Polynomial(0.2, 2, 1)])
@pytest.mark.parametrize("intercept", [True, False])
def test_a_subspace_gives_the_logistic_answers_of_the_whole_matrix(kernel, intercept, monkeypatch):
    X, y = overlapping(450)
    weights = np.random.default_rng(0).uniform(0.1, 3, 450)
    model = mm.logistic(X, y, kernel=kernel, intercept=intercept, sample_weight=weights)
    path = mm.solve_path(model, C=[0.01, 1, 30], solver="native")
    assert [(result.status, result.algorithm) for result in path] == [("optimal", SUBSPACE)] * 3
    monkeypatch.setattr("margin_models.solvers.native.native_solver.suits_a_subspace", lambda problem: False)
    for result, whole in zip(path, mm.solve_path(model, C=[0.01, 1, 30], solver="native"), strict=True):
        assert whole.algorithm == "native Newton"
        assert max(result.lower_bound, whole.lower_bound) <= min(result.upper_bound, whole.upper_bound)


def test_the_squared_hinge_takes_a_subspace_only_while_most_rows_are_in_play():
    model = mm.kernel_dual(*separable(3600, 3), C=1, kernel=RBF, loss="squared_hinge")
    many, few = mm.solve_path(model, C=[1e-4, 10], solver="native")
    assert (many.status, many.algorithm) == ("optimal", SUBSPACE)
    assert (few.status, few.algorithm) == ("optimal", "native SMO and active sets")


@pytest.mark.parametrize("C", [1e5, 1e8])
@pytest.mark.parametrize("gamma", [2, 20])
def test_a_subspace_certifies_a_large_c_with_a_narrow_kernel(C, gamma):
    result = solved(mm.logistic(*overlapping(600, 3), C=C, kernel=mm.RBF(gamma)), "native")
    assert result.algorithm == SUBSPACE


def test_newtons_method_finishes_what_a_subspace_leaves(monkeypatch):
    monkeypatch.setattr("margin_models.solvers.native.subspace._MOST_PRODUCTS", 2)
    result = solved(mm.logistic(*overlapping(450), C=3e5, kernel=RBF), "native", tol=1e-6)
    assert result.algorithm == "native Newton"


def test_a_subspace_that_runs_out_of_iterations_still_gives_true_bounds():
    model = mm.logistic(*overlapping(450), C=10, kernel=RBF)
    stopped = mm.solve(model, "native", max_iter=3)
    assert (stopped.status, stopped.iterations) == ("limit", 3)
    assert stopped.lower_bound < solved(model, "native").objective < stopped.upper_bound


@pytest.mark.parametrize("gamma", [0.5, 2, 8])
def test_newtons_method_does_not_go_on_stepping_in_its_own_rounding(gamma):
    X, y = overlapping(120, 13)
    for C in (8, 512, 32768):
        assert solved(mm.kernel_dual(X / 2, y, C=C, kernel=mm.RBF(gamma)), "native").iterations < 100
