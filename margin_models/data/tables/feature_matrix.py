"""From a file's columns to the matrix X. A gap becomes NaN, for the caller to refuse or drop."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from unicodedata import normalize

import numpy as np
import pandas as pd
from scipy import sparse

from ...errors import listing
from ...linalg.arrays import Array, Matrix, blocks, dense, widened
from ...linalg.threads import on_all_cores
from ...problem.labels import in_order
from ...utils.limits import require_dense_fits
from ..layout import PERCENT_FORMAT, Feature, Layout, Reading
from ..options import DataOptions
from . import cells
from .amounts import as_amount
from .blank_columns import unticked
from .detection_limits import are_censored, could_be_bands, is_limit
from .file_rows import FileRows, SparseRows, Table
from .ids_and_dates import are_dates, is_date, is_id
from .spellings import category_codes, spelling_key

_ROWS_IN_CACHE = 4096
_TOO_WIDE = re.compile("#{4,}")  # A spreadsheet shows this for a number that does not fit its cell.
_PERCENT_PER = {"%": 1, PERCENT_FORMAT: 100}
_LABEL_WORDS = " A word such as NA counts as missing unless `classes` lists it."


def describe_features(table: Table, columns: list[int], options: DataOptions) -> tuple[Feature, ...]:
    """Decide which columns are numbers and which are categories."""
    listed = options.categorical if isinstance(options.categorical, list) else []
    forced = {column for wanted in listed for column in table.find(wanted, "categorical")}
    places = {column: place for place, column in enumerate(table.columns)}
    textual = {column for column, dtype in table.cells.dtypes.items() if dtype.kind not in "biuf"}
    features = []
    for column in columns:
        feature = Feature(place=places[column], name=table.unique_names.get(column))
        is_text = column in forced or (column in textual and holds_text(table, column))
        absent = unticked(table, column, options, is_text)
        if is_text or absent is not None:
            meant = set(cells.MISSING_WORDS if column in forced and options.missing == "error" else ())
            values = cells.categories(table, column, meant if absent is None else {*meant, absent})
            categories = tuple(in_order(pd.factorize(values)[1]))
            if options.categorical == "error":
                message = _advice_on_text(categories, len(values), table.option_for(column))
                raise table.error(message, np.argmax(pd.notna(values)), table.describe(column))
            feature = feature.model_copy(update={"categories": categories})
        elif column in textual or column in table.units:
            feature = feature.model_copy(update={"unit": _unit(table, column, cells.numbers(table, column))})
        features.append(feature)
    return tuple(features)


def _advice_on_text(categories: tuple[str, ...], rows: int, name: str) -> str:
    shown = listing((category or "blank" for category in categories), most=3)
    leave = f"`ignore: [{name}]` to leave it out."
    if are_dates(categories):
        return f"this column holds dates ({shown}). Turn them into numbers, such as days, or set {leave}"
    if is_id(categories, rows):
        return f"this column holds text ({shown}). It looks like an id: set {leave}"
    kind = "ticks" if "" in categories else "text"
    return f"this column holds {kind} ({shown}). Set `categorical: onehot` to encode it, or {leave}"


def _unit(table: Table, column: int, numbers: cells.Numbers) -> str | None:
    return (numbers.units[0] or None) if numbers.units else table.units.get(column)


def category_notes(description: str, categories: Sequence[str]) -> list[str]:
    notes = near_twins(description, categories)
    values = [category for category in categories if category not in cells.GAPS]
    if len(values) < len(categories) and len(set(map(spelling_key, values))) == 1:
        absent = next(category for category in categories if category in cells.GAPS)
        cell = f"'{absent}'" if absent else "a blank"
        notes.append(f"{description} has only '{values[0]}', so {cell} is a level of its own, and no gap")
    if are_censored(values):
        limit = next(filter(is_limit, values))
        notes.append(f"{description} has numbers and the limit '{limit}', and each became a category")
    return notes


def near_twins(description: str, categories: Iterable[str]) -> list[str]:
    """A note, if any is due. Codes such as a and A may well differ, so they are kept apart."""
    spellings = defaultdict(list)
    for category in categories:
        spellings[normalize("NFKC", category).casefold().rstrip(".")].append(category)
    twins = next((alike for alike in spellings.values() if len(alike) > 1), None)
    return [f"{description} has categories that may be one: {listing(twins)}"] if twins else []


def refuse_lists(table: Table, columns: list[int]) -> None:
    for column in columns:
        entries = table.cells[column]
        if entries.dtype == object and any(
            isinstance(cell, list | dict | np.ndarray) for cell in entries.dropna().head(20)
        ):
            message = "this is a column of lists. Give each of their entries a column of its own."
            raise table.error(message, None, table.describe(column))


def holds_text(table: Table, column: int) -> bool:
    """A column that is mostly numbers has a typing slip, not categories."""
    values, is_text, units = cells.numbers(table, column)
    declared = isinstance(table.cells[column].dtype, pd.CategoricalDtype)
    has_words = is_text.any() or (
        column in table.levels and np.isnan(values[table.cells[column].notna()]).any()
    )
    if declared and (has_words or table.cells[column].nunique() > 2):
        return True
    distinct = _distinct_values(table, column) if has_words else []
    if are_censored(distinct) or any(map(_TOO_WIDE.fullmatch, distinct)):
        return False
    # Numbers with a unit, mixed currencies or the wrong decimal mark are no categories either.
    texts = table.cells[column][is_text].head(100).astype(str).str.strip()
    if units and 2 * sum(as_amount(text) is not None for text in texts) > len(texts):
        return False
    suffixes = texts.str.extract(r"^[-+−$€£(]*\s*\d[\d.,\s]*(\D*)$")[0].value_counts()
    measured = len(suffixes) > 0 and 2 * suffixes.max() > len(texts)
    return bool(is_text.sum() > np.isfinite(values).sum() and not measured)


def _distinct_values(table: Table, column: int) -> list[str]:
    _, texts = cells.distinct_cells(table, column)
    return [text for text in texts if text.casefold() not in cells.MISSING_NUMBER]


def dense_matrix(
    table: Table,
    columns: list[int],
    features: Sequence[Feature],
    refuse_gaps: bool,
    trained: Reading | None = None,
) -> tuple[Array, list[str]]:
    """X, and notes for the user. For new rows, `trained` is how the training file was read."""
    widths = [len(feature.categories or [0]) for feature in features]
    encoded = [
        table.option_for(c) for c, width in zip(columns, widths, strict=True) if width == max(widths) > 1
    ]
    advice = f"Leave out the widest text column: `ignore: [{encoded[0]}]`." if encoded else "Use fewer rows."
    require_dense_fits(f"{table.source}: this table", len(table.lines), sum(widths), advice)
    X = np.empty((len(table.lines), sum(widths)))
    notes = []
    numeric = {}
    starts = np.cumsum([0, *widths])
    for column, feature, start, stop in zip(columns, features, starts, starts[1:], strict=False):
        if feature.categories is None:
            numbers = _numbers(table, column, may_encode=trained is None)
            notes += _rounded_integers(table, column, numbers.values)
            if trained is None or not trained.knows_units:
                numeric[start] = numbers.values
                notes += _unit_notes(table, column, numbers)
            else:
                numeric[start] = _in_training_unit(table, column, numbers, feature.unit)
            continue
        values = cells.categories(table, column, feature.categories)
        decimal = (trained or table.reading).decimal or "."
        codes = category_codes(table, column, values, feature.categories, decimal)
        gaps = pd.isna(values)
        X[:, start:stop] = codes[:, None] == np.arange(stop - start)
        X[gaps, start:stop] = np.nan
        if unseen := list(dict.fromkeys(values[(codes < 0) & ~gaps])):
            notes.append(
                f"{table.describe(column)} has values that training lacks: {listing(unseen, most=3)}"
            )
    _fill_columns(X, numeric)
    if refuse_gaps and (gaps := np.isnan(X)).any():
        row, place = divmod(int(np.argmax(gaps)), X.shape[1])
        column = columns[np.searchsorted(starts, place, side="right") - 1]
        advice = missing_advice("cell", rows=int(gaps.any(axis=1).sum()))
        cell = str(table.cells[column].iloc[row]).strip()
        if features[columns.index(column)].categories and cell in cells.MISSING_WORDS:
            advice += f" If '{cell}' is a category, set `categorical: [{table.option_for(column)}]`."
        raise table.error(advice, row, table.describe(column))
    return X, notes


def missing_advice(what: str, rows: int) -> str:
    others = f", as in {rows - 1:,} more rows" if rows > 1 else ""
    imputing = ", or `missing: median` to impute" if what != "label" else ""
    return (
        f"the {what} is missing{others}. Fill it in, or set `missing: drop` to leave such rows out{imputing}."
    )


def _fill_columns(X: Array, by_place: dict[int, Array]) -> None:
    """Written a whole column at a time, each row of X would be fetched from memory once for each column."""

    def fill(rows: slice) -> None:
        for place, values in by_place.items():
            X[rows, place] = values[rows]

    on_all_cores(fill, blocks(len(X), _ROWS_IN_CACHE))


def _refuse_limits(table: Table, column: int, may_encode: bool) -> None:
    """No number is the right one for <0.5, and as categories the measurements would lose their order."""
    texts = _distinct_values(table, column)
    limit = next(filter(is_limit, texts), None)
    if limit is None:
        return
    message = (
        f"'{limit:.40}' is a limit, and not a finite number. Replace each such cell with a number, "
        "such as the limit or half of it"
    )
    if may_encode:
        name = table.option_for(column)
        message += f", or set `ignore: [{name}]`"
        if could_be_bands(texts):
            message += f". If the values are bands, set `categorical: [{name}]`"
    row = np.argmax(table.cells[column].astype(str).str.strip() == limit)
    raise table.error(f"{message}.", row, table.describe(column))


def _numbers(table: Table, column: int, may_encode: bool) -> cells.Numbers:
    numbers = cells.numbers(table, column)
    faulty = numbers.is_text | np.isinf(numbers.values)
    if not faulty.any():
        return numbers
    _refuse_limits(table, column, may_encode)
    row = int(np.argmax(faulty))
    cell = str(table.cells[column].iloc[row]).strip()
    if len(numbers.units) > 1:
        units = listing(unit or "plain numbers" for unit in numbers.units)
        message = f"this column mixes units ({units}), as in '{cell:.40}'. Convert them all to one."
        raise table.error(message, row, table.describe(column))
    advice = f"If the column holds categories, set `categorical: [{table.option_for(column)}]`."
    if is_date(cell):
        advice = f"If the column holds dates, `ignore: [{table.option_for(column)}]` leaves it out."
    elif ("," if table.decimal == "." else ".") in cell:
        advice = f"The decimal mark is taken to be '{table.decimal}'; `decimal` sets it."
    elif row == 0 and table.names is None:
        advice = "If this row is a header, set `header: true`."
    raise table.error(
        f"'{cell:.40}' is not a finite number. Correct it. {advice}", row, table.describe(column)
    )


def _unit_notes(table: Table, column: int, numbers: cells.Numbers) -> list[str]:
    """For units that are written in the cells. One in a cell's format changes no number."""
    if not numbers.units:
        return []
    unit = numbers.units[0]
    where = table.describe(column)
    if unit == "%":
        return [f"{where} holds percentages, which are read as shown: 5% is 5"]
    if unit:
        return [f"{where} holds amounts in {unit}, which are read as plain numbers"]
    return [f"{where} has numbers in brackets, which are read as negative"]


def _in_training_unit(table: Table, column: int, numbers: cells.Numbers, trained: str | None) -> Array:
    """A plain number may stand for an amount of money, but beside 5% it could be 5 or 0.05."""
    unit = _unit(table, column, numbers)
    values = numbers.values
    if unit == trained or not np.any(np.abs(values) > 0):  # Zeros and gaps suit every unit.
        return values
    if unit in _PERCENT_PER and trained in _PERCENT_PER:
        return values * _PERCENT_PER[unit] / _PERCENT_PER[trained]
    if unit and trained:
        fault = f"it is in {unit}, but was in {trained} in training. Convert it."
    elif trained in _PERCENT_PER:
        fault = (
            "it was in % in training, but is not here, where 5% could be 5 or 0.05. Write it with % signs."
        )
    elif unit in _PERCENT_PER:
        fault = (
            "it is in % here, but was not in training, where 5% could be 5 or 0.05. "
            "Give it plain numbers like those of training."
        )
    else:
        return values
    raise table.error(fault, None, table.describe(column))


def _rounded_integers(table: Table, column: int, values: Array) -> list[str]:
    """Doubles hold integers only up to 2⁵³. Rows that they merge would pass for one row."""
    if table.cells[column].dtype.kind == "f" or not np.any(np.abs(values) >= 2**53):
        return []
    written = table.cells[column][np.abs(values) >= 2**53].astype(str).str.strip()
    integers = set(map(int, written[written.str.fullmatch(r"[-+]?\d+")]))
    advice = f"Subtract a common offset, or set `ignore: [{table.option_for(column)}]`"
    if len(set(map(float, integers))) < len(integers):
        message = f"some of these integers are too long to be told apart in double precision. {advice}."
        raise table.error(message, None, table.describe(column))
    if all(float(integer) == integer for integer in integers):
        return []
    return [f"{table.describe(column)} has integers that are rounded to 16 digits. {advice}"]


def sparse_matrix(rows: SparseRows, layout: Layout, refuse_gaps: bool) -> Matrix:
    """At least as wide as the training rows. An index 0 that they lack goes last, so it shifts nothing."""
    X = rows.X
    faulty = np.isinf(X.data) | (np.isnan(X.data) & refuse_gaps)
    if faulty.any():
        first = np.argmax(faulty)
        row = np.searchsorted(X.indptr, first, side="right") - 1
        message = (
            "the value is infinite. Correct it."
            if np.isinf(X.data[first])
            else missing_advice("value", rows=1)
        )
        raise rows.error(message, row, f"index {X.indices[first]}")
    if layout.serials:
        return dense(widened(X, max(layout.serials) + 1)[:, list(layout.serials)])
    values = np.where(np.isin(X.indices, layout.ignored_indices), 0, X.data)
    width = max(X.shape[1] - layout.first_index, layout.n_features)
    columns = X.indices - layout.first_index
    if (below := columns < 0).any():
        columns[below] = width
        width += 1
    X = sparse.csr_array((values, columns, X.indptr), shape=(X.shape[0], width))
    X.sort_indices()
    X.eliminate_zeros()
    return X


def refuse_missing_labels(rows: FileRows, labels: Array, options: DataOptions, column: str | None) -> None:
    if options.missing == "error" and (gaps := pd.isna(labels)).any():
        raise rows.error(missing_advice("label", int(gaps.sum())) + _LABEL_WORDS, np.argmax(gaps), column)


def complete_rows(X: Matrix) -> Array:
    return ~np.isnan(X @ np.zeros(X.shape[1]) if sparse.issparse(X) else X.sum(axis=1))
