"""Whether 1,234 and 1.234 are a little more than one, or more than a thousand."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from ..layout import Reading
from ..options import DataOptions
from ..tables.amounts import Amount, as_amount

_OTHER = {".": ",", ",": "."}
_HAS_MARK = re.compile(r"[.,]\d")
_NUMBER = re.compile(r"[-+−]?(?:\d+(?:[\s'’]\d{3})+|\d*)(?:[.,]\d+)+\.?(?:[eE][-+]?\d+)?")
_EITHER_WAY = re.compile(r"[-+−]?[1-9]\d{0,2}([.,])\d{3}")
# By their decimal mark. India groups in twos above the first thousand.
_IN_GROUPS = {
    ".": re.compile(r"[-+−]?[1-9]\d{0,2}(?:,\d\d)*(?:,\d{3})+(?:\.\d*)?"),
    ",": re.compile(r"[-+−]?[1-9]\d{0,2}(?:\.\d{3})+,\d+"),
}


class Marks(NamedTuple):
    decimal: str
    grouped: bool = False  # the other mark groups thousands
    doubtful: str | None = None  # a cell that leaves the choice open, so that the file must be refused
    assumed: str | None = None  # a cell that is read as in training, with no other evidence


@dataclass
class _Evidence:
    shown: set[str] = field(default_factory=set)  # the decimal marks of cells that allow only one
    grouping: set[str] = field(default_factory=set)  # those of cells that have thousands too
    open_numbers: dict[str, str] = field(default_factory=dict)  # for each mark, a cell such as 1,234
    open_money: dict[str, str] = field(default_factory=dict)  # and one such as 1,234 €

    def add(self, cell: str, delimiter: str | None) -> None:
        amount = None
        number = cell
        if not _NUMBER.fullmatch(cell):
            amount = as_amount(cell)
            if amount is None or not _NUMBER.fullmatch(amount.number):
                return
            number = amount.number
        if either_way := _EITHER_WAY.fullmatch(number):
            mark = either_way[1]
            if not (amount and amount.is_money):
                self.open_numbers.setdefault(mark, cell)
            elif _is_english(amount, mark, delimiter):
                self.shown.add(".")
            else:
                self.open_money.setdefault(mark, cell)
        elif number.count(".") + number.count(",") == 1:
            self.shown.add("." if "." in number else ",")
        elif decimal := next((mark for mark, form in _IN_GROUPS.items() if form.fullmatch(number)), None):
            self.grouping.add(decimal)

    @property
    def decimal(self) -> str | None:
        """A comma counts for more than a point, which version numbers and codes have in every country."""
        return next((mark for marks in (self.grouping, self.shown) for mark in ",." if mark in marks), None)

    def open_cell(self, mark: str) -> str | None:
        return self.open_numbers.get(mark) or self.open_money.get(mark)


def _is_english(amount: Amount, mark: str, delimiter: str | None) -> bool:
    """$1,234 is more than a thousand. So may €1.234 be, and anything in a file with semicolons."""
    return amount.unit_leads and delimiter != ";" and (mark == "," or amount.unit in ("$", "£"))


def find_marks(cells: Iterable[str], delimiter: str | None, options: DataOptions) -> Marks:
    """A workbook has no delimiter."""
    if options.decimal:
        return Marks(options.decimal, grouped=True)
    evidence = _Evidence()
    for cell in filter(_HAS_MARK.search, cells):
        evidence.add(cell, delimiter)
    if options.trained and (marks := _as_in_training(evidence, delimiter, options.trained.reading)):
        return marks
    return _by_evidence(evidence, delimiter)


def _as_in_training(evidence: _Evidence, delimiter: str | None, trained: Reading) -> Marks | None:
    """None for a file that is plainly in another form."""
    if trained.decimal is None:
        return None
    if evidence.decimal == trained.decimal:
        return Marks(trained.decimal, trained.grouped or trained.decimal in evidence.grouping)
    has_same_delimiter = delimiter == trained.delimiter
    thousands = evidence.open_cell(_OTHER[trained.decimal]) if trained.grouped else None
    if evidence.decimal is None and has_same_delimiter:
        return Marks(trained.decimal, trained.grouped, assumed=thousands)
    # One sign of another form is too little to read a cell as a thousandth of what it was in training.
    if thousands and (has_same_delimiter or evidence.decimal is None):
        return Marks(trained.decimal, doubtful=thousands)
    return None


def _by_evidence(evidence: _Evidence, delimiter: str | None) -> Marks:
    open_comma = evidence.open_numbers.get(",")
    if evidence.grouping or evidence.decimal == ",":
        return Marks(str(evidence.decimal), grouped=bool(evidence.grouping))
    if open_comma:
        return Marks(",") if delimiter == ";" else Marks(".", doubtful=open_comma)
    if evidence.decimal is None and evidence.open_money:
        return Marks(".", doubtful=next(iter(evidence.open_money.values())))
    return Marks(".")


def doubt_about(cell: str) -> str:
    mark = "comma" if "," in cell else "point"
    return (
        f"'{cell}' may have a decimal {mark} or a {mark} between thousands. "
        "Say which mark is the decimal one, with `decimal: ','` or `decimal: '.'`."
    )
