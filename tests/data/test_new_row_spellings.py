"""New rows may spell a value in another way than the training file did, but may not change its unit."""

import datetime

import numpy as np
import pandas as pd
import pytest

import margin_models as mm

openpyxl = pytest.importorskip("openpyxl")
STATES = ["dry", "wet"]


@pytest.fixture
def file_of(tmp_path):
    """A table of two rows. With a cell format, it is a workbook."""

    def file_of(name, cells, cell_format=None, states=STATES):
        if cell_format is None:
            pd.DataFrame({"a": cells, "state": states}).to_csv(tmp_path / name, index=False)
            return tmp_path / name
        book = openpyxl.Workbook()
        for row in [["A title"], [], ["a", "state"], *zip(cells, states, strict=True)]:
            book.active.append(row)
        for cell in book.active["A"]:
            if not cell.is_date:
                cell.number_format = cell_format
        book.save(tmp_path / f"{name}.xlsx")
        return tmp_path / f"{name}.xlsx"

    return file_of


SIGNS = (["5%", "50%"],)
SHARES = ([0.05, 0.5],)
FORMATTED = ([0.05, 0.5], "0.0%")
DATES = (["2024-01-05", "2024-02-06"],)


@pytest.mark.parametrize(
    ("one", "other", "message"),
    [
        (SIGNS, SHARES, "in %"),
        (SIGNS, ([5, 50], "General"), "in %"),
        (FORMATTED, ([5, 50],), "in %"),
        (FORMATTED, ([5, 50], "0"), "in %"),
        (SIGNS, (["$5", "$50"],), "Convert it"),
        (([5, 50], "#,##0 [$€-407]"), (["$5", "$50"],), "Convert it"),
        (([5, 50], '"£"0'), ([5, 50], '_("$"* 0_)'), "Convert it"),
        (DATES, ([45296, 45328],), "2024-01-05"),
    ],
)
def test_a_column_in_another_unit_is_refused_in_both_directions(file_of, one, other, message):
    for training, new in ((one, other), (other, one)):
        with pytest.raises(mm.InputError, match=message):
            mm.load(file_of("train", *training), test=file_of("test", *new), categorical="onehot")


@pytest.mark.parametrize(
    ("training", "new", "expected"),
    [
        (SIGNS, FORMATTED, [5, 50]),
        (FORMATTED, SIGNS, [0.05, 0.5]),
        (FORMATTED, FORMATTED, [0.05, 0.5]),
        (SIGNS, ([5, 50], '0"%"'), [5, 50]),
        (SIGNS, ([0, 0],), [0, 0]),
        ((["$5", "$50"],), ([5, 50], "[$-409]0_€"), [5, 50]),
    ],
)
def test_a_unit_that_is_the_same_gives_the_numbers_of_training(file_of, training, new, expected):
    data = mm.load(file_of("train", *training), test=file_of("test", *new))
    assert data.X_test.ravel() == pytest.approx(expected)


def test_a_transposed_workbook_has_its_formats_along_the_rows(tmp_path, write):
    book = openpyxl.Workbook()
    for row in [["A title"], [None, "p", "q"], ["a", 1, 2], ["b", 0.05, 0.5], ["state", *STATES]]:
        book.active.append(row)
    for cell in book.active[4]:
        cell.number_format = "0%"
    book.save(tmp_path / "t.xlsx")
    test = write("test.csv", ",p,q\na,1,2\nb,5%,50%\nstate,dry,wet\n")
    data = mm.load(tmp_path / "t.xlsx", test=test, transposed=True)
    assert data.X_test == pytest.approx(data.X)


def test_a_model_that_read_no_cell_formats_still_reads_its_workbook(file_of, cli, tmp_path):
    file = file_of("train", *FORMATTED)
    plain = mm.load(file_of("plain", FORMATTED[0], "General"))
    reading = plain._layout.reading.model_copy(update={"cell_formats": False})
    earlier = plain._layout.model_copy(update={"reading": reading})
    mm.solve(mm.hard_margin(plain))._with_classifier(layout=earlier).save(tmp_path / "m")
    assert cli("predict", tmp_path / "m", file).out.split() == STATES


@pytest.mark.parametrize(("training", "new"), [(SIGNS, SHARES), (SHARES, SIGNS)])
def test_a_model_refuses_a_frame_or_a_file_with_other_percent_signs(file_of, cli, tmp_path, training, new):
    result = mm.solve(mm.hard_margin(mm.load(file_of("train", *training))))
    assert result.predict(pd.DataFrame({"a": training[0]})).tolist() == STATES
    with pytest.raises(mm.InputError, match="in %"):
        result.predict(pd.DataFrame({"a": new[0]}))
    result.save(tmp_path / "m")
    assert "in %" in cli("predict", tmp_path / "m", file_of("new", *new)).err


def test_the_text_in_a_frame_has_the_decimal_mark_of_the_training_file(write):
    file = write("t.csv", "a;state\n1.234,5 €;dry\n2.000 €;wet\n")
    data = mm.load(file)
    result = mm.solve(mm.hard_margin(data))
    assert result.decision_function(pd.DataFrame({"a": ["2.000 €"]})) == pytest.approx([1])


@pytest.mark.parametrize(
    ("training", "new"),
    [
        (["red", "green"], ["Red", "GREEN."]),
        (["dark red", "grün"], ["Dark\u00a0 Red ", "GRU\u0308N"]),
        (["ﬁne", "Ａ"], ["fine", "a"]),
        (["1", "other"], ["1.0", "Other"]),
        (["1.50", "x"], [1.5, "X"]),
        (["TRUE", "FALSE"], [True, False]),
        (["b", "B"], ["b", "B"]),
        (DATES[0], [datetime.datetime(2024, 1, 5), datetime.datetime(2024, 2, 6)]),
    ],
)
def test_a_category_is_found_in_another_spelling(file_of, training, new):
    data = mm.load(file_of("train", training), test=file_of("test", new, "General"), categorical=["a"])
    assert np.array_equal(data.X_test, data.X)
    assert mm.solve(mm.hard_margin(data)).predict(pd.DataFrame({"a": new})).tolist() == STATES


def test_a_spelling_that_could_be_either_of_two_categories_is_refused(file_of):
    with pytest.raises(mm.InputError, match=r"line 3.*'RED' could be any of 'Red', 'red'"):
        mm.load(file_of("train", ["red", "Red"]), test=file_of("test", ["red", "RED"]), categorical="onehot")


def test_long_codes_that_doubles_would_merge_stay_apart(file_of):
    training = file_of("train", ["90071992547409930", "x"])
    data = mm.load(training, test=file_of("test", ["90071992547409931", "x"]), categorical=["a"])
    assert data.X_test.tolist() == [[0, 0], [0, 1]]


@pytest.mark.parametrize(
    ("training", "new"),
    [(STATES, [" DRY", "w\u200bet"]), (["ﬁt", "ill"], ["Fit", "Ｉll."]), ([0, 1], ["0.0", "+1"])],
)
def test_a_test_files_label_is_found_in_another_spelling(file_of, training, new):
    data = mm.load(file_of("train", [1, 2], states=training), test=file_of("test", [3, 4], states=new))
    assert data.y_test.tolist() == data.y.tolist()


def test_labels_that_a_model_keeps_apart_are_not_merged(file_of, cli, tmp_path):
    mm.solve(mm.hard_margin([[1], [2]], ["ab", "AB"])).save(tmp_path / "m")
    assert "(2 of 2)" in cli("predict", tmp_path / "m", file_of("new", [1, 2], states=["ab", "AB"])).err
    refusal = cli("predict", tmp_path / "m", file_of("new", [1, 2], states=["ab", "Ab"])).err
    assert "Ab is not among" in " ".join(refusal.split())
