"""Whether more of a constant regularises a user's formulation more, as read from its terms.

More weight on a term of w alone does, and so does a tighter bound on w. More weight on a term that meets the
rows does the opposite. Whatever else the constant touches leaves the direction open.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import cvxpy as cp
import numpy as np
from cvxpy.atoms.affine.add_expr import AddExpression
from cvxpy.atoms.affine.affine_atom import AffAtom
from cvxpy.atoms.affine.binary_operators import BinaryOperator, DivExpression, MulExpression
from cvxpy.constraints import Inequality
from cvxpy.utilities.canonical import Canonical

from ..design import Formulation
from ..expressions import Evaluation, Node, nodes_of

Trends = Mapping[int, int]  # by a parameter's id: 1 if it rises with the constant, and −1 if it falls


class RegularisingDirection(IntEnum):
    """The values of an axis that give the more regularised model."""

    LARGER = 1
    SMALLER = -1
    NEITHER = 0


def direction_of(written: Formulation, rows: int, trends: Trends) -> RegularisingDirection | None:
    """None if the problem does not show it. Only signs and structure count, and no values are tried."""
    problem = written.problem
    bounds = [bound for variable in problem.variables() for bound in variable.attributes["bounds"] or ()]
    if written.w is None or any(isinstance(bound, cp.Expression) for bound in bounds):
        return None
    reader = _SummandReader(written, rows, trends)
    sense = -1 if isinstance(problem.objective, cp.Maximize) else 1
    effects = {reader.effect(term) for term in reader.terms(problem.objective.expr, sense) if term.trend != 0}
    for constraint in filter(reader.varies, problem.constraints):
        effects.update(reader.effects_in(constraint))
    effect = effects.pop() if len(effects) == 1 else None
    return RegularisingDirection(effect) if effect else None


@dataclass(frozen=True)
class _Summand:
    """A term of what is to be small."""

    body: Node
    sign: int | None
    trend: int | None  # of the size of its factor: 1, −1, or 0 if that is fixed. None is unknown.


def _times(first: int | None, second: int | None) -> int | None:
    return None if first is None or second is None else first * second


def _sign(constant: Node) -> int | None:
    return 1 if constant.is_nonneg() else -1 if constant.is_nonpos() else None


def _slope(atom: Node, place: int) -> int | None:
    return 1 if atom.is_incr(place) else -1 if atom.is_decr(place) else None


def _ids(node: Node) -> set[int]:
    return {variable.id for variable in node.variables()} if isinstance(node, Canonical) else set()


@dataclass
class _SummandReader:
    written: Formulation
    rows: int
    trends: Trends

    def varies(self, node: Node) -> bool:
        return any(parameter.id in self.trends for parameter in node.parameters())

    def _trend(self, constant: Node) -> int | None:
        if not self.varies(constant):
            return 0
        if isinstance(constant, cp.Parameter):
            return self.trends[constant.id]
        found = {
            _times(_slope(constant, place), self._trend(argument))
            for place, argument in enumerate(constant.args)
            if self.varies(argument)
        }
        return found.pop() if len(found) == 1 else None

    def terms(self, node: Node, sign: int | None, trend: int | None = 0) -> Iterator[_Summand]:
        """Sums are taken apart, and constant factors taken off, down to an atom or a product with w."""
        if not _ids(node):
            return
        if not isinstance(node, AffAtom) or (self._mixes_weights(node) and not self.varies(node)):
            yield _Summand(node, sign, None if self.varies(node) else trend)
        elif isinstance(node, BinaryOperator):
            body, factor = node.args if _ids(node.args[0]) else node.args[::-1]
            growth = _times(self._trend(factor), _sign(factor)) if self.varies(factor) else 0
            if isinstance(node, DivExpression):
                growth = _times(growth, -1)
            if growth != 0:
                trend = growth if trend in (0, growth) else None
            yield from self.terms(body, _times(sign, _sign(factor)), trend)
        else:
            for place, argument in enumerate(node.args):
                yield from self.terms(argument, _times(sign, _slope(node, place)), trend)

    def effects_in(self, constraint: Node) -> Iterator[int | None]:
        """Of factors within an inequality, and of a bound that w = 0, or no loss at all, would meet."""
        if not isinstance(constraint, Inequality):
            yield None
            return
        terms = list(self.terms(constraint.expr, 1))
        yield from (self.effect(term) for term in terms if term.trend != 0)
        for side, sign in zip(constraint.args, (1, -1), strict=True):
            if not _ids(side) and self.varies(side):
                tightening = _times(self._trend(side), sign) if _sign(side) == -sign else None
                yield from (_times(tightening, self._role(term, is_bounded=True)) for term in terms)
            elif self._has_varying_summand(side):
                yield None

    def _has_varying_summand(self, node: Node) -> bool:
        sums = (each for each in nodes_of(node) if isinstance(each, AddExpression) and _ids(each))
        return any(self.varies(summand) and not _ids(summand) for each in sums for summand in each.args)

    def effect(self, term: _Summand) -> int | None:
        return _times(term.trend, self._role(term))

    def _role(self, term: _Summand, is_bounded: bool = False) -> int | None:
        """1 for a penalty, and −1 for a loss."""
        body = term.body
        variables = _ids(body)
        if variables & self._slacks:
            # A single number, such as the ρ of a ν-SVM, moves the margin and is no loss.
            is_a_loss = not body.is_affine() or (term.sign == 1 and body.size > 1)
            return -1 if is_a_loss and not variables & self._weights else None
        if variables <= self._intercepts:
            return 1 if not body.is_affine() else None
        if not any(map(self._mixes_weights, nodes_of(body))):
            is_a_size = term.sign == 1 and (body.is_nonneg() or not variables & self._weights)
            return 1 if is_bounded or is_a_size or not body.is_affine() else None
        if body.is_affine():
            return None
        # What is least at w = 0 shrinks w, though it may be written in the rows, as the scores' variance is.
        shrinks = variables <= self._classifier and body.is_nonneg() and not np.any(Evaluation({})(body))
        if self._meets_rows(body):
            return None if shrinks else -1
        return 1 if shrinks else None

    def _mixes_weights(self, node: Node) -> bool:
        """Whether it is a matrix times w, or w together with b."""
        if not (isinstance(node, AffAtom) and node.is_affine() and _ids(node) & self._weights):
            return False
        is_product = isinstance(node, MulExpression) and not isinstance(node, cp.multiply)
        return is_product or (isinstance(node, AddExpression) and bool(_ids(node) & self._intercepts))

    def _meets_rows(self, root: Node) -> bool:
        return any(
            _ids(node) & self._intercepts
            or any(self.rows in each.shape for each in node.args if not _ids(each))
            for node in filter(self._mixes_weights, nodes_of(root))
        )

    @cached_property
    def _weights(self) -> set[int]:
        return _ids(self.written.w)

    @cached_property
    def _intercepts(self) -> set[int]:
        return _ids(self.written.b) - self._weights

    @property
    def _classifier(self) -> set[int]:
        return self._weights | self._intercepts

    @cached_property
    def _slacks(self) -> set[int]:
        """The further variables that stand with the rows, directly or through one another."""
        problem = self.written.problem
        places = [*problem.constraints, *(term.body for term in self.terms(problem.objective.expr, 1))]
        further = [_ids(place) - self._classifier for place in places]
        slacks = set().union(*(ids for ids, at in zip(further, places, strict=True) if self._meets_rows(at)))
        while linked := [ids for ids in further if ids & slacks and ids - slacks]:
            slacks.update(*linked)
        return slacks
