"""A problem restated, so that cvxpy reduces it exactly and leaves room for a proof.

cvxpy rounds exponents, drops the small pivots of a `quad_form`, and takes a slightly indefinite matrix for a
convex one. Such atoms are written in another way. Where there is no other way, the problem gets no bound.
"""

from collections.abc import Callable
from functools import cache

import cvxpy as cp
import numpy as np
from cvxpy.atoms.affine.affine_atom import AffAtom
from cvxpy.atoms.affine.wraps import nonneg_wrap, nsd_wrap
from cvxpy.constraints import Inequality
from scipy import sparse

from ..linalg.arrays import Matrix
from ..linalg.semidefinite import is_semidefinite, root_from_below
from .expressions import (
    OPAQUE,
    Evaluation,
    Node,
    children,
    is_square,
    kind,
    nodes_of,
    with_arguments,
    with_exact_exponent,
)

# Besides the affine atoms, those whose reduction we have read and found to be exact.
_EXACT = OPAQUE | {
    *("abs", "cummax", "dotsort", "max", "maximum", "min", "minimum", "norm1", "norm_inf", "sum_largest"),
    *("huber", "HuberAtom", "HuberPerspectiveAtom", "quad_over_lin", "QuadForm"),
    *("GeoMean", "GeoMeanApprox", "Pnorm", "PnormApprox", "Power", "PowerApprox"),
    *("entr", "exp", "kl_div", "log", "log1p", "log_sum_exp", "logistic", "rel_entr", "xexp"),
    *("lambda_max", "lambda_sum_largest", "log_det", "MatrixFrac", "normNuc", "sigma_max", "tr_inv"),
    *("Equality", "Inequality", "NonNeg", "NonPos", "Zero"),
    *("ExpCone", "PowCone3D", "PowConeND", "PSD", "RSOC", "SOC", "Minimize", "Maximize", "Problem"),
}
# These are no atoms, but fits that cvxpy makes of others.
_FITS: dict[str, Callable[[cp.Expression], cp.Expression]] = {
    "log_normcdf": cp.log_normcdf,
    "loggamma": cp.loggamma,
}


class ExactRestatement:
    """The problem shares the variables of the one that was written, and its constraints keep their order."""

    def __init__(self, written: cp.Problem) -> None:
        self.obstacle = ""  # why no bound can be proven
        self.reads_parameters = False  # It holds only for their present values.
        self._known: dict[tuple[int, bool], Node] = {}
        self._constants = Evaluation({})
        self._added: list[cp.Constraint] = []
        self._bottlenecks = _bottlenecks(written)
        objective = self._restated(written.objective, in_objective=True)
        constraints = [self._restated(constraint, in_objective=False) for constraint in written.constraints]
        self.problem = cp.Problem(objective, [*constraints, *self._added])
        if self._known and not self.problem.is_dcp():
            self._decline("With its exact exponents the problem is not convex by cvxpy's rules.")
            self.problem = cp.Problem(written.objective, written.constraints)

    def _decline(self, reason: str) -> None:
        self.obstacle = self.obstacle or reason

    def _restated(self, node: Node, in_objective: bool) -> Node:
        """`in_objective`: only affine atoms lie between it and the objective."""
        key = id(node), in_objective
        if key not in self._known:
            self._known[key] = self._rewritten(node, in_objective)
        return self._known[key]

    def _rewritten(self, node: Node, in_objective: bool) -> Node:
        if not children(node):
            if fit := _fit_that_holds(node):
                self._decline(f"cvxpy has only a rough fit for {fit}, and solves another problem.")
            return node
        if not (isinstance(node, AffAtom) or _is_exact(node) or not node.variables()):
            self._decline(f"cvxpy's reduction of {kind(node)} is not known to be exact.")
        if kind(node) in OPAQUE or isinstance(node, cp.Problem):
            if any(self._restated(child, in_objective=False) is not child for child in children(node)):
                self._decline(f"Inside {kind(node)} there is an atom that cvxpy does not reduce exactly.")
            return node
        stays_linear = in_objective and (isinstance(node, AffAtom) or kind(node) in ("Minimize", "Maximize"))
        is_a_bottleneck = id(node) in self._bottlenecks
        node = with_arguments(node, [self._restated(argument, stays_linear) for argument in node.args])
        if is_a_bottleneck:
            return self._as_a_variable(node)
        if kind(node) == "Inequality":
            return self._without_vanishing_squares(node)
        if isinstance(node, AffAtom) or kind(node) == "Equality" or not node.variables():
            return node
        match kind(node):
            case "QuadForm":
                return self._quad_form(node, in_objective)
            case "dotsort":
                return self._dotsort(node)
            case "GeoMeanApprox" if with_exact_exponent(node) is not node and node.is_scalar():
                return self._geometric_mean(with_exact_exponent(node))
            case "sum_largest" if node.k * node.size >= node.args[0].size:
                return cp.sum(node.args[0], axis=node.axis, keepdims=node.keepdims)
        return with_exact_exponent(node)

    def _value(self, constant: cp.Expression) -> Matrix:
        self.reads_parameters |= bool(constant.parameters())
        return self._constants(constant)

    def _as_a_variable(self, product: Node) -> Node:
        variable = cp.Variable(product.shape)
        self._added.append(variable == product)
        return variable

    def _quad_form(self, atom: Node, in_objective: bool) -> Node:
        """The objective takes the matrix as it is. Elsewhere a cone needs its root."""
        x, matrix = atom.args
        if x.is_complex() or matrix.is_complex():
            self._decline("cvxpy's reduction of a complex quad_form is not known to be exact.")
            return atom
        sign = 1 if atom.is_atom_convex() else -1
        S = sign * _symmetric(self._value(matrix))
        if not is_semidefinite(S):
            self._decline("The matrix of a quad_form is indefinite, so the problem is not quite convex.")
            return atom
        if in_objective and x.is_affine():
            return atom
        if not x.is_affine():
            self._decline("cvxpy's reduction of a quad_form of a convex term is not known to be exact.")
            return atom
        return sign * cp.sum_squares(root_from_below(S) @ cp.vec(x, order="F"))

    def _dotsort(self, atom: Node) -> Node:
        """The dual of assigning weights to entries. cvxpy's own is flat along one direction."""
        x = cp.vec(atom.args[0], order="F")
        weights = np.ravel(self._value(atom.args[1]))
        levels, counts = np.unique(np.pad(weights, (0, x.size - len(weights))), return_counts=True)
        entries = cp.Variable(x.size)
        total = cp.sum(entries)
        self._added.append(levels[0] * x <= entries)
        if len(levels) > 1:
            prices = cp.Variable(len(levels) - 1)
            total += counts[1:] @ prices
            self._added.append(cp.outer(x, levels[1:]) <= entries[:, None] + prices[None, :])
        # The atoms around it may need its sign, which the best values of these variables give it.
        return nonneg_wrap(total) if atom.is_nonneg() else total

    def _geometric_mean(self, atom: Node) -> Node:
        """A chain of means of two. Clarabel's cone for a mean of many often fails."""
        entries = cp.vec(atom._aligned_arg(), order="F")
        bounds = cp.Variable(entries.size)
        self._added.append(bounds <= entries)
        means = cp.hstack([bounds[:1], cp.Variable(entries.size - 1)])
        shares = (atom.w / np.cumsum(atom.w))[1:]
        self._added.append(cp.PowCone3D(bounds[1:], means[:-1], means[1:], shares))
        return nonneg_wrap(means[-1])

    def _without_vanishing_squares(self, constraint: Node) -> Node:
        """‖x‖² ≤ 0 has no multiplier, where ‖x‖ ≤ 0 has."""
        smaller, greater = constraint.args
        if smaller.is_affine() or greater.variables() or (root := _unsquared(smaller)) is smaller:
            return constraint
        return constraint if np.any(self._value(greater)) else Inequality(root, greater)


def _bottlenecks(problem: cp.Problem) -> set[int]:
    """The ids of products like Xᵀa, where the problem has one that is widened again, as in X(Xᵀa).

    cvxpy would multiply the two matrices out. The rounded XXᵀ has full rank, which makes it another problem.
    """
    nodes = list(nodes_of(problem))
    widened = {
        variable.id
        for outer in nodes
        if (factor := _variable_factor(outer)) is not None and outer.size > factor.size
        for inner in nodes_of(factor)
        if _narrows(inner)
        for variable in inner.variables()
    }
    if not widened:
        return set()
    inside_opaque = {id(inner) for node in nodes if kind(node) in OPAQUE for inner in nodes_of(node)}
    return {
        id(node)
        for node in nodes
        if _narrows(node) and any(variable.id in widened for variable in node.variables())
    } - inside_opaque


def _variable_factor(node: Node) -> Node | None:
    """Of a product of a real matrix and an affine expression."""
    if kind(node) != "MulExpression" or not node.is_affine() or node.is_complex():
        return None
    return next((factor for factor in node.args if not factor.is_constant()), None)


def _narrows(node: Node) -> bool:
    """A product that has a sign is left alone, since the atoms around it may need that."""
    factor = _variable_factor(node)
    return factor is not None and node.size < factor.size and not (node.is_nonneg() or node.is_nonpos())


def _unsquared(term: Node) -> Node:
    """A term that is at most 0 where this one is, with lengths in place of its squares."""
    if not term.is_nonneg():
        return term
    if kind(term) == "quad_over_lin" and term.args[1].is_constant() and term.is_scalar():
        return cp.norm1(cp.vec(term.args[0], order="F"))
    if is_square(term):
        return cp.abs(term.args[0])
    if isinstance(term, AffAtom) and all(argument.is_nonneg() for argument in term.args):
        return with_arguments(term, [_unsquared(each) if each.variables() else each for each in term.args])
    return term


def _is_exact(atom: Node) -> bool:
    return kind(atom) in _EXACT or (kind(atom) == "von_neumann_entr" and not atom.quad_approx)


def _symmetric(matrix: Matrix) -> Matrix:
    matrix = sparse.csr_array(matrix) if sparse.issparse(matrix) else np.atleast_2d(matrix)
    return (matrix + matrix.T) / 2


def _fit_that_holds(leaf: Node) -> str | None:
    """A fit is known by a constant that nobody else would write."""
    if not isinstance(leaf, cp.Constant) or not 0 < leaf.size <= 64:
        return None
    return _telltale_constants().get(float(abs(leaf.value).max()))


@cache
def _telltale_constants() -> dict[float, str]:
    telltales = {}
    for name, fit in _FITS.items():
        sizes = [float(abs(constant.value).max()) for constant in fit(cp.Variable()).constants()]
        telltales[max(size for size in sizes if size != round(size, 3))] = name
    return telltales


def admit_semidefinite_matrices(problem: cp.Problem) -> None:
    """Tell cvxpy which matrices of `quad_form` are semidefinite. Its test rejects most kernel matrices."""
    for node in nodes_of(problem):
        if kind(node) != "QuadForm":
            continue
        matrix = node.args[1]
        if matrix.parameters() or matrix.is_complex() or kind(matrix) in ("psd_wrap", "nsd_wrap"):
            continue
        symmetric = _symmetric(matrix.value)
        if is_semidefinite(symmetric):
            node.args[1] = cp.psd_wrap(matrix)
        elif is_semidefinite(-symmetric):
            node.args[1] = nsd_wrap(matrix)
