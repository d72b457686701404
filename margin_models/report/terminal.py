"""Tables for the terminal. The columns that matter least give way to its width."""

from rich.cells import cell_len
from rich.console import Console
from rich.table import Column as TableColumn
from rich.table import Table
from rich.text import Text

from ..errors import printable
from ..results.result import CERTIFIED
from ..study.rows import Row, grouped
from ..study.study import Study
from .columns import Column, columns_for, legend, metric_title, tone
from .comparison import Cell, Grid, comparison_grids
from .findings import findings, remarks
from .labels import Labels

_STYLES = {"good": "green", "doubtful": "yellow", "bad": "red", "muted": "dim"}
_MOST_REMARKS = 10
_MAY_BE_SHARED = ("solver", "claim", "train acc")
_GIVE_WAY_FIRST = ("SVs", "margin", "m ratio", "excess", "train acc")
_GIVE_WAY_LAST = ("time", "non-zero", "angle", "gap", "claim")


def show_study(study: Study, console: Console) -> None:
    rows = study.rows
    if study.comparison and study.best:  # It has its own table, and its many rows are only the way there.
        rows = [row for row in rows if row.best or row.status not in CERTIFIED]
    show_rows(rows or study.rows, console, by_C=study.about["axis"] == "C", metric=metric_title(study))
    for text in [*legend(rows), *remarks(study.rows)[:_MOST_REMARKS]]:
        console.print(Text(printable(text), "dim"))
    for grid in comparison_grids(study):
        _show_grid(grid, console)
    console.print()
    for text in findings(study):
        console.print(Text(printable(text)))


def _starred_if_best(cell: Cell) -> Text:
    text = printable(cell.text)
    return Text(f"{text} *", "bold") if cell.best else Text(text)


def _show_grid(grid: Grid, console: Console) -> None:
    head, *body = (list(map(_starred_if_best, row)) for row in grid.cells)
    table = Table(*(TableColumn(text, overflow="fold") for text in head), box=None, pad_edge=False)
    for row in body:
        table.add_row(*row)
    console.print(Text(f"\n{grid.title} (* is the best)", "cyan"), table)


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
        console.print(printable(f"In every row: {', '.join(shared)}."), style="dim")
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
    if by_C:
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
