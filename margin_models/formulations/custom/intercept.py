"""The intercept of a user's formulation, from the entries in which w meets a row of X.

Divided by its factor, such an entry is x·w and some more terms. A variable that belongs to one row is a
slack. Whatever rows share is added to all their scores, and is the intercept, or acts alike on the margins of
both classes, as the 1 of a hinge does. Anything else leaves the classifier in doubt, and is refused.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import cvxpy as cp
import numpy as np
from cvxpy.constraints import Equality, Zero

from ...linalg.arrays import Array
from ..expressions import Node, Unreadable, kind
from .affine_coefficients import ONE, Coefficients, Role, Terms
from .row_matching import ROUNDING, Match, RowMatcher

# A number that is added to all entries of these atoms' arguments may as well be added outside them.
_SHIFTING = {"max", "min", "log_sum_exp", "sum_largest", "dotsort", "cummax"}

Symbol = tuple[int, tuple[float, ...]]  # a column, and the powers of the parameters that multiply it


@dataclass(frozen=True, eq=False)
class _Entries:
    """Those of several matches, end to end."""

    coefficients: Coefficients
    matches: list[Match]
    y: Array

    @cached_property
    def rows(self) -> Array:
        return np.concatenate([match.rows for match in self.matches])

    @cached_property
    def is_used(self) -> Array:
        """Which of them the problem depends on."""
        return np.concatenate([match.raised | match.lowered for match in self.matches])

    @cached_property
    def labels(self) -> Array:
        return self.y[self.rows[self.is_used]]

    @cached_property
    def rest(self) -> Terms:
        """An atom is left out. Being convex, it can only count against a margin, as a radius × ‖w‖ does."""
        terms = Terms.stacked([match.rest for match in self.matches])
        is_atom = self.coefficients.roles[terms.columns] == Role.ATOM
        return terms.where(~is_atom & (terms.values != 0) & np.isfinite(terms.values))

    @cached_property
    def is_slack(self) -> Array:
        """For each column."""
        rows = self.rows[self.rest.entries]
        some_row = np.full(len(self.coefficients.roles), -1)
        some_row[self.rest.columns] = rows
        is_slack = (some_row >= 0) & (self.coefficients.roles == Role.VARIABLE)
        is_slack[self.rest.columns[some_row[self.rest.columns] != rows]] = False
        return is_slack

    def shared(self) -> Iterator[tuple[Symbol, Array]]:
        """Each symbol that is no slack, and its coefficient in the entries that are used."""
        terms = self.rest.where(~self.is_slack[self.rest.columns])
        while len(terms.columns):
            column, powers = terms.columns[0], terms.powers[0]
            is_same = (terms.columns == column) & (terms.powers == powers).all(axis=1)
            if (values := terms.where(is_same).totals()[self.is_used]).any():
                yield (int(column), tuple(powers)), values
            terms = terms.where(~is_same)


class InterceptReader:
    """What a problem adds to X @ w."""

    def __init__(self, matcher: RowMatcher) -> None:
        self.matcher = matcher
        self.coefficients = matcher.coefficients
        self.y = matcher.y
        known = [match for match in matcher.matches if not self._is_unknown(match.parent)]
        whole = [match for match in known if len(match.rows) == len(self.y)]
        of_a_class = [match for match in known if match not in whole]
        self.blind = [match for match in whole if not self._tells_classes_apart(match)]
        # A bound or a penalty on the scores, or on those of one class, does not say where the classes part.
        deciding = [match for match in whole if match not in self.blind]
        deciding += of_a_class if matcher.covers(of_a_class) else []
        if not deciding and any(map(self._tells_classes_apart, matcher.linear)):
            deciding = self.blind
        self.entries = self._entries(deciding)

    def intercept(self) -> cp.Expression | None:
        """None if there is none."""
        self._require_both_classes()
        shifts = {symbol: self._shift(symbol, values) for symbol, values in self.entries.shared()}
        intercept = {symbol: shift for symbol, shift in shifts.items() if shift}
        self._require_written(intercept)
        self._require_right_sides(intercept)
        self._require_free_slacks()
        self._require_no_ranking(bool(intercept))
        if not any(self._is_variable(column) for column, _ in intercept):
            self._require_no_other_intercept([column for column, _ in shifts])
        terms = [self._term(symbol, shift) for symbol, shift in intercept.items()]
        return sum(terms[1:], terms[0]) if terms else None

    def multiple_of(self, b: cp.Variable) -> cp.Expression:
        """b as the scores hold it, if they all hold it alike. Whatever else they hold is not asked."""
        if not self.entries.matches:
            return b
        own = [each for each in self.entries.shared() if self.coefficients.owner(each[0][0]) is b]
        if len(own) != 1 or not _is_constant(own[0][1]):
            return b
        symbol, values = own[0]
        if (term := self._term(symbol, values[0])) is not b:
            self._require_right_sides({symbol: values[0]})
        return term

    def _entries(self, matches: list[Match]) -> _Entries:
        return _Entries(self.coefficients, matches, self.y)

    def _is_variable(self, column: int) -> bool:
        return bool(self.coefficients.roles[column] == Role.VARIABLE)

    def _is_unknown(self, parent: Node) -> bool:
        return isinstance(parent, cp.Expression) and parent.is_affine()

    def _term(self, symbol: Symbol, factor: float) -> cp.Expression:
        expression = self.coefficients.expression(symbol[0], np.array(symbol[1]))
        return expression if abs(factor - 1) <= ROUNDING else float(factor) * expression

    def _called(self, column: int) -> str:
        if not self._is_variable(column):
            return "a constant" if self.coefficients.roles[column] == Role.CONSTANT else "a term"
        variable = self.coefficients.owner(column)
        is_named = variable.name() != f"{cp.settings.VAR_PREFIX}{variable.id}"
        return f"its variable {variable.name()}" if is_named else "a variable"

    def _tells_classes_apart(self, match: Match) -> bool:
        if len(match.rows) < len(self.y):
            return True
        labels = self.y[match.rows]
        # The factors of a linear term may be 0 for a whole class. Elsewhere a 0 stands for a row of zeros.
        live = (match.factors != 0) | isinstance(match.parent, cp.Minimize | cp.Maximize)
        constants = match.rest.where(self.coefficients.roles[match.rest.columns] == Role.CONSTANT).totals()
        for marks in (np.sign(match.factors), match.raised, match.lowered, constants):
            positive, negative = (marks[live & side].astype(float) for side in (labels > 0, labels < 0))
            if len(positive) and len(negative):
                gap = max(positive.min() - negative.max(), negative.min() - positive.max())
                if gap > ROUNDING * np.abs(positive).max():
                    return True
        return False

    def _require_both_classes(self) -> None:
        if self.entries.matches and all(side in self.entries.labels for side in (1, -1)):
            return
        if not self.matcher.meets_every_row:
            raise Unreadable("it does not multiply w by each row of X as it was given, in order")
        raise Unreadable("it does not set each row's own score x·w + b against that row's label")

    def _shift(self, symbol: Symbol, values: Array) -> float:
        """How much of it goes to the scores. The remainder must act alike on the margins of both classes."""
        column = symbol[0]
        tolerance = ROUNDING * np.abs(values).max()
        positive, negative = (_levels(values[self.entries.labels == side], tolerance) for side in (1, -1))
        shift = (positive[0] + negative[-1]) / 2
        is_mirrored = len(positive) == len(negative) <= len(self.entries.matches) and (
            np.abs(positive + negative[::-1] - 2 * shift).max() <= 4 * tolerance
        )
        if is_mirrored and self.coefficients.roles[column] != Role.UNKNOWN:
            if abs(shift) <= tolerance:
                return 0.0
            if _is_constant(values) or not self._is_variable(column):
                return float(shift)
        raise Unreadable(f"{self._called(column)} is added neither to all scores alike, nor to all margins")

    def _require_written(self, intercept: dict[Symbol, float]) -> None:
        """Unequal margins have the coefficients of a constant in the scores. So it must be seen in them."""
        if all(self._is_variable(column) for column, _ in intercept):
            return
        nodes = self.coefficients.nodes
        sums = (node for node in nodes if kind(node) == "AddExpression" and node.size == len(self.y))
        for match in self.matcher.among(sums):
            added = dict(self._entries([match]).shared())
            if added.keys() == intercept.keys() and all(
                _is_constant(np.r_[added[symbol], shift]) for symbol, shift in intercept.items()
            ):
                return
        raise Unreadable("its constants differ between the classes, and may be margins or part of b")

    def _require_right_sides(self, intercept: dict[Symbol, float]) -> None:
        """With scores b − X @ w, the variable named w would predict the opposite class."""
        side = next(filter(None, self._signs_of_the_margins(intercept)), 0)
        if side < 0:
            raise Unreadable("it puts the positive class where x·w is low, so its weights may be −w")
        if side == 0:
            raise Unreadable("it does not show on which side of x·w + b = 0 the positive class lies")

    def _signs_of_the_margins(self, intercept: dict[Symbol, float]) -> Iterator[int]:
        """The sign that the problem wants them to have, by each kind of evidence in turn, or else 0."""
        matches = self.entries.matches
        positive, negative = self._pulls(matches + self.matcher.linear)
        yield positive if positive == negative else 0
        # It pulls both ways, as least squares and the pinball loss do.
        yield self._sign_of_the_targets(intercept)
        # The logistic loss for labels 0 and 1 pulls one class both ways.
        yield positive + negative
        # In a robust loss, the opposite label comes at a price.
        yield sum(self._pulls([match for match in matches if not len(self._scalars_beside([match]))]))
        yield int(self._is_symmetric(intercept))

    def _is_symmetric(self, intercept: dict[Symbol, float]) -> bool:
        """Whether that price is 0, as in max(1 − m, 1 + m). Then w is as good as −w."""
        first, *others = self.entries.matches
        if len(others) != 1 or others[0].parent is not first.parent or kind(first.parent) != "maximum":
            return False
        remainders = (values - intercept.get(symbol, 0) for symbol, values in self.entries.shared())
        return (
            np.array_equal(first.factors, -others[0].factors)
            and np.array_equal(first.raised, others[0].lowered)
            and np.array_equal(first.lowered, others[0].raised)
            and all(not each.reshape(2, -1).sum(axis=0).any() for each in remainders)
        )

    def _pulls(self, matches: list[Match]) -> tuple[int, int]:
        """For each class, 1 if its margins are pulled only up, and −1 if only down."""
        seen = set()
        for match in matches:
            labels = self.y[match.rows]
            pulls = (match.raised.astype(int) - match.lowered) * labels
            seen |= {(side, pull) for side in (1, -1) for pull in (1, -1) if pull in pulls[labels == side]}
        positive, negative = (((side, 1) in seen) - ((side, -1) in seen) for side in (1, -1))
        return positive, negative

    def _sign_of_the_targets(self, intercept: dict[Symbol, float]) -> int:
        """Of the margins at which entries are 0. A variable that the objective rewards counts as positive."""
        objective = self.matcher.objective
        gains = objective.terms.times(1.0 if objective.raised.all() else -1.0)
        labels = self.entries.labels
        signs = []
        is_known = np.ones(len(labels), bool)
        for symbol, values in self.entries.shared():
            remainder = values - intercept.get(symbol, 0)
            remainder[np.abs(remainder) <= 4 * ROUNDING * np.abs(values).max()] = 0
            if symbol[0] == ONE or gains.values[gains.columns == symbol[0]].sum() > 0:
                signs.append(np.sign(-remainder * labels))
            else:
                is_known &= remainder == 0
        return int(sum(np.unique([each[is_known] for each in signs])))

    def _require_free_slacks(self) -> None:
        """One that an equality ties to other variables may carry a further part of the scores."""
        for argument in self.matcher.unmatched:
            columns = argument.terms.columns
            if isinstance(argument.parent, Equality | Zero) and self.entries.is_slack[columns].any():
                entries = argument.terms.entries[self.coefficients.roles[columns] != Role.CONSTANT]
                if len(np.unique(entries)) < len(entries):
                    called = self._called(columns[self.entries.is_slack[columns]][0])
                    raise Unreadable(f"{called} is added to the scores, and is tied to other variables")

    def _columns_of(self, matches: list[Match]) -> Array:
        """Which columns are those of the atoms that take these matches."""
        marked = np.zeros(len(self.coefficients.roles), bool)
        for match in matches:
            for parent in match.parents:
                if isinstance(parent, cp.Expression):
                    marked[self.coefficients.terms(parent).columns] = True
        return marked

    def _require_no_ranking(self, has_intercept: bool) -> None:
        """The least score of one class less the greatest of the other is the same for any b."""
        matches = self.entries.matches
        shifting = [m for m in matches if kind(m.parent) in _SHIFTING and np.ptp(np.sign(m.factors)) < 2]
        if len(shifting) < len(matches):
            return
        marked = self._columns_of(shifting)
        arguments = [self.matcher.objective, *self.matcher.unmatched]
        entries = [each.terms.entries[marked[each.terms.columns]] for each in arguments]
        if not has_intercept or any(len(np.unique(each)) < len(each) for each in entries):
            raise Unreadable(f"it does not fix b inside the {kind(shifting[0].parent)} of its scores")

    def _require_no_other_intercept(self, margins: list[int]) -> None:
        """b is 0 only if no other scalar is added to the scores, or to something that is made of them."""
        inside = [self._scalars(match.rest.columns) for match in self.matcher.matches]
        suspects = np.setdiff1d(
            np.concatenate([*inside, self._scalars_beside(self.entries.matches)]), margins
        )
        if len(suspects):
            called = self._called(suspects[0])
            raise Unreadable(f"{called} may be an intercept, but is not added to every score x·w")

    def _scalars(self, columns: Array) -> Array:
        """Those of variables that may be an intercept, or hold its two non-negative parts."""
        sizes = np.diff(self.coefficients.starts)[self.coefficients.owner_places(columns)]
        is_variable = self.coefficients.roles[columns] == Role.VARIABLE
        return columns[is_variable & (sizes <= 2) & ~self.entries.is_slack[columns]]

    def _scalars_beside(self, matches: list[Match]) -> Array:
        """Those that are added to a slack, or to an atom that takes one of these matches."""
        marked = self._columns_of(matches) | self.entries.is_slack
        terms = Terms.stacked([self.coefficients.weights, *(each.terms for each in self.matcher.unmatched)])
        return self._scalars(terms.columns[np.isin(terms.entries, terms.entries[marked[terms.columns]])])


def _levels(values: Array, tolerance: float) -> Array:
    """The distinct values, in order."""
    values = np.sort(values)
    return values[np.diff(values, prepend=-np.inf) > tolerance]


def _is_constant(values: Array) -> bool:
    return bool(np.ptp(values) <= 4 * ROUNDING * np.abs(values).max())
