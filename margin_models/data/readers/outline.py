"""Which of a file's records are its header and its rows of data, and whether they fit together."""

from dataclasses import dataclass

from ...errors import InputError, canonical
from ..layout import Layout
from ..options import DataOptions
from .headers import FirstRows, is_number
from .orange import Declared, declared
from .records import Delimited, TextRecord, commonest, sample_size

UNNAMED_LABEL = "label"


@dataclass(frozen=True, eq=False)
class Outline:
    headings: list[str] | None
    body: list[TextRecord]
    width: int
    first_rows: FirstRows
    sample: list[list[str]]  # the cells of the body's first records
    orange: Declared | None
    unnamed_label: str | None  # first or last, if the header has no name for it
    notes: list[str]


def outline_of(file: Delimited, records: list[TextRecord], options: DataOptions) -> Outline:
    length = commonest(record.length for record in records)
    size = sample_size(len(record.text) for record in records)
    sample = [file.cells(record)[: max(length, record.filled)] for record in records[:size]]
    first_rows = FirstRows(sample, length)
    orange = declared(sample)
    header_at: int | None
    if orange:
        header_at = 0
        start = orange.rows
    elif options.trained:
        header_at, start = _divide_new_rows(file, records, first_rows, options.trained, options.header)
    else:
        header_at, start = first_rows.divide(options.header)
    body = records[start:]
    if not body:
        raise InputError(f"{file.source}: the file has no rows of data.")

    headings = None
    unnamed_label = None
    notes: list[str] = []
    if header_at is None:
        width = max(_width(body, length), _width_in_training(options.trained, length))
    else:
        header = records[header_at]
        headings = orange.names if orange else sample[header_at]
        _refuse_tables_side_by_side(file, header, headings)
        # A row of gaps could look the same.
        dashes = [records[at].line for at in range(header_at + 1, start) if "-" in sample[at]]
        # A block of new rows may end with one that looks like a title.
        most_titles = header_at if options.trained else len(body)
        body, notes = _joined_blocks(file, body, records[header_at:start], first_rows, most_titles)
        notes += [f"{file.unit} {line} is taken for a row of units" for line in dashes]
        width = _width([header, *body], length)
        if not header.filled <= width <= header.length:
            headings, unnamed_label = _completed(file, header, headings, body, width, options)
        if unnamed_label and not options.trained:
            notes.append(f"the {unnamed_label} column has no heading, and is read as the label")
    for record in body:
        if record.length < width or record.filled > width:
            raise file.error(record.line, _wrong_width(file, record, width, first_rows))
    last_sampled = records[:size][-1].line
    rows = [file.cells(record) for record in body[:size] if record.line <= last_sampled]
    return Outline(headings, body, width, first_rows, rows, orange, unnamed_label, notes)


def _divide_new_rows(
    file: Delimited,
    records: list[TextRecord],
    first_rows: FirstRows,
    trained: Layout,
    has_header: bool | None,
) -> tuple[int | None, int]:
    """A row that was lost would put every later prediction beside the wrong row."""
    header_at, start = first_rows.divide_for(trained, has_header)
    passed_over = range(0 if header_at is None else header_at + 1, start)
    doubtful = [at for at in passed_over if first_rows.may_be_only_a_name(first_rows.rows[at], trained)]
    if doubtful and header_at is None:
        raise file.error(
            records[doubtful[0]].line,
            "this may be a title, or a row that has only its name. "
            "Delete it if it is a title. Otherwise put a header, or a fuller row, above it.",
        )
    return header_at, min(doubtful, default=start)


def _width(records: list[TextRecord], length: int) -> int:
    return max((record.filled for record in records if record.length == length), default=length)


def _width_in_training(trained: Layout | None, length: int) -> int:
    """Up to a model's last feature, which may be empty in all new rows. 0 if they have another form."""
    if trained is None or not trained.features or trained.columns is None:
        return 0
    last = trained.features[-1]
    if length == trained.columns:
        return last.place + 1
    return length if last.has_ticks and length in (trained.columns - 1, len(trained.features)) else 0


def _joined_blocks(
    file: Delimited,
    body: list[TextRecord],
    heading_rows: list[TextRecord],
    first_rows: FirstRows,
    most_titles: int,
) -> tuple[list[TextRecord], list[str]]:
    """Exports that were pasted together repeat the header, each with its titles above and its units below."""
    names, *units = ([cell for cell in file.cells(record) if cell] for record in heading_rows)
    words = [name for name in names if not is_number(name)]
    if not words:  # A row of data could equal such a header.
        return body, []
    telltale = max(words, key=len).partition('"')[0]
    rows: list[TextRecord] = []
    repeats = []
    follows_header = False
    for record in body:
        if follows_header or telltale in record.text:
            cells = [cell.lstrip("\ufeff").strip('"') for cell in file.cells(record) if cell]
            if follows_header and cells in units:
                continue
            follows_header = cells == names
            if follows_header:
                fewest_rows = max(len(rows) - most_titles, 0)
                while len(rows) > fewest_rows and first_rows.is_title(file.cells(rows[-1])):
                    rows.pop()
                repeats.append(record.line)
                continue
            if sorted(cells) == sorted(names):
                message = "the header is repeated here in another order. Give every block the same columns."
                raise file.error(record.line, message)
        rows.append(record)
    if not rows:
        raise InputError(f"{file.source}: the file has no rows of data.")
    if not repeats:
        return rows, []
    return rows, [
        f"the header comes again in {file.unit} {repeats[0]}, so {len(repeats) + 1} blocks are read as one "
        "table, without any titles"
    ]


def _refuse_tables_side_by_side(file: Delimited, header: TextRecord, headings: list[str]) -> None:
    names = [name for name in headings if name]
    left = names[: len(names) // 2]
    has_gap = "" in headings[1 : header.filled]
    if has_gap and len(set(left)) > 1 and names == left * 2:
        raise file.error(header.line, "these seem to be two tables side by side. Put one below the other.")


def _completed(
    file: Delimited,
    header: TextRecord,
    headings: list[str],
    body: list[TextRecord],
    width: int,
    options: DataOptions,
) -> tuple[list[str], str | None]:
    """A header that is one name short may lack that of the row names, or of the label."""
    advice = "Name every column."
    if header.length == width - 1:
        end = _end_with_label(options, width)
        has_row_names = _has_row_names(file, body)
        # A few new rows may each have another label.
        is_as_trained = options.trained is not None and options.trained.reading.unnamed_label == "first"
        if has_row_names and not is_as_trained:
            return ["", *headings], None
        if end == "first":
            return [UNNAMED_LABEL, *headings], end
        if end == "last":
            return [*headings, UNNAMED_LABEL], end
        advice = "Name every column. If only the label has no heading, set `label: first` or `label: last`."
    message = f"the header has {header.filled} names, but the rows have {width} cells. {advice}"
    raise file.error(header.line, message)


def _end_with_label(options: DataOptions, width: int) -> str | None:
    if options.label is None:
        return options.trained.reading.unnamed_label if options.trained else None
    return {"first": "first", "1": "first", "last": "last", str(width): "last"}.get(canonical(options.label))


def _has_row_names(file: Delimited, body: list[TextRecord]) -> bool:
    """R writes them as distinct text or in quotes, and by default they count from 1."""
    first = [file.cells(record)[0] for record in body]
    is_text = all(record.text.lstrip().startswith('"') for record in body) or not any(map(is_number, first))
    if is_text and len(set(first)) == len(first):
        return True
    return first == [str(k + 1) for k in range(len(first))]


def _wrong_width(file: Delimited, record: TextRecord, width: int, first_rows: FirstRows) -> str:
    count = record.length if record.length < width else record.filled
    if "\n" in record.text:
        cause = "Is a quotation mark left open?"
    elif count > width:
        cause = f"Is there a stray {file.delimiter!r} in a cell?"
    elif first_rows.is_title(file.cells(record)):
        cause = "Is it cut short, or is it a footnote or the title of another table? Mend or remove it."
    else:
        cause = "Is it cut short?"
    return f"this row has {count} cells, but the others have {width}. {cause}"
