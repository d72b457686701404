import numpy as np
import pytest
from samples import overlapping

import margin_models as mm
from margin_models.solvers.native.decremental import Decremental
from margin_models.solving import leave_one_out

X, y = overlapping(40, 3)
# Some rows twice with their own label, and some with the other.
REPEATED = {"X": np.r_[X, X[:14]], "y": np.r_[y, y[:10], -y[10:14]]}
RBF = {"formulation": "kernel_dual", "kernel": {"name": "rbf", "gamma": 0.3}}


def left_out(problem):
    study = mm.run({"data": REPEATED, "select": {"folds": "loo"}} | problem)
    (held_out,) = study._held_out["data"].values()
    assert not any("certified" in warning for warning in study.warnings)
    return [row.cv_score for row in study.rows], held_out.scores


@pytest.mark.parametrize(
    "model",
    [
        {},
        RBF,
        RBF | {"intercept": False},
        RBF | {"loss": "squared_hinge"},
        RBF | {"formulation": "logistic"},
        RBF | {"kernel": {"name": "polynomial", "gamma": 0.3, "degree": 2, "coef0": 1}},
    ],
)
def test_leaving_out_from_the_whole_answer_equals_refitting(model):
    quick, slow = (left_out(model | {"C": [0.5, 20], "warm_start": warm}) for warm in (True, False))
    assert quick[0] == slow[0]
    assert quick[1] == pytest.approx(slow[1], abs=1e-3)


@pytest.mark.parametrize("options", [{}, {"intercept": False}, {"loss": "squared_hinge"}])
def test_no_fold_of_a_kernel_svm_is_solved_again_though_rows_repeat(options, monkeypatch):
    sizes, results_along = [], leave_one_out.results_along

    def counted(model, *rest):
        sizes.append(len(model.data.y))
        return results_along(model, *rest)

    monkeypatch.setattr(leave_one_out, "results_along", counted)
    left_out(RBF | options | {"C": 20})
    assert sizes == [54]


def test_a_wrong_shortcut_is_refused_by_the_certificate(monkeypatch):
    right = left_out(RBF | {"C": 20})
    monkeypatch.setattr(Decremental, "without", lambda self, row: self.dual.c * (np.arange(54) != row))
    assert left_out(RBF | {"C": 20})[1] == pytest.approx(right[1], abs=1e-3)


def test_a_row_left_out_does_not_set_the_intercept():
    data = {"X": np.array([[-2.0], [1], [-3], [0], [3]]), "y": np.array([0, 1, 1, 1, 0])}
    assert left_out({"data": data, "C": 0.25})[0] == [0]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    "model",
    [
        {},
        {"l1_ratio": 0.5},
        {"l1_ratio": 1},
        {"intercept": False},
        {"loss": "squared_hinge"},
        RBF | {"kernel": {"name": "polynomial", "gamma": 1, "degree": 2, "coef0": 0}},
    ],
    ids=str,
)
def test_it_equals_refitting_where_rows_tie(model, seed):
    random = np.random.default_rng(seed)
    data = {"X": random.integers(-2, 3, (7, 1 + seed % 2)).astype(float), "y": np.arange(7) % 2}
    quick, slow = (left_out(model | {"data": data, "C": 0.25, "warm_start": warm}) for warm in (True, False))
    assert quick[0] == slow[0]
    assert quick[1] == pytest.approx(slow[1], abs=1e-3)


def test_a_class_of_one_row_cannot_be_left_out():
    with pytest.raises(mm.InputError, match="class"):
        left_out(RBF | {"data": {"X": X, "y": np.arange(40) == 7}, "C": 1})
