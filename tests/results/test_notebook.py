"""What a notebook shows of a Result, and the single rows that one tries there."""

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from samples import ROOT, overlapping

import margin_models as mm

X, y = overlapping()
FRAME = pd.DataFrame(X, columns=["<b>old</b>", "b", "c", "d"])
LABELS = np.where(y > 0, "<script>x</script>", "<i>")


def tagged(X, y, tag):
    w = cp.Variable(X.shape[1], name="w")
    return cp.Problem(cp.Minimize(cp.sum_squares(cp.multiply(y, X @ w) - 1)))


def test_users_text_stays_text():
    result = mm.solve(mm.custom(tagged, FRAME, LABELS, params={"tag": "<img>"}))
    for page in (result._repr_html_(), result.summary()._repr_html_()):
        assert "&lt;b&gt;old" in page
        assert "&lt;script&gt;" in page
        assert not any(tag in page for tag in ("<script", "<i>", "<img", "<b>old"))


@pytest.mark.parametrize(
    ("model", "shown"),
    [
        (mm.logistic(X, y, lam=0), "odds_ratio"),
        (mm.logistic(*overlapping(d=30), C=1), "The 10 largest of 30 weights"),
        (mm.kernel_dual(X, y, kernel="rbf"), "support vectors"),
        (mm.soft_margin(X, np.arange(60) % 3), "3 optimal"),
        (mm.hard_margin(*overlapping(d=1)), "No separator exists"),
    ],
)
def test_each_kind_of_result_shows_what_it_has(model, shown):
    result = mm.solve(model)
    page = result._repr_html_()
    assert f"{result.formulation}: {result.status}" in page
    assert shown in page


@pytest.mark.parametrize("frame", [FRAME, pd.DataFrame(X)], ids=["names", "numbers"])
def test_a_row_of_a_data_frame_is_one_row(frame):
    estimator = mm.LogisticClassifier().fit(frame, y)
    for model in (estimator, mm.solve(mm.logistic(frame, y))):
        assert model.predict(frame.iloc[3]).tolist() == model.predict(frame.iloc[[3]]).tolist()
        assert model.predict_proba(frame.iloc[3]) == pytest.approx(model.predict_proba(frame)[[3]])
        with pytest.raises(ValueError, match="2-dimensional"):
            model.predict(frame.iloc[:, 0])


def test_a_row_with_text_cells_is_one_row_too():
    options = {"path": ROOT / "tests/fixtures/plums.csv", "categorical": "onehot"}
    (result,) = mm.run({"data": options, "select": {"folds": 3}}).selected.values()
    frame = pd.read_csv(options["path"])
    assert result.decision_function(frame.iloc[1]) == pytest.approx(result.decision_function(frame)[[1]])
