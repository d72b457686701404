"""The option `columns`: they leave the features, and stay with their rows."""

import pickle

import numpy as np
import pandas as pd
import pytest

import margin_models as mm

N = 24
ROW = np.arange(N)
# The feature `a` tells which row it is.
FRAME = pd.DataFrame(
    {"a": ROW + 0.5, "sex": np.where(ROW % 4 < 2, "F", "M"), "age": 20 + ROW, "b": ROW % 5, "label": ROW % 3}
)
BOTH = {"z": "sex", "age": "age"}


def assert_in_step(X, columns, rows=None):
    found = X[:, 0].astype(int)
    assert X.shape[1] == 2
    assert repr(columns["z"].tolist()) == repr(FRAME.sex[found].tolist())
    assert repr(columns["age"].tolist()) == repr(FRAME.age[found].tolist())
    assert rows is None or found.tolist() == list(rows)


def with_gap(column, row=4):
    frame = FRAME.astype({column: object})
    frame.loc[row, column] = None
    return frame


@pytest.mark.parametrize(
    "load",
    [
        lambda write: mm.load(write("d.csv", FRAME.to_csv(index=False)), columns=BOTH),
        lambda write: mm.load(write("d.csv", FRAME.to_csv(index=False, sep=";", decimal=",")), columns=BOTH),
        lambda write: mm.load(
            write("d.csv", FRAME.to_csv(index=False, header=False)), columns={"z": 2, "age": 3}
        ),
        lambda write: mm.load(X=FRAME, columns=BOTH),
        lambda write: mm.load(X=FRAME.astype({"sex": "category", "age": "Int64"}), columns=BOTH),
        lambda write: mm.load(X=FRAME, ignore="sex", columns={"z": list(FRAME.sex), "age": "age"}),
        lambda write: mm.load(
            X=FRAME[["a", "b"]].to_numpy(), y=FRAME.label, columns={"z": FRAME.sex, "age": ROW + 20}
        ),
        lambda write: mm.load(
            X=mm.load(X=FRAME, ignore="age", columns={"z": "sex"}), columns={"age": ROW + 20}
        ),
    ],
)
def test_columns_leave_the_features_and_keep_their_type(write, load):
    data = load(write)
    assert_in_step(data.X, data.columns, ROW)


@pytest.mark.parametrize("from_file", [True, False])
@pytest.mark.parametrize("column", ["b", "sex", "age", "label"])
def test_columns_follow_dropped_rows_classes_and_a_hold_out(write, column, from_file):
    frame = with_gap(column)
    source = {"path": write("d.csv", frame.to_csv(index=False))} if from_file else {"X": frame}
    data = mm.load(**source, columns=BOTH, missing="drop", classes=[1, 2], test=0.3, scale=None)
    assert_in_step(data.X, data.columns)
    assert_in_step(data.X_test, data.columns_test)
    assert sorted(np.r_[data.X, data.X_test][:, 0] - 0.5) == [row for row in ROW if row % 3 and row != 4]
    assert "dropped 1 row with a missing cell" in data.notes


@pytest.mark.parametrize("missing", [None, "median"])
@pytest.mark.parametrize(("column", "place"), [("sex", 2), ("age", 3)])
def test_a_gap_is_refused_only_in_a_row_that_is_used(write, column, place, missing):
    path = write("d.csv", with_gap(column).to_csv(index=False))
    with pytest.raises(mm.InputError, match=rf"line 6, column {place} \('{column}'\).*missing: drop"):
        mm.load(path, columns=BOTH, missing=missing)
    data = mm.load(path, columns=BOTH, missing=missing, classes=[0, 2])
    assert_in_step(data.X, data.columns, ROW[ROW % 3 != 1])


def test_a_test_file_may_have_the_columns_in_any_order_or_lack_them(write):
    train = write("train.csv", FRAME.to_csv(index=False))
    options = {"columns": BOTH, "classes": [0, 1], "missing": "drop"}
    data = mm.load(train, test=write("t.csv", with_gap("b").iloc[::-1, ::-1].to_csv(index=False)), **options)
    assert_in_step(data.X_test, data.columns_test, [row for row in ROW[::-1] if row % 3 < 2 and row != 4])
    data = mm.load(
        train, test=write("t.csv", with_gap("age").drop(columns="sex").to_csv(index=False)), **options
    )
    assert list(data.columns_test) == ["age"]
    assert data.columns_test["age"][:4].tolist() == [20, 21, 23, None]
    np.testing.assert_array_equal(data.X_test, data.X)


def test_two_spellings_of_one_group_draw_a_note(write):
    data = mm.load(write("d.csv", FRAME.to_csv(index=False).replace(",F,21", ",f,21")), columns=BOTH)
    assert data.notes == ("column 2 ('sex') has categories that may be one: F, f",)


@pytest.mark.parametrize("slip", ["2l", "inf"])
def test_a_slip_among_numbers_is_refused_unless_the_column_is_categorical(write, slip):
    path = write("d.csv", FRAME.to_csv(index=False).replace(",21,", f",{slip},"))
    with pytest.raises(mm.InputError, match=rf"line 3, column 3 \('age'\): '{slip}' is not a finite number"):
        mm.load(path, columns=BOTH)
    assert mm.load(path, columns=BOTH, categorical=["age"]).columns["age"][:2].tolist() == ["20", slip]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"columns": {"z": "sx"}}, "columns.z names 'sx', which is no column.*sex"),
        ({"columns": {"z": [1, 1]}, "ignore": "sex"}, "2 entries, for 24 rows"),
        ({"columns": {"lam": "sex"}}, "meaning of its own"),
        ({"columns": "sex"}, "as in {z: sex}"),
        ({"columns": {"z": "sex"}, "label": "sex"}, "among `columns`"),
        ({"columns": {"z": "sex"}, "X": np.eye(2), "y": [0, 1]}, "no named columns"),
    ],
)
def test_wrong_columns_are_refused(options, message):
    with pytest.raises(mm.InputError, match=message):
        mm.load(**{"X": FRAME} | options)


def test_a_dataset_keeps_its_columns_in_a_pickle():
    data = pickle.loads(pickle.dumps(mm.load(X=FRAME, columns=BOTH)))
    assert_in_step(data.X, data.columns, ROW)


def test_predict_and_verify_take_a_file_with_or_without_the_column(cli, write, tmp_path):
    frame = pd.DataFrame({"a": ROW % 2 + ROW / 50, "label": ROW % 2, "sex": (ROW % 3 > 0).astype(int)})
    train, model = write("train.csv", frame.to_csv(index=False)), tmp_path / "m.model"
    run = cli("solve", train, "--columns", "z=sex", "--save", model)
    assert (run.status, "no formulation has an argument 'z'" in " ".join(run.err.split())) == (0, True), (
        run.err
    )
    for kept in (["a", "label", "sex"], ["a", "label"], ["sex", "a"], ["a"]):
        path = write("new.csv", frame[kept].to_csv(index=False))
        run = cli("predict", model, path)
        assert run.out.split() == list(map(str, frame.label))
        assert ("accuracy" in run.err) == ("label" in kept)
        assert "label" not in kept or cli("verify", model, path).out.startswith("holds")


def test_verify_drops_the_rows_that_training_dropped(cli, write, tmp_path):
    path, model = write("d.csv", with_gap("sex").to_csv(index=False)), tmp_path / "m.model"
    flags = ["--columns", "z=sex,age=3", "--missing", "drop", "--classes", "0,1", "--test", "0.25"]
    assert cli("solve", path, *flags, "--save", model).status == 0
    assert cli("verify", model, path, *flags).out.startswith("holds")


def test_init_writes_the_columns(cli, write, tmp_path):
    path = write("d.csv", FRAME.to_csv(index=False))
    assert cli("init", path, "--columns", "z=sex", "--out", tmp_path / "p.yaml").status == 0
    assert "3 features" in cli("check", tmp_path / "p.yaml").err


@pytest.mark.parametrize("wanted", [["age", "b"], [3, 4], ("age", 4)])
def test_a_list_of_columns_arrives_as_a_matrix(write, wanted):
    train = write("d.csv", FRAME.to_csv(index=False))
    test = write("t.csv", FRAME.iloc[:5, ::-1].to_csv(index=False))
    data = mm.load(train, columns={"Z": wanted, "one": ["sex"]}, test=test)
    assert data.feature_names == ("a",)
    assert data.columns["Z"].tolist() == FRAME[["age", "b"]].to_numpy().tolist()
    assert data.columns_test["Z"].tolist() == FRAME[["age", "b"]][:5].to_numpy().tolist()
    assert data.columns["one"].tolist() == FRAME[["sex"]].to_numpy().tolist()


def test_a_gap_in_any_column_of_a_matrix_counts(write):
    file = write("d.csv", with_gap("b").to_csv(index=False))
    with pytest.raises(mm.InputError, match=r"line 6.*`Z` is missing"):
        mm.load(file, columns={"Z": ["sex", "age", "b"]})
    Z = mm.load(file, columns={"Z": ["sex", "age", "b"]}, missing="drop").columns["Z"]
    assert Z.tolist() == FRAME[["sex", "age", "b"]].drop(4).to_numpy().tolist()


def test_a_list_with_an_entry_for_each_row_is_the_values(write):
    data = mm.load(
        write("d.csv", FRAME.to_csv(index=False)), ignore="sex", columns={"z": list(range(1, N + 1))}
    )
    assert (data.X.shape, data.columns["z"].tolist()) == ((N, 3), list(range(1, N + 1)))
