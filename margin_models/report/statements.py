"""The formulas that a study's rows were given as text, as each view states them."""

from collections.abc import Iterable
from typing import NamedTuple

from ..formulations.custom.formula import Formula
from ..study.rows import Row, grouped
from .wording import joined


class Statement(NamedTuple):
    title: str
    formula: Formula

    @property
    def terms(self) -> list[tuple[str, str]]:
        """The objective and each constraint in the user's own text, after the words that lead it."""
        formula = self.formula
        lines = [("maximise" if formula.maximizes else "minimise", formula.objective)]
        lines += [("and" if place else "subject to", text) for place, text in enumerate(formula.constraints)]
        return lines

    @property
    def declarations(self) -> list[tuple[str, str]]:
        sizes = ", ".join(f"{name}: {size}" for name, size in self.formula.variables)
        return [("variables", sizes)] if sizes else []

    @property
    def lines(self) -> list[tuple[str, str]]:
        return self.terms + self.declarations

    def __str__(self) -> str:
        return "\n".join([self.title, *(f"  {words:<10}  {text}" for words, text in self.lines)])


def statements(rows: Iterable[Row]) -> list[Statement]:
    stated = []
    for label, alike in grouped((row for row in rows if row.formula), lambda row: row.formulation).items():
        names = joined(row.name for row in alike if row.name)
        stated.append(Statement(f"{names}: {label}" if names else label, Formula.parse(alike[0].formula)))
    return stated
