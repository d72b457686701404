"""The hinge's whole path, and paths on a grid."""

import numpy as np
import pytest
from samples import overlapping, separable

import margin_models as mm


def repeated():
    X, y = overlapping()
    return np.r_[X, X[:20], X[:5]], np.r_[y, y[:20], y[:5][::-1]]


def on_a_lattice():
    X, y = overlapping()
    return X[:, :2].round(), y


MODELS = {
    "linear": lambda: mm.soft_margin(*overlapping()),
    "no intercept": lambda: mm.soft_margin(*overlapping(), intercept=False),
    "weighted": lambda: mm.soft_margin(*overlapping(), sample_weight=np.arange(len(overlapping()[1])) % 4),
    "rbf": lambda: mm.kernel_dual(*overlapping(), kernel=mm.RBF(0.5)),
    "repeated rows": lambda: mm.kernel_dual(*repeated(), kernel=mm.RBF(0.5)),
    "ties": lambda: mm.soft_margin(*on_a_lattice()),
}


@pytest.mark.parametrize("name", MODELS)
def test_interpolation_alone_is_optimal_everywhere(name):
    model, grid = MODELS[name](), np.geomspace(1e-4, 1e3, 15)
    path = mm.exact_path(model)
    assert (np.diff(path.breakpoints) > 0).all()
    for C, solved in zip(grid, mm.solve_path(model, C=grid), strict=True):
        result = path.at(C=C)
        assert (result.status, result.algorithm) == ("optimal", "interpolation on the exact path")
        assert result.objective == pytest.approx(solved.objective, rel=1e-6)


def test_two_points_have_one_breakpoint():
    assert mm.exact_path(mm.soft_margin([[-1.0], [1.0]], [0, 1])).breakpoints == pytest.approx([0.5])


def test_on_separable_data_it_ends_at_the_hard_margin():
    hard, path = mm.solve(mm.hard_margin(*separable())), mm.exact_path(mm.soft_margin(*separable()))
    assert path.breakpoints[-1] == pytest.approx(hard.alpha.max())
    assert path.at(C=1e6).w == pytest.approx(hard.w)
    assert path.plot().get_xscale() == "log"


def test_a_kernel_path_has_no_breakpoint_past_its_hard_margin():
    X, y, kernel = *overlapping(), mm.RBF(0.5)
    hard = mm.solve(mm.kernel_dual(X, y, kernel=kernel))
    assert mm.exact_path(mm.kernel_dual(X, y, kernel=kernel)).breakpoints[-1] == pytest.approx(
        hard.alpha.max(), rel=1e-4
    )


def test_other_losses_are_refused():
    with pytest.raises(mm.InputError, match="hinge"):
        mm.exact_path(mm.logistic(*overlapping()))


@pytest.mark.parametrize("kernel", ["linear", mm.RBF(2.0)])
def test_a_warm_start_takes_few_more_steps_than_a_cold_one(kernel):
    data, grid = (
        mm.load(generate={"name": "overlapping", "features": 8}, scale="minmax"),
        2.0 ** np.arange(-5, 16, 2),
    )
    for C, warm in zip(grid, mm.solve_path(mm.kernel_dual(data, kernel=kernel), C=grid), strict=True):
        assert warm.iterations <= 3 * mm.solve(mm.kernel_dual(data, C=C, kernel=kernel)).iterations + 10
