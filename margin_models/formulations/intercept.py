"""Reading the intercept of a user's formulation from how it enters the scores.

w is moved in a random direction, which gives every row a score of its own. An entry of an affine expression
that changes by γ × a row's score holds that score. If a scalar variable changes all such entries by γ × β,
then β times that variable is the intercept. So its name, its sign and the spelling do not matter.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property

import cvxpy as cp
import numpy as np
from cvxpy.constraints import Equality, Inequality, Zero

from ..errors import InputError
from ..numerics.arrays import Array, Matrix
from .expressions import Evaluation, Node, Slopes, moving_entries, nodes_of, unit

# Two ways to compute a score agree to this share of the largest one.
_AGREEMENT = 1e-11
# An intercept may be an entry of a variable with at most this many, such as its two non-negative parts.
_FEW_ENTRIES = 2

Scalar = tuple[int, int]  # a variable's id, and the place of one of its entries


class Unreadable(InputError):
    """The message gives the cause, but neither the formulation's name nor the remedy."""


@dataclass(eq=False)
class _Meetings:
    """The entries of affine expressions that depend both on w and on one scalar."""

    expression: cp.Expression
    nodes: list[Node] = field(default_factory=list)  # the innermost first
    of_w: list[Array] = field(default_factory=list)
    of_scalar: list[Array] = field(default_factory=list)

    @cached_property
    def ratios(self) -> Array:
        """Each is a score divided by β, if the scalar is an intercept."""
        of_w = np.concatenate(self.of_w)
        of_scalar = np.concatenate(self.of_scalar)
        meet = (of_w != 0) & (of_scalar != 0)
        return of_w[meet] / of_scalar[meet]


class Scores:
    """Where a problem holds the scores X @ w."""

    def __init__(self, problem: cp.Problem, w: cp.Expression, X: Matrix, y: Array) -> None:
        self.w = w
        self.y = y
        self.constants = Evaluation({})
        self.moving = moving_entries(w)
        roots = [problem.objective, *map(_as_expression, problem.constraints)]
        self.nodes = list(nodes_of(_Forest(roots)))
        self.variables = problem.variables()
        self.equalities = [
            root
            for root, constraint in zip(roots[1:], problem.constraints, strict=True)
            if isinstance(constraint, Equality | Zero)
        ]
        self.slopes, self.scores = self._probe(X, seed=0)
        self._X = X
        self._in_order: dict[int, Array | None] = {}
        self.holders = [node for node in self.nodes if node.args and self.slopes(node) is not None]

    def _probe(self, X: Matrix, seed: int) -> tuple[Slopes, Array]:
        random = np.random.default_rng(seed)
        direction = {key: moves * random.normal(size=moves.shape) for key, moves in self.moving.items()}
        direction |= self._stand_ins(direction)
        slopes = Slopes(direction, self.constants)
        return slopes, X @ slopes.of_entries(self.w)

    def _stand_ins(self, direction: dict[int, Array]) -> dict[int, Array]:
        """How the vectors move that an equality ties to w alone, as in `scores == X @ w`."""
        slopes = Slopes(direction, self.constants)
        moves = {}
        for equality in self.equalities:
            others = [variable for variable in equality.variables() if variable.id not in direction]
            change = slopes(equality)
            if change is None or len(others) != 1 or others[0].shape != change.shape or change.size == 1:
                continue
            factor = Slopes({others[0].id: np.ones(change.shape)}, self.constants)(equality)
            if factor is not None and factor.all():
                moves[others[0].id] = -change / factor
        return moves

    @cached_property
    def _second_probe(self) -> tuple[Slopes, Array]:
        """Its slopes, and the angles that the rows' scores in the two probes make, in order."""
        slopes, scores = self._probe(self._X, seed=1)
        return slopes, np.sort(_angles(self.scores, scores))

    def held_by(self, node: Node) -> Array:
        """Which entries are a multiple of some row's score. The two probes then keep that row's ratio."""
        other_slopes, angles = self._second_probe
        first = self.slopes.of_entries(node)
        second = other_slopes.of_entries(node)
        return (first != 0) & (_distances(_angles(first, second), angles) <= 1e-9)

    @cached_property
    def showing(self) -> list[Node]:
        """The nodes all of whose entries are scores, but for those that w does not move."""
        return [node for node in self.holders if self.shows_scores(node)]

    def shows_scores(self, node: Node) -> bool:
        moved = np.count_nonzero(self.slopes.of_entries(node))
        return bool(moved and self.held_by(node).sum() >= 0.9 * moved)

    @cached_property
    def outermost(self) -> set[int]:
        inner = {id(child) for node in self.holders for child in node.args}
        return {id(node) for node in self.holders} - inner

    def in_order(self, node: Node) -> Array | None:
        """γ for each row, if the node is a multiple of the scores or of the margins, row by row."""
        if id(node) not in self._in_order:
            self._in_order[id(node)] = self._factors_in_order(self.slopes(node))
        return self._in_order[id(node)]

    def _factors_in_order(self, change: Array | None) -> Array | None:
        if change is None or change.size != len(self.y) or not self.scores.any():
            return None
        for signs in (np.ones(len(self.y)), self.y):
            if factor := _common_factor(change.ravel(), signs * self.scores):
                return factor * signs
        return None


def intercept_of(scores: Scores) -> cp.Expression | None:
    """None if the formulation has no intercept."""
    whole = _with_a_constant(scores)
    if whole is not None:
        return whole
    meetings = _meetings(scores)
    factors = {scalar: _factor(scores, met) for scalar, met in meetings.items()}
    intercepts = [
        (factor, meetings[scalar])
        for scalar, factor in factors.items()
        if factor and _shifts_the_decision(scores, meetings[scalar], factor)
    ]
    if not intercepts:
        _require_no_intercept(scores, meetings)
        return None
    places = {frozenset(scores.outermost & set(map(id, met.nodes))) for _, met in intercepts}
    if len(places) > 1:
        raise Unreadable("several variables are added to its scores, each in other places")
    terms = [met.expression if factor == 1 else factor * met.expression for factor, met in intercepts]
    return sum(terms[1:], terms[0])


def _with_a_constant(scores: Scores) -> cp.Expression | None:
    """What is added to the scores before the labels multiply them, if a number or a parameter takes part."""
    if not isinstance(scores.w, cp.Variable):
        return None
    for margins in scores.holders:
        signed = scores.in_order(margins)
        if signed is None or np.ptp(signed) == 0:
            continue
        for node in margins.args:
            unsigned = scores.in_order(node)
            if unsigned is None or np.ptp(unsigned) > 0:
                continue
            others = [variable for variable in node.variables() if variable is not scores.w]
            offsets = np.ravel(scores.constants(node))
            is_uniform = np.ptp(offsets) == 0 and all(variable.size == 1 for variable in others)
            if is_uniform and (offsets[0] or node.parameters()):
                rest = node.tree_copy({id(scores.w): cp.Constant(np.zeros(scores.w.shape))})
                return cp.vec(rest, order="F")[0] / unsigned[0]
    return None


def _meetings(scores: Scores) -> dict[Scalar, _Meetings]:
    places: dict[int, Array] = defaultdict(lambda: np.zeros(0, int))
    for variable in scores.variables:
        if variable.id in scores.moving:
            places[variable.id] = np.flatnonzero(~scores.moving[variable.id])
        elif variable.size == 1 or variable.size <= _FEW_ENTRIES < len(scores.y):
            places[variable.id] = np.arange(variable.size)
    meetings: dict[Scalar, _Meetings] = {}
    slopes: dict[Scalar, Slopes] = {}
    for node in scores.holders:
        for variable in node.variables():
            for place in places[variable.id].tolist():
                scalar = variable.id, place
                if scalar not in slopes:
                    slopes[scalar] = Slopes({variable.id: unit(variable, place)}, scores.constants)
                    entry = variable if variable.size == 1 else cp.vec(variable, order="C")[place]
                    meetings[scalar] = _Meetings(entry)
                if (change := slopes[scalar](node)) is not None:
                    meetings[scalar].nodes.append(node)
                    meetings[scalar].of_w.append(scores.slopes.of_entries(node))
                    meetings[scalar].of_scalar.append(change.ravel())
    return {scalar: met for scalar, met in meetings.items() if met.nodes and len(met.ratios)}


def _factor(scores: Scores, met: _Meetings) -> float | None:
    """β, if the scalar is added to the scores of both classes alike."""
    in_order = [
        change / factors
        for node, change in zip(met.nodes, met.of_scalar, strict=True)
        if (factors := scores.in_order(node)) is not None
    ]
    if in_order:
        shifts = np.concatenate(in_order)
        return _tidy(shifts[0]) if np.allclose(shifts, shifts[0], rtol=1e-9, atol=0) else None
    factors = _fitting_factors(met.ratios, scores.scores, scores.y)
    if len(factors) > 1 and np.allclose(np.sort(scores.scores), -np.sort(scores.scores)[::-1]):
        # Each row has a mirror image, so the sign can only be taken as it is written.
        return _tidy(abs(factors[0]) * np.sign(met.of_scalar[0][0]))
    return _tidy(factors[0]) if len(factors) == 1 else None


def _fitting_factors(ratios: Array, scores: Array, y: Array) -> Array:
    """Each β for which every score is some β × ratio; or else every β × ratio a score, of both classes."""
    factors = 1 / _embeddings(scores, ratios)
    if len(factors) or len(_distinct(ratios)) < 2:
        return factors
    # Some formulations know each class only by its mean.
    classes = [np.r_[scores[side], scores[side].mean()] for side in (y > 0, y < 0)]
    tolerance = _AGREEMENT * np.abs(scores).max()
    return np.array(
        [
            factor
            for factor in _embeddings(ratios, np.concatenate(classes))
            if all(_distances(factor * ratios, np.sort(side)).min() <= tolerance for side in classes)
        ]
    )


def _shifts_the_decision(scores: Scores, met: _Meetings, factor: float) -> bool:
    """A bound on the scores, or their centre, is added to them too. But the labels do not multiply it."""
    without_it = scores.outermost - set(map(id, met.nodes))
    if met.expression.name() == "b":
        return True
    if not any(scores.shows_scores(node) for node in scores.holders if id(node) in without_it):
        return True
    showing = scores.outermost & set(map(id, scores.showing))
    outer = [place for place, node in enumerate(met.nodes) if id(node) in showing]
    if not outer:
        return False
    of_w = np.concatenate([met.of_w[place] for place in outer])
    of_scalar = np.concatenate([met.of_scalar[place] for place in outer])
    order = np.argsort(scores.scores)
    held = factor * of_w[of_scalar != 0] / of_scalar[of_scalar != 0]
    labels = scores.y[order[_nearest(held, scores.scores[order])]]
    pulls = [of_scalar[of_scalar != 0][labels == side] for side in (-1, 1)]
    return all(map(len, pulls)) and not np.isclose(pulls[0].mean(), pulls[1].mean(), rtol=1e-6, atol=0)


def _require_no_intercept(scores: Scores, meetings: dict[Scalar, _Meetings]) -> None:
    """Each scalar that meets w must be seen to be something else: a margin, a slack or a bound."""
    showing = set(map(id, scores.showing))
    several_rows = len(_distinct(np.abs(scores.scores))) > 1
    margins = []
    for met in meetings.values():
        if several_rows and len(_distinct(np.abs(met.ratios))) == 1:
            continue
        if len(_embeddings(scores.y * scores.scores, met.ratios)):
            margins.append(met.expression)
        elif not showing or showing & set(map(id, met.nodes)):
            raise Unreadable(f"{_called(met.expression)} meets w, but is not added to every score x·w alike")
    for variable in scores.variables:
        if variable.name() == "b" and not any(variable is margin for margin in margins):
            raise Unreadable("its variable b is not added to every score x·w alike")
    if not showing and any(node.size == len(scores.y) != scores.w.size for node in scores.holders):
        raise Unreadable("it multiplies w by other rows than those of X")


def _called(scalar: cp.Expression) -> str:
    (variable,) = scalar.variables()
    is_named = variable.name() != f"{cp.settings.VAR_PREFIX}{variable.id}"
    return f"its variable {variable.name()}" if is_named else "a scalar variable"


@dataclass(frozen=True)
class _Forest:
    args: list[Node]


def _as_expression(constraint: cp.Constraint) -> Node:
    """Both its sides together, where it has two."""
    return constraint.expr if isinstance(constraint, Equality | Inequality | Zero) else constraint


def _common_factor(values: Array, unit: Array) -> float | None:
    factor = _tidy(values @ unit / (unit @ unit))
    return factor if np.abs(values - factor * unit).max() <= _AGREEMENT * np.abs(values).max() else None


def _embeddings(needles: Array, haystack: Array) -> Array:
    """Each factor that takes all the needles into the haystack."""
    needles = _distinct(needles)
    haystack = _distinct(haystack)
    if not 0 < len(needles) <= len(haystack):
        return np.zeros(0)
    factors = haystack / needles[np.argmax(np.abs(needles))]

    def misses(factor: Array, needle: Array) -> Array:
        tolerance = 4 * _AGREEMENT * np.abs(factor) * np.abs(needles).max()
        return _distances(factor * needle, haystack) > tolerance

    for needle in needles[:: len(needles) // 8 + 1]:  # A few needles rule out nearly all factors.
        factors = factors[~misses(factors, needle)]
    return np.array([factor for factor in factors if not misses(factor, needles).any()])


def _distinct(values: Array) -> Array:
    """In order, and without zero."""
    tolerance = _AGREEMENT * np.abs(values).max(initial=0)
    values = np.sort(values[np.abs(values) > tolerance])
    return values[np.diff(values, prepend=-np.inf) > tolerance]


def _nearest(values: Array, ordered: Array) -> Array:
    return np.searchsorted((ordered[1:] + ordered[:-1]) / 2, values)


def _distances(values: Array, ordered: Array) -> Array:
    above = np.minimum(np.searchsorted(ordered, values), len(ordered) - 1)
    return np.minimum(np.abs(values - ordered[above]), np.abs(values - ordered[above - 1]))


def _angles(first: Array, second: Array) -> Array:
    return np.arctan2(second * np.sign(first), np.abs(first))


def _tidy(factor: float) -> float:
    """A factor that was written with few digits comes back as it was written."""
    short = float(f"{factor:.9g}")
    return short if abs(short - factor) <= 1e-13 * abs(factor) else float(factor)
