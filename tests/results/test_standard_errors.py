"""At λ = 0, a text column's levels are measured against its first."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.special import expit

import margin_models as mm
from margin_models.results.result import decode, encode

random = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "site": random.choice(["a", "b", "c"], 300),
        "age": random.normal(50, 10, 300),
        "sex": random.choice(["f", "m"], 300),
    }
)
ILL = (random.random(300) < expit((FRAME.age - 50) / 10 + (FRAME.site == "b"))).to_numpy(int)
ENCODED = pd.get_dummies(FRAME, prefix_sep="=", dtype=float)
WITHOUT_REFERENCES = ENCODED.drop(columns=["site=a", "sex=f"])


def textbook(columns):
    """Newton's method on a design of full rank, and the root of the inverse information's diagonal."""
    design = columns.assign(intercept=1.0)
    rows = design.to_numpy()
    w = np.zeros(rows.shape[1])
    for _ in range(20):
        p = expit(rows @ w)
        information = rows.T @ (rows * (p * (1 - p))[:, None])
        w += np.linalg.solve(information, rows.T @ (ILL - p))
    return pd.DataFrame({"w": w, "se": np.sqrt(np.diag(np.linalg.inv(information)))}, design.columns)


def assert_is_the_textbooks(summary, held):
    expected = textbook(WITHOUT_REFERENCES)
    assert summary.loc[expected.index, ["w", "se"]].to_numpy() == pytest.approx(expected.to_numpy(), rel=1e-4)
    assert summary.index[summary.se.isna()].tolist() == held
    assert summary.w[held].tolist() == [0] * len(held)
    assert ", ".join(held) in summary.attrs["note"]


@pytest.mark.parametrize("scale", [None, "standard", "minmax"])
def test_a_saved_model_of_a_table_has_them(scale, tmp_path):
    data = {"X": FRAME.assign(ill=ILL), "categorical": "onehot", "scale": scale}
    problem = {"data": data, "formulation": "logistic", "lambda": 0, "tol": 1e-11, "select": {"folds": 2}}
    (result,) = mm.run(problem).selected.values()
    result.save(tmp_path / "m")
    for kept in (result, mm.load_result(tmp_path / "m"), pickle.loads(pickle.dumps(result))):
        assert_is_the_textbooks(kept.summary(), ["site=a", "sex=f"])


def test_a_constant_column_and_a_repeated_one_are_held_at_zero_too():
    columns = pd.concat([pd.DataFrame({"unit": 0.1, "twice": 2 * FRAME.age}), ENCODED], axis=1)
    result = mm.solve(mm.logistic(columns, ILL, lam=0), tol=1e-11)
    assert_is_the_textbooks(result.summary(), ["unit", "twice", "site=a", "sex=f"])


def test_sparse_rows_give_the_same():
    result = mm.solve(mm.logistic(sparse.csr_array(ENCODED.to_numpy()), ILL, lam=0), tol=1e-11)
    assert result.summary().se.dropna().tolist() == pytest.approx(textbook(WITHOUT_REFERENCES).se, rel=1e-4)


def test_a_covariance_that_was_stored_as_a_bare_matrix_opens():
    result = mm.solve(mm.logistic(WITHOUT_REFERENCES, ILL, lam=0))
    for mode in ("json", "python"):
        content = encode(result, mode)
        content["classifier"]["covariance"] = content["classifier"]["covariance"]["matrix"]
        assert decode(content).summary().se.tolist() == result.summary().se.tolist()


def test_under_class_weights_noise_is_significant_one_time_in_twenty():
    draws = np.random.default_rng(0).normal(size=(100, 300, 3))
    fits = (mm.solve(mm.logistic(X, np.arange(300) < 20, lam=0, class_weight="balanced")) for X in draws)
    assert 0.02 < np.mean([fit.summary().p.iloc[:3] < 0.05 for fit in fits]) < 0.08


def test_the_unit_of_class_weights_does_not_matter():
    result = mm.solve(mm.logistic(ENCODED, ILL, lam=0, class_weight={0: 7, 1: 7}), tol=1e-11)
    assert_is_the_textbooks(result.summary(), ["site=a", "sex=f"])


def test_rows_with_weights_of_their_own_get_none():
    summary = mm.solve(mm.logistic(ENCODED, ILL, lam=0, sample_weight=1 + np.arange(300) % 3)).summary()
    assert list(summary) == ["w", "odds_ratio"]
    assert "repeat each row" in summary.attrs["note"]


def test_a_stored_covariance_that_took_weights_for_counts_is_not_shown():
    content = encode(mm.solve(mm.logistic(ENCODED, ILL, lam=0, class_weight="balanced")), "json")
    assert "se" in decode(content).summary()
    del content["classifier"]["covariance"]["allows_for_weights"]
    assert "se" not in decode(content).summary()


def test_the_finite_weights_beside_an_infinite_one_allow_for_class_weights():
    rare = np.arange(300) == np.argmax(ILL)
    options = {"lam": 0, "class_weight": {1: 9}}
    whole = mm.solve(mm.logistic(np.c_[FRAME.age, rare], ILL, **options))
    rest = mm.solve(mm.logistic(FRAME[["age"]][~rare], ILL[~rare], **options))
    assert whole.summary().se.iloc[0] == pytest.approx(rest.summary().se.iloc[0], rel=1e-3)


@pytest.mark.parametrize("multiclass", ["ovr", "ovo"])
def test_many_weighted_classes_get_none(multiclass):
    model = mm.logistic(FRAME[["age"]], FRAME.site, lam=0, class_weight="balanced", multiclass=multiclass)
    assert list(mm.solve(model).summary()) == ["w", "odds_ratio"]
