from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import overlapping

import margin_models as mm

each_model = pytest.mark.parametrize(
    "factory",
    [
        mm.soft_margin,
        partial(mm.soft_margin, loss="squared_hinge"),
        partial(mm.kernel_dual, lam=2, kernel=mm.RBF(0.4)),
        mm.logistic,
        partial(mm.logistic, kernel=mm.RBF(0.4)),
    ],
    ids=["hinge", "squared", "rbf", "logistic", "rbf logistic"],
)
seeds = st.integers(0, 10_000)


def scores(model, X):
    result = mm.solve(model, tol=1e-9)
    assert result.status == "optimal"
    return result.decision_function(X)


def close(expected):
    return pytest.approx(expected, abs=1e-5)


@each_model
@given(seed=seeds, shift=st.floats(-1e4, 1e4))
def test_shifting_the_rows_moves_only_b(factory, seed, shift):
    X, y = overlapping(seed=seed)
    assert scores(factory(X + shift, y), X + shift) == close(scores(factory(X, y), X))


@each_model
@given(seed=seeds, order=st.permutations(range(60)))
def test_row_order_is_irrelevant(factory, seed, order):
    X, y = overlapping(seed=seed)
    assert scores(factory(X[order], y[order]), X) == close(scores(factory(X, y), X))


@each_model
@given(seed=seeds)
def test_swapping_the_labels_negates_the_score(factory, seed):
    X, y = overlapping(seed=seed)
    expected = close(-scores(factory(X, y), X))
    assert scores(factory(X, -y), X) == expected
    assert scores(factory(X, y, positive=-1), X) == expected


@each_model
@given(seed=seeds, counts=st.lists(st.integers(0, 2), min_size=57, max_size=57))
def test_weight_2_repeats_a_row_and_weight_0_drops_it(factory, seed, counts):
    X, y = overlapping(seed=seed)
    counts = np.r_[1, 1, 0, counts]
    weighted = factory(X, y, sample_weight=counts)
    assert scores(weighted, X) == close(scores(factory(X.repeat(counts, 0), y.repeat(counts)), X))
    result = mm.solve(weighted)
    assert len(result.alpha) == 60
    assert not result.alpha[counts == 0].any()
    assert counts[result.support].all()
