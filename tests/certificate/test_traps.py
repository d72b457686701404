"""Problems on which rounding tempts a certificate, with truths from exact or 100-digit arithmetic."""

from decimal import Decimal, localcontext

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import overlapping, separable, solved
from scipy import sparse
from sklearn.datasets import load_iris

import margin_models as mm
from margin_models.certificate.fenchel_bounds import DualPoint

decimal = np.vectorize(Decimal, otypes=[object])


def logistic_optimum(X, y, lam):
    """Damped Newton steps, with the system solved by Gram and Schmidt in the Hessian's inner product."""
    with localcontext(prec=100):
        V, ridge = (
            decimal(y[:, None] * np.c_[X, np.ones(len(y))]),
            decimal(np.r_[[float(lam)] * X.shape[1], 0.0]),
        )
        u = decimal(np.zeros(len(ridge)))

        def objective(u):
            return sum(max(-m, 0) + (1 + (-abs(m)).exp()).ln() for m in V @ u) + ridge @ u**2

        for _ in range(100):
            p = 1 / (1 + np.exp(V @ u))
            downhill, H, basis = p @ V - 2 * ridge * u, V.T * (p * (1 - p)) @ V + np.diag(2 * ridge), []
            for axis in decimal(np.eye(len(u))):
                axis = axis - sum(other * (other @ H @ axis) for other in basis)
                basis.append(axis / (axis @ H @ axis).sqrt())
            step = sum(axis * (axis @ downhill) for axis in basis)
            if step @ downhill < 1e-30:
                return float(objective(u))
            while objective(u + step) > objective(u):
                step /= 2
            u = u + step
    raise AssertionError("the oracle did not converge")


def assert_honest(model, optimum, solver="auto"):
    result = mm.solve(model, solver)
    assert (result.lower_bound or 0) <= optimum * (1 + 1e-15)
    assert (result.objective or np.inf) >= optimum * (1 - 1e-15)
    assert result.status not in ("not_separable", "no_minimizer")
    assert result.status != "optimal" or result.objective <= optimum * (1 + 1.001e-6)
    expected = "does not apply" if result.status == "uncertified" else "holds"
    assert mm.verify(model, result).verdict == expected
    return result


def noisy_labels(scores, random):
    return np.where(scores + random.logistic(size=len(scores)) > 0, 1, -1)


@settings(max_examples=25)
@given(
    seed=st.integers(0, 10_000),
    closeness=st.integers(0, 17),
    size=st.sampled_from([1e-6, 1, 1e12]),
    lam=st.sampled_from([0, 1e-30, 1e-9, 1]),
)
def test_nearly_dependent_columns_never_get_a_false_bound(seed, closeness, size, lam):
    random = np.random.default_rng(seed)
    first, second, hidden = random.normal(size=(3, 40))
    X = size * np.c_[first, second, first + second + hidden * 10.0**-closeness]
    y = noisy_labels(hidden, random)
    result = assert_honest(mm.logistic(X, y, lam), logistic_optimum(X, y, lam), "native")
    assert result.status == "optimal" or closeness > 4


@pytest.mark.parametrize("degree", [2, 3, 4, 6])
def test_powers_of_a_year(degree):
    random = np.random.default_rng(3)
    year = random.integers(1990, 2021, 50).astype(float)
    X, y = year[:, None] ** np.arange(1, degree + 1), noisy_labels(np.cos(year / 3), random)
    assert (
        assert_honest(mm.logistic(X, y, lam=0), logistic_optimum(X, y, 0)).status == "optimal" or degree > 2
    )


def test_start_and_end_times():
    random = np.random.default_rng(0)
    start, length = 1.7e18 + 2048.0 * random.integers(10**13, size=50), 2048.0 * random.integers(1, 300, 50)
    X, y = np.c_[start, start + length], noisy_labels((length - length.mean()) / 1e5, random)
    assert_honest(mm.logistic(X, y, lam=1), logistic_optimum(X, y, 1))
    assert mm.solve(mm.hard_margin(X, length > length.mean())).status != "not_separable"


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("lam", [0, 1e-60])
def test_columns_that_are_exactly_dependent_are_no_obstacle(layout, lam):
    X, y = overlapping(90, 2)
    dummies = np.eye(3)[np.arange(90) // 30]
    redundant = np.c_[X, (dummies - 1 / 3) / 0.47, X[:, 0], np.zeros(90)]
    optimum = logistic_optimum(np.c_[X, dummies[:, 1:]], y, 0)
    assert assert_honest(mm.logistic(layout(redundant), y, lam), optimum).status == "optimal"


@pytest.mark.parametrize("size", [1, 1e8, 1e14])
def test_amounts_in_one_class_only_leave_no_minimiser(size):
    X, y = overlapping(60, 1)
    amounts = np.zeros(60)
    amounts[[0, 3, 6, 9]] = [size, 3 * size, 0.7 * size, 1]
    model = mm.logistic(np.c_[X, amounts], y, lam=0)
    result = mm.solve(model)
    assert (result.status, mm.verify(model, result).verdict) == ("no_minimizer", "holds")


def test_an_undecided_search_does_not_show_that_there_is_a_minimiser(monkeypatch):
    monkeypatch.setattr("margin_models.certificate.fenchel.receding_direction", lambda *_: None)
    X, y = overlapping(60, 1)
    result = mm.solve(mm.logistic(np.c_[X, np.arange(60) == 0], y, lam=0))
    assert (result.status, "neither a minimiser" in result.message) == ("uncertified", True)


def test_very_wide_data_has_no_minimiser():
    assert mm.solve(mm.logistic(*overlapping(50, 100_000), lam=0)).status == "no_minimizer"


def test_no_eigenvalue_of_a_users_kernel_is_dropped():
    y = np.resize([1, -1], 30)
    X = np.c_[np.random.default_rng(0).integers(-(10**7), 10**7, 30), y].astype(float)
    flowers, kind = load_iris(return_X_y=True)
    flowers[70, 2] = 9999
    for model in (
        mm.kernel_dual(X @ X.T, y, kernel="precomputed"),
        mm.kernel_dual(X, y, kernel=lambda A, B: A @ B.T),
        mm.kernel_dual(flowers[50:], kind[50:], kernel=lambda A, B: (A @ B.T + 1) ** 3),
    ):
        assert mm.solve(model, "native").status != "not_separable"


@pytest.mark.parametrize("kernel", ["precomputed", mm.Polynomial(0.3, 2, 1), mm.Polynomial(1, 3)], ids=str)
def test_a_kernel_of_exactly_low_rank_still_gets_its_witness(kernel):
    X, y = overlapping(80, 2)
    X = np.round(1000 * X) @ np.round(1000 * X).T if kernel == "precomputed" else np.c_[X, 2 * X[:, 0]]
    model = mm.kernel_dual(X, y, kernel=kernel)
    result = mm.solve(model)
    assert (result.status, mm.verify(model, result).verdict) == ("not_separable", "holds")


def test_points_that_meet_only_as_decimals_are_no_witness():
    X, y = np.array([[0.1, 0.3], [0.3, 0.9], [0.2, 0.6]]), [1, 1, -1]
    exact = decimal(X)
    assert np.ptp((exact[2] - exact[0]) / (exact[1] - exact[0])) > 0
    assert mm.solve(mm.separability(X, y)).status != "not_separable"


TICKS = 1_700_000_000_000_000_000 + np.arange(10)[:, None]


@pytest.mark.parametrize(
    "X",
    [
        TICKS,
        TICKS.tolist(),
        sparse.csr_array(TICKS),
        pd.DataFrame(TICKS).assign(other=0.5),
        TICKS.astype(object),
    ],
    ids=["int64", "list", "sparse", "mixed frame", "objects"],
)
def test_integers_that_doubles_merge_are_not_taken_for_equal(X):
    y = np.arange(10) > 4
    for model in (mm.separability(X, y), mm.kernel_dual(X, y, kernel=mm.RBF(1)), mm.soft_margin(X, y)):
        result = mm.solve(model, "native")
        assert (result.certified, "doubles round" in result.message) == (False, True)


def test_integers_whose_rounding_is_harmless_are_still_certified():
    X, y = overlapping()
    solved(mm.soft_margin((X * 1e17).astype(np.int64) + 1, y, 1e-34), "auto")


def test_a_file_of_integers_that_doubles_merge_is_refused(write):
    with pytest.raises(mm.InputError, match="too long to be told apart"):
        mm.load(write("t.csv", "".join(f"{tick},{tick % 2}\n" for tick in TICKS[:, 0])))


def test_a_matrix_that_is_not_quite_symmetric_is_not_certified_as_if_it_were():
    X, y = overlapping()
    K = mm.RBF(0.3)(X, X).astype(np.float32)
    K[np.triu_indices(60, 1)] *= np.float32(1 + 4e-7)
    result = mm.solve(mm.kernel_dual(K, y, C=100, kernel="precomputed"))
    symmetric = solved(mm.kernel_dual((K + K.T.astype(float)) / 2, y, C=100, kernel="precomputed"), "auto")
    assert (result.status, "not symmetric" in result.message, symmetric.message) == ("inaccurate", True, "")
    assert result.lower_bound <= symmetric.lower_bound <= symmetric.objective <= result.objective


@pytest.mark.parametrize("memory_mb", [1e-9, 1e-3, 0.05])
@pytest.mark.parametrize("factory", [mm.kernel_dual, mm.logistic])
def test_a_tiny_memory_budget_is_no_error(factory, memory_mb):
    solved(factory(*overlapping(150), lam=1, kernel="rbf"), "native", memory_mb=memory_mb)


def test_bounds_that_contradict_each_other_are_not_clamped(monkeypatch):
    monkeypatch.setattr(
        "margin_models.certificate.fenchel.lower_bound", lambda _, alpha, *__: DualPoint(alpha, 1e9)
    )
    result = mm.solve(mm.hard_margin(*separable()), "native")
    assert (result.status, result.lower_bound, result.gap) == ("uncertified", None, None)
