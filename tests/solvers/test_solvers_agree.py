"""One suite over formulation × backend."""

from functools import partial

import numpy as np
import pytest
from samples import CVXPY_SOLVERS, linear_objective, overlapping, pairs, separable, solved
from scipy import sparse
from scipy.optimize import brentq
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

import margin_models as mm

EXACT_BACKENDS = ["native", *CVXPY_SOLVERS, "libsvm", "sklearn", "coordinate"]
RBF, CUBIC = mm.RBF(0.3), mm.Polynomial(0.5, 3, 1)
# Within a family, every formulation has the same optimum as the first.
FAMILIES = {
    "hard": (separable, [mm.hard_margin, mm.max_margin, mm.kernel_dual, mm.representer]),
    "hinge": (overlapping, [partial(f, lam=2) for f in (mm.soft_margin, mm.kernel_dual, mm.representer)]),
    "squared": (
        overlapping,
        [partial(f, lam=2, loss="squared_hinge") for f in (mm.soft_margin, mm.kernel_dual, mm.representer)],
    ),
    "rbf": (overlapping, [partial(f, C=2, kernel=RBF) for f in (mm.kernel_dual, mm.representer)]),
    "rbf hard": (separable, [partial(f, kernel=RBF) for f in (mm.kernel_dual, mm.representer)]),
    "cubic": (overlapping, [partial(mm.kernel_dual, C=0.1, kernel=CUBIC)]),
    "logistic": (overlapping, [partial(mm.logistic, lam=0.3)]),
    "l1 hinge": (overlapping, [partial(mm.soft_margin, lam=0.3, l1_ratio=1)]),
    "elastic squared": (overlapping, [partial(mm.soft_margin, lam=0.3, l1_ratio=0.5, loss="squared_hinge")]),
    "l1 logistic": (overlapping, [partial(mm.logistic, lam=3, l1_ratio=1)]),
    "elastic logistic": (overlapping, [partial(mm.logistic, lam=3, l1_ratio=0.5)]),
    "rbf logistic": (overlapping, [partial(mm.logistic, lam=0.3, kernel=RBF)]),
}
CASES = [(family, index) for family, (_, factories) in FAMILIES.items() for index in range(len(factories))]


def model_of(case):
    data, factories = FAMILIES[case[0]]
    return factories[case[1]](*data())


def on_two_rows(factory):
    return factory([[-1.0], [1.0]], [-1, 1])


@pytest.mark.parametrize(("case", "solver"), pairs(CASES, EXACT_BACKENDS, model_of), ids=str)
def test_every_backend_reaches_the_optimum_that_cvxpy_finds_alone(case, solver):
    (data, factories), index = FAMILIES[case[0]], case[1]
    X, y = data()
    result = solved(factories[index](X, y), solver)
    assert result.objective == pytest.approx(factories[0](X, y).problem.solve("CLARABEL"), rel=2e-6)
    assert result.lower_bound <= result.objective


@pytest.mark.parametrize(
    ("family", "solver"),
    pairs(
        ["hinge", "squared", "rbf", "logistic", "elastic squared", "l1 logistic"],
        ["native", "clarabel", "osqp", "coordinate"],
        lambda family: model_of((family, 0)),
    ),
)
def test_weights_sparse_rows_and_no_intercept_pose_the_same_problem_everywhere(family, solver):
    X, y = overlapping()
    options = {"sample_weight": np.linspace(0.2, 3, len(y)), "class_weight": {1: 2}, "intercept": False}
    for factory in FAMILIES[family][1]:
        result = solved(factory(sparse.csr_array(X), y, **options), solver)
        assert result.b == 0
        assert result.objective == pytest.approx(factory(X, y, **options).problem.solve("CLARABEL"), rel=2e-6)


@pytest.mark.parametrize(("family", "index"), CASES)
def test_the_problem_is_dpp(family, index):
    data, factories = FAMILIES[family]
    assert factories[index](*data()).problem.is_dcp(dpp=True)


@pytest.mark.parametrize(("factory", "solver"), pairs(FAMILIES["hard"][1], EXACT_BACKENDS, on_two_rows))
def test_two_points_are_split_by_their_bisector(factory, solver):
    result = solved(factory([[0, 0], [3, 4], [9, 9]], ["a", "b", "b"]), solver)
    scale = 2.5 if factory is mm.max_margin else 1
    assert result.margin == pytest.approx(2.5, rel=1e-5)
    assert [*result.w, result.b] == pytest.approx(scale * np.array([0.24, 0.32, -1]), abs=2e-3)
    assert result.alpha == pytest.approx(scale * np.array([0.08, 0.08, 0]), abs=1e-3)
    assert result.support.tolist() == [0, 1]


CLOSED_FORMS = {
    mm.soft_margin: 0.5,
    partial(mm.soft_margin, loss="squared_hinge"): 0.5,
    mm.logistic: brentq(lambda w: w - 2 / (1 + np.exp(w)), 0, 2),
}


@pytest.mark.parametrize(("factory", "solver"), pairs(CLOSED_FORMS, EXACT_BACKENDS, on_two_rows))
def test_a_symmetric_pair_matches_its_closed_form(factory, solver):
    result = solved(factory([[-1.0], [1.0]], [-1, 1], lam=0.5), solver)
    assert [*result.w, result.b] == pytest.approx([CLOSED_FORMS[factory], 0], abs=2e-3)


def test_where_a_range_of_b_is_optimal_its_midpoint_is_taken():
    result = mm.solve(mm.soft_margin([[-1.0], [1.0]], [-1, 1], lam=0.5))
    assert result.b_interval == pytest.approx((-0.5, 0.5))


@pytest.mark.parametrize("solver", ["native", *CVXPY_SOLVERS])
@pytest.mark.parametrize("factory", [mm.separability, mm.hard_margin, mm.kernel_dual])
def test_overlapping_classes_get_a_witness(factory, solver):
    pytest.importorskip({"highs": "highspy", "native": "numpy"}.get(solver, solver))
    X, y = overlapping()
    result = mm.solve(factory(X, y), solver)
    assert result.status == "not_separable"
    assert result.witness.min() >= 0
    assert [result.witness[y == side].sum() for side in (-1, 1)] == pytest.approx([1, 1])
    assert (result.witness * y) @ X == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly"])
def test_svc_agrees_at_tight_tolerance_with_the_same_default_gamma(kernel):
    X, y = overlapping()
    peer = SVC(C=1, kernel=kernel, tol=1e-10).fit(X, y)
    result = mm.solve(mm.kernel_dual(X, y, C=1, kernel=kernel))
    assert result.decision_function(X) == pytest.approx(peer.decision_function(X), abs=1e-4)
    assert set(result.support) == set(peer.support_)


def test_newton_cholesky_agrees_at_tight_tolerance():
    X, y = overlapping()
    peer = LogisticRegression(C=3, solver="newton-cholesky", tol=1e-12, class_weight="balanced").fit(X, y)
    result = mm.solve(mm.logistic(X, y, C=3, class_weight="balanced"), tol=1e-10)
    assert result.predict_proba(X) == pytest.approx(peer.predict_proba(X), abs=1e-7)


def test_a_precomputed_kernel_and_a_function_equal_the_named_one():
    (X, y), (Z, _) = overlapping(), overlapping(seed=1)
    function = partial(rbf_kernel, gamma=0.3)
    expected = mm.solve(mm.kernel_dual(X, y, C=2, kernel=RBF)).decision_function(Z)
    precomputed = mm.solve(mm.kernel_dual(function(X, X), y, C=2, kernel=mm.Precomputed()))
    assert precomputed.decision_function(function(Z, X)) == pytest.approx(expected, abs=1e-7)
    assert mm.solve(mm.kernel_dual(X, y, C=2, kernel=function)).decision_function(Z) == pytest.approx(
        expected, abs=1e-7
    )


@pytest.mark.parametrize("solver", ["native", "clarabel", "osqp"])
@pytest.mark.parametrize(
    "change", [lambda X: X * 1e6, lambda X: X * 1e-4, lambda X: X + np.array([1.7e9, 0, 0, 0])]
)
def test_awkward_units_are_conditioned_away_and_answers_return_in_them(change, solver):
    X, y = overlapping()
    result = solved(mm.soft_margin(change(X), y), solver)
    wide = change(X).astype(np.longdouble)
    assert float(linear_objective("hinge", 1, wide, y, result.w, result.b)) == pytest.approx(
        result.objective, rel=1e-6
    )
