"""A study in the terminal. The columns that matter least give way to its width."""

from rich.cells import cell_len
from rich.console import Console
from rich.table import Column as TableColumn
from rich.table import Table
from rich.text import Text

from ..errors import printable
from ..results.result import CERTIFIED
from ..study.record import StudyRecord
from ..study.rows import Row, grouped
from .cases import cases_of, is_given_in_C
from .chosen_settings import choice_table, decisions, threshold_aim
from .feature_tables import stability_tables
from .figure_tables import declared_table
from .findings import findings
from .fit_table import Column, columns_for, legend, metric_title, tone
from .row_labels import Labels
from .score_table import score_table
from .seeds import of_the_first_seed
from .significance import significance_table
from .solver_comparison import solver_table
from .statements import statements
from .statuses import failure, has_an_answer
from .table import Cell, TextTable

_STYLES = {"good": "green", "doubtful": "yellow", "bad": "red", "muted": "dim"}
_MOST_REASONS = 10
_MOST_FEATURES = 8
_MOST_FITS_BESIDE_SCORES = 20
_MAY_BE_SHARED = ("solver", "claim", "train acc")
_GIVE_WAY_FIRST = ("SVs", "margin", "m ratio", "excess", "train acc")
_GIVE_WAY_LAST = ("time", "non-zero", "angle", "gap", "claim")


def show_study(study: StudyRecord, console: Console) -> None:
    """As on the page: the answer, the tables, and the fits last."""
    found = findings(study)
    _show_paragraph(found.answer, console, "bold")
    _show_paragraph(found.on_the_fits, console)
    if failure(study.rows):
        return
    scores = score_table(study)
    tables = [scores, significance_table(study), solver_table(study)]
    if scores is None:
        tables += map(declared_table, study._curves.values())
    for table in filter(None, tables):
        _show_table(table, console)
    _show_paragraph(decisions(study), console)
    if threshold_aim(study) and sum(bool(row.best) for row in study.rows) > 1:
        _show_table(choice_table(study), console)
    if len(cases_of(study)) == 1:
        for table in stability_tables(study, _MOST_FEATURES):
            _show_table(table, console)
    show_formulas(study.rows, console)
    _show_fits(study, console, beside_scores=scores is not None)
    for text in found.reasons[:_MOST_REASONS]:
        console.print(Text(printable(text), "dim"))


def show_formulas(rows: list[Row], console: Console) -> None:
    for statement in statements(rows):
        console.print()
        console.print(Text(printable(statement.title), "cyan"))
        table = Table.grid(TableColumn(no_wrap=True), TableColumn(overflow="fold"), padding=(0, 2))
        for words, text in statement.lines:
            table.add_row(Text(f" {words}", "dim"), Text(printable(text)))
        console.print(table)


def _show_paragraph(sentences: list[str], console: Console, style: str = "") -> None:
    if sentences:
        console.print()
        console.print(Text(printable(" ".join(sentences)), style))


def _starred(cell: Cell) -> Text:
    return Text(printable(cell.starred), "bold" if cell.marked else "")


def _show_table(table: TextTable | None, console: Console) -> None:
    if table is None:
        return
    console.print()
    console.print(Text(printable(table.title), "cyan"))
    for place, block in enumerate(table.in_blocks(console.width)):
        if place:
            console.print()
        console.print(_as_rich_table(block))
    if notes := table.notes_with("*"):
        console.print(Text(printable(" ".join(notes)), "dim"))


def _as_rich_table(table: TextTable) -> Table:
    columns = [TableColumn(Text(printable(table.corner)), overflow="fold")]
    named = set()
    for text, above, _ in table.headings:
        lines = ["" if above in named else above, text] if above else [text]
        named.add(above)
        heading = Text("\n".join(map(printable, lines)))
        columns.append(
            TableColumn(heading, overflow="fold", justify="right" if table.flush_right else "left")
        )
    rich_table = Table(*columns, box=None, pad_edge=False)
    for section, members in table.sections.items():
        if section:
            rich_table.add_row(Text(printable(section), "italic"))
        for line in members:
            indent = " " if section else ""
            rich_table.add_row(Text(indent + printable(line.name)), *map(_starred, line.cells))
    return rich_table


def _show_fits(study: StudyRecord, console: Console, beside_scores: bool) -> None:
    rows, which = _telling_fits(study, beside_scores)
    if rows:
        show_rows(rows, console, by_C=is_given_in_C(study), metric=metric_title(study))
    else:
        console.print()
    notes = legend(rows)
    if len(rows) < len(study.rows):
        shown = f"Shown: {which}. " if rows else ""
        notes.append(f"{shown}--json and --out have all {len(study.rows):,} fits.")
    for text in notes:
        console.print(Text(text, "dim"))


def _telling_fits(study: StudyRecord, beside_scores: bool) -> tuple[list[Row], str]:
    """With the words for them. Where there are scores, a grid's many fits are only the way there."""
    rows = study.rows
    if not beside_scores:
        return of_the_first_seed(study), "the fits of the first seed"
    has_seeds = any(case.seeds > 1 for case in cases_of(study))
    if len(rows) <= _MOST_FITS_BESIDE_SCORES and not (study.comparison and study.best) and not has_seeds:
        return rows, "all"
    short = [
        row for row in rows if row.status not in CERTIFIED and not (row.estimator and has_an_answer(row))
    ]
    if len(study.about["data"]) > 1 or not study.best:
        which = "the first" if len(short) > _MOST_REASONS else "the"
        return short[:_MOST_REASONS], f"{which} fits that are not certified"
    wanted = {id(row) for row in short[:_MOST_FITS_BESIDE_SCORES]}
    which = "each model's best fit, and some that are not certified" if short else "each model's best fit"
    return [row for row in rows if row.best or id(row) in wanted], which


def show_rows(rows: list[Row], console: Console, by_C: bool, metric: str = "score") -> None:
    labels = Labels(rows)
    every_column = columns_for(rows, labels, metric)
    widths = {column: _width(column, rows) for column in every_column}
    columns = _fitting(widths, rows, console.width, by_C)
    gap = "  " if sum(widths[column] + 2 for column in columns) <= console.width else " "
    headings = [_padded(column.heading, column, widths[column]) for column in columns]
    lines = [Text(), Text(gap, "bold").join(headings)]
    for section, members in grouped(rows, labels.section).items():
        lines.append(Text(printable(section), "cyan"))
        for row in members:
            lines.append(Text(gap).join(_cell(row, column, widths[column]) for column in columns))
    for line in lines:
        line.rstrip()
    console.print(Text("\n").join(lines), soft_wrap=True)
    console.print()
    _say_what_is_left_out([column for column in every_column if column not in columns], rows, console)


def _say_what_is_left_out(columns: list[Column], rows: list[Row], console: Console) -> None:
    shared = [f"{column.heading} {column.cell(rows[0])}" for column in columns if column.is_constant(rows)]
    if shared:
        console.print(printable(f"In every fit: {', '.join(shared)}."), style="dim")
    hidden = [column.heading for column in columns if not column.is_constant(rows)]
    if hidden:
        console.print(f"Too wide to show: {', '.join(hidden)}. --json and --out have them.", style="dim")


def _width(column: Column, rows: list[Row]) -> int:
    return max(cell_len(printable(text)) for text in (column.heading, *map(column.cell, rows)))


def _cell(row: Row, column: Column, width: int) -> Text:
    style = _STYLES[tone(row)] if column.heading == "status" else ""
    return _padded(column.cell(row), column, width, style)


def _padded(text: str, column: Column, width: int, style: str = "") -> Text:
    cell = Text(printable(text), style)
    cell.align("right" if column.numeric else "left", width)
    return cell


def _fitting(widths: dict[Column, int], rows: list[Row], room: int, by_C: bool) -> list[Column]:
    """First go the columns that are the same in every row, which one line can give."""
    expendable = [
        column.heading for column in widths if column.heading in _MAY_BE_SHARED and column.is_constant(rows)
    ]
    if all(row.status in CERTIFIED for row in rows):
        expendable.append("claim")
    if by_C and not any(row["lambda"] == 0 for row in rows):  # There, C would be blank.
        expendable.append("λ")
    expendable += _GIVE_WAY_FIRST
    if any(row.selected for row in rows):
        expendable.append("objective")
    expendable += _GIVE_WAY_LAST

    columns = list(widths)
    for heading in expendable:
        gaps = len(columns) - 1
        if sum(widths[column] for column in columns) + gaps > room:
            columns = [column for column in columns if column.heading != heading]
    return columns
