import datetime as dt
import subprocess
import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import margin_models as mm
from margin_models.study.config.pickling import carried_data

FRAMES = {
    "pandas": pd.DataFrame,
    "polars": pl.DataFrame,
    "lazy": pl.LazyFrame,
    "arrow": pa.table,
    "batch": pa.record_batch,
}
SERIES = {
    "pandas": pd.Series,
    "polars": pl.Series,
    "chunked": lambda values: pa.chunked_array([values[:1], values[1:]]),
    "array": pa.array,
}
each_frame = pytest.mark.parametrize("frame", FRAMES.values(), ids=FRAMES)
each_series = pytest.mark.parametrize("series", SERIES.values(), ids=SERIES)

ROWS = np.random.default_rng(0).normal(size=(40, 2))
CELLS = {"a": ROWS[:, 0].tolist(), "b": ROWS[:, 1].tolist()}
REORDERED = {"note": ["x"] * 40, "b": CELLS["b"], "a": CELLS["a"]}
LABELS = np.where(ROWS[:, 0] > ROWS[:, 1] / 2, "yes", "no").tolist()
WEIGHTS = [1.0, 2.0, 0.5, 3.0] * 10
COSTED = "sum_squares(w) + sum(multiply(z, pos(1 - margins)))"


def fit(*data, **options):
    return mm.solve(mm.logistic(*data, C=1, **options))


@each_frame
def test_columns_are_matched_by_name_whichever_library_trained_and_whichever_predicts(frame, tmp_path):
    expected = fit(ROWS, LABELS).decision_function(ROWS)
    fit(frame(CELLS), frame({"y": LABELS})).save(tmp_path / "model.json")
    loaded = mm.load(X=frame({"y": LABELS} | CELLS), label="y")
    for result in (mm.load_result(tmp_path / "model.json"), fit(loaded)):
        for other in FRAMES.values():
            assert result.decision_function(other(REORDERED)) == pytest.approx(expected)
        with pytest.raises(mm.InputError, match=r"\bb\b"):
            result.predict(frame({"a": [1.0], "c": [1.0]}))


@each_series
def test_any_series_gives_labels_weights_factors_groups_and_columns(series):
    expected = fit(ROWS, LABELS, sample_weight=WEIGHTS, penalty_factor=[1, 5])
    result = fit(ROWS, series(LABELS), sample_weight=series(WEIGHTS), penalty_factor=series([1, 5]))
    assert result.w == pytest.approx(expected.w)
    given = {"y": LABELS, "weights": WEIGHTS, "groups": ["p", "q"] * 20}
    data = mm.load(X=ROWS, columns={"z": series(WEIGHTS)}, **{key: series(given[key]) for key in given})
    assert data.y.tolist() == LABELS
    assert data.weights.tolist() == data.columns["z"].tolist() == WEIGHTS
    assert data.groups.tolist() == [0, 1] * 20


@each_series
def test_any_series_is_a_grid_or_a_list_of_classes(series):
    study = mm.run({"data": {"X": ROWS, "y": LABELS, "classes": series(["no", "yes"])}, "C": series([1, 2])})
    assert sorted(row["C"] for row in study.rows) == [1, 2]


@each_series
def test_lists_are_refused_as_labels(series):
    lists = series([[1], [2, 3]] * 20)
    for call in (lambda: fit(ROWS, lists), lambda: mm.load(X=ROWS, y=lists)):
        with pytest.raises(mm.InputError, match="list"):
            call()


@each_frame
def test_a_formula_takes_its_columns_and_a_penalty_its_names_from_any_frame(frame):
    expected = mm.solve(mm.custom(COSTED, ROWS, LABELS, columns={"z": WEIGHTS}))
    model = mm.custom(COSTED, frame(CELLS), LABELS, columns=frame({"z": WEIGHTS}))
    assert mm.solve(model).objective == pytest.approx(expected.objective)
    by_name = fit(frame(CELLS), LABELS, penalty_factor={"b": 5})
    assert by_name.w == pytest.approx(fit(ROWS, LABELS, penalty_factor=[1, 5]).w)


@each_frame
def test_any_frame_is_plotted_by_name(frame):
    from matplotlib.figure import Figure

    result = fit(frame(CELLS), LABELS)
    axes = result.plot(frame(REORDERED), frame({"y": LABELS}), ax=Figure().subplots())
    assert axes.get_xlim() == result.plot(ROWS, LABELS, ax=Figure().subplots()).get_xlim()


@each_frame
def test_a_study_reads_a_frame_that_two_models_share_once(frame, tmp_path):
    rows = frame(CELLS | {"y": LABELS})
    models = [
        {"formulation": "soft_margin", "data": rows},
        {"formulation": "logistic", "data": {"X": rows}, "penalty_factor": pl.Series([1, 5])},
    ]
    study = mm.run({"C": 1, "models": models}, out=tmp_path)
    assert [(row["data"], row["status"]) for row in study.rows] == [("data", "optimal")] * 2


@each_frame
@pytest.mark.parametrize(
    "values",
    [
        [1, None, 3, 4],
        [1.5, None, float("nan"), 4.0],
        [True, None, False, False],
        [True, False, False, True],
        ["u", None, "v", "u"],
        [Decimal("0.10"), None, Decimal("2.50"), Decimal("3.00")],
        [dt.date(2020, 1, 1), None, dt.date(2021, 1, 1), dt.date(2020, 1, 1)],
        [2**60, None, 2**61, 1],
    ],
    ids=str,
)
def test_each_type_of_column_is_loaded_as_from_pandas(frame, values):
    cells = CELLS | {"c": values * 10, "y": LABELS}
    data, expected = (
        mm.load(X=make(cells), missing="drop", categorical="onehot") for make in (frame, pd.DataFrame)
    )
    assert data.feature_names == expected.feature_names
    assert np.array_equal(data.X, expected.X)


def test_declared_categories_are_those_of_pandas():
    values = ["NA", "EU", None, "EU"] * 10
    options = {"y": LABELS, "missing": "drop", "categorical": "onehot"}
    expected = mm.load(X=pd.DataFrame(CELLS | {"c": pd.Categorical(values)}), **options)
    assert len(expected.y) == 30
    for rows in (
        pl.DataFrame(CELLS | {"c": pl.Series(values, dtype=pl.Categorical)}),
        pl.DataFrame(CELLS | {"c": pl.Series(values, dtype=pl.Enum(["NA", "EU", "unused"]))}),
        pa.table(CELLS | {"c": pa.array(values).dictionary_encode()}),
    ):
        data = mm.load(X=rows, **options)
        assert data.feature_names == expected.feature_names
        assert np.array_equal(data.X, expected.X)


@each_frame
def test_the_verdict_allows_for_integers_that_doubles_round(frame):
    model = mm.soft_margin(frame(CELLS | {"c": [2**60 + 1, 2**60 + 3] * 20}), LABELS, C=1)
    assert model.data.uncertainty.tolist() == [0, 0, 128]


@each_frame
@pytest.mark.parametrize("value", ["text", dt.date(2020, 1, 1), dt.timedelta(1), [1, 2], {"x": 1}], ids=str)
def test_a_factory_names_the_column_that_holds_no_numbers(frame, value):
    with pytest.raises(mm.InputError, match="column 'c' is not numeric"):
        mm.soft_margin(frame(CELLS | {"c": [value] * 40}), LABELS, C=1)


def test_the_index_that_an_arrow_table_stores_is_no_feature():
    table = pa.table(pd.DataFrame(CELLS, index=np.arange(40) ** 2))
    assert len(table.column_names) == 3
    assert fit(table, LABELS).w == pytest.approx(fit(ROWS, LABELS).w)


@each_series
def test_a_kernel_function_takes_any_series_of_text(series):
    def same_letter(A, B):
        return np.array([[a[0] == b[0] for b in B] for a in A], float)

    words = series(["ant", "ape", "bee", "bat"])
    result = mm.solve(mm.kernel_dual(words, [0, 0, 1, 1], C=10, kernel=same_letter))
    assert result.predict(series(["boa", "asp"])).tolist() == [1, 0]


@each_frame
def test_a_function_that_carries_any_frame_is_known_to_carry_data(frame):
    table = frame({"a": [1]})
    assert carried_data(lambda: table) == "table"


def test_polars_needs_no_pyarrow():
    program = """
import sys
sys.modules["pyarrow"] = None
import polars as pl, margin_models as mm
levels = pl.Series(list("uvuv"), dtype=pl.Categorical)
rows = pl.DataFrame({"a": [0, 1, None, 6], "c": levels, "y": list("nnyy")})
print(mm.load(X=rows.lazy(), missing="drop", categorical="onehot").X[:, 0])
"""
    run = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert run.stdout == "[0. 1. 6.]\n", run.stderr


X, Y, W = pd.DataFrame(CELLS), pd.Series(LABELS), pd.Series(WEIGHTS)
MISPAIRED = {
    "y": lambda: mm.soft_margin(X, Y[::-1], C=1),
    "sample_weight": lambda: mm.soft_margin(ROWS, Y, C=1, sample_weight=W[::-1]),
    "columns": lambda: mm.custom(COSTED, X, Y, columns=pd.DataFrame({"z": W[::-1]})),
    "load y": lambda: mm.load(X=X[::-1], y=Y),
    "load groups": lambda: mm.load(X=X, y=Y, groups=W[::-1]),
    "load weights": lambda: mm.load(X=X, y=Y, weights=W[::-1]),
    "load columns": lambda: mm.load(X=X, y=Y, columns={"z": W[::-1]}),
    "study": lambda: mm.run({"data": {"X": X, "y": Y[::-1]}, "C": 1}),
    "plot": lambda: fit(X, Y).plot(X, Y[::-1]),
    "theory": lambda: mm.check_theory(X, Y[::-1]),
    "repeats": lambda: mm.load(X=X.set_axis([0, 1] * 20), y=Y.set_axis([1, 0] * 20)),
}


@pytest.mark.parametrize("call", MISPAIRED.values(), ids=MISPAIRED)
def test_indexes_with_the_same_labels_in_another_order_are_refused(call):
    with pytest.raises(mm.InputError, match=r"same labels in another order.*(\.loc\[|sort_index)"):
        call()


def test_indexes_that_merely_differ_are_paired_by_position():
    expected = fit(ROWS, LABELS).w
    assert fit(X.set_axis(range(1, 41)), Y).w == pytest.approx(expected)
    assert fit(X.set_axis(pd.MultiIndex.from_arrays([LABELS, WEIGHTS])), Y).w == pytest.approx(expected)
    assert fit(pl.DataFrame(CELLS), Y.set_axis(Y.index[::-1])).w == pytest.approx(expected)


DAYS = [dt.date(2020, 1, 1), dt.date(2021, 1, 1)] * 20
DATES = {
    "date": DAYS,
    "datetime64": np.array(DAYS, "datetime64[ns]"),
    "zoned": pd.Series(pd.to_datetime(DAYS, utc=True)),
    "categories": pd.Series(DAYS, dtype="category"),
    "timedelta": [dt.timedelta(1), dt.timedelta(2)] * 20,
    "polars": pl.Series(DAYS),
    "polars zoned": pl.Series(DAYS).cast(pl.Datetime("us", "Asia/Tokyo")),
    "arrow": pa.array(DAYS),
}


@pytest.mark.parametrize("dates", DATES.values(), ids=DATES)
def test_dates_are_refused_as_labels(dates):
    for call in (
        lambda: mm.soft_margin(ROWS, dates, C=1),
        lambda: mm.load(X=ROWS, y=dates),
        lambda: mm.load(X=X, y=dates),
        lambda: fit(X, Y).plot(X, dates),
    ):
        with pytest.raises(mm.InputError, match="dates or times, which cannot be labels"):
            call()


@each_frame
def test_a_column_of_dates_is_refused_as_the_label(frame):
    with pytest.raises(mm.InputError, match=r"'day'.*dates or times, which cannot be labels"):
        mm.load(X=frame(CELLS | {"day": DAYS}))
