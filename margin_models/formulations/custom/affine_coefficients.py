"""The coefficients of a problem's affine expressions.

Each entry of a variable has a column, and so has each entry of an atom that is not affine. An affine
expression is a list of terms in those columns. Parameters stay symbols, so that what is read holds for any λ.
A product of a matrix with the weights gets columns of its own, so that the data is never copied whole.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property

import cvxpy as cp
import numpy as np
from cvxpy.atoms.affine.wraps import Wrap
from cvxpy.atoms.elementwise.elementwise import Elementwise
from cvxpy.atoms.elementwise.power import Power
from cvxpy.constraints import Equality, Inequality, NonNeg, NonPos, Zero
from scipy import sparse

from ...linalg.arrays import Array, Matrix, dense
from ..expressions import OPAQUE, Evaluation, Node, kind

ONE = 0  # the column of constants
# Each entry of these atoms is an entry of an argument, or 0.
_REARRANGEMENTS = {
    *("index", "special_index", "reshape", "transpose", "Promote", "broadcast_to"),
    *("Hstack", "Vstack", "Concatenate", "diag_vec", "diag_mat", "upper_tri"),
}


class Role(IntEnum):
    """What a column stands for."""

    CONSTANT = 0  # 1, or a parameter that is no scalar of known sign
    WEIGHT = 1
    PRODUCT = 2  # an entry of a matrix times the weights
    VARIABLE = 3
    ATOM = 4
    UNKNOWN = 5  # affine, with coefficients that we do not work out


@dataclass(frozen=True, eq=False)
class Terms:
    """An expression, flattened by rows. A term adds value × column × Π parameter^power to its entry."""

    size: int
    entries: Array  # in order
    columns: Array
    values: Array
    powers: Array  # a row for each term

    @classmethod
    def added(cls, parts: Sequence["Terms"]) -> "Terms":
        return cls.stacked(parts).moved(np.concatenate([part.entries for part in parts]), parts[0].size)

    @classmethod
    def stacked(cls, parts: Sequence["Terms"]) -> "Terms":
        if len(parts) == 1:
            return parts[0]
        size = 0
        entries = []
        for part in parts:
            entries.append(part.entries + size)
            size += part.size
        return cls(
            size,
            np.concatenate(entries),
            np.concatenate([part.columns for part in parts]),
            np.concatenate([part.values for part in parts]),
            np.concatenate([part.powers for part in parts]),
        )

    def where(self, kept: Array) -> "Terms":
        if kept.all():
            return self
        picks = kept.nonzero()[0]
        return self._picked(picks, self.entries[picks], self.size)

    def moved(self, entries: Array, size: int) -> "Terms":
        """With a new entry for each term."""
        order = entries.argsort(kind="stable")
        return self._picked(order, entries[order], size)

    def taken(self, places: Array) -> "Terms":
        """The entries at these places. A place of −1 gives 0."""
        starts = self.entries.searchsorted(places)
        counts = self.entries.searchsorted(places, "right") - starts
        entries = np.arange(len(places)).repeat(counts)
        picks = np.arange(len(entries)) + (starts + counts - counts.cumsum())[entries]
        return self._picked(picks, entries, len(places))

    def _picked(self, picks: Array, entries: Array, size: int) -> "Terms":
        return Terms(size, entries, self.columns[picks], self.values[picks], self.powers.take(picks, axis=0))

    def times(self, factors: Array | float, powers: Array | None = None) -> "Terms":
        """With one factor for all entries, or one for each."""
        values = self.values * (factors[self.entries] if isinstance(factors, np.ndarray) else factors)
        powers = self.powers if powers is None or not powers.size else self.powers + powers
        return Terms(self.size, self.entries, self.columns, values, powers)

    def combined(self, matrix: sparse.coo_array) -> "Terms":
        """The matrix times this vector."""
        products = self.taken(matrix.col).times(matrix.data)
        return products.moved(matrix.row[products.entries], matrix.shape[0])

    def filled(self) -> Array:
        """The entries that have terms."""
        return np.flatnonzero(np.bincount(self.entries))

    def totals(self) -> Array:
        """The sum of each entry's values."""
        return np.bincount(self.entries, self.values, self.size)

    def common_powers(self) -> Array | None:
        """None if its terms hold the parameters in different ways."""
        first = self.powers[:1].sum(axis=0)
        return first if (self.powers == first).all() else None

    def as_matrix(self, width: int) -> sparse.csr_array:
        return sparse.csr_array((self.values, (self.entries, self.columns)), (self.size, width))


@dataclass(frozen=True, eq=False)
class Product:
    left: Matrix
    right: Terms  # in the weights alone
    width: int

    @cached_property
    def matrix(self) -> Matrix:
        return times_terms(self.left, self.right, self.width)


def times_terms(left: Matrix, right: Terms, width: int) -> Matrix:
    """The coefficients of left @ right in the columns from 1 to `width`."""
    places = np.arange(width)
    is_identity = (
        right.size == len(right.entries) == width
        and (right.entries == places).all()
        and (right.columns == places + 1).all()
        and (right.values == 1).all()
    )
    product = left if is_identity else left @ right.as_matrix(width + 1)[:, 1:]
    return sparse.csr_array(product) if sparse.issparse(product) else product


@dataclass(frozen=True, eq=False)
class Argument:
    """An affine expression that is whole: the objective, a constraint's, or an argument of another atom."""

    parent: Node
    node: Node
    terms: Terms
    raised: Array  # the entries that the problem may gain by raising
    lowered: Array

    def taken(self, places: Array) -> "Argument":
        return replace(
            self, terms=self.terms.taken(places), raised=self.raised[places], lowered=self.lowered[places]
        )


class Coefficients:
    """`weights` is an affine expression. Its variables take the first columns after that of the constants."""

    def __init__(self, problem: cp.Problem, weights: cp.Expression) -> None:
        self.parameters = [each for each in problem.parameters() if each.size == 1 and each.is_nonneg()]
        self._constants = Evaluation({})
        self._known: dict[int, tuple[Node, Terms]] = {}
        self._owners: list[Node | Product] = [None]
        self._roles = [Role.CONSTANT]
        self._starts = [ONE, 1]
        self._atoms: list[Node] = []
        for variable in weights.variables():
            self.terms(variable)
        self.width = self._starts[-1] - 1
        self._is_weight = np.zeros(self.width + 2, bool)
        of_weights = self.terms(weights)
        self.weights = of_weights.where((of_weights.columns != ONE) & (of_weights.columns <= self.width))
        self._is_weight[self.weights.columns] = True
        roots = [(root, node) for root in (problem.objective, *problem.constraints) for node in _sides(root)]
        for _, node in roots:
            self.terms(node)
        self.starts = np.array(self._starts)
        self.roles = np.array(self._roles, np.int8).repeat(np.diff(self.starts))
        self.roles[self.weights.columns] = Role.WEIGHT
        self.objective, *self.arguments = self._arguments(roots)

    @property
    def nodes(self) -> list[Node]:
        return [node for node, _ in self._known.values()]

    def terms(self, node: Node) -> Terms:
        if id(node) not in self._known:
            self._known[id(node)] = node, self._expanded(node) or self._unexpanded(node)
        return self._known[id(node)][1]

    def owner_places(self, columns: Array) -> Array:
        """A number for each column that tells its variable, atom or product from the others."""
        return self.starts.searchsorted(columns, "right") - 1

    def owner(self, column: int) -> Node:
        return self._owners[self.owner_places(np.asarray(column))]

    def expression(self, column: int, powers: Array) -> cp.Expression:
        """What a term with the value 1 stands for."""
        owner = cp.Constant(1.0) if column == ONE else self.owner(column)
        entry = owner if owner.size == 1 else cp.vec(owner, order="C")[column - self.terms(owner).columns[0]]
        for parameter, power in zip(self.parameters, powers, strict=True):
            if power:
                entry = entry * parameter ** float(power)
        return entry

    def in_weights(self, terms: Terms) -> Array:
        """Which terms hold the weights."""
        roles = self.roles[terms.columns]
        return (roles == Role.WEIGHT) | (roles == Role.PRODUCT)

    def as_one_product(self, terms: Terms) -> tuple[Product, Array] | None:
        """If each entry is a multiple of an entry of one product: that product, and the places in it."""
        if len(terms.entries) != terms.size or (terms.entries != np.arange(terms.size)).any():
            return None
        first, last = self.owner_places(np.array([terms.columns.min(), terms.columns.max()]))
        if first != last or self._roles[first] != Role.PRODUCT:
            return None
        return self._owners[first], terms.columns - self.starts[first]

    def of_weights(self, terms: Terms) -> Matrix:
        """A row of coefficients for each entry, without the parameters."""
        roles = self.roles[terms.columns]
        direct = terms.where(roles == Role.WEIGHT).as_matrix(self.width + 1)[:, 1:]
        products = terms.where(roles == Role.PRODUCT)
        if not len(products.columns):
            return direct
        columns, places = np.unique(products.columns, return_inverse=True)
        owners = self.owner_places(columns)
        firsts = np.flatnonzero(np.diff(owners, prepend=-1))
        parts = [
            self._owners[owner].matrix[own - self.starts[owner]]
            for owner, own in zip(owners[firsts], np.split(columns, firsts[1:]), strict=True)
        ]
        if any(map(sparse.issparse, parts)):
            rows = sparse.vstack([sparse.csr_array(part) for part in parts], format="csr")
        else:
            rows = np.vstack(parts)
        combined = replace(products, columns=places).as_matrix(len(columns)) @ rows
        return combined + direct if direct.nnz else combined

    def _plain(self, size: int, entries: Array, columns: Array, values: Array) -> Terms:
        return Terms(size, entries, columns, values, np.zeros((len(entries), len(self.parameters))))

    def _new_columns(self, owner: Node | Product, role: Role, size: int) -> Terms:
        places = np.arange(size)
        columns = self._starts[-1] + places
        self._owners.append(owner)
        self._roles.append(role)
        self._starts.append(self._starts[-1] + size)
        return self._plain(size, places, columns, np.ones(size))

    def _unexpanded(self, node: Node) -> Terms:
        if isinstance(node, cp.Variable):
            return self._new_columns(node, Role.VARIABLE, node.size)
        if node.is_constant():
            return self._new_columns(node, Role.CONSTANT, node.size)
        if kind(node) not in OPAQUE:
            for argument in node.args:
                if isinstance(node, Elementwise) or not argument.is_constant():
                    self.terms(argument)
            self._atoms.append(node)
        return self._new_columns(node, Role.UNKNOWN if node.is_affine() else Role.ATOM, node.size)

    def _expanded(self, node: Node) -> Terms | None:
        if isinstance(node, cp.Variable) or kind(node) in OPAQUE:
            return None
        if node.size == 0 or (node.is_constant() and not node.parameters()):
            if node.is_complex():
                return None
            values = dense(self._constants(node)).astype(float).ravel()
            places = values.nonzero()[0]
            return self._plain(node.size, places, np.full(len(places), ONE), values[places])
        if isinstance(node, cp.Parameter):
            powers = np.array([[float(node is each) for each in self.parameters]])
            return Terms(1, np.array([0]), np.array([ONE]), np.ones(1), powers) if powers.any() else None
        if isinstance(node, Wrap):
            return self.terms(node.args[0])
        if isinstance(node, Power) and node.is_constant():
            return self._power(node)
        if kind(node) in _REARRANGEMENTS:
            return self._rearranged(node)
        match kind(node):
            case "AddExpression":
                return Terms.added([self._broadcast(argument, node.shape) for argument in node.args])
            case "NegExpression":
                return self.terms(node.args[0]).times(-1.0)
            case "Sum":
                return self._sum(node)
            case "multiply" | "DivExpression" | "MulExpression":
                return self._product(node)
        return None

    def _power(self, node: Node) -> Terms | None:
        base = self.terms(node.args[0])
        if node.p.parameters() or base.columns.tolist() != [ONE] or base.size > 1 or base.values[0] <= 0:
            return None
        exponent = float(node.p.value)
        return replace(base, values=base.values**exponent, powers=base.powers * exponent)

    def _rearranged(self, node: Node) -> Terms:
        numbered = []
        count = 1
        for argument in node.args:
            numbered.append(np.arange(count, count + argument.size).reshape(argument.shape))
            count += argument.size
        places = dense(node.numeric(numbered)).astype(int).ravel() - 1
        return Terms.stacked([self.terms(argument) for argument in node.args]).taken(places)

    def _broadcast(self, node: Node, shape: tuple[int, ...]) -> Terms:
        if node.shape == shape:
            return self.terms(node)
        return self.terms(node).taken(_spread(np.arange(node.size).reshape(node.shape), shape))

    def _sum(self, node: Node) -> Terms:
        (argument,) = node.args
        terms = self.terms(argument)
        if node.size == 1:
            return replace(terms, size=1, entries=np.zeros_like(terms.entries))
        kept_shape = np.sum(np.broadcast_to(False, argument.shape), axis=node.axis, keepdims=True).shape
        targets = _spread(np.arange(node.size).reshape(kept_shape), argument.shape)
        return terms.moved(targets[terms.entries], node.size)

    def _product(self, node: Node) -> Terms | None:
        first, second = node.args
        on_the_left = kind(node) != "DivExpression" and first.is_constant()
        constant, other = (first, second) if on_the_left else (second, first)
        if (factor := self._factor(constant)) is None:
            return None
        values, powers = factor
        if kind(node) == "DivExpression":
            with np.errstate(divide="ignore"):
                values, powers = 1 / dense(values), -powers
        if kind(node) != "MulExpression" or () in (first.shape, second.shape):
            return self._broadcast(other, node.shape).times(_spread(dense(values), node.shape), powers)
        if max(first.ndim, second.ndim) > 2:
            return None
        matrix = values.reshape(1, -1) if values.ndim == 1 else values if on_the_left else values.T
        copies = other.size // matrix.shape[1]
        if copies > 1:
            blocks = (matrix, sparse.eye_array(copies))
            matrix = sparse.kron(*(blocks if on_the_left else blocks[::-1]), format="csr")
        return self._matrix_product(matrix, self.terms(other)).times(1.0, powers)

    def _factor(self, constant: Node) -> tuple[Matrix, Array] | None:
        """Numbers, and the powers of the parameters that multiply them all."""
        if constant.is_complex():
            return None
        if not constant.parameters():
            value = self._constants(constant)
            return value if sparse.issparse(value) else np.asarray(value), np.zeros(len(self.parameters))
        terms = self.terms(constant)
        powers = terms.common_powers()
        if powers is None or (terms.columns != ONE).any():
            return None
        return terms.totals().reshape(constant.shape), powers

    def _matrix_product(self, matrix: Matrix, vector: Terms) -> Terms:
        is_weight = self._is_weight[np.minimum(vector.columns, self.width + 1)]
        weights = vector.where(is_weight)
        powers = weights.common_powers()
        if powers is None or not is_weight.any():
            return vector.combined(sparse.coo_array(matrix))
        product = Product(matrix, weights, self.width)
        terms = self._new_columns(product, Role.PRODUCT, matrix.shape[0]).times(1.0, powers)
        if is_weight.all():
            return terms
        rest = vector.where(~is_weight)
        used = np.unique(rest.entries)
        columns = sparse.csc_array(matrix)[:, used] if sparse.issparse(matrix) else matrix[:, used]
        return Terms.added([terms, rest.taken(used).combined(sparse.coo_array(columns))])

    def _arguments(self, roots: list[tuple[Node, Node]]) -> list[Argument]:
        """The objective comes first. An atom passes on what pulls at it, by cvxpy's monotonicity."""
        raised = np.zeros(len(self.roles), bool)
        lowered = raised.copy()

        def argument(parent: Node, node: Node, up: Array, down: Array) -> Argument:
            terms = self.terms(node)
            for columns, same, opposite in ((raised, up, down), (lowered, down, up)):
                pulled = np.where(terms.values > 0, same[terms.entries], opposite[terms.entries])
                columns[terms.columns[pulled & (terms.values != 0)]] = True
            return Argument(parent, node, self._above_its_floor(parent, node), up, down)

        found = []
        for root, node in roots:
            up = not isinstance(root, cp.Minimize | Inequality | NonPos)
            down = not isinstance(root, cp.Maximize | NonNeg)
            found.append(argument(root, node, np.full(node.size, up), np.full(node.size, down)))
        inner = []
        for atom in reversed(self._atoms):
            columns = self.terms(atom).columns
            for place, node in enumerate(atom.args):
                if node.is_constant():
                    continue
                pulls = [raised[columns], lowered[columns]]
                if not isinstance(atom, Elementwise) or node.shape != atom.shape:
                    pulls = [np.full(node.size, pull.any()) for pull in pulls]
                if not atom.is_incr(place):
                    pulls = pulls[::-1] if atom.is_decr(place) else [pulls[0] | pulls[1]] * 2
                inner.append(argument(atom, node, *pulls))
        return found + inner[::-1]

    def _above_its_floor(self, parent: Node, node: Node) -> Terms:
        """max(a, c) is max(a − c, 0) + c, so it is a − c that tells where the kink lies."""
        terms = self.terms(node)
        if kind(parent) in ("maximum", "minimum") and self.in_weights(terms).any():
            for other in parent.args:
                if node.shape == parent.shape and not self.in_weights(self.terms(other)).any():
                    return Terms.added([terms, self._broadcast(other, node.shape).times(-1.0)])
        return terms


def _sides(root: Node) -> list[Node]:
    """Those of a comparison count as one."""
    return [root.expr] if isinstance(root, Equality | Inequality | Zero) else root.args


def _spread(values: Array, shape: tuple[int, ...]) -> Array:
    return (values if values.shape == shape else np.broadcast_to(values, shape)).ravel()
