"""Tables for the terminal. Columns that do not fit its width go on in a second table."""

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from ..errors import printable
from ..study.rows import Row, grouped
from ..study.study import Study
from .columns import Column, Part, columns_for, legend, tone
from .findings import findings, remarks
from .labels import Labels

_STYLES = {"good": "green", "doubtful": "yellow", "bad": "red", "muted": "dim"}
_MOST_REMARKS = 10


def show_study(study: Study, console: Console) -> None:
    show_rows(study.rows, console)
    for text in [*legend(study.rows), *remarks(study.rows)[:_MOST_REMARKS]]:
        console.print(Text(printable(text), "dim"))
    console.print()
    for text in findings(study):
        console.print(Text(printable(text)))


def show_rows(rows: list[Row], console: Console) -> None:
    labels = Labels(rows)
    columns = columns_for(rows, labels)
    widths = {c: max(cell_len(printable(text)) for text in (c.heading, *map(c.cell, rows))) for c in columns}
    roomy = sum(widths.values()) + 2 * len(widths) <= console.width
    gap = "  " if roomy else " "
    first, *others = _fitting(widths, console.width)
    for part in (first, *others):
        lines = [Text(), Text(gap, "bold").join(_padded(c.heading, c, widths[c]) for c in part)]
        for section, members in grouped(rows, labels.section).items():
            filled = [
                row
                for row in members
                if part[-1] in first or any(c.cell(row) for c in part if c.part is not Part.NAME)
            ]
            lines += [Text(printable(section), "cyan")] * bool(filled)
            for row in filled:
                cells = (
                    _padded(c.cell(row), c, widths[c], _STYLES[tone(row)] * (c.heading == "status"))
                    for c in part
                )
                lines.append(Text(gap).join(cells))
        for line in lines:
            line.rstrip()
        console.print(Text("\n").join(lines), soft_wrap=True)
    console.print()


def _padded(text: str, column: Column, width: int, style: str = "") -> Text:
    cell = Text(printable(text), style)
    cell.align("right" if column.numeric else "left", width)
    return cell


def _fitting(widths: dict[Column, int], room: int) -> list[list[Column]]:
    """One table if that fits. Otherwise the solve comes first, and then its classifier."""
    if sum(widths.values()) + len(widths) - 1 <= room:
        return [list(widths)]
    keys = [column for column in widths if column.part is Part.NAME]
    parts: list[list[Column]] = []
    for part in (Part.SOLVE, Part.CLASSIFIER):
        for place, column in enumerate(column for column in widths if column.part is part):
            if place == 0 or sum(widths[c] + 1 for c in parts[-1]) + widths[column] > room:
                parts.append(list(keys))
            parts[-1].append(column)
    return parts or [keys]
