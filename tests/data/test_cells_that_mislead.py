"""Limits, ticks, empty columns, quotes, error values, units, sheets of notes and Stata's files."""

import gzip

import numpy as np
import pandas as pd
import pytest

import margin_models as mm

X = np.random.default_rng(5).uniform(1, 5, (12, 2)).round(3)
y = ["dry", "wet"] * 6
FRAME = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "state": y})
TICKED = np.arange(12) % 3 == 0
EVERY_MISSING = ["error", "drop", "median", "mean"]


def rows(pattern, cells=("",)):
    return "".join(
        pattern.format(a=a, b=b, y=y[k], c=cells[k % len(cells)]) + "\n" for k, (a, b) in enumerate(X)
    )


def table(cells):
    return "c;a;b;state\n" + rows("{c};{a};{b};{y}", cells)


def is_clean(data):
    return np.array_equal(data.X, X) and data.y.tolist() == y and data.feature_names == ("a", "b")


def has_note(data, words):
    return any(words in note for note in data.notes)


@pytest.mark.parametrize("limit", ["<0.5", ">100", "≤0.5", "< 0,5", "<LOD", "<= 1e-3", "<0.5 mg/L", "n.d."])
@pytest.mark.parametrize("options", [{}, {"categorical": "onehot", "missing": "median"}])
def test_a_limit_in_any_share_of_a_measurement_is_named(write, limit, options):
    for cells in ([limit, "7", "8", "9"], [limit, limit, "7", limit, "", limit], [limit, "7", "8", "void"]):
        with pytest.raises(mm.InputError, match=f"line 2.*'{limit}' is a limit"):
            mm.load(write("d.csv", table(cells)), **options)


def test_numbers_that_a_spreadsheet_hid_are_no_categories(write):
    with pytest.raises(mm.InputError, match="'#####' is not a finite number"):
        mm.load(write("d.csv", table(["#####", "#####", "7"])), categorical="onehot")


def test_an_empty_last_column_that_may_be_the_labels_is_asked_about(write):
    text = rows("{a},{b},{y},")
    with pytest.raises(mm.InputError, match=r"holds no labels.*`label: state`"):
        mm.load(write("d.csv", "a,b,state,outcome\n" + text), categorical="onehot")
    assert is_clean(mm.load(write("d.csv", "a,b,state,Notes\n" + text), categorical="onehot"))


def test_a_column_of_nothing_but_limits_is_refused_and_can_be_ignored(write):
    file = write("d.csv", table(["<0.5", ""]))
    with pytest.raises(mm.InputError, match=r"'<0.5' is a limit.*`ignore: \[c\]`.$"):
        mm.load(file, categorical="onehot")
    assert is_clean(mm.load(file, ignore=["c"]))


def test_a_first_row_of_limits_in_a_test_file_is_not_taken_for_units(write):
    test = write("t.csv", "a,b,state\n<0.5,<LOD,dry\n" + rows("{a},{b},{y}"))
    with pytest.raises(mm.InputError, match=r"line 2.*'<0.5' is a limit"):
        mm.load(X=FRAME, test=test)


@pytest.mark.parametrize(
    "bands", [["<30", "30-40", ">40"], ["<=50K", ">50K"], [">7", ">8", "Norm"], ["ND", "SD"]]
)
def test_bands_are_categories(write, bands):
    assert mm.load(write("d.csv", table(bands)), categorical="onehot").X.shape == (12, 2 + len(bands))


@pytest.mark.parametrize("mark", ["x", "✓", "yes", "1", "TRUE"])
@pytest.mark.parametrize("missing", EVERY_MISSING)
def test_a_blank_beside_ticks_is_a_level(write, mark, missing):
    test = write("t.csv", table([""]))
    data = mm.load(write("d.csv", table([mark, "", ""])), categorical="onehot", missing=missing, test=test)
    assert np.array_equal(data.X, np.c_[~TICKED, TICKED, X])
    assert np.array_equal(data.X_test, np.c_[np.ones(12), np.zeros(12), X])
    assert data.feature_names[:2] == ("c=(blank)", f"c={mark}")
    assert has_note(data, "a blank is a level")


@pytest.mark.parametrize("gap", ["NA", "?", "#NULL!"])
def test_a_text_column_with_one_value_is_never_filled_in(write, gap):
    data = mm.load(write("d.csv", table(["x", gap, gap])), categorical="onehot", missing="median")
    assert np.array_equal(data.X[:, 1], TICKED)


@pytest.mark.parametrize("pattern", ["{c},{a},{b},{y}", "{a},{c},{b},{y}", "{y},{a},{b},{c}"])
def test_unticked_new_rows_without_a_header_keep_their_columns(write, pattern):
    train = write("d.csv", rows(pattern, ["x", "", ""]))
    label = "first" if pattern.startswith("{y}") else "last"
    data = mm.load(train, categorical="onehot", label=label, test=write("t.csv", rows(pattern)))
    assert np.array_equal(data.X_test[~TICKED], data.X[~TICKED])


def test_any_lone_number_beside_blanks_is_encoded_rather_than_filled_in(write):
    data = mm.load(write("d.csv", table(["-1", "", ""])), categorical="onehot", missing="mean")
    assert np.array_equal(data.X, np.c_[~TICKED, TICKED, X])


@pytest.mark.parametrize("new", ["p,q\nx,\n,\n,x\n", "p,q\n,\nx,\n,x\n", "p,q\r\nx,\r\n,x\r\n,\r\n"])
def test_a_new_row_without_any_tick_is_not_lost(write, cli, tmp_path, new):
    train = write("d.csv", "p,q,state\n,,dry\nx,,wet\n,x,dry\nx,x,wet\n")
    mm.solve(mm.logistic(mm.load(train, categorical="onehot"))).save(tmp_path / "m")
    assert "may have no ticks" in cli("predict", tmp_path / "m", write("new.csv", new)).err
    named = write("named.csv", "who,p,q\nb,,\na,x,\nc,,x\n")
    assert cli("predict", tmp_path / "m", named).out.split() == ["dry", "wet", "dry"]


@pytest.mark.parametrize("above", ["", "soil,p,q\n", "New plots,,\nsoil,p,q\n"])
@pytest.mark.parametrize("new", ["clay,,\n", "clay,,\nsand,x,\n", "sand,x,x\nclay,,\n"])
def test_a_new_row_with_few_ticks_is_no_title(write, cli, tmp_path, above, new):
    train = write("d.csv", "soil,p,q,state\nclay,,,dry\nsand,x,,wet\nclay,,x,dry\nsand,x,x,wet\n")
    mm.solve(mm.logistic(mm.load(train, categorical="onehot"), C=10)).save(tmp_path / "m")
    predicted = cli("predict", tmp_path / "m", write("new.csv", above + new)).out.split()
    assert predicted == ["dry" if row.startswith("clay") else "wet" for row in new.split()]


@pytest.fixture
def predict_plots(write, cli, tmp_path):
    train = write("d.csv", "plot,p,q,state\nA,,,dry\nB,x,,wet\nC,,x,dry\nD,x,x,wet\n")
    mm.solve(mm.logistic(mm.load(train, categorical="onehot", ignore=["plot"]))).save(tmp_path / "m")
    return lambda new: cli("predict", tmp_path / "m", write("new.csv", new))


@pytest.mark.parametrize("new", ["E,,\nF,x,\n", "E,,\nF,,\nG,x,x\n", "E,,\nF,,\n", "E,,,\nF,x,,\n"])
def test_a_first_new_row_with_only_its_name_is_not_passed_over(predict_plots, new):
    printed = predict_plots(new)
    assert printed.out == ""
    assert "line 1: this may be a title, or a row that has only its name" in printed.err


@pytest.mark.parametrize(
    "new",
    [
        "plot,p,q\nE,,\nF,x,\n",
        "New plots\nE,,x\nF,x,\n",
        "plot,p,q\nE,,\nplot,p,q\nF,x,\n",
        "May,,\nplot,p,q\nE,,\nJune,,\nplot,p,q\nF,x,\n",
    ],
)
def test_new_rows_with_only_their_names_are_told_from_titles(predict_plots, new):
    assert predict_plots(new).out.split() == ["dry", "wet"]


def test_a_first_new_row_of_gaps_is_filled_in_like_any_other(write, cli, tmp_path):
    train = write("d.csv", "plot,a,b,state\n" + rows("{c},{a},{b},{y}", "ABCDEFGHIJKL"))
    mm.solve(mm.logistic(mm.load(train, ignore=["plot"], missing="median"))).save(tmp_path / "m")
    new = write("new.csv", "plot,a,b\nM,,\nN,1,2\nO,,\n")
    first, _, last = cli("predict", tmp_path / "m", new, "--scores").out.splitlines()
    assert first == last


@pytest.mark.parametrize(("pattern", "label"), [("{y},{a},{b}", "first"), ("{a},{b},{y}", "last")])
def test_a_title_over_numbers_or_labels_is_no_new_row(write, pattern, label):
    test = write("t.csv", "Later plots,,\n" + rows(pattern))
    assert np.array_equal(mm.load(write("d.csv", rows(pattern)), label=label, test=test).X_test, X)


def test_a_first_row_without_any_tick_is_no_title(write):
    text = "p,q,state\n,,dry\nx,,wet\n,x,dry\nx,x,wet\n,,wet\n"
    assert len(mm.load(write("d.csv", text), categorical="onehot").y) == 5


def test_a_model_reads_the_blanks_of_a_data_frame_as_it_did_the_file(write):
    file = write("d.csv", table(["x", "", ""]))
    data = mm.load(file, categorical="onehot")
    result = mm.solve(mm.soft_margin(data, C=1))
    frame = pd.read_csv(file, sep=";")
    assert np.allclose(result.decision_function(frame), result.decision_function(data.X))


def arff(levels, cells, classes="dry,wet"):
    head = (
        f"@relation r\n@attribute c {{{levels}}}\n@attribute a real\n@attribute state {{{classes}}}\n@data\n"
    )
    return head + rows("{c},{a},{y}", cells)


@pytest.mark.parametrize("level", ["'?'", '"?"', "NA", "none", "''", "-"])
@pytest.mark.parametrize("other", ["Y", "1"])
def test_a_declared_level_is_no_gap_but_a_bare_question_mark_is(write, level, other):
    file = write("d.arff", arff(f"{level},{other}", [level, other, other, "?"]))
    data = mm.load(file, categorical="onehot", missing="drop")
    assert sorted(data.X[:, :2].sum(axis=0)) == [3, 6]


def test_a_declared_class_is_no_gap(write):
    text = arff("p,q", "pq", classes="'?',wet").replace("dry", "'?'")
    assert set(mm.load(write("d.arff", text), categorical="onehot").y) == {"?", "wet"}


@pytest.mark.parametrize("missing", EVERY_MISSING)
def test_empty_columns_are_left_out_wherever_they_are(write, missing):
    test = write("t.csv", "p,a,q,b,state,r\n" + rows("1,{a},so,{b},{y},"))
    data = mm.load(write("d.csv", "p,a,q,b,state,r\n" + rows(",{a},NA,{b},{y},")), missing=missing, test=test)
    assert is_clean(data)
    assert np.array_equal(data.X_test, X)
    assert has_note(data, "('r') are empty")


@pytest.mark.parametrize("header", ["a,b,state\n", ""])
def test_a_column_that_is_empty_only_in_new_rows_has_gaps(write, header):
    train = write("d.csv", header + rows("{a},{b},{y}"))
    test = write("t.csv", header + rows(",{b},{y}"))
    with pytest.raises(mm.InputError, match="the cell is missing"):
        mm.load(train, test=test)
    filled = mm.load(train, test=test, missing="median").X_test
    assert np.array_equal(filled, np.c_[np.full(12, np.median(X[:, 0])), X[:, 1]])


@pytest.mark.parametrize("delimiter", [",", ";", "\t", " ", ", "])
def test_single_quotes_are_quotes(write, delimiter):
    text = "'a'|'b'|'state'\n" + rows("'{a}'|{b}|'{y}'")
    assert is_clean(mm.load(write("d.csv", text.replace("|", delimiter))))


def test_apostrophes_stay_and_quoted_delimiters_do_not_split(write):
    cells = ["'p, q'", "'it''s'", r"'o\'er'", "dogs'", "'tis", "\"a,'b',c\""]
    data = mm.load(write("d.csv", "c,a,state\n" + rows("{c},{a},{y}", cells)), categorical="onehot")
    assert {name[2:] for name in data.feature_names[:-1]} == {
        "p, q",
        "it's",
        "o'er",
        "dogs'",
        "'tis",
        "a,'b',c",
    }


def test_labels_and_names_that_were_trained_with_their_quotes_are_found(write):
    file = write("d.csv", "'a','b','state'\n" + rows("{a},{b},'{y}'"))
    data = mm.load(X=pd.read_csv(file), test=file)
    assert data.y_test.tolist() == data.y.tolist()


@pytest.mark.parametrize("error", ["#NULL!", "#DIV/0!", "#VALUE!", "#REF!", "#WERT!", "Err:502"])
def test_error_values_are_gaps_in_numbers_text_and_labels(write, error):
    faulty = f"{error};1;1;dry\np;{error};1;wet\nq;1;1;{error}\n"
    data = mm.load(write("d.csv", table("pq") + faulty), categorical="onehot", missing="drop")
    assert np.array_equal(data.X[:, 2:], X)


@pytest.mark.parametrize(
    "units",
    [
        "-,-,",
        "-,-,-",
        ",,-",
        "–,—,",
        "--,--,--",
        "cm,kg,-",
        "[cm],[-],[class]",
        "(cm),(g),",
        "cm,kg,text",
        "-,-,n/a",
        "cm,1,-",
        "in cm,in g,dry or wet",
    ],
)
def test_a_row_of_units_in_any_style_is_passed_over(write, units):
    assert is_clean(mm.load(write("d.csv", f"a,b,state\n{units}\n" + rows("{a},{b},{y}"))))


def test_a_row_of_dashes_is_data_where_a_dash_is_a_label(write):
    with pytest.raises(mm.InputError, match=r"line 2.*missing"):
        mm.load(write("d.csv", "a,b,state\n-,-,-\n" + rows("{a},{b},{c}", "+-")))


SHEETS = {
    "Notes": pd.DataFrame({"About": ["Picked in May.", "Ask Ann."]}),
    "Source": pd.DataFrame({"Author": ["Year", "Place", "Licence"], "Ann": [2020, "Kent", "CC0"]}),
    "Codebook": pd.DataFrame({"name": ["a", "b", "state"], "unit": ["cm", "cm", "none"]}),
    "Data": FRAME,
    "Old": FRAME[:6],
}


def workbook(folder, sheets, hidden=()):
    with pd.ExcelWriter(folder / "d.xlsx") as writer:
        for name in sheets:
            SHEETS[name].to_excel(writer, sheet_name=name, index=False)
            writer.sheets[name].sheet_state = "hidden" if name in hidden else "visible"
    return folder / "d.xlsx"


@pytest.mark.parametrize("sheets", [["Notes", "Data"], ["Source", "Data", "Codebook"], ["Old", "Data"]])
def test_the_one_table_in_view_is_read(tmp_path, sheets):
    data = mm.load(workbook(tmp_path, sheets, hidden=["Old"]))
    assert is_clean(data)
    assert has_note(data, "sheet 'Data'")


def test_several_tables_are_listed(tmp_path):
    file = workbook(tmp_path, ["Notes", "Old", "Data"])
    with pytest.raises(mm.InputError, match=r"several sheets.*'Old'.*'Data'"):
        mm.load(file)
    assert is_clean(mm.load(file, sheet="Data"))


@pytest.mark.parametrize("version", [114, 117, 118, 119])
@pytest.mark.parametrize("name", ["d.dta", "d.dta.gz"])
def test_stata_files_are_read_with_their_value_labels_and_gaps(tmp_path, version, name):
    frame = pd.DataFrame({"a": [*X[:, 0], np.nan], "b": [*X[:, 1], 1], "state": [0, 1] * 6 + [0]})
    frame.to_stata(tmp_path / name, version=version, value_labels={"state": {0: "dry", 1: "wet"}})
    assert is_clean(mm.load(tmp_path / name, missing="drop"))


def test_a_labelled_code_among_stata_measurements_is_named(tmp_path):
    frame = FRAME.assign(a=[99, *range(20, 31)], b=[1, 2, 3] * 4)
    labels = {"a": {99: "refused"}, "b": {1: "low", 2: "low", 3: "high"}}
    frame.to_stata(tmp_path / "d.dta", write_index=False, value_labels=labels)
    with pytest.raises(mm.InputError, match="'refused' is not a finite number"):
        mm.load(tmp_path / "d.dta", categorical="onehot")
    assert mm.load(tmp_path / "d.dta", categorical="onehot", ignore=["a"]).X.shape == (12, 3)


def test_text_with_the_suffix_dta_is_text(write):
    assert is_clean(mm.load(write("d.dta", "a b state\n" + rows("{a} {b} {y}"))))


@pytest.mark.parametrize(
    ("name", "content", "format"),
    [
        ("d.dat", b"$FL2@(#) IBM SPSS\0", "an SPSS file"),
        ("d.sas7bdat", bytes(40), "a SAS file"),
        ("d.RData", gzip.compress(b"RDX3\nX\n"), "an R data file"),
        ("d.gz", gzip.compress(b"X\n\0\0\0\3"), "an R data file"),
    ],
    ids=["spss", "sas", "rdata", "rds"],
)
def test_other_packages_formats_are_named(tmp_path, name, content, format):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(mm.InputError, match=format):
        mm.load(tmp_path / name)
