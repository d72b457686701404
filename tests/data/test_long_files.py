"""pandas alone reads a long file that is regular. What is wrong far down in one is still found."""

import numpy as np
import pytest

import margin_models as mm
from margin_models.data.readers import arff, delimited

X = np.random.default_rng(0).normal(size=(1000, 2)) * 10.0 ** np.arange(-20, 20, 0.04)[:, None]
y = ["dry", "wet"] * 500
LINES = [f"{a!r},{b!r},{label}" for (a, b), label in zip(X.tolist(), y, strict=True)]
CSV = "a,b,state\n" + "\n".join(LINES) + "\n"
ARFF_HEADER = "@relation r\n@attribute a real\n@attribute b real\n@attribute state {dry,wet}\n@data\n"
ARFF = ARFF_HEADER + "\n".join(LINES)


def with_line(text, line):
    """In line 902 of the CSV file, and 906 of the ARFF file."""
    return text.replace(LINES[900], f"{line}\n{LINES[900]}")


def is_clean(data):
    return np.array_equal(data.X, X) and data.y.tolist() == y


@pytest.mark.parametrize(
    "text",
    [
        CSV,
        "\ufeffPlums\n\n" + CSV + "\n\n",
        CSV.replace("\n", "\r\n"),
        CSV.replace(",", ";").replace(".", ","),
        CSV.replace(",", " "),
        CSV.replace("dry", '"dry"'),
    ],
    ids=["plain", "title", "CRLF", "decimal commas", "spaces", "quoted"],
)
def test_a_regular_file_is_read_exactly_without_a_look_at_each_record(write, monkeypatch, text):
    monkeypatch.delattr(delimited, "_checked_body")
    assert is_clean(mm.load(write("d", text)))


@pytest.mark.parametrize("line", ["", ",,", "  ", "# checked", "a,b,state", "South\na,b,state"])
def test_what_is_no_row_is_passed_over_far_down(write, line):
    assert is_clean(mm.load(write("d", with_line(CSV, line))))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("1,2", "line 902: this row has 2 cells"),
        ("1,2,3,dry", "line 902: this row has 4 cells"),
        ("1,?,dry", "line 902, column 2.*missing"),
        ("\n\n1,x,dry", "line 904, column 2.*'x'"),
        ('1,2,"dry\n"\n1,x,dry', "line 904, column 2.*'x'"),
        ('1,"2,dry', "line 902.*quotation mark"),
        ('1,"2,345",dry', "line 902: '2,345' may have a decimal comma"),
        ("1,2\0,dry", "zero bytes"),
    ],
)
def test_a_fault_far_down_is_placed(write, line, message):
    with pytest.raises(mm.InputError, match=message):
        mm.load(write("d", with_line(CSV, line)))


def test_a_decimal_comma_that_shows_only_far_down_counts(write):
    data = mm.load(write("d", "a;state\n" + "1;dry\n2;wet\n" * 400 + "2,5;dry\n"))
    assert data.X[-2:].tolist() == [[2], [2.5]]


def test_arff_gives_the_same_table_by_either_library(write, monkeypatch):
    file = write("d", with_line(ARFF, "% a comment\n\n?, 2, 'dry'\n3,4,?"))
    by_pandas = mm.load(file, missing="drop")
    monkeypatch.setattr(arff, "_plain_rows", lambda rows, kinds: None)
    assert is_clean(by_pandas)
    assert is_clean(mm.load(file, missing="drop"))


@pytest.mark.parametrize("line", ["1,2", "1,2,dry,4", "1,x,dry", "1,2,damp", "1,?,dry"])
def test_a_fault_in_arff_is_placed(write, line):
    with pytest.raises(mm.InputError, match="line 906"):
        mm.load(write("d", with_line(ARFF, line)))
