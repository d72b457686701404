"""A model prepares the rows of files and data frames as `load` prepared its training rows."""

import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import sparse
from sklearn.svm import SVC

import margin_models as mm
from margin_models.data.provenance import is_from_load

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
OPTIONS = {"scale": "standard", "missing": "median", "categorical": "onehot", "ignore": ["note"]}
HINGE = "sum_squares(w) / 2 + C * sum(pos(1 - margins))"


def table(classes=2, rows=48):
    random = np.random.default_rng(0)
    kind = np.arange(rows) % classes
    columns = {
        "note": "seen",
        "age": (50 + 10 * (random.normal(size=rows) + kind)).round(1),
        "rate": [f"{share:.1f}%" for share in 20 + 3 * (random.normal(size=rows) - kind)],
        "hue": random.choice(["red", "green"], rows),
        "state": np.array(["dry", "wet", "icy"])[kind],
    }
    return pd.DataFrame(columns).assign(age=lambda frame: frame.age.mask(frame.index == 3))


def numbers():
    return (
        table()
        .dropna()
        .assign(rate=lambda frame: frame.rate.str[:-1].astype(float))[["age", "rate", "state"]]
    )


def scores_printed(cli, result, file):
    result.save(file.with_suffix(".model"))
    lines = cli("predict", file.with_suffix(".model"), file, "--scores").out.splitlines()
    return np.array([line.split("\t")[1:] for line in lines], float).squeeze()


TRAININGS = {
    "soft margin": (2, lambda *rows: mm.solve(mm.soft_margin(*rows, C=1))),
    "kernel": (2, lambda *rows: mm.solve(mm.kernel_dual(*rows, C=1, kernel="rbf"))),
    "custom": (2, lambda *rows: mm.solve(mm.custom(HINGE, *rows, C=1))),
    "constrained": (2, lambda *rows: mm.solve(mm.soft_margin(*rows).subject_to(lambda v: v["w"] >= 0))),
    "pairs": (3, lambda *rows: mm.solve(mm.soft_margin(*rows, C=1))),
    "multinomial": (3, lambda *rows: mm.solve(mm.logistic(*rows, C=1))),
    "path": (2, lambda *rows: mm.solve_path(mm.logistic(*rows), C=[0.1, 1])[1]),
    "exact path": (2, lambda *rows: mm.exact_path(mm.soft_margin(*rows)).at(C=1)),
    "certify": (2, lambda *rows: mm.certify(mm.soft_margin(*rows, C=1), w=[1, -1, 0, 0], b=0)),
}


@pytest.mark.parametrize("whole", [True, False], ids=["Dataset", "X and y"])
@pytest.mark.parametrize("training", TRAININGS)
def test_raw_rows_get_the_scores_of_the_prepared_ones(training, whole, write, cli):
    classes, train = TRAININGS[training]
    frame = table(classes)
    file = write("t.csv", frame.to_csv(index=False))
    data = mm.load(file, **OPTIONS)
    result = train(data) if whole else train(data.X, data.y)
    expected = train(np.array(data.X.tolist()), data.y).decision_function(data.X)
    assert scores_printed(cli, result, file) == pytest.approx(expected)
    for model in (result, mm.load_result(file.with_suffix(".model")), pickle.loads(pickle.dumps(result))):
        assert model.decision_function(data.X) == pytest.approx(expected)
        assert model.decision_function(sparse.csr_array(data.X[5:9])) == pytest.approx(expected[5:9])
        assert model.decision_function(frame.iloc[:, ::-1]) == pytest.approx(expected)
        assert model.decision_function(frame.iloc[3]) == pytest.approx(expected[3:4])


def test_a_part_and_a_kernel_function_prepare_raw_rows():
    data = mm.load(X=table(3), **OPTIONS)
    part = mm.solve(mm.soft_margin(data)).parts[1]
    own = mm.solve(mm.kernel_dual(data, kernel=lambda A, B: (A @ B.T + 1) ** 2))
    for result in (part, own):
        assert result.decision_function(table(3)) == pytest.approx(result.decision_function(data.X))


@pytest.mark.parametrize(
    "chosen",
    [
        lambda X: X[:30],
        lambda X: X[np.arange(30)],
        lambda X: sparse.csr_array(X)[:30],
        lambda X: X[:30].copy(),
    ],
)
def test_some_of_the_rows_remember_their_scaling(chosen):
    data = pickle.loads(pickle.dumps(mm.load(X=numbers(), scale="minmax")))
    result = mm.solve(mm.logistic(chosen(data.X), data.y[:30], positive="dry"))
    assert result.predict_proba(numbers()) == pytest.approx(result.predict_proba(data.X))


@pytest.mark.parametrize(
    "change", [lambda X: X[:, ::-1], lambda X: X[:, :1], lambda X: -X, lambda X: X**2 + X]
)
def test_a_model_of_changed_rows_refuses_raw_ones(change, write, cli):
    data = mm.load(X=numbers(), scale="standard")
    result = mm.solve(mm.soft_margin(change(data.X), data.y))
    assert np.mean(result.predict(change(data.X)) == data.y) > 0.6
    with pytest.raises(mm.InputError, match="changed afterwards"):
        result.predict(numbers()[["age", "rate"]])
    file = write("t.csv", numbers().to_csv(index=False))
    result.save(file.with_suffix(".model"))
    assert "changed afterwards" in " ".join(cli("predict", file.with_suffix(".model"), file).err.split())


def test_a_model_of_a_dataset_that_was_edited_refuses_raw_rows():
    data = mm.load(X=numbers(), scale="standard")
    data.X[:, 0] *= 2
    with pytest.raises(mm.InputError, match="changed afterwards"):
        mm.solve(mm.soft_margin(data)).predict(numbers())


def test_a_frame_is_raw_unless_it_holds_the_rows_that_load_made():
    data = mm.load(X=numbers(), scale="standard", test=0.25)
    result = mm.solve(mm.soft_margin(data))
    named = pd.DataFrame(data.X_test, columns=data.feature_names)[["rate", "age"]]
    assert result.decision_function(named) == pytest.approx(result.decision_function(data.X_test))
    nameless = pd.DataFrame(numbers()[["age", "rate"]].to_numpy())
    assert result.decision_function(nameless) == pytest.approx(result.decision_function(numbers()))


def test_an_array_that_seems_raw_draws_a_warning():
    result = mm.solve(mm.soft_margin(mm.load(X=numbers(), scale="standard")))
    with pytest.warns(UserWarning, match="seem to be raw"):
        result.predict(numbers()[["age", "rate"]].to_numpy())


def test_the_labels_of_a_file_follow_the_models_positive_class(write, cli):
    file = write("t.csv", numbers().to_csv(index=False))
    data = mm.load(file, scale="standard")
    result = mm.solve(mm.soft_margin(data, positive="dry"))
    result.save(model := file.with_suffix(".model"))
    assert f"({np.sum(result.predict(data.X) == data.y)} of 47)" in cli("predict", model, file).err
    assert cli("verify", model, file).out.startswith("holds")


@pytest.mark.parametrize("classes", [2, 3])
def test_a_prepared_model_is_verified_on_its_dataset_and_on_its_file(classes, write, cli):
    file = write("t.csv", table(classes).to_csv(index=False))
    model = mm.soft_margin(mm.load(file, **OPTIONS), C=1)
    result = mm.solve(model)
    assert mm.verify(model, result).verdict == "holds"
    result.save(saved := file.with_suffix(".model"))
    assert cli("verify", saved, file).out.startswith("holds")
    other = write("other.csv", table(classes).assign(age=lambda frame: 2 * frame.age).to_csv(index=False))
    assert cli("verify", saved, other).out.startswith("fails")


def test_a_libsvm_file_is_scaled_though_the_test_file_was_wider(write, cli):
    file = write("train", "1 1:10 2:3\n-1 1:30\n1 1:12 2:1\n-1 1:28 2:2\n")
    data = mm.load(file, test=write("test", "1 1:11 3:1\n-1 1:29\n"), scale="standard")
    result = mm.solve(mm.soft_margin(data.X, data.y))
    assert scores_printed(cli, result, file) == pytest.approx(result.decision_function(data.X))


def test_the_summary_is_in_the_units_of_the_raw_rows():
    scaled, raw = (mm.solve(mm.logistic(mm.load(X=numbers(), scale=way), lam=0)) for way in ("minmax", None))
    assert scaled.summary().to_numpy() == pytest.approx(raw.summary().to_numpy(), rel=1e-3)
    assert "for the raw features" in repr(scaled.summary())


def test_a_boundary_is_drawn_in_the_units_of_the_rows_that_are_given():
    data = mm.load(X=numbers(), scale="standard")
    result = mm.solve(mm.soft_margin(data))
    for rows, ages in ((data, data.X[:, 0]), (numbers(), numbers().age)):
        axes = result.plot(rows, ax=Figure().subplots())
        low, high = axes.get_xlim()
        assert low < ages.min() < ages.max() < high < low + 3 * np.ptp(ages)


@pytest.mark.parametrize("again", [None, "minmax"])
@pytest.mark.parametrize("whole", [True, False], ids=["Dataset", "X and y"])
def test_a_study_of_scaled_rows_makes_models_that_take_raw_frames(whole, again):
    data = mm.load(X=numbers(), scale="standard")
    source = {"X": data} if whole else {"X": data.X, "y": data.y}
    (result,) = mm.run({"data": source | {"scale": again}, "C": 1}).results
    assert result.decision_function(numbers()[["age", "rate"]]) == pytest.approx(
        result.decision_function(data.X)
    )


def test_a_test_file_beside_a_scaled_dataset_is_scaled(write):
    data = mm.load(X=numbers(), scale="standard")
    file = write("t.csv", numbers().to_csv(index=False))
    assert np.array_equal(mm.load(X=data, test=file).X_test, data.X)


def test_the_mark_names_nothing_of_ours_in_another_librarys_pickle():
    data = mm.load(X=numbers(), scale="standard")
    assert type(data.X) is np.ndarray
    assert b"margin_models." not in pickle.dumps((data.X, SVC().fit(data.X, data.y)))


def test_rows_that_load_left_as_they_were_bear_no_mark(tmp_path):
    X = mm.load(X=numbers()).X
    assert not is_from_load(X)
    with warnings.catch_warnings(action="error"):
        np.save(tmp_path / "X.npy", X)
