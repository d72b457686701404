"""A formula as its user writes it: a string, or a mapping of objective, constraints and variables."""

import ast
import keyword
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import cvxpy as cp

from ....errors import suggestion
from ....utils import limits
from .atoms import ATOMS, WORDS
from .builder import Builder
from .invariance import require_invariant
from .parser import one_line, open_brackets, parsed
from .passage import FormulaError, Passage, Place, literal, quoted
from .typesetting import typeset

_SENSES = {"minimize": False, "minimise": False, "maximize": True, "maximise": True}
_KEYS = ("minimize", "maximize", "subject_to", "variables")
_parsed = lru_cache(maxsize=1024)(parsed)  # A study builds one formula for each fold and setting.


@dataclass(frozen=True)
class Formula:
    """The texts of a formula, as `parse` makes them. Its places are those of the form that was parsed."""

    objective: str
    maximizes: bool = False
    constraints: tuple[str, ...] = ()
    variables: tuple[tuple[str, str], ...] = ()  # each name with its size or shape
    objective_place: Place = field(default=(), compare=False, repr=False)

    @classmethod
    def parse(cls, written: object) -> "Formula":
        """Refuses all that can be refused without the values of the names."""
        if isinstance(written, Formula):
            return written
        formula = _from_mapping(written) if isinstance(written, Mapping) else cls(one_line(written, ()))
        formula._check()
        return formula

    @property
    def names(self) -> tuple[str, ...]:
        """Those that it reads and does not declare, in order of appearance."""
        own = dict(self.variables)
        read = (name for passage in self._passages for name in passage.names())
        return tuple(dict.fromkeys(name for name in read if name not in own))

    @property
    def written(self) -> str | dict[str, Any]:
        """A string or a plain dict that parses to an equal formula."""
        if not (self.maximizes or self.constraints or self.variables):
            return self.objective
        written: dict[str, Any] = {"maximize" if self.maximizes else "minimize": self.objective}
        if self.constraints:
            written["subject_to"] = list(self.constraints)
        if self.variables:
            written["variables"] = {
                name: int(size) if re.fullmatch("[1-9][0-9]*", size) else size
                for name, size in self.variables
            }
        return written

    def __str__(self) -> str:
        subject = f" subject to {', '.join(self.constraints)}" if self.constraints else ""
        return f"{'maximise' if self.maximizes else 'minimise'} {self.objective}{subject}"

    def require_known(self, available: Collection[str]) -> None:
        """Each name that it reads must be available, and none that it declares."""
        for name, size in self._sizes.items():
            if name in available:
                raise FormulaError(
                    f"`{name}` already has a meaning, so it cannot be declared under `variables`. Leave it "
                    "out there, or choose another name.",
                    size.place,
                )
        self._require_names([*available, *self._sizes])

    def problem(self, values: Mapping[str, Any]) -> cp.Problem:
        """`values` has a cvxpy expression, an array, a list or a number for each of its names."""
        self._require_names([*values, *self._sizes])
        builder = Builder(values)
        for name, size in self._sizes.items():
            builder.declare(name, size)
        objective = builder.objective(self._objective, self.maximizes)
        return cp.Problem(
            objective, [link for each in self._constraints for link in builder.constraints(each)]
        )

    def require_kernel_machine(self, joint: bool = False) -> None:
        """No rotation of the features may change it. `joint`: w is a matrix, with a row for each class."""
        for passage in self._passages:
            require_invariant(passage, joint)

    def latex(self, stacked: bool = False) -> str:
        """As mathematics, without dollars. `stacked` gives even a lone constraint a line of its own."""
        arrays = [name for name, size in self._sizes.items() if literal(size.tree) != 1]
        return typeset(
            self._objective.tree, self.maximizes, [each.tree for each in self._constraints], arrays, stacked
        )

    @property
    def _objective(self) -> Passage:
        return _parsed(self.objective, self.objective_place)

    @property
    def _constraints(self) -> list[Passage]:
        return [_parsed(text, ("subject_to", number)) for number, text in enumerate(self.constraints)]

    @property
    def _sizes(self) -> dict[str, Passage]:
        return {name: _parsed(size, ("variables", name)) for name, size in self.variables}

    @property
    def _passages(self) -> list[Passage]:
        return [self._objective, *self._constraints, *self._sizes.values()]

    def _require_names(self, known: Collection[str]) -> None:
        for passage in self._passages:
            for name in passage.names():
                if name not in known:
                    raise FormulaError(f"unknown name {quoted(name)}. {_advice(name, known)}", passage.place)

    def _check(self) -> None:
        builder = Builder({})
        for passage in self._passages:
            builder.check_arithmetic(passage, passage.tree)
        _check_objective(self._objective)
        for constraint in self._constraints:
            _check_constraint(constraint)
        for name, size in self._sizes.items():
            if set(size.names()) & set(self._sizes):
                raise size.fault(size.tree, f"cannot be the size of {name}, since it has a variable in it.")
            if not size.names():
                builder.declare(name, size)


def _advice(name: str, known: Collection[str]) -> str:
    if any(name in words for words in WORDS.values()) and len(name) > 1:
        return f'As a setting of an atom it needs quotes: "{name}".'
    if name in ATOMS:
        return f"The atom is written with its arguments: {ATOMS[name].usage(name)}."
    guess = suggestion("lam" if name == "λ" else name, known)
    return f"{guess} Or give it a value in `params`, or a size in `variables`."


def _check_objective(passage: Passage) -> None:
    tree = passage.tree
    if isinstance(tree, ast.Compare):
        raise passage.fault(tree, "is a constraint, not an objective. Put it under `subject_to`.")
    if isinstance(tree, ast.Tuple | ast.List):
        raise passage.fault(tree, "is a list, but an objective is one number. A decimal has a point: 0.5.")


def _check_constraint(passage: Passage) -> None:
    tree = passage.tree
    if isinstance(tree, ast.Tuple | ast.List):
        raise passage.fault(tree, "is a list in one text. Give each constraint as an item of `subject_to`.")
    if not isinstance(tree, ast.Compare):
        raise passage.fault(tree, "is not a constraint: it needs <=, >= or ==.")
    if any(isinstance(sign, ast.Lt | ast.Gt) for sign in tree.ops):
        raise passage.fault(
            tree,
            "is a strict inequality, which no solver can keep. Write <= or >=, with a gap if you need one.",
        )
    if any(isinstance(sign, ast.NotEq) for sign in tree.ops):
        raise passage.fault(tree, "is not convex. A constraint has <=, >= or ==.")
    if not passage.names():
        raise passage.fault(tree, "constrains no variable.")


def _from_mapping(written: Mapping[Any, Any]) -> Formula:
    _refuse_split_entries(written, ())
    for key in written:
        if key not in (*_SENSES, *_KEYS):
            shown = one_line(key, ())
            raise FormulaError(f"a formula has no key {quoted(shown)}. {suggestion(shown, _KEYS)}", (key,))
    senses = [key for key in written if key in _SENSES]
    if len(senses) != 1:
        raise FormulaError(
            "a formula needs exactly one of `minimize` and `maximize`. To find any point that meets the "
            "constraints, write `minimize: 0`.",
            tuple(senses[1:2]),
        )
    place = (senses[0],)
    objective = one_line(written[senses[0]], place)
    constraints, variables = _constraints(written.get("subject_to")), _variables(written.get("variables"))
    return Formula(objective, _SENSES[senses[0]], constraints, variables, place)


def _constraints(written: object) -> tuple[str, ...]:
    if written is None:
        return ()
    items = written if isinstance(written, list | tuple) else [written]
    _require_few(len(items), limits.FORMULA_CONSTRAINTS, "constraints", ("subject_to",))
    places: list[Place] = [("subject_to", number) for number in range(len(items))]
    _refuse_split(items, places)
    texts = tuple(map(one_line, items, places))
    for item, text, place in zip(items, texts, places, strict=True):
        # Joined, the lines `x >= 1` and `-y >= 0` would be one chain, which means something else.
        lines = re.sub(r"\([^()]*\)|\[[^][]*\]", "", str(item)).splitlines()
        if sum(bool(re.search(r"\S\s*[<>=]=", line)) for line in lines) > 1:
            raise FormulaError(
                f"{quoted(text)} has constraints on several lines. Make them a list, with `- ` before each.",
                place,
            )
    return texts


def _variables(written: object) -> tuple[tuple[str, str], ...]:
    if written is None:
        return ()
    if not isinstance(written, Mapping):
        raise FormulaError(
            "`variables` gives each name a size or a shape, as in {rho: 1, slack: n}.", ("variables",)
        )
    _require_few(len(written), limits.FORMULA_VARIABLES, "variables", ("variables",))
    _refuse_split_entries(written, ("variables",))
    return tuple((_variable_name(name), _size(size, ("variables", name))) for name, size in written.items())


def _variable_name(name: Any) -> str:
    text = one_line(name, ("variables",))
    if text != name or not text.isidentifier() or keyword.iskeyword(text) or text == "inf":
        raise FormulaError(
            f"{quoted(text)} cannot name a variable. Use letters, digits and _, and no reserved word such as "
            "lambda or inf.",
            ("variables", name),
        )
    return text


def _size(written: object, place: Place) -> str:
    if written is None:
        raise FormulaError(f"`{place[-1]}` needs a size: 1 for a number, or n for one in each row.", place)
    if not isinstance(written, list | tuple):
        return one_line(written, place)
    _refuse_split(written, [place] * len(written))
    _require_few(len(written), 2, "dimensions in a variable", place)
    return one_line(f"[{', '.join(one_line(length, place) for length in written)}]", place)


def _require_few(count: int, most: int, what: str, place: Place) -> None:
    if count > most:
        raise FormulaError(f"the formula has {count:,} {what}, past the limit of {most}.", place)


def _refuse_split_entries(written: Mapping[Any, Any], within: Place) -> None:
    """In {a: f(x, y)}, YAML reads `y)` as a key with no value."""
    pieces = [key if value is None else value for key, value in written.items()]
    _refuse_split(pieces, [(*within, key) for key in written])


def _refuse_split(pieces: Sequence[object], places: Sequence[Place]) -> None:
    """A piece that leaves brackets open, with later ones that close them, was one text."""
    run: list[str] = []
    depth = 0
    for number, piece in enumerate(pieces):
        if not isinstance(piece, str | int | float):
            run, depth = [], 0
            continue
        text = str(piece) if isinstance(piece, bool) else one_line(piece, places[number])
        run.append(text)
        depth += open_brackets(text)
        if depth == 0 and len(run) > 1:
            raise FormulaError(
                f"YAML split {quoted(', '.join(run))} at the comma, as it does inside [ ] and {{ }}. Put the "
                "text in quotes, or write each entry on a line of its own, without those brackets.",
                places[number + 1 - len(run)],
            )
        if depth <= 0:
            run, depth = [], 0
