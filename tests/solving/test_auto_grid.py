"""`C="auto"`: where the grid starts, and how it follows the data."""

import cvxpy as cp
import numpy as np
import pytest
from samples import overlapping
from scipy import sparse

import margin_models as mm
from margin_models.solving.auto_grid import auto_grid

X, Y = overlapping(90, 5)
THREE = np.resize([0, 1, 2], 90)
WEIGHTS = np.random.default_rng(1).uniform(0.2, 3, 90)
PENALTIES = {
    "lasso": {"l1_ratio": 1},
    "weighted net": {"l1_ratio": 0.4, "sample_weight": WEIGHTS},
    "no intercept": {"l1_ratio": 1, "intercept": False, "penalty_factor": [3, 1, 0.5, 1, 2]},
    "free and grouped": {"l1_ratio": 1, "penalty_factor": [0, 2, 2, 1, 0.5], "penalty_groups": [[1, 2]]},
}
MODELS = {
    "logistic": lambda **options: mm.logistic(X, Y, **options),
    "squared hinge": lambda **options: mm.soft_margin(X, Y, loss="squared_hinge", **options),
    "multinomial": lambda **options: mm.logistic(X, THREE, **options),
    "ovr": lambda **options: mm.logistic(X, THREE, multiclass="ovr", **options),
    "ovo": lambda **options: mm.soft_margin(X, THREE, loss="squared_hinge", **options),
}


@pytest.mark.parametrize("penalty", PENALTIES)
@pytest.mark.parametrize("kind", MODELS)
def test_the_first_value_is_the_last_at_which_every_penalised_weight_is_zero(kind, penalty):
    model = MODELS[kind](**PENALTIES[penalty])
    path = mm.solve_path(model, C="auto")
    grid = [result.C for result in path]
    assert (len(grid), grid) == (20, sorted(set(grid)))
    assert {result.status for result in path} == {"optimal"}
    assert not np.delete(path[0].w, model.penalty.free, axis=-1).any()
    above = mm.solve(MODELS[kind](C=1.01 * grid[0], **PENALTIES[penalty]), tol=1e-9)
    assert np.delete(above.w, model.penalty.free, axis=-1).any()


@pytest.mark.parametrize("rows", [X, sparse.csr_array(X), X + 1e6], ids=["dense", "sparse", "shifted"])
def test_the_lasso_starts_at_glmnets_threshold(rows):
    residuals = (Y > 0) - np.mean(Y > 0)
    first = auto_grid(mm.logistic(rows, Y, l1_ratio=1))[0]
    assert first == pytest.approx(1 / np.abs(X.T @ residuals).max(), rel=1e-8)


@pytest.mark.parametrize(("l1_ratio", "power"), [(0, 2), (1, 1)])
def test_the_grid_follows_the_units_and_the_weights(l1_ratio, power):
    grid = np.array(auto_grid(mm.soft_margin(X, Y, l1_ratio=l1_ratio)))
    scaled = mm.soft_margin(1000 * X + 7, Y, l1_ratio=l1_ratio, sample_weight=np.full(90, 5))
    assert auto_grid(scaled) == pytest.approx(grid / 5 / 1000**power, rel=1e-9, abs=0)


def test_the_hinge_with_an_l1_part_starts_from_zero():
    path = mm.solve_path(mm.soft_margin(X, Y, l1_ratio=1), C="auto")
    assert not path[0].w.any()
    assert path[-1].w.all()


def test_a_kernel_goes_from_the_majority_class_to_no_mistakes():
    path = mm.solve_path(mm.kernel_dual(X, Y, kernel="rbf"), C="auto")
    assert set(path[0].predict(X)) == {-1}
    assert path[-1].predict(X).tolist() == Y.tolist()


@pytest.mark.parametrize("options", [{}, {"l1_ratio": 1}, {"kernel": "rbf"}])
def test_constant_rows_get_an_ordinary_grid(options):
    grid = auto_grid(mm.logistic(np.full((90, 2), 0.1), Y, **options))
    assert [grid[0], grid[-1]] == pytest.approx([0.1 / 90, 1000])


def test_there_is_no_grid_where_c_changes_nothing():
    with pytest.raises(mm.InputError, match="every penalty_factor is 0"):
        auto_grid(mm.logistic(X, Y, penalty_factor=np.zeros(5)))
    for factory in (mm.logistic, mm.soft_margin):
        with pytest.raises(mm.InputError, match="separate the classes"):
            auto_grid(factory(np.c_[Y, X], Y, l1_ratio=1, penalty_factor={0: 0}))
    with pytest.raises(mm.InputError, match="no path"):
        mm.solve_path(mm.hard_margin(X, Y), C="auto")
    with pytest.raises(mm.InputError, match="not lam='auto'"):
        mm.solve_path(mm.logistic(X, Y), "auto")


def test_other_kinds_of_model_get_the_grid_of_their_rows():
    def own_svm(X, y, C):
        w = cp.Variable(X.shape[1], name="w")
        b = cp.Variable(name="b")
        losses = cp.pos(1 - cp.multiply(y, X @ w + b))
        return cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + C * cp.sum(losses)))

    grid = auto_grid(mm.soft_margin(X, Y))
    assert auto_grid(mm.custom(own_svm, X, THREE)) == grid
    assert auto_grid(mm.soft_margin(X, THREE, multiclass="joint")) == grid
    assert auto_grid(mm.kernel_dual(X @ X.T, Y, kernel="precomputed")) == pytest.approx(grid)
    lasso = mm.soft_margin(X, Y, l1_ratio=1)
    assert auto_grid(lasso.subject_to(lambda variables: variables["w"] >= 0)) == auto_grid(lasso)
    joint = mm.soft_margin(X, THREE, multiclass="joint", l1_ratio=1)
    assert np.abs(mm.solve_path(joint, C=auto_grid(joint)[0])[0].w).max() < 1e-4
