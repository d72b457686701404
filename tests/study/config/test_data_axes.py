"""Seeds, sample sizes, noise and a generator's parameters, as axes of a study."""

import numpy as np
import pytest
from samples import overlapping

import margin_models as mm

X, y = overlapping(n=90)
DATA = {"X": X, "y": y}


def test_each_variant_is_the_data_that_load_gives():
    axes = {"seed": [0, 1], "label_noise": [0, 0.2], "train_size": [30, 50]}
    study = mm.run({"data": DATA | {"test": 0.3} | axes, "formulation": ["soft_margin", "logistic"], "C": 1})
    assert len(study.rows) == 16
    for row in study.rows:
        data = mm.load(**DATA, test=0.3, **{key: row[key] for key in axes})
        alone = mm.solve(getattr(mm, row.formulation)(data.X, data.y, C=1))
        assert row.objective == pytest.approx(alone.objective, rel=1e-5)
        assert row.test_accuracy == pytest.approx(np.mean(alone.predict(data.X_test) == data.y_test))
        assert row.n_train == row.train_size


def test_a_generators_parameters_are_axes():
    recipe = {"name": "overlapping", "rows": {"from": 20, "to": 80, "points": 3}, "features": [2, 5]}
    study = mm.run({"data": {"generate": recipe}, "figures": {"name": "t", "x": "rows", "y": "seconds"}})
    assert [(row.n_train, row.n_features) for row in study.rows] == [
        (n, d) for n in (20, 40, 80) for d in (2, 5)
    ]
    assert list(study.tables["t"]["rows"]) == [20, 20, 40, 40, 80, 80]


@pytest.mark.parametrize("holding_out", [{"data": {"test": 0.3}}, {"evaluate": {"folds": 3}}])
def test_training_noise_never_reaches_held_out_rows(holding_out):
    seen = []

    def spy(X, y):
        seen.append((X, y))
        return 0

    noise = {"label_noise": 0.3, "feature_noise": 2, "train_size": 40}
    keys = holding_out | {"data": DATA | noise | holding_out.get("data", {})}
    study = mm.run(keys | {"metrics": [spy], "C": [0.1, 1], "select": {"folds": 2}})
    clean = {(*row, label) for row, label in zip(X.tolist(), y.tolist(), strict=True)}
    held_out = {
        (*row, label) for rows, labels in seen for row, label in zip(rows.tolist(), labels, strict=True)
    }
    assert len(held_out) >= 27
    assert held_out <= clean
    assert list(study.predictions["label"]) == list(y[study.predictions["row"]])


def test_test_noise_changes_the_scores_and_not_the_model():
    clean, noisy = mm.run({"data": DATA | {"test": 0.5, "test_noise": [0, 5]}}).rows
    assert clean.objective == noisy.objective
    assert clean.test_accuracy > noisy.test_accuracy


def test_seeds_are_repeats_of_one_data_set_and_each_noise_level_has_its_own_test():
    data = DATA | {"seed": {"from": 0, "to": 6}, "label_noise": [0.1, 0.2]}
    study = mm.run({"data": data, "formulation": ["soft_margin", "logistic"], "evaluate": {"folds": 2}})
    assert [(test["condition"], test["data_sets"], test["test"]) for test in study.tests] == [
        ("label_noise=0.1", 1, "corrected t"),
        ("label_noise=0.2", 1, "corrected t"),
    ]


def test_a_seed_that_changes_nothing_is_pointed_out():
    assert "`seed` changes nothing" in mm.run({"data": DATA | {"seed": [0, 1]}}).warnings[0]


def test_check_counts_the_variants(cli, write):
    text = "data: {builtin: iris, test: 0.3, seed: [0, 1, 2], label_noise: [0, 0.1]}\nC: [1, 2]\n"
    assert "12 rows, in 36 problems of two classes" in cli("check", write("p.yaml", text)).out


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"label_noise": [0, 10]}, "share from 0 to 1"),
        ({"train_size": [20, 500]}, "500"),
        ({"feature_noise": -1}, "greater than or equal to 0"),
        ({"seed": {"from": 0, "to": 3, "points": 2}}, "range of seeds"),
        ({"label_nois": 0.1}, "Did you mean 'label_noise'"),
    ],
)
def test_a_bad_axis_is_refused(keys, message):
    with pytest.raises(mm.InputError, match=message):
        mm.run({"data": DATA | keys})
