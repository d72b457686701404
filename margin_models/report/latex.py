"""Tables as LaTeX that fits the page of an article, at 10, 11 or 12 points.

A table is cut into plain tabulars, each with its headings, so that a paper needs no package but booktabs.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from .latex_text import FOREIGN, FOREIGN_DEFINITION, Typeset, as_numbers, wrapped
from .statements import Statement
from .table import Cell, Heading, TextTable

# Widths are in ems of \footnotesize.
_ACROSS = 38.5
_GAP = 0.6  # between columns, at the least
_WIDEST_GAP = 1.4
_WIDEST_CELL = 13.0
_WIDEST_KEYS = 20.0  # the columns that are repeated in each block
_WIDEST_WORD = 12.0  # in a paragraph, before it may be cut
_LINES_DOWN = 41  # of 45 at 12 points, which leaves room for the rules and a title
_MOST_LINES_IN_A_CELL = 9  # So two headings, a section and a line always fit a page.
_LONGEST_FORMULA = 1500  # characters. TeX cannot measure a box that is wider than 5.7 metres.
_ELLIPSIS = Typeset(r"\dots", 1.5)

Stack = list[Typeset]  # the lines of a cell


class _Column(NamedTuple):
    heading: Heading
    cells: list[Stack]
    width: float  # with its gap
    flush: str  # l or r


class _Part(NamedTuple):
    """Some of a tabular's source, and how many lines of the page it takes."""

    source: list[str]
    height: int


def as_latex(tables: Iterable[TextTable], statements: Sequence[Statement] = ()) -> str:
    body = [line for table in tables for line in _table(table)]
    body += [line for statement in statements for line in _stated(statement)]
    head = [rf"% Needs \usepackage{{{'booktabs,amsmath' if statements else 'booktabs'}}}."]
    head.append(r"\par\begingroup\footnotesize\raggedright")
    if any(FOREIGN in line for line in body):
        head.append("% pdflatex shows a character that it lacks by its number. XeLaTeX and LuaLaTeX set it.")
        head.append(FOREIGN_DEFINITION)
    return "\n".join([*head, *body, r"\endgroup", ""])


def _paragraph(text: str) -> str:
    words = (wrapped(word, _WIDEST_WORD) for word in text.split(" "))
    return " ".join(r"\allowbreak{}".join(piece.latex for piece in word) for word in words)


def _table(table: TextTable) -> Iterator[str]:
    if table.title:
        yield rf"\emph{{{_paragraph(table.title)}}}\par\nopagebreak\smallskip"
    table = replace(table, lines=[line for lines in table.sections.values() for line in lines])
    for columns in _blocks(table):
        yield from _tabulars(columns, [line.section for line in table.lines])
    if notes := table.notes_with("Bold"):
        yield rf"{_paragraph(' '.join(notes))}\par"
    yield r"\bigskip"


def _stack(text: str, room: float) -> Stack:
    """Names that begin alike tend to differ at their ends, so one that is too long loses its middle."""
    lines = wrapped(text, room)
    if len(lines) <= _MOST_LINES_IN_A_CELL:
        return lines
    half = _MOST_LINES_IN_A_CELL // 2
    return [*lines[:half], _ELLIPSIS, *lines[-half:]]


def _width(stack: Stack) -> float:
    return max(line.width for line in stack)


def _column(heading: Heading, cells: list[Cell], flush_right: bool = False) -> _Column:
    stacks = []
    for cell in cells:
        if heading.numeric and (numbers := as_numbers(str(cell))).width <= _WIDEST_CELL:
            lines = [numbers]
        else:
            lines = _stack(str(cell), _WIDEST_CELL)
        stacks.append([line.in_bold() for line in lines] if cell.marked and cell.text else lines)
    width = max(map(_width, stacks), default=0)
    # A heading is wrapped to its cells, but keeps its words whole and its lines few.
    for text in (heading.text, heading.above):
        words = [_width(wrapped(word, _WIDEST_CELL)) for word in text.split(" ")]
        width = max(width, *words, min(sum(words) / 3, _WIDEST_CELL))
    return _Column(heading, stacks, width + _GAP, "r" if heading.numeric and flush_right else "l")


def _blocks(table: TextTable) -> list[list[_Column]]:
    """Each begins with the columns that tell the lines apart, or if those are wide, with numbers."""
    columns = [
        _column(heading, [line.cells[place] for line in table.lines], table.flush_right)
        for place, heading in enumerate(table.headings)
    ]
    names = []
    if any(line.name for line in table.lines):
        names = [_column(Heading(table.corner, numeric=False), [Cell(line.name) for line in table.lines])]
    if not names + columns:
        return []
    if sum(column.width for column in names + columns) <= _ACROSS:
        return [names + columns]
    count = _count_of_keys(table)
    keys = names + columns[:count]
    if count == len(columns) or sum(column.width for column in keys) > _WIDEST_KEYS:
        numbers = [Cell(str(number)) for number, _ in enumerate(table.lines, 1)]
        keys = [_column(Heading("no."), numbers, flush_right=True), *names]
        count = 0
    widths = {place: column.width for place, column in enumerate(columns) if place >= count}
    blocks = table.blocks_of(widths, _ACROSS - sum(column.width for column in keys))
    return [keys + [columns[place] for place in block] for block in blocks]


def _count_of_keys(table: TextTable) -> int:
    """How many of the first columns it takes to tell the lines apart. Lines without names need one."""
    for count in range(0 if any(line.name for line in table.lines) else 1, len(table.headings)):
        keys = {(line.section, line.name, *map(str, line.cells[:count])) for line in table.lines}
        if len(keys) == len(table.lines):
            return count
    return len(table.headings)


def _boxed(stack: Stack, flush: str = "l", anchor: str = "t") -> str:
    if len(stack) == 1:
        return stack[0].latex
    lines = r"\\ ".join(line.latex for line in stack)
    return rf"\begin{{tabular}}[{anchor}]{{@{{}}{flush}@{{}}}}{lines}\end{{tabular}}"


def _row(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"


def _upper_headings(columns: list[_Column]) -> _Part:
    cells, rules, heights = [], [], []
    first = 1
    for above, run in groupby(columns, lambda column: column.heading.above):
        widths = [column.width for column in run]
        stack = _stack(above, _room(sum(widths)))
        cells.append(rf"\multicolumn{{{len(widths)}}}{{l}}{{{_boxed(stack, anchor='b')}}}")
        if above:
            rules.append(rf"\cmidrule(lr){{{first}-{first + len(widths) - 1}}}")
            heights.append(len(stack) + 1)
        first += len(widths)
    return _Part([_row(cells), " ".join(rules)], max(heights)) if rules else _Part([], 0)


def _room(width: float) -> float:
    """For text, in columns of this width. Rounding must not cut the word that the width was made for."""
    return width - _GAP + 1e-6


def _head(columns: list[_Column]) -> _Part:
    upper = _upper_headings(columns)
    stacks = [_stack(column.heading.text, _room(column.width)) for column in columns]
    cells = (_boxed(stack, column.flush, "b") for stack, column in zip(stacks, columns, strict=True))
    begin = rf"\begin{{tabular}}{{{''.join(column.flush for column in columns)}}}"
    return _Part([begin, r"\toprule", *upper.source, _row(cells)], upper.height + max(map(len, stacks)))


def _section(title: str, columns: list[_Column]) -> _Part:
    if not title:
        return _Part([r"\midrule"], 1)
    stack = _stack(title, 0.85 * _ACROSS)  # Italics are wider.
    heading = rf"\multicolumn{{{len(columns)}}}{{l}}{{\emph{{{_boxed(stack)}}}}} \\"
    return _Part([r"\midrule", heading], 1 + len(stack))


def _tabulars(columns: list[_Column], sections: list[str]) -> Iterator[str]:
    """One for each page that the lines fill."""
    spare = (_ACROSS - sum(column.width for column in columns)) / len(columns)
    yield rf"\setlength{{\tabcolsep}}{{{min(_GAP + spare, _WIDEST_GAP) / 2:.3f}em}}%"
    head = _head(columns)
    pages = [[head]]
    for place, section in enumerate(sections):
        cells = [_boxed(column.cells[place], column.flush) for column in columns]
        line = _Part([_row(cells)], max(len(column.cells[place]) for column in columns))
        opening = [_section(section, columns), line]
        parts = [line] if place and section == sections[place - 1] else opening
        if sum(part.height for part in pages[-1] + parts) > _LINES_DOWN:
            pages.append([head])
            parts = opening
        pages[-1] += parts
    for page in pages:
        yield from (line for part in page for line in part.source)
        yield from (r"\bottomrule", r"\end{tabular}\par\medskip")


def _stated(statement: Statement) -> Iterator[str]:
    """Mathematics cannot be wrapped, so TeX measures it, and sets the formula's text if it does not fit."""
    yield rf"\emph{{{_paragraph(statement.title)}}}\par\nopagebreak\smallskip"
    as_written = [rf"{words} {_paragraph(text)}\par" for words, text in statement.lines]
    mathematics = statement.formula.latex(stacked=True)
    if len(mathematics) > _LONGEST_FORMULA:
        yield from as_written
    else:
        yield rf"\sbox0{{${mathematics}$}}%"
        yield r"\ifnum\ifdim\wd0>\linewidth 0\else\ifdim\ht0>.4\textheight 0\else 1\fi\fi=1 \usebox0\par\else"
        yield from (*as_written, r"\fi")
    yield r"\medskip"
