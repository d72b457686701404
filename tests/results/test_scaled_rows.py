"""The warnings about scaled and raw rows come for those, and not for unusual ones of the other kind."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_breast_cancer, load_digits, load_iris

from margin_models.data.scaling import Scaling, fit_scaling

random = np.random.default_rng(0)
KINDS = np.arange(300) % 2
LEVELS = np.hstack([np.eye(4)[random.integers(4, size=300)] for _ in range(5)])
SETS = {
    "iris": load_iris(return_X_y=True),
    "breast cancer": load_breast_cancer(return_X_y=True),
    "digits": load_digits(return_X_y=True),
    "one-hot": (LEVELS, KINDS),
    "sparse": (sparse.csr_array(LEVELS), KINDS),
    "skewed": (random.lognormal(0, 2, (300, 12)), KINDS),
}
pytestmark = pytest.mark.parametrize("method", ["standard", "minmax"])


def subsets(y):
    """All rows, each class, and single rows."""
    yield np.arange(len(y))
    yield from (np.flatnonzero(y == label) for label in np.unique(y))
    yield from ([row] for row in range(1, 20, 2))


@pytest.mark.parametrize("name", SETS)
def test_any_subset_of_rows_is_told_raw_or_scaled(name, method):
    X, y = SETS[name]
    scaling = fit_scaling(method, X[::2], model_ignores_shifts=True)
    scaled = scaling.apply(X)
    assert not any(scaling.seems_applied(X[rows]) for rows in subsets(y))
    assert all(scaling.seems_applied(scaled[rows]) for rows in subsets(y))
    assert not any(scaling.seems_left_out(scaled[rows]) for rows in subsets(y))


@pytest.mark.parametrize("name", ["iris", "breast cancer", "digits"])
def test_raw_rows_are_told_from_scaled_ones(name, method):
    X = SETS[name][0]
    assert fit_scaling(method, X[::2], model_ignores_shifts=False).seems_left_out(X)


def test_scaled_rows_within_the_raw_range_are_told_by_their_moments(method):
    X = np.random.default_rng(1).normal(2, 9, (200, 3))
    scaling = fit_scaling(method, X, model_ignores_shifts=False)
    assert scaling.seems_applied(scaling.apply(X))
    assert not scaling.seems_applied(X)


@pytest.mark.parametrize("distance", [2, 3, 5, 10])
def test_a_class_that_is_standard_normal_by_nature_is_raw(distance, method):
    X = np.random.default_rng(2).normal(size=(300, 5)) + distance * KINDS[:, None]
    assert not fit_scaling(method, X, model_ignores_shifts=False).seems_applied(X[KINDS == 0])


def test_an_earlier_releases_scaling_gives_no_warning(method):
    X = SETS["iris"][0]
    scaling = fit_scaling(method, X, model_ignores_shifts=False)
    assert not Scaling(scaling.centre, scaling.factor).seems_applied(X)
