"""Walking and evaluating cvxpy's expressions, without touching the values that their variables hold."""

from collections.abc import Iterator, Mapping
from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.atoms.affine.affine_atom import AffAtom
from cvxpy.atoms.affine.binary_operators import BinaryOperator
from cvxpy.atoms.elementwise.power import Power, PowerApprox
from cvxpy.atoms.geo_mean import GeoMean, GeoMeanApprox
from cvxpy.atoms.pnorm import Pnorm, PnormApprox

from ..errors import InputError
from ..linalg.arrays import Array, dense

Node = Any  # an expression, a constraint, an objective or a problem
Values = Mapping[int, Array]  # by the id of each variable
# cvxpy finds the value of these by setting variables, or by solving a problem.
OPAQUE = frozenset({"PartialProblem", "PerspectiveAtom", "perspective", "SuppFuncAtom", "indicator"})


class Unreadable(InputError):
    """A problem's classifier cannot be told. The message gives the cause, and not the remedy."""


def kind(node: Node) -> str:
    return type(node).__name__


def children(node: Node) -> list[Node]:
    if kind(node) not in OPAQUE:
        return [node.objective, *node.constraints] if hasattr(node, "objective") else node.args
    if kind(node) == "SuppFuncAtom":
        return [*node.args, *node._parent.constraints]
    return [*node.args, node.f] if kind(node).lower().startswith("perspective") else list(node.args)


def nodes_of(root: Node) -> Iterator[Node]:
    """Each node once, after its children."""
    seen = {id(root)}
    path = [(root, iter(children(root)))]
    while path:
        for child in path[-1][1]:
            if id(child) not in seen:
                seen.add(id(child))
                if below := children(child):
                    path.append((child, iter(below)))
                    break
                yield child
        else:
            yield path.pop()[0]


def with_arguments(node: Node, arguments: list[Node]) -> Node:
    """A copy of the node on these arguments, or the node itself if they are its own."""
    is_changed = any(new is not old for new, old in zip(arguments, node.args, strict=True))
    return node.copy(arguments) if is_changed else node


def is_square(node: Node) -> bool:
    return isinstance(node, Power) and not node.p.parameters() and node.p.value == 2


def is_euclidean_norm(node: Node) -> bool:
    return isinstance(node, Pnorm) and node.p == 2


def with_exact_exponent(atom: Node) -> Node:
    """The atom with the exponents that were written, where cvxpy has rounded them to fractions."""
    if isinstance(atom, PowerApprox) and atom.p_used is not None and float(atom.p_used) != atom.p.value:
        return Power(atom.args[0], float(atom.p.value))
    if isinstance(atom, PnormApprox) and float(atom.p) != atom.original_p:
        return Pnorm(atom.args[0], atom.original_p, atom.axis, atom.keepdims)
    if isinstance(atom, GeoMeanApprox) and atom.approx_error > 1e-15:
        return GeoMean(*atom.args, *atom.get_data())
    return atom


class Evaluation:
    """Expressions at one point. A variable that is not given is 0, and a parameter with no value is 1."""

    def __init__(self, values: Values) -> None:
        self.values = values
        self._known: dict[int, Any] = {}

    def __call__(self, node: Node) -> Any:
        with np.errstate(all="ignore"):
            return self._value(node)

    def _value(self, node: Node) -> Any:
        if id(node) not in self._known:
            self._known[id(node)] = self._computed(node)
        return self._known[id(node)]

    def _computed(self, node: Node) -> Any:
        if not node.args and isinstance(node, cp.Variable):
            return dense(self.values[node.id]) if node.id in self.values else np.zeros(node.shape)
        if kind(node) in OPAQUE or 0 in node.shape:
            return np.zeros(node.shape)
        if not node.args:
            value = node.value
            return np.ones(node.shape) if value is None else value
        return with_exact_exponent(node).numeric([self._value(argument) for argument in node.args])


class Slopes:
    """How expressions change along a direction, by way of affine atoms alone. None stands for not at all."""

    def __init__(self, direction: Values, constants: Evaluation) -> None:
        self.direction = direction
        self.constants = constants
        self._known: dict[int, Array | None] = {}

    def __call__(self, node: Node) -> Array | None:
        if id(node) not in self._known:
            self._known[id(node)] = self._computed(node)
        return self._known[id(node)]

    def of_entries(self, node: Node) -> Array:
        slope = self(node)
        return np.zeros(node.size) if slope is None else slope.ravel()

    def _computed(self, node: Node) -> Array | None:
        if isinstance(node, cp.Variable):
            return self.direction.get(node.id)
        if not isinstance(node, AffAtom) or 0 in node.shape:
            return None
        slopes = [self(argument) for argument in node.args]
        if all(slope is None for slope in slopes):
            return None
        is_product = isinstance(node, BinaryOperator) or kind(node) in ("kron", "conv", "convolve")
        arguments = [
            self._idle(argument, is_product) if slope is None else slope
            for argument, slope in zip(node.args, slopes, strict=True)
        ]
        with np.errstate(all="ignore"):
            return dense(node.numeric(arguments))

    def _idle(self, argument: Node, is_factor: bool) -> Any:
        return self.constants(argument) if is_factor else np.zeros(argument.shape)


class SlopeSizes(Slopes):
    """The summed sizes of the terms of each slope, which its rounding is in proportion to."""

    def _computed(self, node: Node) -> Array | None:
        size = super()._computed(node)
        return None if size is None else np.abs(size)

    def _idle(self, argument: Node, is_factor: bool) -> Any:
        return abs(super()._idle(argument, is_factor))


def moving_entries(expression: Node) -> dict[int, Array]:
    """For each of its variables, which entries an affine expression depends on."""
    if isinstance(expression, cp.Variable):
        return {expression.id: np.ones(expression.shape, bool)}
    constants = Evaluation({})

    def moves(variable: cp.Variable, place: int) -> bool:
        slope = Slopes({variable.id: unit(variable, place)}, constants)(expression)
        return slope is None or bool(slope.any())

    return {
        variable.id: np.reshape([moves(variable, place) for place in range(variable.size)], variable.shape)
        for variable in expression.variables()
    }


def unit(variable: cp.Variable, place: int) -> Array:
    return np.eye(1, variable.size, place).reshape(variable.shape)
