"""Tables that have a row for each feature and a column for each sample, as in gene expression."""

import csv
import io
import itertools

from ..options import DataOptions
from .headers import is_number
from .records import Delimited, TextRecord, commonest, tidied
from .text import Text

_FEWEST_SAMPLES = 4
_LEADING_LINES = 50


def is_transposed(file: Delimited, head: list[str], options: DataOptions) -> bool:
    """A model's new rows are laid out as its training file was, unless its features' names say otherwise."""
    trained = options.trained
    if options.transposed is not None or trained is None:
        return bool(options.transposed)
    names = {feature.name for feature in trained.features if feature.name}
    if len(names) < 2 or all(map(is_number, names)):
        return trained.reading.transposed
    lines = tidied(head[:_LEADING_LINES], file.delimiter)
    rows = [[cell.strip(' "') for cell in line.split(file.delimiter)] for line in lines]
    across = max((len(names.intersection(row)) for row in rows), default=0)
    down = len(names.intersection(row[0] for row in rows))
    return trained.reading.transposed if down == across else down > across


def turned(file: Delimited, records: list[TextRecord], options: DataOptions) -> Text:
    """The same cells, with a line for each sample."""
    length = commonest(record.length for record in records)
    records = list(itertools.dropwhile(lambda record: record.filled == 1 < length, records))
    rows = [file.cells(record) for record in records]
    if len(rows) > 1 and len(rows[0]) == len(rows[1]) - 1:  # R writes nothing in the corner.
        rows[0].insert(0, "")
    width = max(record.filled for record in records if record.length == length)
    for record, row in zip(records, rows, strict=True):
        if len(row) < width or any(row[width:]):
            count = min(len(row), max(record.filled, width))
            raise file.error(record.line, f"this row has {count} cells, but the others have {width}.")
    if _names_the_samples(rows[0][:width], options):
        rows[0][0] = ""
    lines = io.StringIO()
    csv.writer(lines, delimiter=file.delimiter, lineterminator="\n").writerows(zip(*rows, strict=False))
    return Text(lines.getvalue().encode())


def _names_the_samples(row: list[str], options: DataOptions) -> bool:
    """Then its first cell, such as "gene", is the heading of the first column and not of this row."""
    corner, *cells = row
    wanted = [options.label, options.groups, *options.ignore, *options.columns.values()]
    if options.trained:
        wanted += [options.trained.label_name, *(feature.name for feature in options.trained.features)]
    is_wanted = any(isinstance(name, str) and name == corner for name in wanted)
    return not is_wanted and len(set(cells)) == len(cells) and not any(map(is_number, cells))


def row_like_labels(rows: list[list[str]]) -> list[str] | None:
    """Where every row starts with a name of its own: one that has few values, while most have numbers."""
    length = commonest(map(len, rows))
    rows = [row for row in rows if len(row) == length]
    names = [row[0] for row in rows]
    if length <= _FEWEST_SAMPLES or len(set(names)) < len(names) or any(map(is_number, names)):
        return None
    have_few_values = [row for row in rows if 2 <= len(set(row[1:])) <= length / 2]
    of_words = [row for row in have_few_values if not any(map(is_number, row))]
    likely = of_words or have_few_values
    have_numbers = sum(is_number(row[-1]) for row in rows)
    return likely[0] if likely and 2 * len(likely) < len(rows) <= 2 * have_numbers else None
