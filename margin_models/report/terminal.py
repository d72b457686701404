"""A study in the terminal. The columns that matter least give way to its width."""

from rich.cells import cell_len
from rich.console import Console
from rich.table import Column as TableColumn
from rich.table import Table
from rich.text import Text

from ..errors import printable
from ..results.result import CERTIFIED
from ..study.record import StudyRecord
from ..study.rows import Row
from .cases import cases_of, is_given_in_C
from .chosen_settings import choice_table, decisions, threshold_aim
from .feature_tables import stability_tables
from .figure_tables import declared_table
from .findings import findings
from .fit_table import fit_table, in_every_fit, metric_title
from .row_labels import Labels
from .score_table import score_table
from .seeds import of_the_first_seed
from .significance import significance_table
from .solver_comparison import solver_table
from .statements import statements
from .statuses import failure, has_an_answer
from .table import Cell, Heading, Line, TextTable

_STYLES = {"good": "green", "doubtful": "yellow", "bad": "red", "muted": "dim"}
_MOST_REASONS = 10
_MOST_FEATURES = 8
_MOST_FITS_BESIDE_SCORES = 20
_MAY_BE_SHARED = ("solver", "solver_status", "train_accuracy")
_GIVE_WAY_FIRST = ("n_support", "margin", "margin_ratio", "excess", "train_accuracy")
_GIVE_WAY_LAST = ("seconds", "n_nonzero", "angle", "gap", "solver_status")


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
    _show_formulas(study.rows, console)
    _show_fits(study, console, beside_scores=scores is not None)
    for text in found.reasons[:_MOST_REASONS]:
        console.print(Text(printable(text), "dim"))


def _show_formulas(rows: list[Row], console: Console) -> None:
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
    for text, above, *_ in table.headings:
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
    notes = []
    if rows:
        table = fit_table(rows, Labels(rows), metric_title(study))
        _show_fit_table(table, _expendable_columns(table, rows, is_given_in_C(study)), console)
        notes += table.notes
    else:
        console.print()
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


def show_rows(rows: list[Row], console: Console, by_C: bool) -> None:
    """The formulas and the fits alone, as of one solve or of a plan."""
    _show_formulas(rows, console)
    table = fit_table(rows, Labels(rows), metric="score")
    _show_fit_table(table, _expendable_columns(table, rows, by_C), console)


def _expendable_columns(table: TextTable, rows: list[Row], by_C: bool) -> list[str]:
    """The keys of the columns that may give way, in order. First go those that one note can replace."""
    keys = [heading.key for heading in table.constants() if heading.key in _MAY_BE_SHARED]
    if all(row.status in CERTIFIED for row in rows):
        keys.append("solver_status")
    if by_C and not any(row["lambda"] == 0 for row in rows):  # There, C would be blank.
        keys.append("lambda")
    keys += _GIVE_WAY_FIRST
    if any(row.selected for row in rows):
        keys.append("objective")
    return [*keys, *_GIVE_WAY_LAST]


def _show_fit_table(table: TextTable, expendable: list[str], console: Console) -> None:
    """Each fit stays on one line, so columns are left out where other tables are cut into blocks."""
    widths = {
        heading: max(cell_len(printable(text)) for text in (heading.text, *table.texts(heading)))
        for heading in table.headings
    }
    for key in expendable:
        if sum(widths.values()) + len(widths) - 1 > console.width:
            widths = {heading: width for heading, width in widths.items() if heading.key != key}
    left_out = [heading for heading in table.headings if heading not in widths]
    _show_padded(table.without({heading.key for heading in left_out}), widths, console)

    constants = table.constants()
    if shared := {heading: constants[heading] for heading in left_out if heading in constants}:
        console.print(printable(in_every_fit(shared)), style="dim")
    if hidden := [heading.text for heading in left_out if heading not in constants]:
        console.print(f"Too wide to show: {', '.join(hidden)}. --json and --out have them.", style="dim")


def _show_padded(table: TextTable, widths: dict[Heading, int], console: Console) -> None:
    gap = "  " if sum(width + 2 for width in widths.values()) <= console.width else " "

    def padded(text: str, heading: Heading, line: Line | None = None) -> Text:
        style = _STYLES[line.tone] if line and line.tone and heading.key == "status" else ""
        cell = Text(printable(text), style)
        cell.align("right" if heading.numeric else "left", widths[heading])
        return cell

    texts = [Text(), Text(gap, "bold").join(padded(heading.text, heading) for heading in table.headings)]
    for section, lines in table.sections.items():
        texts.append(Text(printable(section), "cyan"))
        for line in lines:
            cells = zip(line.cells, table.headings, strict=True)
            texts.append(Text(gap).join(padded(cell.text, heading, line) for cell, heading in cells))
    for text in texts:
        text.rstrip()
    console.print(Text("\n").join(texts), soft_wrap=True)
    console.print()
