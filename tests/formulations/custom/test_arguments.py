"""What each argument of a user's function gets."""

import pickle
from functools import partial, wraps

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.metrics.pairwise import rbf_kernel

import margin_models as mm

rng = np.random.default_rng(0)
X = rng.normal(size=(30, 3))
y = np.sign(X @ [1, -1, 1] + rng.normal(size=30))
COST = rng.uniform(0.2, 3, size=30)


def svm(X, y, C, cost=1.0, constraints=lambda w: []):
    w, b = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b")
    losses = cp.multiply(cost, cp.pos(1 - cp.multiply(y, X @ w + b)))
    return cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + C * cp.sum(losses)), constraints(w))


def assert_is_the_svm(result, C, **rows):
    """Ours minimises ‖w‖² + λ Σ losses, which is twice as much."""
    assert result.status == "optimal"
    assert 2 * result.objective == pytest.approx(mm.solve(mm.soft_margin(X, y, C=C, **rows)).objective, 1e-5)


def decorated(function):
    return wraps(function)(lambda *args, **kwargs: function(*args, **kwargs))


@pytest.mark.parametrize(
    "function",
    [
        svm,
        decorated(svm),
        partial(svm, C=7),
        lambda X, y, *, C: svm(X, y, C),
        lambda X, y, C, /: svm(X, y, C),
        lambda X, y, unused=5, C=1, /: svm(X, y, C * unused / 5),
        lambda X, y, lam: svm(X, y, lam / 2),
        lambda X, y, lam, C: svm(X, y, lam / 4 + C / 2),
        lambda X, y, weights, intercept, C, **more: svm(X, y, C),
        lambda X, y, strength: svm(X, y, strength / 2),
        lambda X, y, strength, C=1: svm(X, y, strength / 4 + C / 2),
        lambda *args: svm(*args[:2], args[2] / 2),
        lambda *args, C: svm(*args, C),
        partial(lambda X, y, lam, C: svm(X, y, lam / C), C=2),
    ],
)
def test_C_gets_C_and_lam_gets_twice_that(function):
    model = mm.custom(function, X, y, C=0.3)
    assert model.problem.is_dpp()
    assert_is_the_svm(mm.solve(model), 0.3)
    for result, C in zip(mm.solve_path(model, lam=[4, 0.1]), [2, 0.05], strict=True):
        assert_is_the_svm(result, C)


@pytest.mark.parametrize(
    ("function", "C"),
    [
        (lambda X, y, lam=0.2: svm(X, y, lam / 2), 0.1),
        (lambda X, y, *, C=3: svm(X, y, C), 3),
        (lambda X, y, lam, C=3: svm(X, y, lam / 2), 3),
        (lambda X, y, lam=6, C=3: svm(X, y, C), 3),
        (partial(svm, C=0.25), 0.25),
        (lambda X, y, lam=None: svm(X, y, lam / 2), 0.5),
        (svm, 0.5),
    ],
)
def test_a_default_is_the_models_lambda(function, C):
    result = mm.solve(mm.custom(function, X, y))
    assert (result.C, result.lam) == (C, 2 * C)
    assert_is_the_svm(result, C)


@pytest.mark.parametrize(
    "function",
    [
        lambda X, y, lam=0: svm(X, y, 3 + lam),
        lambda X, y, lam=1, C=2: svm(X, y, lam + C),
        lambda X, y, strength=3: svm(X, y, strength),
        lambda X, y, K=3: svm(X, y, K),
    ],
)
def test_defaults_that_are_no_lambda_are_left_to_the_function(function):
    result = mm.solve(mm.custom(function, X, y))
    assert result.lam is None
    assert_is_the_svm(result, 3)


@pytest.mark.parametrize(
    ("function", "name"),
    [
        (lambda X, y, C: svm(X, y, C), "C"),
        (lambda X, y, C, /: svm(X, y, C), "C"),
        (lambda X, y, lam: svm(X, y, lam), "lam"),
        (lambda X, y, K: svm(X, y, K), "K"),
    ],
)
def test_a_name_in_params_is_just_that_value(function, name):
    result = mm.solve(mm.custom(function, X, y, params={name: 3}))
    assert result.lam is None
    assert_is_the_svm(result, 3)
    with pytest.raises(mm.InputError, match="no λ"):
        mm.custom(function, X, y, C=1, params={name: 3})


def test_lam_varies_beside_a_C_in_params():
    model = mm.custom(lambda X, y, lam, C: svm(X, y, lam * C), X, y, lam=0.5, params={"C": 4})
    assert_is_the_svm(mm.solve(model), 2)


@pytest.mark.parametrize("name", ["lam", "C", "inverse_lam"])
@pytest.mark.parametrize("given_late", [False, True])
def test_a_users_parameter_keeps_its_value(name, given_late):
    limit = cp.Parameter(nonneg=True, name=name, value=None if given_late else 0.125)
    ours = mm.soft_margin(X, y, C=2).subject_to(lambda v: [cp.norm1(v["w"]) <= limit])
    theirs = mm.custom(lambda X, y, C: svm(X, y, C, constraints=lambda w: [cp.norm1(w) <= limit]), X, y, C=2)
    limit.value = 0.125
    for model in (ours, theirs):
        assert np.abs(mm.solve(model).w).sum() == pytest.approx(0.125, 1e-4)
    assert limit.value == 0.125


def test_a_users_parameter_named_lam_without_a_value_follows_the_path():
    model = mm.custom(lambda X, y, lam: svm(X, y, cp.Parameter(nonneg=True, name="lam") / 2), X, y)
    for result, C in zip(mm.solve_path(model, C=[0.1, 2]), [0.1, 2], strict=True):
        assert_is_the_svm(result, C)


def test_our_parameter_is_set_again_after_the_user_has_played_with_it():
    model = mm.soft_margin(X, y, C=2)
    model.problem.param_dict["lam"].value = 100
    assert mm.solve(model, "clarabel", condition=False).status == "optimal"


@pytest.mark.parametrize(
    ("rows", "kernel", "expected"),
    [(X, None, X @ X.T), (sparse.csr_array(X), None, X @ X.T), (X, mm.RBF(0.5), rbf_kernel(X, gamma=0.5))],
)
def test_K_is_the_kernel_matrix(rows, kernel, expected):
    seen = []

    def function(X, y, K):
        seen.append(K.copy())
        K[:] = 0
        return svm(X, y, 1)

    model = mm.custom(function, rows, y, kernel=kernel)
    model.write()
    assert model.regularisation.absent
    assert isinstance(seen[-1], np.ndarray)
    np.testing.assert_allclose(np.asarray(seen[-1]), expected, atol=1e-10)


@pytest.mark.parametrize("given", [COST, list(COST), pd.Series(COST, index=np.arange(30)[::-1])])
def test_a_column_of_costs_is_a_weight_for_each_row(given):
    model = mm.custom(lambda X, y, cost, C: svm(X, y, C, cost), X, y, C=2, columns={"cost": given})
    assert_is_the_svm(mm.solve(model), 2, sample_weight=COST)


def test_columns_are_pickled_with_the_model():
    model = pickle.loads(pickle.dumps(mm.custom(svm, X, y, C=2, columns={"cost": COST})))
    assert_is_the_svm(mm.solve(model), 2, sample_weight=COST)


@pytest.mark.parametrize(
    "given",
    [
        ["a", "b", "c"] * 10,
        [1, 2, 3] * 10,
        [True, False] * 15,
        [1, "a"] * 15,
        [[1, 2], [3, 4]] * 15,
        [[1], [2, 3]] * 15,
    ],
)
def test_a_column_arrives_as_it_was_given(given):
    seen = []

    def function(X, y, z):
        seen.append(z.tolist())
        z[:] = z[0]
        return svm(X, y, 1)

    mm.custom(function, X, y, columns={"z": given}).write()
    assert repr(seen[-1]) == repr(given)


@pytest.mark.parametrize("multiclass", ["ovo", "ovr"])
def test_columns_follow_the_rows_that_have_weight_into_each_part(multiclass):
    sizes = set()

    def function(rows, y, row, weights):
        np.testing.assert_array_equal(rows, X[row])
        sizes.add(len(row))
        return svm(rows, y, 1, weights)

    settings = {"columns": {"row": range(30)}, "sample_weight": np.arange(30) >= 6, "multiclass": multiclass}
    assert mm.solve(mm.custom(function, X, np.arange(30) % 3, **settings)).status == "optimal"
    assert sizes == {16 if multiclass == "ovo" else 24}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"columns": {"cost": COST[1:]}}, "'cost' has 29 entries, for 30 rows"),
        ({"columns": {"cost": 2}}, "belongs in `params`"),
        ({"columns": {"costs": COST}}, "no argument 'costs'.*cost"),
        ({"columns": {"cost": COST}, "params": {"cost": 1}}, "both `params` and `columns`"),
        ({"columns": {"C": COST}}, "meaning of its own"),
        ({"columns": {"weights": COST}}, "meaning of its own"),
        ({"columns": COST}, "maps names"),
    ],
)
def test_wrong_columns_are_refused(settings, message):
    with pytest.raises(mm.InputError, match=message):
        mm.custom(svm, X, y, **settings)
