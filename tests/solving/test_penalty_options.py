"""`penalty_factor` and `penalty_groups`, from what a user writes to the model's penalty."""

import numpy as np
import pandas as pd
import pytest
from samples import overlapping
from sklearn.model_selection import GridSearchCV

import margin_models as mm

X, Y = overlapping()
FRAME = pd.DataFrame(X, columns=["age", "sex", "dose", "weight"])


def with_text():
    frame = FRAME[["age"]].assign(site=np.resize(list("abcd"), 60), dose=X[:, 2])
    return mm.load(X=frame.assign(arm=np.resize(list("ppqqq"), 60)), y=Y, categorical="onehot")


@pytest.mark.parametrize(
    "factor",
    [
        [0, 1, 2, 1],
        np.array([0, 1, 2, 1]),
        {"age": 0, "dose": 2},
        {0: 0, np.int64(2): 2.0},
        pd.Series({"dose": 2, "age": 0}),
        pd.Series([0, 1, 2, 1]),
    ],
)
def test_factors_go_by_order_name_or_position(factor):
    assert mm.logistic(FRAME, Y, penalty_factor=factor).penalty.factors.tolist() == [0, 1, 2, 1]


def test_what_changes_nothing_is_left_out():
    assert mm.soft_margin(X, Y, penalty_factor=[1] * 4, penalty_groups=[[0, 1]]).penalty.is_ridge
    assert mm.soft_margin(X, Y, l1_ratio=1, penalty_groups=[[0], [1]]).penalty.is_uniform
    grouped = mm.soft_margin(FRAME, Y, l1_ratio=1, penalty_groups=[["weight", 1], ["age"]])
    assert grouped.penalty.groups == ((1, 3),)


def test_a_text_column_stands_for_its_levels():
    data = with_text()
    penalty = mm.logistic(data, l1_ratio=1, penalty_factor={"arm": 0}, penalty_groups="categorical").penalty
    assert penalty.groups == ((1, 2, 3, 4), (6, 7))
    assert penalty.free.tolist() == [6, 7]
    assert mm.logistic(data, l1_ratio=1, penalty_groups=[["dose", "arm"]]).penalty.groups == ((5, 6, 7),)


def test_data_without_text_has_nothing_to_tie():
    with pytest.warns(UserWarning, match="nothing to tie"):
        assert mm.logistic(mm.load(X=FRAME, y=Y), l1_ratio=1, penalty_groups="categorical").penalty.is_uniform


def test_integer_labels_are_taken_unless_they_may_be_positions():
    years = FRAME.set_axis([2020, 2021, 2022, 2023], axis=1)
    assert mm.logistic(years, Y, penalty_factor={2021: 0, 3: 0}).penalty.free.tolist() == [1, 3]
    shifted = FRAME.set_axis([1, 2, 3, 4], axis=1)
    assert mm.logistic(shifted, Y, penalty_factor=pd.Series({1: 0})).penalty.free.tolist() == [0]
    with pytest.raises(mm.InputError, match="may be a position"):
        mm.logistic(shifted, Y, penalty_factor={1: 0})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"penalty_factor": {"age": -1}}, "'age' is negative"),
        ({"penalty_factor": [1, np.nan, 1, 1]}, "'sex' must be a finite number"),
        ({"penalty_factor": {"age": np.inf}}, "finite number"),
        ({"penalty_factor": np.ones(4, bool)}, "finite number, not True"),
        ({"penalty_factor": [1, 1]}, "2 entries, for 4 features"),
        ({"penalty_factor": pd.Series([1, 1])}, "2 entries, for 4 features"),
        ({"penalty_factor": 2}, "a number for each feature"),
        ({"penalty_factor": {"agee": 0}}, "Did you mean 'age'"),
        ({"penalty_factor": {4: 0}}, "out of range"),
        ({"penalty_factor": {"age": 0, 0: 1}}, "two factors"),
        ({"penalty_groups": [[-1, 0]]}, "out of range"),
        ({"penalty_groups": [[True, False]]}, "truth value"),
        ({"penalty_groups": [[0.5, 1]]}, "neither"),
        ({"penalty_groups": [0, 1]}, "list of lists"),
        ({"penalty_groups": [[]]}, "empty group"),
        ({"penalty_groups": [["age", "sex"], [1, 2]]}, "overlap.*'sex'"),
        ({"penalty_groups": [[0, 1]], "penalty_factor": {"age": 2}}, "same penalty_factor"),
        ({"penalty_groups": "categorical"}, "Give a Dataset"),
        ({"penalty_factor": {"age": 0}, "kernel": "rbf"}, "linear kernel"),
        ({"C": "auto"}, "solve_path"),
    ],
)
def test_a_mistake_is_named_by_factories_and_estimators(options, message):
    with pytest.raises(mm.InputError, match=message):
        mm.logistic(FRAME, Y, **options)
    with pytest.raises(mm.InputError, match=message):
        mm.SVMClassifier(**options).fit(FRAME, Y)


def test_names_need_named_columns_and_a_factory_that_takes_them():
    with pytest.raises(mm.InputError, match="have no names"):
        mm.logistic(X, Y, penalty_factor={"age": 0})
    with pytest.raises(mm.InputError, match="soft_margin and logistic take it"):
        mm.kernel_dual(X, Y, penalty_groups=[[0, 1]])
    with pytest.raises(mm.InputError, match="needs a soft margin"):
        mm.SVMClassifier(loss="hard", penalty_factor=[1, 2, 1, 1]).fit(X, Y)


def test_an_estimator_reads_the_names_of_a_frame():
    fitted = mm.LogisticClassifier(penalty_factor={"dose": 50}, solver="clarabel").fit(FRAME, Y)
    stretch = np.sqrt([1, 1, 50, 1])
    expected = mm.solve(mm.logistic(X / stretch, Y, C=1), tol=1e-10).w / stretch
    assert fitted.coef_[0] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("kind", [mm.SVMClassifier, mm.LogisticClassifier])
def test_a_search_clones_factors_and_groups(kind):
    estimator = kind(l1_ratio=1, penalty_factor={"age": 0}, penalty_groups=[["sex", "dose"]])
    best = GridSearchCV(estimator, {"C": [1e-4]}, cv=2).fit(FRAME, Y).best_estimator_
    assert best.penalty_factor == {"age": 0}
    assert not best.coef_[0, 1:].any()
    assert best.coef_[0, 0] > 0
