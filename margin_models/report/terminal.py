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
from .comparison import Grid, comparison_grids
from .findings import findings, remarks
from .labels import Labels

_STYLES = {"good": "green", "doubtful": "yellow", "bad": "red", "muted": "dim"}
_MOST_REMARKS = 10
_MAY_BE_SHARED = ("solver", "claim", "train acc")
_GIVE_WAY = ("SVs", "margin", "m ratio", "excess", "train acc", "time", "non-zero", "angle", "gap", "claim")


def show_study(study: Study, console: Console) -> None:
    # A comparison has its own table, and its many rows are only the way there.
    rows = (
        [row for row in study.rows if row.best or row.status not in CERTIFIED]
        if study.comparison and study.best
        else study.rows
    )
    show_rows(rows or study.rows, console, study.about["axis"] == "C", metric_title(study))
    for text in [*legend(rows), *remarks(study.rows)[:_MOST_REMARKS]]:
        console.print(Text(printable(text), "dim"))
    for grid in comparison_grids(study):
        _show_grid(grid, console)
    console.print()
    for text in findings(study):
        console.print(Text(printable(text)))


def _show_grid(grid: Grid, console: Console) -> None:
    head, *body = (
        [Text(printable(text) + " *" * best, "bold" * best) for text, best in row] for row in grid.cells
    )
    table = Table(*(TableColumn(text, overflow="fold") for text in head), box=None, pad_edge=False)
    for row in body:
        table.add_row(*row)
    console.print(Text(f"\n{grid.title} (* is the best)", "cyan"), table)


def show_rows(rows: list[Row], console: Console, by_C: bool, metric: str = "score") -> None:
    labels = Labels(rows)
    every = columns_for(rows, labels, metric)
    widths = {c: max(cell_len(printable(text)) for text in (c.heading, *map(c.cell, rows))) for c in every}
    columns = _fitting(widths, rows, console.width, by_C)
    gap = "  " if sum(widths[c] + 2 for c in columns) <= console.width else " "
    lines = [Text(), Text(gap, "bold").join(_padded(c.heading, c, widths[c]) for c in columns)]
    for section, members in grouped(rows, labels.section).items():
        lines.append(Text(printable(section), "cyan"))
        for row in members:
            style = _STYLES[tone(row)]
            lines.append(
                Text(gap).join(
                    _padded(c.cell(row), c, widths[c], style * (c.heading == "status")) for c in columns
                )
            )
    for line in lines:
        line.rstrip()
    console.print(Text("\n").join(lines), soft_wrap=True)
    console.print()
    shared = [c for c in every if c not in columns and len(set(map(c.cell, rows))) == 1]
    if shared:
        console.print(
            printable(f"In every row: {', '.join(f'{c.heading} {c.cell(rows[0])}' for c in shared)}."),
            style="dim",
        )
    if hidden := [c.heading for c in every if c not in columns and c not in shared]:
        console.print(f"Too wide to show: {', '.join(hidden)}. --json and --out have them.", style="dim")


def _padded(text: str, column: Column, width: int, style: str = "") -> Text:
    cell = Text(printable(text), style)
    cell.align("right" if column.numeric else "left", width)
    return cell


def _fitting(widths: dict[Column, int], rows: list[Row], room: int, by_C: bool) -> list[Column]:
    """First go the columns that are the same in every row, which one line can give."""
    same = [c.heading for c in widths if c.heading in _MAY_BE_SHARED and len(set(map(c.cell, rows))) == 1]
    idle_claims = ["claim"] * all(row.status in CERTIFIED for row in rows)
    selecting = ["objective"] * any(row.selected for row in rows)
    columns = list(widths)
    for heading in (*same, *idle_claims, *["λ"] * by_C, *_GIVE_WAY[:5], *selecting, *_GIVE_WAY[5:]):
        if sum(widths[c] + 1 for c in columns) - 1 > room:
            columns = [c for c in columns if c.heading != heading]
    return columns
