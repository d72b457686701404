"""`verify` with factors, groups and unpenalised features; and what the other solvers make of them."""

from dataclasses import replace

import numpy as np
import pytest
from samples import overlapping
from sklearn.linear_model import LogisticRegression

import margin_models as mm
from margin_models.checks.saved_model import verify_on
from margin_models.problem.penalties import ElasticNet
from margin_models.problem.penalty_sum import PenaltySum

X, Y = overlapping(60, 5)
THREE = np.resize([0, 1, 2], 60)
GROUPS = [[1, 3], [2, 4]]
PENALTIES = {
    "weighted ridge": {"penalty_factor": [3, 1, 0.5, 1, 2]},
    "weighted groups": {"l1_ratio": 1, "penalty_factor": [3, 1, 0.5, 1, 0.5], "penalty_groups": GROUPS},
    "grouped net": {"l1_ratio": 0.5, "penalty_groups": GROUPS},
    "free ridge": {"penalty_factor": {0: 0}},
    "free lasso": {"l1_ratio": 1, "penalty_factor": {0: 0, 1: 0}, "intercept": False},
    "free group": {"l1_ratio": 1, "penalty_factor": {1: 0, 3: 0}, "penalty_groups": GROUPS},
    "all free": {"penalty_factor": np.zeros(5)},
}
MODELS = {
    "hinge": lambda **options: mm.soft_margin(X, Y, C=0.3, **options),
    "squared hinge": lambda **options: mm.soft_margin(X, Y, C=0.3, loss="squared_hinge", **options),
    "logistic": lambda **options: mm.logistic(X, Y, C=0.3, **options),
    "multinomial": lambda **options: mm.logistic(X, THREE, C=0.3, **options),
}


def as_if_for(model, result):
    """With the record of its own penalty forged, so that only the arithmetic can tell."""
    record = {"penalty_factor": model.penalty.factors, "penalty_groups": model.penalty.groups}
    return replace(result, _problem=result._problem | record)


@pytest.mark.parametrize("penalty", PENALTIES)
@pytest.mark.parametrize("kind", MODELS)
def test_a_true_certificate_holds_and_no_other(kind, penalty):
    model = MODELS[kind](**PENALTIES[penalty])
    result = mm.solve(model)
    assert result.status == "optimal", result.message
    assert (check := mm.verify(model, result)).verdict == "holds", check
    for factor in (0.1, 7):
        other = MODELS[kind](**PENALTIES[penalty] | {"penalty_factor": np.full(5, factor)})
        assert mm.verify(other, result).verdict == "fails"
        assert mm.verify(other, as_if_for(other, result)).verdict == "fails"
    if result.alpha is not None:
        alpha = result.alpha * np.where(X[:, 0] > 0, 0.9, 1)
        forged = replace(result, alpha=alpha, coefficients=None, support=None)
        assert mm.verify(model, forged).verdict == "fails"


@pytest.mark.parametrize("kind", MODELS)
def test_other_groups_and_a_slightly_penalised_feature_are_told_apart(kind):
    result = mm.solve(MODELS[kind](l1_ratio=1, penalty_groups=GROUPS))
    other = MODELS[kind](l1_ratio=1, penalty_groups=[[0, 1], [2, 3, 4]])
    assert "other penalty_groups" in mm.verify(other, result).explanation
    assert mm.verify(other, as_if_for(other, result)).verdict == "fails"
    result = mm.solve(MODELS[kind](penalty_factor={0: 0.01}))
    free = MODELS[kind](penalty_factor={0: 0})
    check = mm.verify(free, as_if_for(free, result))
    assert check.verdict == "fails", check


@pytest.mark.parametrize("y", [Y, THREE], ids=["two classes", "three"])
def test_a_direction_must_leave_the_penalised_weights_at_zero(y):
    rows = np.c_[y == 1, X]
    model = mm.logistic(rows, y, penalty_factor={0: 0})
    result = mm.solve(model)
    assert (result.status, mm.verify(model, result).verdict) == ("no_minimizer", "holds")
    assert "penalty_factor" in result.message
    other = mm.logistic(rows, y, penalty_factor={1: 0})
    assert "penalty grows" in mm.verify(other, as_if_for(other, result)).explanation
    assert mm.verify(model, replace(result, w=-result.w, b=-result.b, _classifier=None)).verdict == "fails"


@pytest.mark.parametrize("loss", ["hinge", "squared_hinge"])
def test_an_optimum_of_zero_holds(loss):
    model = mm.soft_margin(np.c_[Y, X], Y, loss=loss, l1_ratio=1, penalty_factor={0: 0})
    result = mm.solve(model)
    assert (result.status, result.objective, result.lower_bound) == ("optimal", 0, 0)
    assert (check := mm.verify(model, result)).verdict == "holds", check
    assert mm.verify(model, replace(result, w=result.w + 1e-9, _classifier=None)).verdict == "fails"


def test_a_saved_model_is_verified_with_its_own_penalty(tmp_path):
    data = mm.load(X=X, y=THREE)
    mm.solve(mm.soft_margin(data, **PENALTIES["weighted groups"])).save(tmp_path / "grouped.model")
    assert verify_on(mm.load_result(tmp_path / "grouped.model"), data, None).verdict == "holds"


def test_a_penalty_of_another_class_is_not_taken_for_the_elastic_net():
    class Other(ElasticNet):
        pass

    model = replace(mm.logistic(X, Y), penalty=PenaltySum(Other(0.5)))
    assert mm.verify(model, mm.solve(model)).verdict == "does not apply"
    with pytest.raises(mm.UnsupportedError, match="does not have the penalty Other"):
        mm.solve(model, "sklearn")


@pytest.mark.parametrize(
    ("kind", "solver"),
    [
        ("hinge", "libsvm"),
        ("hinge", "liblinear"),
        ("hinge", "coordinate"),
        ("logistic", "subgradient"),
        ("logistic", "sklearn"),
        ("multinomial", "sklearn"),
        ("hinge", lambda X, y, C: (np.zeros(5), 0.0)),
    ],
)
def test_a_solver_without_factors_declines(kind, solver):
    with pytest.raises(mm.UnsupportedError, match="factor"):
        mm.solve(MODELS[kind](penalty_factor={0: 2}), solver)


def test_what_rests_on_the_l2_penalty_says_so():
    with pytest.raises(mm.InputError, match="penalty_factor"):
        mm.exact_path(MODELS["hinge"](penalty_factor={0: 2}))
    with pytest.raises(mm.InputError, match="penalty_factor"):
        mm.certify(MODELS["hinge"](penalty_factor={0: 2}), alpha=np.zeros(60))
    result = mm.certify(MODELS["logistic"](penalty_factor={0: 20}), LogisticRegression(C=0.3).fit(X, Y))
    assert result.status == "inaccurate"
    assert "penalty_factor = 1, not [20, 1, 1, 1, 1]" in result.message


def test_the_multinomial_without_a_penalty_holds_and_an_early_answer_cannot_pass_for_optimal():
    model = mm.logistic(X, THREE, lam=0)
    assert mm.verify(model, mm.solve(model)).verdict == "holds"
    early = mm.certify(model, w=np.zeros((3, 5)), b=np.zeros(3))
    forged = replace(early, status="optimal", lower_bound=early.objective * (1 - 1e-7), gap=1e-7)
    assert mm.verify(model, forged).verdict == "does not apply"
