"""A test file, or one to predict, is read as the training file was, unless it is plainly in another form."""

import pytest
from samples import ROOT

import margin_models as mm
from margin_models.data import data_options
from margin_models.data.new_rows import read_new_rows
from margin_models.data.readers.dispatch import read_rows

GROUPED = "a;b;state\n1.234;0,5;dry\n2.500;1,5;dry\n4.000;0,25;wet\n5.250;2,5;wet\n"
PLAIN = "a,b,state\n1.25,0.5,dry\n2.5,1.5,dry\n4,0.25,wet\n5.25,2.5,wet\n"
YEARS = "2020,2021,2022\n1,5,0\n2,6,1\n3,5,0\n4,7,1\n"
WORDS = "red,round,dry\nblue,flat,wet\nred,flat,dry\nblue,round,wet\nblue,round,wet\nred,flat,dry\n"
ACCENTS = "größe,b,state\n1,2,dry\n3,4,wet\n"
TURNED = ",p,q,r,s\na,1,2,4,5\nb,1,0,1,0\nstate,dry,dry,wet,wet\n"


@pytest.fixture
def new_rows(write):
    """The numbers that a model would get from a new file, with no option given."""

    def read(training, options, new):
        layout = mm.load(write("train", training), **options)._layout
        file = write("new", new)
        settings = data_options({"path": file}).for_model(layout)
        return read_new_rows(read_rows(file, settings), layout, settings)

    return read


@pytest.mark.parametrize(
    ("training", "options", "new", "expected"),
    [
        (GROUPED, {"decimal": ","}, "a;b\n4.500;2\n", [[4500, 2]]),
        (GROUPED.replace("1.234", "1.234,5"), {}, "a;b\n4.500;2\n", [[4500, 2]]),
        (GROUPED, {"decimal": ","}, "a,b\n4.500,2.5\n", [[4.5, 2.5]]),
        (PLAIN.replace(",", "\t").replace(".", ","), {}, "a\tb\n4,500\t2\n", [[4.5, 2]]),
        (PLAIN.replace(",", ";").replace(".", ","), {}, "a,b\n4.500,2\n", [[4.5, 2]]),
        (PLAIN, {}, "a;b\n4,500;2\n", [[4.5, 2]]),
        (PLAIN, {}, "4,5;2,5\n", [[4.5, 2.5]]),
        ("a;b;state\n1,234;1;dry\n5;2;wet\n", {"decimal": "."}, "a;b\n4,500;2\n", [[4500, 2]]),
        ("a;state\n1,5;0\n2,5;1\n", {}, "3,0\n4,1\n", [[3.0], [4.1]]),
        (PLAIN.replace(",", ":"), {"delimiter": ":"}, "a:b\n4:2\n", [[4, 2]]),
        (PLAIN.replace(",", ":"), {"delimiter": ":"}, "a,b\n4,2\n", [[4, 2]]),
        (YEARS, {"header": True}, "2021,2020\n5,1\n", [[1, 5]]),
        (PLAIN, {"header": True}, "4,2\n5,3\n", [[4, 2], [5, 3]]),
        ("0,1,2,3,4,1\n5,4,3,2,1,0\n", {"header": False}, "0,1,2,3,4\n", [[0, 1, 2, 3, 4]]),
        ("1,2,0\n3,4,1\n", {"header": False}, "a,b\n5,6\n", [[5, 6]]),
        (WORDS, {"categorical": "onehot"}, "red,flat\nblue,round\n", [[0, 1, 1, 0], [1, 0, 0, 1]]),
        (ACCENTS.encode("cp1252"), {"encoding": "cp1252"}, "größe,b\n5,6\n".encode("cp1252"), [[5, 6]]),
        (ACCENTS.encode("cp1252"), {"encoding": "cp1252"}, "größe,b\n5,6\n", [[5, 6]]),
        (ACCENTS.encode("utf-16"), {"encoding": "utf-16"}, "größe,b\n5,6\n".encode("utf-16"), [[5, 6]]),
        ("a,b\ndry,1,2\nwet,3,4\ndry,1,1\n", {"label": "first"}, "a,b\ndry,5,6\nwet,7,8\n", [[5, 6], [7, 8]]),
        (TURNED, {"transposed": True}, ",t,u\nb,6,8\na,5,7\n", [[5, 6], [7, 8]]),
        (TURNED, {"transposed": True}, "a,b\n5,6\n7,8\n", [[5, 6], [7, 8]]),
        (TURNED, {"transposed": True}, "5,7\n6,8\n", [[5, 6], [7, 8]]),
    ],
)
def test_new_rows_mean_what_they_would_have_in_training(new_rows, training, options, new, expected):
    assert new_rows(training, options, new).X.tolist() == expected


@pytest.mark.parametrize(
    ("training", "options", "new", "message"),
    [
        (GROUPED, {"decimal": ","}, "a,b\n4.500,2\n", "'4.500' may have a decimal point"),
        (GROUPED, {"decimal": ","}, "a;b\n4.500;2.5\n", "'4.500' may have a decimal point"),
        (PLAIN.replace(",", ";").replace(".", ","), {}, "a;b\n4.500;2\n", "decimal mark is taken to be ','"),
        (PLAIN.replace(",", ";"), {}, "a;b\n4,500;2\n", "decimal mark is taken to be '.'"),
        (YEARS, {"header": True}, "1,5\n2,6\n", "lacks columns.*`header: false`"),
        ("a,state\n$5,dry\n$6,wet\n", {}, "a\n€5\n", r"in €, but was in \$"),
    ],
)
def test_new_rows_that_could_be_read_two_ways_are_refused(new_rows, training, options, new, message):
    with pytest.raises(mm.InputError, match=message):
        new_rows(training, options, new)


def test_a_test_file_takes_the_mark_that_training_showed(write):
    training = write("train", GROUPED.replace("1.234", "1.234,5"))
    data = mm.load(training, test=write("test", "a;b;state\n4.500;2;wet\n1.000;2;dry\n"))
    assert data.X_test.tolist() == [[4500, 2], [1000, 2]]


def test_the_commands_use_the_models_options_unless_flags_are_given(cli, write, tmp_path):
    model = tmp_path / "m.model"
    training = write("train.csv", GROUPED)
    new = write("new.csv", "a;b\n4.500;2\n")
    assert cli("solve", training, "--decimal", ",", "--save", model).status == 0
    assert cli("predict", model, new).out == "wet\n"
    assert cli("predict", model, new, "--decimal", ".").out == "dry\n"
    assert cli("verify", model, training).out.startswith("holds")


def test_a_model_that_was_saved_without_them_reads_a_file_as_it_stands(cli, write):
    folder = ROOT / "tests/fixtures/release-0.2.0"
    german = write("new.csv", (folder / "two.csv").read_text().replace(",", ";").replace(".", ","))
    plain, respelled = (
        cli("predict", folder / "hinge.model", file, "--scores") for file in (folder / "two.csv", german)
    )
    assert (plain.status, respelled.out) == (0, plain.out)
