"""A picture of a boundary shows its margin as it is."""

import numpy as np
import pytest
from matplotlib.contour import ContourSet
from matplotlib.figure import Figure

import margin_models as mm

DATA = mm.load(generate={"name": "separable", "rows": 40, "margin": 0.5})


def drawn(result, X):
    return result.plot(X, DATA.y, ax=Figure().add_subplot())


def test_the_axes_are_equal_unless_that_would_flatten_the_rows():
    for stretch, aspect in ((1, 1), (3, 1), (1000, "auto")):
        X = DATA.X * [stretch, 1]
        assert drawn(mm.solve(mm.soft_margin(X, DATA.y)), X).get_aspect() == aspect


def test_the_axes_are_equal_in_the_units_that_a_scaled_model_sees():
    X = DATA.X * [1000, 1]
    study = mm.run({"data": {"X": X, "y": DATA.y, "scale": "standard"}})
    assert drawn(study.results[0], X).get_aspect() == pytest.approx(X[:, 0].std() / X[:, 1].std())


@pytest.mark.parametrize("log10_lam", [-100, -1e6])
def test_the_dashed_margin_of_logistic_regression_tends_to_the_svms(log10_lam):
    result = mm.solve(mm.logistic(DATA, log10_lam=log10_lam))
    dashed = next(art for art in drawn(result, DATA.X).collections if isinstance(art, ContourSet))
    points = np.concatenate([path.vertices for path in dashed.get_paths()])
    distances = np.abs(result.decision_function(points)) / np.linalg.norm(result.w)
    assert distances == pytest.approx(0.5, rel=0.02)


@pytest.mark.parametrize("scale", ["none", "standard"])
def test_a_study_draws_the_line_that_it_compares_with(scale):
    data = {"X": DATA.X * [3, 1] + 10, "y": DATA.y, "scale": scale}
    study = mm.run({"data": data, "formulation": ["logistic", "hard_margin"], "compare_to": "hard_margin"})
    (line,) = study.figures["boundaries"].axes[0].lines
    scores = study.results[1].decision_function([line.get_xy1(), line.get_xy2()])
    assert scores == pytest.approx([0, 0], abs=1e-6)
