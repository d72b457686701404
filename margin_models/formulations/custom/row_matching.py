"""Where a problem multiplies its weights by the rows of X.

The entries of an affine expression are compared with the rows in order: all of them, or class by class. Their
places thus tell equal and parallel rows apart. Expressions that one line of a loop wrote count as one.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from cvxpy.constraints import Equality, Zero
from scipy import sparse

from ...linalg.arrays import Array, Matrix, blocks, dense, scale_rows, squared_norms
from ..expressions import Node, kind
from .affine_coefficients import Argument, Coefficients, Role, Terms, times_terms

# Two ways to compute a coefficient agree to this share of it.
ROUNDING = 1e-12
# So many coefficients are compared at a time.
_BLOCK = 2**17
# A loss may have this many pieces side by side. Many more are a broadcast of all rows against all labels.
_MOST_COPIES = 8
# Smaller numbers have lost digits to underflow.
TINY = 1e-290


@dataclass(frozen=True, eq=False)
class Match:
    """Entries that are each factor × (x·w + rest), for a row x."""

    parents: list[Node]  # the atoms or constraints that take them, which are of one kind
    rows: Array
    factors: Array  # 0 where the entry says nothing of its row
    rest: Terms
    raised: Array  # the scores that the problem may gain by raising
    lowered: Array

    @property
    def parent(self) -> Node:
        return self.parents[0]


class RowMatcher:
    def __init__(self, coefficients: Coefficients, X: Matrix, y: Array) -> None:
        self.coefficients = coefficients
        self.y = y
        self._X = times_terms(X, coefficients.weights, coefficients.width)
        positive, negative = np.flatnonzero(y > 0), np.flatnonzero(y < 0)
        by_class = [np.r_[positive, negative], np.r_[negative, positive], positive, negative]
        self._orders = [np.arange(len(y)), *by_class]
        self._outlines: dict[int, int] = {}
        self.matches: list[Match] = []
        self.objective = coefficients.objective
        self.unmatched = coefficients.arguments
        while definitions := self._match_the_unmatched():
            for columns, meaning in definitions:
                self.objective = _substituted(self.objective, columns, meaning)
                self.unmatched = [_substituted(each, columns, meaning) for each in self.unmatched]

    def covers(self, matches: list[Match]) -> bool:
        met = np.zeros(len(self.y), bool)
        for match in matches:
            met[match.rows] = True
        return bool(met.all())

    @cached_property
    def meets_every_row(self) -> bool:
        """Even if only on the way to something else, such as differences of scores."""
        products = (node for node in self.coefficients.nodes if kind(node) == "MulExpression")
        return self.covers(self.matches) or self.covers(self.among(products))

    def among(self, nodes: Iterator[Node]) -> list[Match]:
        """The matches of inner expressions."""
        inner = [(node, np.ones(node.size, bool)) for node in nodes]
        arguments = [Argument(None, node, self.coefficients.terms(node), both, both) for node, both in inner]
        return self._partition(arguments)[0]

    @cached_property
    def linear(self) -> list[Match]:
        """The scores that the objective holds outside any atom, as in a logistic loss with labels 0 and 1."""
        terms = self.objective.terms
        terms = terms.where(self.coefficients.roles[terms.columns] == Role.PRODUCT)
        owners = self.coefficients.owner_places(terms.columns)
        starts = self.coefficients.starts
        found = []
        for owner in np.unique(owners):
            columns = np.arange(starts[owner], starts[owner + 1])
            own = terms.where(owners == owner)
            slopes = np.bincount(own.columns - columns[0], own.values, len(columns))
            apart = Terms(len(columns), columns - columns[0], columns, slopes, own.powers[0 * columns])
            pulls = (pull.repeat(len(columns)) for pull in (self.objective.raised, self.objective.lowered))
            found.append(self._match([Argument(self.objective.parent, None, apart, *pulls)]))
        return [match for match in found if match]

    def _match_the_unmatched(self) -> list[tuple[Array, Terms]]:
        """Returns the variables that these matches define, as `s == X @ w` does, and what they stand for."""
        found, self.unmatched, equalities = self._partition(self.unmatched)
        self.matches += [match for match in found if is_even(match.factors) or self._has_shared_terms(match)]
        return [definition for terms in equalities if (definition := self._definition(terms))]

    def _has_shared_terms(self, match: Match) -> bool:
        """Without any, entries with factors of their own may as well be those of rows that were rescaled."""
        columns = match.rest.columns[self.coefficients.roles[match.rest.columns] != Role.ATOM]
        return bool((np.bincount(columns) > 1).any())

    def _partition(self, arguments: list[Argument]) -> tuple[list[Match], list[Argument], list[Terms]]:
        """The matches, the arguments that have none, and the terms of the equalities that have one."""
        matches, unmatched, equalities = [], [], []
        lines = defaultdict(list)
        for argument in arguments:
            if self.coefficients.in_weights(argument.terms).any():
                lines[kind(argument.parent), self._outline(argument.node)].append(argument)
            else:
                unmatched.append(argument)
        groups = list(lines.values())
        for group in groups:
            if match := self._match(group):
                matches.append(match)
                if isinstance(match.parent, Equality | Zero):
                    equalities.append(Terms.stacked([argument.terms for argument in group]))
            elif len(group) > 1:
                groups += [[argument] for argument in group]
            elif copies := self._copies(group[0]):
                matches += copies
            else:
                unmatched += group
        return matches, unmatched, equalities

    def _copies(self, argument: Argument) -> list[Match]:
        """Those of a matrix that has a few entries for each row of X, in its rows or in its columns."""
        terms = argument.terms
        places = terms.where(self.coefficients.in_weights(terms)).filled()
        count, remainder = divmod(len(places), len(self.y))
        if remainder or not 1 < count <= _MOST_COPIES:
            return []
        for layout in (places.reshape(count, -1), places.reshape(-1, count).T):
            if found := [match for own in layout if (match := self._match([argument.taken(own)]))]:
                return found
        return []

    def _outline(self, node: Node) -> int:
        """It is the same for expressions that differ only in their constants and variables."""
        if id(node) not in self._outlines:
            self._outlines[id(node)] = hash((kind(node), *map(self._outline, node.args)))
        return self._outlines[id(node)]

    def _definition(self, equality: Terms) -> tuple[Array, Terms] | None:
        _, places, counts = np.unique(equality.columns, return_inverse=True, return_counts=True)
        is_own = (self.coefficients.roles[equality.columns] == Role.VARIABLE) & (counts[places] == 1)
        is_own[is_own] = np.diff(equality.entries[is_own], prepend=-1) > 0  # Any one of each entry will do.
        own = equality.where(is_own)
        if not np.array_equal(own.entries, np.arange(own.size)) or own.powers.any() or not own.values.all():
            return None
        order = own.columns.argsort()
        return own.columns[order], equality.where(~is_own).times(-1 / own.values).taken(order)

    def _match(self, group: list[Argument]) -> Match | None:
        terms = Terms.stacked([argument.terms for argument in group])
        places = terms.where(self.coefficients.in_weights(terms)).filled()
        orders = [rows for rows in self._orders if len(rows) == len(places)]
        if not orders:
            return None
        terms = terms if len(places) == terms.size else terms.taken(places)
        in_weights = self.coefficients.in_weights(terms)
        weights = terms.where(in_weights)
        written = terms.where(self.coefficients.roles[terms.columns] == Role.PRODUCT).totals()
        powers = weights.common_powers()
        stated_powers = self.coefficients.weights.common_powers()
        # A single weight is a multiple of a row that has one feature, but it is no score.
        if powers is None or stated_powers is None or (len(places) == 1 and not written.any()):
            return None
        fits = []
        for rows in orders:
            if (factors := self._factors(weights, rows, written)) is not None and factors.any():
                live = factors != 0
                as_written = np.allclose(factors[live], written[live], rtol=ROUNDING, atol=0)
                fits.append(((as_written, is_even(factors), is_even(np.r_[factors, 1])), rows, factors))
                if as_written:
                    break
        if not fits:
            return None
        _, rows, factors = max(fits, key=lambda fit: fit[0])
        rest = terms.where(~in_weights).times(1 / np.where(factors, factors, 1), stated_powers - powers)
        up = np.concatenate([argument.raised for argument in group])[places] & (factors != 0)
        down = np.concatenate([argument.lowered for argument in group])[places] & (factors != 0)
        raised, lowered = np.where(factors > 0, up, down), np.where(factors > 0, down, up)
        return Match([argument.parent for argument in group], rows, factors, rest, raised, lowered)

    @cached_property
    def _is_zero(self) -> Array:
        X = self._X
        return (X.count_nonzero(axis=1) if sparse.issparse(X) else squared_norms(X)) == 0

    def _factors(self, weights: Terms, rows: Array, written: Array) -> Array | None:
        factors: Array | None
        found = self.coefficients.as_one_product(weights)
        if found and np.array_equal(found[1], rows) and are_equal(found[0].matrix, self._X):
            factors = np.where(self._is_zero[rows], np.nan, written)
        else:
            factors = multiples(
                lambda block: self.coefficients.of_weights(weights.taken(block)), self._X, rows
            )
        if factors is None:
            return None
        # A row of zeros shows no factor. If a whole class is such, we go by what multiplies the product.
        shown = ~np.isnan(factors)
        ratios = (factors / np.where(written, written, np.nan))[shown & (factors != 0)]
        for own in (self.y[rows] > 0, self.y[rows] < 0):
            if not shown[own].any():
                factors[own] = written[own] * (ratios[0] if len(ratios) else 1)
        return np.nan_to_num(factors)


def multiples(rows_at: Callable[[Array], Matrix], X: Matrix, rows: Array) -> Array | None:
    """The factors by which some rows are those rows of X, with NaN where both are 0. None if they are not."""
    row_size = X.nnz // X.shape[0] if sparse.issparse(X) else X.shape[1]
    factors = np.empty(len(rows))
    for block in blocks(len(rows), _BLOCK // (row_size + 1)):
        A, B = rows_at(np.arange(block.start, block.stop)), X[rows[block]]
        if not (sparse.issparse(A) and sparse.issparse(B)):
            A, B = dense(A), dense(B)
        with np.errstate(all="ignore"):
            factors[block] = (A * B).sum(axis=1) / (B * B).sum(axis=1)
            expected = scale_rows(np.nan_to_num(factors[block]), B)
            if not (abs(A - expected) - ROUNDING * abs(expected)).max() <= TINY:
                return None
    return factors


def are_equal(A: Matrix, B: Matrix) -> bool:
    """As they are stored. It spares the usual X @ w the comparison of multiples."""
    if sparse.issparse(A) and sparse.issparse(B):
        A, B = sparse.csr_array(A), sparse.csr_array(B)
        parts = [(A.shape, B.shape), (A.indptr, B.indptr), (A.indices, B.indices), (A.data, B.data)]
        return all(np.array_equal(*pair) for pair in parts)
    return not (sparse.issparse(A) or sparse.issparse(B)) and np.array_equal(A, B)


def is_even(factors: Array) -> bool:
    """Whether those that are not 0 have one size."""
    sizes = np.abs(factors[factors != 0])
    return not len(sizes) or bool(np.ptp(sizes) <= ROUNDING * sizes[0])


def _substituted(argument: Argument, columns: Array, meaning: Terms) -> Argument:
    terms = argument.terms
    places = np.minimum(columns.searchsorted(terms.columns), len(columns) - 1)
    is_defined = columns[places] == terms.columns
    if not is_defined.any():
        return argument
    old = terms.where(is_defined)
    new = meaning.taken(places[is_defined])
    new = new.times(old.values, old.powers[new.entries]).moved(old.entries[new.entries], terms.size)
    return replace(argument, terms=Terms.added([terms.where(~is_defined), new]))
