import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import overlapping, separable, solved
from scipy import sparse
from sklearn.datasets import load_breast_cancer
from sklearn.svm import SVC

import margin_models as mm
from margin_models.certificate.assessment import Candidate
from margin_models.problem.features import LinearFeatures
from margin_models.problem.labelling import TwoClasses
from margin_models.problem.risk import Risk
from margin_models.solvers import Settings
from margin_models.solvers.native.extrapolation import Trend
from margin_models.solvers.native.moreau_envelope import _Clipped
from margin_models.solvers.native.newton import Subproblem
from margin_models.solvers.native.primal_dual import first_state
from margin_models.solving.solve import results_along

RBF = mm.RBF(0.3)
FACTORIES = {
    "hard_margin": lambda X, y, lam, **rows: mm.hard_margin(X, y, **rows),
    "hinge": mm.soft_margin,
    "squared": lambda *given, **rows: mm.soft_margin(*given, loss="squared_hinge", **rows),
    "dual": lambda *given, **rows: mm.kernel_dual(*given, kernel=RBF, **rows),
    "representer": lambda *given, **rows: mm.representer(*given, kernel=RBF, **rows),
    "logistic": mm.logistic,
}


@pytest.mark.parametrize("name", FACTORIES)
@given(
    seed=st.integers(0, 10_000),
    lam=st.sampled_from([0.01, 1, 50]),
    d=st.sampled_from([3, 50]),
    intercept=st.booleans(),
)
def test_its_answer_is_feasible_in_the_cvxpy_text_and_has_clarabels_objective(name, seed, lam, d, intercept):
    X, y = (separable if name == "hard_margin" else overlapping)(30, d, seed)
    weights = np.random.default_rng(seed).uniform(0.5, 2, 30)
    model = FACTORIES[name](X, y, lam, sample_weight=weights, intercept=intercept)
    result, optimum = solved(model, "native", tol=1e-9), model.problem.solve("CLARABEL")
    slack = np.maximum(1 - y * result.decision_function(X), 0)
    for key, variable in model.variables.items():
        variable.value = slack if key == "slack" else getattr(result, key)
    assert all(np.max(constraint.violation()) <= 1e-9 for constraint in model.problem.constraints)
    assert model.problem.objective.value == pytest.approx(optimum, rel=1e-6)


def peak_memory(work):
    tracemalloc.start()
    try:
        return work(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("name", ["hinge", "squared", "logistic", "hard_margin"])
def test_data_that_is_large_and_sparse_both_ways_is_never_made_dense(name):
    X = sparse.random_array((4000, 20_000), density=0.001, format="csr", rng=0)
    y = X @ np.random.default_rng(0).normal(size=20_000) > 0
    solved(FACTORIES[name](X, y, 2), "native", tol=0.1)  # Compiling takes memory too.
    _, peak = peak_memory(lambda: solved(FACTORIES[name](X, y, 2), "native"))
    assert peak < 8 * 4000**2 / 2


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_tall_data_gives_clarabels_answer(layout):
    X, y = overlapping(6000, 200)
    X = layout(X * (np.abs(X) > 2.2))
    expected = mm.solve(mm.soft_margin(sparse.csr_array(X), y), "clarabel")
    assert solved(mm.soft_margin(X, y), "native").objective == pytest.approx(expected.objective, rel=2e-6)


def test_rows_that_keep_some_curvature_save_steps_on_the_hinge(monkeypatch):
    model = mm.soft_margin(*overlapping(3000, 60), C=10)
    steps = solved(model, "native").iterations
    monkeypatch.setattr(_Clipped, "secants", lambda envelope, margins, alpha, curvature, estimate: curvature)
    assert steps < 0.7 * solved(model, "native").iterations


def test_a_path_whose_working_sets_miss_rows_gives_the_cold_answers():
    X, y = overlapping(6000, 10)
    grid = [1e-4, 1e-2, 1, 1e3]
    for C, result in zip(grid, mm.solve_path(mm.soft_margin(X, y), C=grid, solver="native"), strict=True):
        cold = solved(mm.soft_margin(X, y, C=C), "native")
        assert result.status == "optimal"
        assert result.objective == pytest.approx(cold.objective, rel=2e-6)


@pytest.mark.parametrize("label", [1, -1])
def test_a_start_from_other_class_weights_takes_few_steps(label):
    X, y = overlapping(12000, 3)
    settings = Settings(start=solved(mm.soft_margin(X, y), "native"), max_iter=60)
    model = mm.soft_margin(X, y, class_weight={label: 0.05})
    (warm,) = results_along(model, [model.regularisation], "native", settings)
    assert warm.result.status == "optimal"


def test_a_stop_inside_a_working_set_hands_in_the_steps_that_were_made():
    model = mm.soft_margin(*overlapping(6000, 10))
    whole = solved(model, "native")
    stopped = mm.solve(model, "native", max_iter=whole.iterations - 3)
    assert stopped.iterations == whole.iterations - 3
    assert stopped.objective == pytest.approx(whole.objective, rel=1e-4)


def test_a_row_with_a_rare_feature_is_the_most_mobile():
    X = np.c_[np.ones(50), np.arange(50) == 7]
    assert LinearFeatures.of(sparse.csr_array(X), False, np.zeros(2)).mobility.argmax() == 7


def test_a_kernel_stays_within_its_memory_budget_and_agrees_with_svc():
    X, y = overlapping(4000)
    model = mm.kernel_dual(X, y, C=1, kernel=RBF)
    expected = SVC(gamma=0.3, tol=1e-6).fit(X, y).decision_function(X)
    assert solved(model, "native").decision_function(X) == pytest.approx(expected, abs=1e-3)
    scores, peak = peak_memory(lambda: solved(model, "native", memory_mb=10).decision_function(X))
    assert scores == pytest.approx(expected, abs=1e-3)
    assert peak < 20e6 < 8 * len(y) ** 2 / 6


@pytest.mark.parametrize(
    "options", [{"C": 1e4}, {"C": 1, "loss": "squared_hinge"}, {"C": 1, "intercept": False}, {}]
)
def test_working_sets_solve_every_loss(options):
    solved(mm.kernel_dual(*overlapping(900, 6), kernel=RBF, **options), "native")


@pytest.mark.parametrize("kernel", [mm.RBF(0.05), mm.Polynomial(0.1, 2, 1)])
def test_skipping_zeros_gives_the_same_kernel(kernel):
    X = overlapping(4600, 60)[0]
    X *= np.abs(X) > 1.9
    assert sparse.issparse(kernel.operator(X, X).left)
    np.testing.assert_allclose(kernel(X, X)[:300], kernel(X[:300], X), rtol=1e-12, atol=1e-15)


def test_kernel_logistic_regression_needs_no_whole_matrix():
    model = mm.logistic(*overlapping(700), kernel=RBF)
    assert solved(model, "native", memory_mb=1).objective == pytest.approx(
        solved(model, "native").objective, rel=1e-6
    )


def test_a_margin_of_a_hundred_millionth_of_the_datas_size_is_found():
    result = solved(mm.hard_margin(*load_breast_cancer(return_X_y=True)), "native")
    assert (result.margin, len(result.support)) == (pytest.approx(4.13713684254525e-5, rel=1e-8), 31)


def test_warm_starts_save_iterations():
    model, grid = mm.logistic(*overlapping(500)), np.geomspace(0.01, 10, 12)
    warm = sum(result.iterations for result in mm.solve_path(model, grid, solver="native"))
    assert warm < sum(mm.solve_path(model, lam, solver="native")[0].iterations for lam in grid)


@pytest.mark.parametrize("sample", [overlapping, separable])
def test_an_irregular_path_to_tiny_lambdas_gives_the_cold_answers(sample):
    X, y = sample(150)
    grid = [0.5, -1, -30, -30.5, -125, -124.5, -984, -983, -983, -9000, -9001]
    path = mm.solve_path(mm.logistic(X, y, lam=1), log10_lam=grid, solver="native")
    for log10_lam, warm in zip(grid, path, strict=True):
        assert warm.status == "optimal"
        assert warm.w == pytest.approx(solved(mm.logistic(X, y, log10_lam=log10_lam), "native").w, rel=1e-3)


def test_multipliers_at_their_bound_start_the_next_value_of_a_path_exactly_at_its_bound():
    X, y = overlapping(200)
    model = mm.soft_margin(X, y, C=0.3)
    result = solved(model, "native")
    problem = Subproblem(LinearFeatures.of(X, False, np.zeros(X.shape[1])), TwoClasses(y), True)
    balanced = Candidate(result.w, result.b, result.alpha * np.where(y > 0, 1 - 1e-6, 1))
    start = first_state(problem, Risk(model.loss, 0.7, np.ones(200)), (balanced, model.regularisation))
    assert np.array_equal(start.alpha == 0.7, np.isclose(result.alpha, 0.3))
    assert np.count_nonzero(start.alpha == 0.7) > 10


def test_a_hinge_path_saves_steps_by_going_straight_on(monkeypatch):
    def steps():
        path = mm.solve_path(mm.soft_margin(*overlapping(3000, 20)), C=np.geomspace(1e-4, 1e-2, 15))
        assert {result.status for result in path} == {"optimal"}
        return sum(result.iterations for result in path)

    following = steps()
    monkeypatch.setattr(Trend, "ahead", lambda trend, last, regularisation: last[0])
    assert following < steps()


@pytest.mark.parametrize(
    ("values", "weights", "foreseen"),
    [
        ([1, 2, 4, 8], [1, 2, 4], 8),
        ([1, 2, 4, 8], [8, 4, 2], 1),
        ([1, 2, 8, 16], [0, 1, 3], 4),
        ([1, 2, 4, 1e9], [0, 1, 2], 4),  # no further than twice the last change
        ([1, 2, 4, 8], [0, 1, 0], 0),  # it has turned back
        ([1, 2, 2, 8], [0, 1, 2], 2),
        ([1, 2, 4, 8], [1, 1, 2], 2),
    ],
)
def test_the_next_classifier_of_a_path_is_foreseen_from_the_last_three(values, weights, foreseen):
    *reached, target = (mm.soft_margin(*overlapping(20), C=C).regularisation for C in values)
    answers = (Candidate(np.array([float(w)]), -float(w)) for w in weights)
    first, second, third = zip(answers, reached, strict=True)
    ahead = Trend.between(second, third, Trend.between(first, second, None)).ahead(third, target)
    assert (ahead.u[0], ahead.b) == pytest.approx((foreseen, -foreseen))


def test_the_interior_point_method_finishes_the_l1_hinge_on_raw_counts(monkeypatch, public):
    monkeypatch.delattr("margin_models.solvers.native.native_solver.solve_by_augmented_lagrangian")
    counts = mm.load(public / "libsvm/news20.bz2", classes=[1, 2])
    result = solved(mm.soft_margin(counts, C=1, l1_ratio=1), "native")
    assert np.count_nonzero(result.w) < 600
