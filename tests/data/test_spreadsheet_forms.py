"""Amounts, free text, blocks, transposed tables, and columns that are no features."""

import numpy as np
import pandas as pd
import pytest

import margin_models as mm

X = np.random.default_rng(5).uniform(1, 5, (12, 2)).round(3)
y = ["dry", "wet"] * 6


def rows(pattern, part=slice(None)):
    lines = [pattern.format(a=a, b=b, y=y[k], k=k) + "\n" for k, (a, b) in enumerate(X)]
    return "".join(lines[part])


def is_clean(data):
    return np.array_equal(data.X, X) and data.y.tolist() == y and data.feature_names == ("a", "b")


def one_column(write, cells, delimiter=","):
    lines = (f'"{cell}"{delimiter}{label}\n' for cell, label in zip(cells, y, strict=False))
    return write("d.csv", f"price{delimiter}state\n" + "".join(lines))


@pytest.mark.parametrize(
    ("cells", "delimiter", "values"),
    [
        (["$1,234", "$56", "-$7", "$-8"], ",", [1234, 56, -7, -8]),
        (["£1,234.50", "(£56.00)", "£ (7.25)", " £ -   "], ",", [1234.5, -56, -7.25, 0]),
        (["€1,234,567", "€0.5", "0"], ",", [1234567, 0.5, 0]),
        (["1.234,50 €", "−56,00\u00a0€", "7,25- €", "1.234 €"], ";", [1234.5, -56, -7.25, 1234]),
        (["1\u202f234,50 €", "5 €"], ",", [1234.5, 5]),
        (["CHF 1'234.50", "CHF 5"], ";", [1234.5, 5]),
        (["R$ 1.234,56", "R$ 2,00"], ";", [1234.56, 2]),
        (["₹1,23,456", "₹5"], ",", [123456, 5]),
        (["12.5 USD", "3 USD"], "\t", [12.5, 3]),
        (["$1.859", "$2.109"], ",", [1.859, 2.109]),
        (["4.412%", "-5 %", "(2.5%)"], ",", [4.412, -5, -2.5]),
        (["4,412%", "50%"], ";", [4.412, 50]),
        (["(1,234.50)", "2,000.00", "3"], ",", [-1234.5, 2000, 3]),
    ],
)
def test_amounts_are_read_as_shown_with_a_note(write, cells, delimiter, values):
    data = mm.load(one_column(write, cells, delimiter))
    assert (data.X.ravel().tolist(), data.feature_names) == (values, ("price",))
    assert "'price'" in data.notes[0]


@pytest.mark.parametrize(
    ("cells", "delimiter", "message"),
    [
        (["$5", "$6", "€7"], ",", r"line 4.*mixes units \(\$, €\)"),
        (["5 €", "6 £", "7 kr", "8 zł"], ",", "mixes units"),
        (["5%", "6%", "0.07"], ",", r"mixes units \(%, plain numbers\), as in '0.07'"),
        (["1.234 €", "950 €"], ";", "line 2: '1.234 €' may have a decimal point"),
        (["950 €", "1,234 €"], ",", "line 3: '1,234 €' may have a decimal comma"),
        (["$5", "$6", "($7"], ",", r"'\(\$7' is not a finite number"),
    ],
)
def test_amounts_that_are_mixed_or_ambiguous_are_refused(write, cells, delimiter, message):
    with pytest.raises(mm.InputError, match=message):
        mm.load(one_column(write, cells, delimiter), categorical="onehot")


def test_amounts_stay_text_as_labels_and_listed_categories(write):
    data = mm.load(write("d", "dose,gain\n5%,$0\n10%,$50\n5%,$0\n"), categorical=["dose"])
    assert (data.feature_names, data.y.tolist()) == (("dose=10%", "dose=5%"), ["$0", "$50", "$0"])


@pytest.mark.parametrize(
    "text",
    [
        '"a","b","state","remark"\n' + rows('{a},{b},"{y}","crate {k} of 20 came at 3 15 with 2 more"'),
        "a,b,state,remark\n" + rows("{a},{b},{y},crate {k} of 20 came at 3 15 with 2 more"),
        "remark,a,b,state\n" + rows("{k} of 20 came at 3 15 with 2 more,{a},{b},{y}"),
        "a,b,state,remark\n" + rows('{a},{b},{y},"boxes;{k};2;3;4;5;6"'),
        "a;b;state;remark\n" + rows("{a};{b};{y};boxes {k}, 2, 3, 4, 5 and 6"),
        "a\tb\tstate\tremark\n" + rows("{a}\t{b}\t{y}\tcrate {k} of 20 came at 3 15"),
    ],
)
def test_numerals_in_free_text_do_not_decide_the_delimiter(write, text):
    assert is_clean(mm.load(write("d", text), label="state", ignore="remark"))


@pytest.mark.parametrize(
    "heading",
    ["a,b,state\n", "\nOrchard\na,b,state\n", "Orchard,,\n,,\na,b,state\nmm,kg,\n", "\ufeffa,b,state\n"],
)
def test_blocks_with_one_header_are_one_table(write, heading):
    data = mm.load(write("d", "".join(heading + rows("{a},{b},{y}", slice(k, k + 4)) for k in (0, 4, 8))))
    assert is_clean(data)
    assert "3 blocks are read as one" in data.notes[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b,state\n" + rows("{a},{b},{y}") + "b,a,state\n1,2,dry\n", "line 14.*another order"),
        ("a,b,state\n" + rows("{a},{b},{y}") + "Sums\nc,d\n1,2\n", "line 14.*another table"),
        ("a,b,state\n" + rows("{a},{b},{y}") + "1,2\na,b,state\n1,2,dry\n", "line 14.*cut short"),
        ("a,state,,a,state\n" + rows("{a},1,,{b},{k}"), "side by side"),
    ],
)
def test_blocks_that_differ_are_refused(write, text, message):
    with pytest.raises(mm.InputError, match=message):
        mm.load(write("d", text))


@pytest.mark.parametrize(("end", "pattern"), [("first", "{y},{a},{b}"), ("last", "{a},{b},{y}")])
def test_a_label_with_no_heading_is_read_on_request(write, end, pattern):
    file = write("d", "a,b\n" + rows(pattern))
    with pytest.raises(mm.InputError, match=f"`label: {end}`"):
        mm.load(file)
    assert is_clean(mm.load(file, label=end))


@pytest.mark.parametrize(
    ("corner", "order"),
    [(",", "a b c state"), ("", "a b c state"), (",", "state a b c"), ("gene,", "state a b c")],
)
def test_a_transposed_table_is_named_and_read_on_request(write, corner, order):
    frame = (
        pd.DataFrame(X, columns=["a", "b"]).assign(c=X.sum(axis=1), state=y)[order.split()].T.add_prefix("s")
    )
    file = write("d", "Expression\n" + corner + frame.to_csv().removeprefix(","))
    for label in (None, "state"):
        with pytest.raises(mm.InputError, match=r"seems transposed.*`transposed: true`"):
            mm.load(file, label=label)
    assert is_clean(mm.load(file, label="state", ignore="c", transposed=True))


def test_a_transposed_table_of_counts_is_not_read_in_silence(write):
    text = ",p,q,r,s,t,u\nstate,dry,wet,dry,wet,dry,wet\na,0,1,1,0,0,1\nb,1,1,0,0,1,0\nc,0,0,1,0,1,1\n"
    assert "`transposed: true`" in mm.load(write("d", text)).notes[-1]


def test_a_transposed_table_has_its_faults_placed_as_in_the_file(write, tmp_path):
    with pytest.raises(mm.InputError, match=r"column 3, row 2 \('b'\): the cell is missing"):
        mm.load(write("d", "a,1,2,3\nb,4,?,6\nstate,p,q,p\n"), transposed=True)
    with pytest.raises(mm.InputError, match="line 2: this row has 3 cells"):
        mm.load(write("d", "a,1,2,3\nb,4,5\nstate,p,q,p\n"), transposed=True)
    with pytest.raises(mm.InputError, match="is for delimited text"):
        mm.load(write("d", "1 1:2\n0 1:3\n"), transposed=True)
    pd.DataFrame(X, columns=["a", "b"]).assign(state=y).T.to_excel(tmp_path / "d.xlsx", header=False)
    assert is_clean(mm.load(tmp_path / "d.xlsx", transposed=True))


def notes_on(name, values):
    labels = np.random.default_rng(0).permutation(np.arange(len(values)) % 2)
    frame = pd.DataFrame({"a": np.linspace(0, 1, len(values)), name: values, "state": labels})
    return mm.load(X=frame, categorical="onehot").notes


@pytest.mark.parametrize(
    "form", ["%Y-%m-%d", "%m/%d/%y", "%d-%b-%Y", "%B %d, %Y", "%Y-%m-%dT%H:%M:%SZ", None]
)
def test_dates_that_become_features_draw_a_warning(form):
    days = pd.date_range("2021-09-01", periods=6).repeat(4)
    (note,) = notes_on("picked", days.strftime(form) if form else days)
    assert "holds dates" in note
    assert "`ignore: [picked]`" in note


def test_a_lazy_array_meets_the_dense_limit_before_it_is_computed():
    array = pytest.importorskip("dask.array")
    huge = array.zeros((10**7, 10**4), chunks=(10**6, 10**4))
    labels = array.zeros(10**7)
    with pytest.raises(mm.InputError, match="past the limit of 4 GB"):
        mm.load(X=huge, y=labels)
    with pytest.raises(mm.InputError, match="past the limit of 4 GB"):
        mm.run({"data": {"X": huge, "y": labels}, "formulation": "soft_margin"})
    assert np.array_equal(mm.load(X=array.from_array(X), y=y).X, X)


def test_free_text_in_the_place_of_the_label_does_not_bury_the_advice(write):
    file = write("d.csv", "a,b,state,remark\n" + rows("{a},{b},{y},crate {k} " + "came late " * 20))
    with pytest.raises(mm.InputError, match=r"12 in all.*`label: state`") as refusal:
        mm.load(file)
    assert len(str(refusal.value)) < len(str(file)) + 500


def test_a_label_column_that_is_wholly_empty_is_named(write):
    with pytest.raises(mm.InputError, match=r"column 3 \('state'\) holds no labels"):
        mm.load(write("d.csv", "a,b,state\n" + rows("{a},{b},")))
