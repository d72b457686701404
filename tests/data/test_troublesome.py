"""One table in the forms that other tools write."""

import zipfile

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

import margin_models as mm

RANDOM = np.random.default_rng(5)
X = RANDOM.uniform(1, 5, (12, 2)).round(3)
y = np.array(["dry", "wet"] * 6)
FRAME = pd.DataFrame(X, columns=["a", "b"]).assign(state=y)
ARFF = "@relation r\n@attribute a {}\n@attribute b real\n@attribute state {{dry,wet}}\n{}@data\n"


def rows(pattern):
    return "".join(
        pattern.format(a=a, b=b, y=own, k=k) + "\n" for k, (a, b, own) in enumerate(FRAME.values, 1)
    )


def is_clean(data):
    return np.array_equal(data.X, X) and data.y.tolist() == y.tolist() and data.feature_names == ("a", "b")


TEXTS = {
    "a header with a trailing comma": "a,b,state,\n" + rows("{a},{b},{y}"),
    "rows with a trailing comma": "a,b,state\n" + rows("{a},{b},{y},"),
    "R's row names": '"a" "b" "state"\n' + rows('"{k}" {a} {b} "{y}"'),
    "R's row names, bare": "a\tb\tstate\n" + rows("{k}\t{a}\t{b}\t{y}"),
    "Orange": "state\ta\tb\tn\ndiscrete\tcontinuous\tcontinuous\tcontinuous\nclass\t\t\tmeta\n"
    + rows("{y}\t{a}\t{b}\t{k}"),
    "Orange by letters": "state\ta\tb\tn\nd\tc\tc\tc\nc\t\t\ti\n" + rows("{y}\t{a}\t{b}\t{k}"),
    "Orange by prefixes": "cD#state,C#a,b,mC#n\n" + rows("{y},{a},{b},{k}"),
    "ARFF's integer": ARFF.format("integer", "") + rows("{a},{b},{y}"),
    "ARFF with tabs and comments": ARFF.format("numeric % mm", "") + rows("{a}\t{b}\t{y} % row {k}"),
    "KEEL": ARFF.format("real[1.0, 5.0]", "@inputs a, b\n@outputs state\n") + rows("{a}, {b}, {y}"),
}


@pytest.mark.parametrize("header", [None, True])
@pytest.mark.parametrize("form", TEXTS)
def test_text_forms_give_the_clean_table(write, form, header):
    assert is_clean(mm.load(write("d", TEXTS[form]), header=header))


def test_binary_forms_give_the_clean_table(tmp_path):
    FRAME.to_excel(tmp_path / "d.xlsx", index=False)
    FRAME.set_index("a").to_parquet(tmp_path / "feature.parquet")
    FRAME.set_index("state").to_parquet(tmp_path / "label.parquet")
    FRAME.rename_axis("id").iloc[::-1].iloc[::-1].to_parquet(tmp_path / "id.parquet", index=True)
    with zipfile.ZipFile(tmp_path / "d.zip", "w") as archive:
        archive.writestr("folder/d.csv", FRAME.to_csv(index=False))
    assert is_clean(mm.load(tmp_path / "d.xlsx", decimal=","))
    assert is_clean(mm.load(tmp_path / "label.parquet", label="state"))
    assert all(is_clean(mm.load(tmp_path / name)) for name in ("feature.parquet", "id.parquet", "d.zip"))


def test_a_header_that_does_not_fit_never_costs_a_row(write):
    with pytest.raises(mm.InputError, match="2 names, but the rows have 4"):
        mm.load(write("d", "a,b\n" + rows("{a},{b},{a},{y}")), header=True)


def test_arff_weights_are_the_rows_weights(write):
    data = mm.load(write("d", ARFF.format("real", "") + rows("{a},{b},{y}, {{{k}}}")))
    assert is_clean(data)
    assert data.weights.tolist() == list(range(1, 13))


def test_na_is_a_gap_in_text_unless_it_is_named(write):
    file = write("d", "soil,a,region\nred clay,1,EU\nred\u00a0clay,2,NA\nNA,3,EU\nsand,4,NA\nsand,5,AS\n")
    data = mm.load(file, categorical="onehot", missing="drop", classes=["EU", "NA"])
    assert (data.feature_names, data.y.tolist()) == (("soil=red clay", "soil=sand", "a"), ["EU", "NA", "NA"])
    assert "soil=NA" in mm.load(file, categorical=["soil"], classes=["EU", "NA"]).feature_names


def test_a_text_id_is_named(write):
    (note,) = mm.load(write("d", "a,tag,state\n" + rows("{a},row-{k},{y}")), categorical="onehot").notes
    assert "`ignore: [tag]`" in note


def test_test_labels_may_end_in_a_full_stop(write):
    data = mm.load(write("d", rows("{a}, {b}, {y}")), test=write("t", "|junk\n" + rows("{a}, {b}, {y}.")))
    assert data.y_test.tolist() == y.tolist()


def test_libsvms_precomputed_format_is_a_kernel_matrix(write):
    lines = (
        f"{k % 2} 0:{k + 1} " + " ".join(f"{j}:{v}" for j, v in enumerate(own, 1))
        for k, own in enumerate(X @ X.T)
    )
    problem = {"data": write("d", "\n".join(lines)), "formulation": "kernel_dual", "C": 1}
    (row,) = mm.run(problem | {"kernel": "precomputed"}).rows
    assert row.objective == pytest.approx(mm.solve(mm.soft_margin(X, y, C=1)).objective)
    with pytest.raises(mm.InputError, match="precomputed format"):
        mm.run(problem)


@pytest.mark.parametrize("places", [3, 6])
def test_a_rounded_gram_matrix_is_mended_and_says_so(places):
    result = mm.solve(mm.kernel_dual((X @ X.T / 7).round(places), y, C=1, kernel="precomputed"))
    assert result.status == "optimal"
    assert "set to 0, and the certificate is for that matrix" in result.message
    assert result.objective == pytest.approx(mm.solve(mm.soft_margin(X / 7**0.5, y, C=1)).objective, rel=1e-3)
    with pytest.raises(mm.InputError, match="indefinite"):
        mm.kernel_dual(np.tanh(X @ X.T / 7 - 2).round(places), y, C=1, kernel="precomputed")


def test_what_is_not_read_is_named(write, tmp_path):
    savemat(tmp_path / "d.mat", {"X": X})
    pd.DataFrame({"v": list(X), "state": y}).to_parquet(tmp_path / "d.parquet")
    write("d.labels", rows("{y}"))
    causes = {
        write("d.data", rows("{a} {b}")): "d.labels",
        write("many", rows("1,2 1:{a} 2:{b}")): "line 1: .*multilabel",
        write("spaced", rows("{k} 1: {a} 2: {b}")): "space after a colon",
    }
    for file, cause in causes.items():
        with pytest.raises(mm.InputError, match=cause):
            mm.load(file)
    for name, cause in (("d.mat", "MATLAB"), ("d.parquet", "'v'.*column of lists")):
        with pytest.raises(mm.InputError, match=cause):
            mm.load(tmp_path / name, label="last")


def test_categories_that_may_be_one_draw_a_warning(write):
    (note,) = mm.load(write("d", "soil,a,y\nclay,1,p\nClay,2,q\nsand,3,p\n"), categorical="onehot").notes
    assert "may be one: Clay, clay" in note


def test_no_advice_keeps_a_slip_or_a_measurement(write):
    with pytest.raises(mm.InputError, match=r"`classes: \[dry, wet\]`"):
        mm.load(write("d", rows("{a},{b},{y}") + "1,2,wte\n"))
    with pytest.raises(mm.InputError, match="measurement") as refusal:
        mm.load(write("d", rows("{a},{b}")))
    assert "`classes" not in str(refusal.value)
