"""Whether a function is a kernel machine.

With a kernel, its rows are a factor F of K, which is known only up to a rotation, and which depends on the
order of the rows. So the problem must stay the same when the rows and w are turned together.

It is written again on rows that are mirrored in a random plane. The two problems are the same if the same
atoms are applied to the same polynomials, and polynomials that agree at a random point agree everywhere.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import cvxpy as cp
import numpy as np
from cvxpy.atoms.affine.affine_atom import AffAtom

from ...errors import InputError
from ...linalg.arrays import Array, dense
from ..design import Formulation, at_lambda
from ..expressions import (
    Evaluation,
    Node,
    Slopes,
    Values,
    children,
    is_euclidean_norm,
    is_square,
    kind,
    moving_entries,
)
from .convexity import quoted

Rewriter = Callable[[Array], Formulation]  # the same problem on another factor

_AGREEMENT = 1e-9
# A term that is this small beside the scores is what rounding left of one that cancels.
_CANCELLED = 1e-13


def require_kernel_machine(name: str, written: Formulation, F: Array, rewrite: Rewriter) -> None:
    if cause := _what_changes(written, F, rewrite):
        raise InputError(
            f"{name} is no kernel machine: {cause}, so its answer would depend on the order of the rows. "
            "With a kernel, use w only in the scores and in its Euclidean norm."
        )


def _what_changes(written: Formulation, F: Array, rewrite: Rewriter) -> str | None:
    w = written.w
    assert w is not None
    for variable in w.variables():
        if any(value is not None and value is not False for value in variable.attributes.values()):
            return f"a rotation of w changes the limits that {variable.name()} is declared with"
    mirror = _Mirror(w, F.shape[1])
    try:
        mirrored = rewrite(mirror.image(F))
    except Exception as error:
        return f"on rotated rows it fails ({error})"
    variables, twins = (_variables(each) for each in (written, mirrored))
    terms, twin_terms = (list(_terms(each.problem)) for each in (written, mirrored))
    if _shapes(variables, terms) != _shapes(twins, twin_terms):
        return "on rotated rows it writes another problem"

    point = {variable.id: mirror.random.uniform(0.1, 1, variable.shape) for variable in variables}

    def for_the_twins(values: Values) -> Evaluation:
        return Evaluation({twin.id: values[each.id] for each, twin in zip(variables, twins, strict=True)})

    with at_lambda(written.problem, lam=1.0), at_lambda(mirrored.problem, lam=1.0):
        before = Evaluation(point)
        weights = np.reshape(before(w), (-1, F.shape[1]))
        after = for_the_twins(point)
        # A w that is a sum of the rows has turned with them already.
        if not _agree(mirror.image(weights).ravel(), np.ravel(after(mirrored.w)), floor=0):
            after = for_the_twins(mirror.of_point(point, weights))
        floor = _CANCELLED * float(np.abs(weights @ F.T).max())
        for term, twin in zip(terms, twin_terms, strict=True):
            if not _agree(dense(before(term.polynomial)), dense(after(twin.polynomial)), floor):
                return f"a rotation of w changes `{quoted(term.shown)}`"
    return None


class _Mirror:
    """A random plane in the space of w, with the move of the variables that takes w along its normal."""

    def __init__(self, w: cp.Expression, dimension: int) -> None:
        self.random = np.random.default_rng(0)
        if w.size > dimension:  # A joint model's w is a variable, with a row for each class.
            self.normal = self.random.normal(size=dimension)
            self.moves = {w.id: self.normal}
        else:
            entries = moving_entries(w).items()
            self.moves = {key: moving * self.random.normal(size=moving.shape) for key, moving in entries}
            self.normal = Slopes(self.moves, Evaluation({})).of_entries(w)

    def _steps(self, rows: Array) -> Array:
        """For each row, the multiple of the normal that lies between it and its image."""
        return (2 * rows @ self.normal / (self.normal @ self.normal or 1))[:, None]

    def image(self, rows: Array) -> Array:
        return rows - self._steps(rows) * self.normal

    def of_point(self, point: Values, weights: Array) -> Values:
        steps = self._steps(weights)
        steps = steps if len(steps) > 1 else steps.item()
        return {**point, **{key: point[key] - steps * move for key, move in self.moves.items()}}


def _variables(written: Formulation) -> list[cp.Variable]:
    assert written.w is not None
    return list({each.id: each for each in [*written.w.variables(), *written.problem.variables()]}.values())


class _PolynomialTerm(NamedTuple):
    polynomial: cp.Expression
    shown: Node  # the atom that takes it, if it is only an argument


def _terms(node: Node, parent: Node = None) -> Iterator[_PolynomialTerm]:
    """The largest terms that are polynomials in the variables, or lengths of such."""
    if _is_polynomial(node) or _is_a_length(node):
        is_an_argument = isinstance(parent, cp.Expression) and not isinstance(parent, AffAtom)
        yield _PolynomialTerm(node, parent if is_an_argument else node)
    elif kind(node) in ("Equality", "Zero") and _is_polynomial(node.expr):
        # A vector that must be zero may itself turn.
        yield _PolynomialTerm(cp.sum_squares(node.expr), node.expr)
    elif kind(node) == "SOC":
        bound, vectors = node.args
        yield _PolynomialTerm(bound, bound)
        yield _PolynomialTerm(cp.norm(vectors, axis=node.axis if vectors.ndim > 1 else None), vectors)
    else:
        for child in children(node):
            yield from _terms(child, node)


def _shapes(variables: list[cp.Variable], terms: list[_PolynomialTerm]) -> list[tuple[int, ...]]:
    return [variable.shape for variable in variables] + [term.polynomial.shape for term in terms]


def _is_polynomial(node: Node) -> bool:
    if not isinstance(node, cp.Expression):
        return False
    if node.is_affine():
        return True
    is_quadratic = is_square(node) or kind(node) in ("quad_over_lin", "QuadForm")
    return (is_quadratic or isinstance(node, AffAtom)) and all(map(_is_polynomial, node.args))


def _is_a_length(node: Node) -> bool:
    return (is_euclidean_norm(node) or kind(node) in ("normNuc", "sigma_max")) and _is_polynomial(
        node.args[0]
    )


def _agree(first: Array, second: Array, floor: float) -> bool:
    size = np.abs(first).max(where=np.isfinite(first), initial=0)
    return bool(np.allclose(first, second, rtol=0, atol=_AGREEMENT * size + floor))
