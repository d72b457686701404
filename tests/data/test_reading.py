"""Data files as people have them."""

import bz2
import gzip
import io
import lzma
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from samples import as_csv

import margin_models as mm

CLEAN = "size,mass,kind\n1.5,-2,yes\n0.25,3,no\n4,5.5,yes\n-1,0.001,no\n"
X, Y = [[1.5, -2], [0.25, 3], [4, 5.5], [-1, 0.001]], ["yes", "no", "yes", "no"]
BODY = CLEAN.partition("\n")[2]


def each_line(change, text=CLEAN):
    return "".join(f"{change(number, line)}\n" for number, line in enumerate(text.splitlines()))


RESPELLINGS = {
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": re.sub(r"(\d+)\.(\d+)", r'"\1,\2"', CLEAN),
    "tabs": CLEAN.replace(",", "\t"),
    "tabs, decimal commas": CLEAN.replace(",", "\t").replace(".", ","),
    "spaces": each_line(lambda _, line: "  " + line.replace(",", "   ")),
    "byte-order mark": "\ufeff" + CLEAN,
    "byte-order mark, no header": "\ufeff" + BODY,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "no final newline": CLEAN.rstrip(),
    "padded": CLEAN.replace(",", " ,  "),
    "quoted": re.sub(r"[^,\n]+", r'"\g<0>"', CLEAN),
    "empty rows": "\n" + CLEAN.replace("no\n", "no\n\n,,\n  \n"),
    "trailing commas": CLEAN.replace("\n", ",,\n"),
    "title": "Measurements of 2024\n\n" + CLEAN,
    "title from a spreadsheet": "Measurements,,\n,,\n" + CLEAN,
    "title with commas": "Plums, pears, apples\n" + CLEAN,
    "title, no header": "Measurements\n" + BODY,
    "units below the header": CLEAN.replace("kind\n", "kind\n,kg,\n"),
    "Excel's sep line": "sep=,\n" + BODY,
    "comment": CLEAN.replace("no\n", "no\n# checked\n"),
    "no header": BODY,
    "numbered header": "0,1,2\n" + BODY,
    "row numbers from pandas": each_line(lambda number, line: f"{number or ''},{line}"),
    "repeated names": CLEAN.replace("mass", "size"),
    "other scripts": CLEAN.replace("size,mass", "größe,質量"),
    "stray spaces and case": CLEAN.replace("5.5,yes", "5.5, YES "),
    "typographic minus": CLEAN.replace("-", "−"),
    "exponents": CLEAN.replace("0.001", "1E-3"),
}


@pytest.mark.parametrize("name", RESPELLINGS)
def test_a_respelled_table_equals_the_clean_one(write, name):
    data = mm.load(write("data.csv", RESPELLINGS[name]))
    assert (data.X.tolist(), data.y.tolist()) == (X, Y)


@pytest.mark.parametrize(
    ("yes", "no", "expected"),
    [("+1", "-1", [1, -1]), ("1", "0", [1, 0]), ("4.000000", "2.000000", [4, 2]), ("10", "9", [10, 9]),
     ("TRUE", "FALSE", ["TRUE", "FALSE"]), ("some", "None", ["some", "None"]),
     ("病気", "健康", ["病気", "健康"])],
)  # fmt: skip
@pytest.mark.parametrize("text", [CLEAN, BODY])
def test_any_two_labels_do_and_the_later_is_positive(write, text, yes, no, expected):
    data = mm.load(write("data", text.replace("yes", yes).replace("no", no)))
    assert (data.y.tolist(), data.positive) == (2 * expected, expected[0])


@pytest.mark.parametrize("label", ["first", 2, "2", "kind", " Kind"])
@pytest.mark.parametrize("ignore", ["id", [1]])
def test_columns_are_named_in_any_way(write, label, ignore):
    text = each_line(lambda number, line: ",".join([str(number or "id"), *np.roll(line.split(","), 1)]))
    data = mm.load(write("data.csv", text), label=label, ignore=ignore)
    assert (data.X.tolist(), data.y.tolist(), data.feature_names) == (X, Y, ("size", "mass"))


def test_classes_picks_two_or_two_groups_and_positive_reaches_the_model(write):
    file = write("data.csv", CLEAN + "9,9,maybe\n")
    assert mm.load(file, classes=["yes", "NO"]).y.tolist() == Y
    assert mm.load(file, classes=["no", ["yes", "maybe"]]).y.tolist() == ["yes+maybe", "no"] * 2 + [
        "yes+maybe"
    ]
    data = mm.load(file, classes=["yes", "no"], positive="no")
    assert mm.solve(mm.soft_margin(data.X[1:], data.y[1:])).labels.tolist() == ["yes", "no"]


def test_the_summary_says_what_was_read(write):
    summary = "data: 4 rows, 2 features; label: column 3 ('kind'); +1 is 'yes' (2), −1 is 'no' (2)"
    assert repr(mm.load(write("data.csv", CLEAN))) == summary


def test_missing_cells_are_dropped_and_text_is_encoded_on_request(write):
    data = mm.load(write("data.csv", CLEAN + "?,1,no\n2,,yes\n3,3,\n"), missing="drop")
    assert (data.X.tolist(), data.notes) == (X, ("dropped 3 rows with a missing cell",))
    data = mm.load(write("data.csv", "n,hue,y\n1,red,a\n2,blue,b\n3, red,a\n"), categorical="onehot")
    assert (data.X.tolist(), data.feature_names) == (
        [[1, 0, 1], [2, 1, 0], [3, 0, 1]],
        ("n", "hue=blue", "hue=red"),
    )


def test_a_stated_encoding_and_decimal_mark_are_used(write):
    data = mm.load(
        write("data.csv", 'größe,y\n"1,234",a\n5,b\n'.encode("cp1252")), encoding="cp1252", decimal="."
    )
    assert (data.X.tolist(), data.feature_names) == ([[1234], [5]], ("größe",))


def test_commas_between_thousands_are_understood_where_a_cell_shows_them(write):
    assert mm.load(write("data.csv", '"1,234",0\n"2,345.5",1')).X.tolist() == [[1234], [2345.5]]


def test_libsvm_takes_comments_and_lines_with_only_a_label(write):
    data = mm.load(write("data", "\ufeff# from a survey\r\n-1\r\n+1 1:2 3:4 # odd\r\n\r\n-1 2:1 "))
    assert (data.X.toarray().tolist(), data.y.tolist()) == ([[0, 0, 0], [2, 0, 4], [0, 1, 0]], [-1, 1, -1])


@pytest.mark.parametrize(
    ("train", "test", "products"),
    [
        ("1 1:2 2:3\n0 2:5", "1 1:1\n0 1:7", [[2, 14], [0, 0]]),
        ("1 1:2 2:3\n0 2:5", "1 1:1 9:1\n0 2:1", [[2, 3], [0, 5]]),
        ("1 0:2 1:3\n0 1:5", "1 1:1\n0 1:2", [[3, 6], [5, 10]]),
        ("1 1:2 2:3\n0 2:5", "1 0:7 1:1\n0 2:1", [[2, 3], [0, 5]]),
    ],
    ids=["narrower", "wider", "only training has index 0", "only the test has index 0"],
)
def test_an_index_means_the_same_feature_in_both_files(write, train, test, products):
    data = mm.load(write("train", train), test=write("test", test))
    assert (data.X @ data.X_test.T).toarray().tolist() == products


def test_a_test_tables_columns_are_matched_by_name(write):
    test = write("test.csv", each_line(lambda _, line: ",".join(reversed(line.split(",")))))
    data = mm.load(write("train.csv", CLEAN), test=test)
    assert (data.X_test.tolist(), data.y_test.tolist()) == (X, Y)


@pytest.mark.parametrize(
    ("content", "flags", "message"),
    [
        (CLEAN + "1,2", [], "line 6: this row has 2 cells.*cut short"),
        (CLEAN + "1,2", ["--missing", "drop"], "cut short"),
        ("1,2\n" + BODY, [], "line 1: this row has 2 cells"),
        (CLEAN + "1,2,3,no\n", [], "line 6: this row has 4 cells"),
        (CLEAN.replace("0.25", '"0.25'), [], "quotation mark"),
        (CLEAN.replace("0.25", "?"), [], r"line 3, column 1 \('size'\).*missing: drop"),
        (CLEAN.replace("5.5", ""), [], "line 4, column 2.*missing: drop"),
        (CLEAN + "1,2,\n", [], "line 6.*label is missing"),
        (
            CLEAN.replace("5.5", "5.S"),
            ["--categorical", "onehot"],
            "line 4, column 2.*'5.S' is not a finite number",
        ),
        (BODY.replace("1.5", "l.5"), [], "line 1, column 1: 'l.5'"),
        (CLEAN.replace("5.5", "inf"), [], "line 4, column 2"),
        ("a,b,y\n1,red,0\n2,blue,1\n", [], "column 2.*categorical: onehot"),
        ("a,y\n5 kg,0\n7 kg,1\n", ["--categorical", "onehot"], "'5 kg' is not"),
        ("a\tb\ty\n1,234\t1\t0\n5\t2\t1\n", [], "line 2: '1,234' may have a decimal comma"),
        ("a;b;y\n1,5;1.234;0\n5;2;1\n", [], "'1.234' is not.*decimal mark"),
        ("a b y\n7 1.5 2 0\n2 2.5 3 1\n", [], "header has 3 names"),
        ("version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n", [], "Git LFS"),
        ("", [], "empty"),
        ("size,mass,kind\n", [], "no rows"),
        (CLEAN.replace("no", "né").encode("cp1252"), [], "line 3: this is not utf-8.*encoding"),
        (CLEAN.encode("utf-16"), [], "encoding"),
        (CLEAN.replace("no", "Yes"), [], "only one class"),
        (CLEAN + "1,2,maybe\n", [], r"3 classes \(maybe, no, yes\).*line 6.*classes:"),
        ("kind,size\na,1\nb,2\na,3\nb,4\n", [], "label: kind"),
        (CLEAN, ["--label", "kinf"], "Did you mean 'kind'"),
        ("1 1:2\n0 1:3 2:", [], "line 2.*cut short"),
        ("1 1:2\n0 2:3 1:1\n", [], "line 2.*must rise"),
        ("1 1:2\n\n0 1:nan\n", [], "line 3.*missing"),
        ("1 1:2\n0 999999999:3\n", [], "line 2.*past the limit"),
        ("1 1:2\n0 99999999999999:3\n", [], "line 2.*past the limit"),
        ("@relation r\n@attribute a real\n@attribute y {u,v}\n@data\n1,u\n2\n", [], "line 6"),
    ],
)
def test_a_bad_file_is_refused_with_its_place_and_cause(cli, write, content, flags, message):
    run = cli("solve", write("bad.txt", content), *flags)
    assert (run.status, run.out) == (2, "")
    assert re.search(f"bad.txt.*{message}", run.err), run.err


@pytest.mark.parametrize("name", ["data.csv.gz", "data.xz", "data.npz", "data.parquet", "data.xlsx"])
def test_a_damaged_container_is_refused(write, name):
    with pytest.raises(mm.InputError, match=name):
        mm.load(write(name, gzip.compress(CLEAN.encode())[:-12]))


def test_test_labels_that_training_lacks_are_refused(write):
    with pytest.raises(mm.InputError, match="test, line 2: the label 0 is not among"):
        mm.load(write("train", "1 1:1\n-1 1:2"), test=write("test", "1 1:1\n0 1:2"))


def test_a_matrix_past_the_limit_is_refused_before_it_is_made(write):
    wide = write("wide", "".join(f"{row % 2} {1 + row}:1 9000000:1\n" for row in range(200)))
    with pytest.raises(mm.InputError, match="past the limit of 4 GB"):
        mm.load(wide, dense=True)
    with pytest.raises(mm.InputError, match="past the limit"):
        mm.load(generate={"name": "moons", "rows": 10**10})
    data = mm.load(generate={"name": "moons", "rows": 50_000})
    with pytest.raises(mm.UnsupportedError, match=r"past the limit.*Use native"):
        mm.solve(mm.kernel_dual(data.X, data.y, C=1, kernel="rbf"), "clarabel")


def binary(save):
    def encode(X, y):
        stream = io.BytesIO()
        save(stream, pd.DataFrame(X).add_prefix("x").assign(label=y))
        return stream.getvalue()

    return encode


def as_libsvm(X, y):
    pairs = (" ".join(f"{j}:{value!r}" for j, value in enumerate(row, 1)) for row in X.tolist())
    return "\n".join(f"{label} {text}" for label, text in zip(y, pairs, strict=True))


def as_arff(X, y):
    attributes = "".join(f"@attribute x{j} numeric\n" for j in range(X.shape[1]))
    return (
        f"% made up\n@RELATION r\n{attributes}@attribute label {{3,7}}\n@data\n{as_csv(X, y, header=False)}"
    )


WRITERS = {
    "a.csv": as_csv,
    "headless.csv": lambda X, y: as_csv(X, y, header=False),
    "german.csv": lambda X, y: as_csv(X, y).replace(",", ";").replace(".", ","),
    "a": as_libsvm,
    "a.arff": as_arff,
    "a.csv.gz": lambda X, y: gzip.compress(as_csv(X, y).encode()),
    "a.bz2": lambda X, y: bz2.compress(as_libsvm(X, y).encode()),
    "a.arff.xz": lambda X, y: lzma.compress(as_arff(X, y).encode()),
    "a.npz": binary(lambda stream, frame: np.savez(stream, X=frame.iloc[:, :-1], y=frame.label)),
    "a.parquet": binary(lambda stream, frame: frame.to_parquet(stream)),
    "a.xlsx": binary(lambda stream, frame: frame.to_excel(stream, index=False, startrow=2, startcol=1)),
}


@pytest.mark.parametrize("name", WRITERS)
@given(X=arrays(float, st.tuples(st.integers(2, 8), st.integers(1, 4)), elements=st.floats(-1e30, 1e30)))
def test_each_format_round_trips(write, name, X):
    y = np.resize([3, 7], len(X))
    data = mm.load(write(name, WRITERS[name](X, y)), dense=True)
    # A workbook keeps 15 digits.
    np.testing.assert_allclose(data.X, X, rtol=1e-14 * name.endswith("xlsx"))
    assert data.y.tolist() == y.tolist()


@pytest.mark.parametrize("name", ["moons", "circles", "xor", "overlapping"])
def test_generators_are_seeded(name):
    first, again, other = (mm.load(generate={"name": name, "seed": seed}).X for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_the_separable_generator_has_the_margin_asked_for():
    data = mm.load(generate={"name": "separable", "margin": 0.07, "features": 5})
    assert mm.solve(mm.hard_margin(data.X, data.y)).margin == pytest.approx(0.07)
