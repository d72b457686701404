"""A formula that is a built-in model in other units, as its expression tree shows.

It must be the sum of positive multiples of ‖w‖² or ‖w‖₁, and of one of our losses over the margins.
Nothing is tried at a point, and anything that is not listed here makes the formula unknown.
"""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import cvxpy as cp
import numpy as np

from ..linalg.arrays import EPS, Array, dense
from ..problem.losses import LOSSES, Loss
from ..problem.penalties import penalty_of
from ..problem.penalty_sum import PenaltySum
from ..problem.regularisation import regularisation_of
from .builtin_model import BuiltIn
from .custom.custom_model import Custom
from .design import at_lambda
from .expressions import (
    OPAQUE,
    Evaluation,
    Node,
    is_euclidean_norm,
    is_square,
    kind,
    nodes_of,
    with_exact_exponent,
)
from .factories import FACTORIES
from .scorer import Scorer

# Between this and its inverse, no product of a few factors can overflow or underflow.
_LARGEST_FACTOR = 1e30
# In turning the multiples into a λ, a C and an l1_ratio, and a bound into the formula's units.
_FURTHER_ROUNDINGS = 16
# More would take a share of the least tolerances that can be met.
_MOST_DOUBT = 1e-11


class KnownForm(NamedTuple):
    """At every classifier, the formula's objective is `unit` times the model's, to a share of `doubt`."""

    model: BuiltIn
    unit: float
    doubt: float


@dataclass(eq=False)
class KnownForms:
    """Those of one formula along a path."""

    model: Custom
    _has_a_foreign_term: bool = False

    def at(self, lam: float) -> KnownForm | None:
        """With the values that any other parameters have now."""
        model = self.model
        problem = model.problem
        scorer = model.classifier_reading.scorer
        if self._has_a_foreign_term or scorer is None or scorer.classes or model.defect.note:
            return None
        if problem.constraints or not isinstance(problem.objective, cp.Minimize):
            return None
        terms = _Terms(scorer)
        with at_lambda(problem, lam):
            if not terms.read(problem.objective.expr, _Coefficient()):
                self._has_a_foreign_term = terms.has_a_foreign_term
                return None
        if len(terms.losses) != 1 or not (terms.ridge or terms.lasso) or (terms.lasso and not model.linear):
            return None
        return _as_built_in(model, terms)


def _as_built_in(model: Custom, terms: "_Terms") -> KnownForm | None:
    """No term is negative, so the objective is off by no greater a share than any multiple is."""
    ((loss, multiple),) = terms.losses
    of_the_penalty = terms.ridge + terms.lasso / 2  # Ours is (1 − r)‖w‖² + 2r‖w‖₁.
    cancellation = of_the_penalty / terms.ridge if terms.ridge else 1.0  # in 1 − r
    doubt = EPS * (terms.roundings + _FURTHER_ROUNDINGS + 4 * cancellation)
    if doubt > _MOST_DOUBT:
        return None
    name = "logistic" if loss.is_likelihood else "soft_margin" if model.linear else "representer"
    factory = FACTORIES[name]
    unit, other = multiple.overall, of_the_penalty
    if not factory.weighs_penalty:
        unit, other = other, unit
    weights = np.ones(len(model.data.y)) * multiple.by_entry
    built_in = BuiltIn(
        name,
        replace(model.data, weights=weights, class_weights=None),
        regularisation_of(factory.weighs_penalty, lam=other / unit),
        factory,
        hard_by_default=False,
        loss=loss,
        kernel=model.kernel,
        defect=model.defect,
        penalty=PenaltySum(penalty_of(terms.lasso / 2 / of_the_penalty)),
    )
    return KnownForm(built_in, unit, doubt)


class _Coefficient(NamedTuple):
    """Of the sum of a term's entries. The parts are kept apart, since as a rule only one follows λ."""

    overall: float = 1.0
    by_entry: Array | float = 1.0

    def times(self, factor: Array) -> "_Coefficient":
        if np.ptp(factor) == 0:
            return self._replace(overall=self.overall * float(factor.flat[0]))
        return self._replace(by_entry=self.by_entry * factor)


def _is_moderate(factor: Array | float) -> bool:
    return bool(np.all((factor > 1 / _LARGEST_FACTOR) & (factor < _LARGEST_FACTOR)))


@dataclass(eq=False)
class _Terms:
    """The multiples of each kind of term that have been read so far."""

    scorer: Scorer
    ridge: float = 0.0
    lasso: float = 0.0
    losses: list[tuple[Loss, _Coefficient]] = field(default_factory=list)
    roundings: int = 0  # no fewer than any multiple has been through
    has_a_foreign_term: bool = False  # one that no value of a parameter would make known
    constants: Evaluation = field(default_factory=lambda: Evaluation({}))

    def read(self, node: Node, multiple: _Coefficient) -> bool:
        """Add this multiple of the sum of the node's entries. False if any part of it is unknown."""
        self.roundings += 2
        if node.ndim > 1 or not all(map(_is_moderate, multiple)):
            return False
        match kind(node), node.args:
            case "AddExpression", parts:
                return all(part.shape == node.shape and self.read(part, multiple) for part in parts)
            case "Sum", [entries]:
                return node.shape == () and self.read(entries, multiple)
            case "multiply" | "MulExpression", [_, _]:
                factor, term = _constant_first(node)
                return term.shape == factor.shape and self._read_scaled(term, multiple, factor, power=1)
            case "DivExpression", [term, divisor]:
                return term.shape == node.shape and self._read_scaled(term, multiple, divisor, power=-1)
            case "quad_over_lin", [entries, divisor] if node.shape == ():
                return self._read_scaled(cp.square(entries), multiple, divisor, power=-1)
        if self._read_penalty(node, multiple) or self._read_loss(node, multiple):
            return True
        self.has_a_foreign_term = not (node.parameters() or np.ndim(multiple.by_entry))
        return False

    def _read_scaled(self, term: Node, multiple: _Coefficient, constant: Node, power: int) -> bool:
        factor = self._value(constant)
        if factor is None or not _is_moderate(factor):
            return False
        return self.read(term, multiple.times(factor**power))

    def _read_penalty(self, node: Node, multiple: _Coefficient) -> bool:
        w = self.scorer.w
        if np.ndim(multiple.by_entry) or not node.args:
            return False
        inner = node.args[0]
        if kind(node) in ("norm1", "abs") and inner is w:
            self.lasso += multiple.overall
            return True
        is_the_length = is_euclidean_norm(with_exact_exponent(inner)) and inner.args[0] is w
        if is_square(node) and (inner is w or is_the_length):
            self.ridge += multiple.overall
            return True
        return False

    def _read_loss(self, node: Node, multiple: _Coefficient) -> bool:
        if node.shape != self.scorer.y.shape:
            return False
        if self._is_the_hinge(node):
            name = "hinge"
        elif is_square(node) and self._is_the_hinge(node.args[0]):
            name = "squared_hinge"
        elif kind(node) == "logistic" and self._is_minus_the_margins(node.args[0]):
            name = "logistic"
        else:
            return False
        self.losses.append((LOSSES[name], multiple))
        return True

    def _is_the_hinge(self, node: Node) -> bool:
        shortfall = self._beside(node, "maximum", 0.0)
        return self._is_minus_the_margins(self._beside(shortfall, "AddExpression", 1.0))

    def _is_minus_the_margins(self, node: Node | None) -> bool:
        if node is None or kind(node) != "NegExpression":
            return False
        (inner,) = node.args
        scorer = self.scorer
        return inner is scorer.margins or self._beside(inner, "multiply", scorer.y) is scorer.scores

    def _beside(self, node: Node | None, atom: str, constant: Array | float) -> Node | None:
        """x, if the node is this atom of x and the constant, in either order."""
        if node is None or kind(node) != atom or len(node.args) != 2:
            return None
        first, second = _constant_first(node)
        value = self._value(first)
        return second if value is not None and np.all(value == constant) else None

    def _value(self, node: Node) -> Array | None:
        """None unless it is a real constant that can be evaluated."""
        if node.variables() or node.is_complex() or any(each.value is None for each in node.parameters()):
            return None
        if any(kind(part) in OPAQUE for part in nodes_of(node)):
            return None
        return np.asarray(dense(self.constants(node)), dtype=float)


def _constant_first(node: Node) -> list[Node]:
    return sorted(node.args, key=lambda argument: bool(argument.variables()))
