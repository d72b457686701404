"""The numbers of declared figures."""

import numpy as np
import pandas as pd
import pytest
from samples import ROOT, overlapping

import margin_models as mm

X, y = overlapping(n=80)
DATA = {"X": X, "y": y, "test": 0.5, "seed": [0, 1, 2], "label_noise": [0, 0.2]}
FIGURE = {"name": "noise", "x": "label_noise", "y": "test_roc_auc", "by": "name"}
MODELS = [{"name": "SVM", "C": [0.01, 1]}, {"name": "Bayes", "estimator": "GaussianNB"}]
PAPER = {"data": DATA, "models": MODELS, "metrics": "roc_auc", "figures": [FIGURE]}


def test_seeds_are_averaged_over_each_models_best_row(tmp_path):
    study = mm.run(PAPER | {"select": {"folds": 2}}, out=tmp_path)
    rows = study.to_frame()
    expected = rows[rows["best"]].groupby(["name", "label_noise"])["test_roc_auc"].agg(["mean", "std"])
    table = study.tables["noise"].set_index(["name", "label_noise"]).sort_index()
    assert list(table["test_roc_auc"]) == pytest.approx(list(expected["mean"]))
    assert list(table["high"] - table["low"]) == pytest.approx(list(2 * expected["std"]))
    assert set(table["seeds"]) == {3}
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "tables/noise.csv"), study.tables["noise"])
    assert r"test\_roc\_auc" in (tmp_path / "tables/noise.tex").read_text()
    loaded = mm.load_study(tmp_path)
    pd.testing.assert_frame_equal(loaded.tables["noise"], study.tables["noise"])
    assert len(loaded.figures["noise"].axes) == 1


def test_any_other_axis_makes_panels():
    study = mm.run(PAPER)
    assert [axes.get_title() for axes in study.figures["noise"].axes] == ["C = 0.01", "C = 1"]
    assert len(study.tables["noise"]) == 6


def test_a_solvers_options_are_axes_and_its_seeds_are_averaged():
    options = {"seed": [0, 1, 2], "batch": {"from": 4, "to": 16, "points": 2}}
    solver = {"name": f"{ROOT}/problems/pegasos.py:pegasos", "options": options}
    figure = {"name": "race", "x": "batch", "y": "objective", "average": "median"}
    study = mm.run({"data": {"X": X, "y": y}, "solver": solver, "max_iter": 20, "figures": figure})
    medians = np.median(np.reshape([row.objective for row in study.rows], (3, 2)), axis=0)
    assert list(study.tables["race"]["objective"]) == pytest.approx(medians)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"x": "label_nois"}, "Did you mean 'label_noise'"),
        ({"y": "test_f1"}, "listed under `metrics`"),
        ({"y": "cv_score"}, "needs `select`"),
        ({"y": "solver"}, "must be a number"),
        ({"name": "../noise"}, "it names files"),
    ],
)
def test_a_wrong_field_is_refused(changes, message):
    with pytest.raises(mm.InputError, match=message):
        mm.run(PAPER | {"figures": [FIGURE | changes]})
