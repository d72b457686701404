"""A user's dual in α: the coefficients are αy, and b is the multiplier of Σ αy = 0.

With the objective as a minimum, κ/2 (αy)ᵀK(αy) + …, stationarity in αᵢ reads κ yᵢ (K(αy))ᵢ + ν yᵢ + … = 0. So
the score of row i is (K(αy))ᵢ + ν/κ. That holds if the other terms stand for a loss: they take each α by
itself, or sum a class. Any other combination of α would add to the scores, and is refused.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import cvxpy as cp
import numpy as np
from cvxpy.constraints import Equality, Inequality, NonNeg, NonPos, Zero
from scipy import sparse

from ...conic.program import StandardForm
from ...linalg.arrays import Array, Matrix, dense, scale_columns
from ..expressions import OPAQUE, Evaluation, Node, Unreadable, is_euclidean_norm, is_square, kind
from .affine_coefficients import Argument, Coefficients, Role, Terms
from .row_matching import ROUNDING, TINY, are_equal, multiples

# Up to this many rows, a factor of K other than X is multiplied out, even if it is much smaller than K.
_FEW_ROWS = 3000
# A factor of K is made with a small diagonal added, so diagonals are compared only to this share.
_JITTER = 1e-6


@dataclass(frozen=True, eq=False)
class UserDual:
    alpha: cp.Variable
    y: Array
    X: Matrix  # with a kernel, its factor
    K: Callable[[], Array] | None = None  # if the function takes it

    def curvature(self, problem: cp.Problem) -> float:
        """κ, at the parameters' present values. Raises Unreadable if the problem is not of a dual's form."""
        if any(variable is not self.alpha for variable in problem.variables()):
            raise Unreadable("it has other variables too")
        coefficients = Coefficients(problem, self.alpha)
        if any(kind(node) in OPAQUE for node in coefficients.nodes):
            raise Unreadable("it has an atom that holds a problem of its own")
        objective = coefficients.objective.terms.times(
            -1.0 if isinstance(problem.objective, cp.Maximize) else 1.0
        )
        curvatures = []
        for argument in coefficients.arguments:
            if isinstance(argument.parent, Equality | Inequality | NonNeg | NonPos | Zero):
                self._require_bounds_or_sums(coefficients, argument.terms)
            elif _mixes_alphas(coefficients, argument):
                curvatures.append(self._kernel_term(coefficients, argument, objective))
        if len(curvatures) != 1 or not curvatures[0] > 0:
            raise Unreadable("its objective does not have the term (αy)ᵀK(αy) once")
        slopes = dense(coefficients.of_weights(_at_present(coefficients, objective)))
        if np.ptp(slopes) > ROUNDING * np.abs(slopes).max() or slopes.max() > 0:
            raise Unreadable("its linear term is not Σ α")
        return curvatures[0]

    def _require_bounds_or_sums(self, coefficients: Coefficients, terms: Terms) -> None:
        rows = sparse.csr_array(coefficients.of_weights(_at_present(coefficients, terms)))
        rows.eliminate_zeros()
        is_sum = np.diff(rows.indptr) > 1
        bounds = rows[~is_sum]
        signs = np.sign(bounds.data) * self.y[bounds.indices]
        if len(np.unique(self.y[bounds.indices])) == 2 and np.ptp(signs) == 0:
            raise Unreadable("its bounds are on αy, and not on α")
        for place in np.flatnonzero(is_sum):
            row = dense(rows[[place]])[0]
            if np.ptp(row[self.y > 0]) or np.ptp(row[self.y < 0]):
                raise Unreadable("a constraint is neither a bound on α, nor on the sums of the classes")

    def _kernel_term(self, coefficients: Coefficients, argument: Argument, objective: Terms) -> float:
        """κ, if the objective holds this argument as κ/2 (αy)ᵀK(αy) and some squares of single α."""
        atom = argument.parent
        weight = _weight_of_squares(coefficients, atom, _at_present(coefficients, objective))
        terms = argument.terms
        if weight is not None and coefficients.in_weights(terms).all():
            terms = _at_present(coefficients, terms)
            if kind(atom) != "QuadForm" and (factor := self._multiple_of_w(coefficients, terms)):
                return 2 * weight * factor**2
            A = scale_columns(coefficients.of_weights(terms), self.y)
            matrix = Evaluation({})(atom.args[1]) if kind(atom) == "QuadForm" else None
            if (multiple := self._multiple_of_the_kernel(A, matrix)) is not None:
                return 2 * weight * multiple
        raise Unreadable(f"its {kind(atom)} combines several α, and is not the term (αy)ᵀK(αy)")

    def _multiple_of_w(self, coefficients: Coefficients, terms: Terms) -> float | None:
        """The factor by which the terms are Xᵀ(αy). It needs no matrix as large as K."""
        found = coefficients.as_one_product(terms)
        if not found or not np.array_equal(found[1], np.arange(self.X.shape[1])) or np.ptp(terms.values):
            return None
        rows, alphas = found[0].left.T, found[0].right
        places = np.arange(len(self.y))
        if rows.shape != self.X.shape or not np.array_equal(
            [alphas.entries, alphas.columns - 1], [places] * 2
        ):
            return None
        rows = sparse.csr_array(rows) if sparse.issparse(rows) else rows
        if are_equal(rows, self.X):
            factors: Array | None = np.ones(len(places))
        else:
            factors = multiples(rows.__getitem__, self.X, places)
        if factors is None:
            return None
        shown = (factors * alphas.values * self.y)[~np.isnan(factors)]
        is_uniform = len(shown) and np.ptp(shown) <= ROUNDING * abs(shown[0])
        return float(shown[0] * terms.values[0]) if is_uniform else None

    def _multiple_of_the_kernel(self, A: Matrix, matrix: Matrix | None) -> float | None:
        """Of AᵀA, or of Aᵀ matrix A."""
        if len(self.y) > max(A.shape[0], _FEW_ROWS):
            return None
        if matrix is None:
            gram, sizes = dense(A.T @ A), dense(abs(A).T @ abs(A))
        else:
            gram, sizes = dense(A.T @ matrix @ A), dense(abs(A).T @ abs(matrix) @ abs(A))
        for K, own_sizes in self._kernel_matrices():
            if (multiple := _multiple(gram, sizes, K, own_sizes)) is not None:
                return multiple
        return None

    def _kernel_matrices(self) -> Iterator[tuple[Array, Array]]:
        """As the function may have come by it, each with the sizes that its rounding is in proportion to."""
        if self.K is not None:
            K = self.K()
            yield K, np.abs(K)
        yield dense(self.X @ self.X.T), dense(abs(self.X) @ abs(self.X).T)

    def balancing_rows(self, form: StandardForm) -> Array:
        """For each row of the standard form, its coefficient of Σ αy.

        A row has one if it treats all of a class alike. So the sums of each class may be fixed apart, too.
        """
        columns = form.primary[: len(self.y)]
        linear = form.cones.zero + form.cones.nonneg
        smaller_class = max(min(np.bincount(self.y > 0)), 1)
        rows = np.flatnonzero(np.diff(form.A.indptr)[:linear] >= smaller_class)
        curved = form.P.diagonal() != 0
        curved[columns] = False
        # The others define the argument of the quadratic term, in which a column of X may be constant.
        rows = rows[abs(form.A[rows]) @ curved == 0]
        rows = rows[(np.diff(form.A[rows][:, columns].indptr) > 1) | (rows < form.cones.zero)]
        entries = dense(form.A[rows][:, columns]) / form.units[columns]
        positive = entries[:, self.y > 0]
        negative = entries[:, self.y < 0]
        alike = (np.ptp(positive, axis=1) == 0) & (np.ptp(negative, axis=1) == 0)
        coefficients = alike * (positive[:, 0] - negative[:, 0]) / 2
        return np.bincount(rows, weights=coefficients, minlength=len(form.b))


def _at_present(coefficients: Coefficients, terms: Terms) -> Terms:
    """With the parameters' values multiplied in."""
    values = np.array([np.sum(Evaluation({})(each)) for each in coefficients.parameters], float)
    with np.errstate(all="ignore"):
        return replace(
            terms, values=terms.values * (values**terms.powers).prod(axis=1), powers=0 * terms.powers
        )


def _mixes_alphas(coefficients: Coefficients, argument: Argument) -> bool:
    terms = argument.terms.where(coefficients.in_weights(argument.terms))
    if kind(argument.parent) == "QuadForm" or (coefficients.roles[terms.columns] == Role.PRODUCT).any():
        return True
    if len(terms.columns) and isinstance(argument.parent, cp.Expression) and argument.parent.is_affine():
        return True
    return bool(((np.diff(terms.entries) == 0) & (np.diff(terms.columns) != 0)).any())


def _weight_of_squares(coefficients: Coefficients, atom: Node, objective: Terms) -> float | None:
    """The objective's factor of this quad_form, or of the sum of the squares of this atom's argument."""
    divisor = 1.0
    is_length = kind(atom) in ("abs", "norm1") and atom.args[0].size == 1
    if is_length or is_euclidean_norm(atom):
        # It is the square of the norm that must be found.
        users = _users(coefficients, atom)
        if len(users) != 1 or not is_square(users[0].parent) or len(users[0].terms.columns) != 1:
            return None
        if np.isin(coefficients.terms(atom).columns, objective.columns).any():
            return None
        divisor = _at_present(coefficients, users[0].terms).values[0] ** -2
        atom = users[0].parent
    elif kind(atom) == "quad_over_lin" and atom.args[1].is_constant():
        divisor = float(np.sum(Evaluation({})(atom.args[1])))
    elif not (is_square(atom) or (kind(atom) == "QuadForm" and not atom.args[1].parameters())):
        return None
    columns = coefficients.terms(atom).columns
    weights = np.bincount(objective.columns, objective.values, len(coefficients.roles))[columns]
    return None if np.ptp(weights) or _users(coefficients, atom) else float(weights[0] / divisor)


def _users(coefficients: Coefficients, atom: Node) -> list[Argument]:
    """The arguments of constraints and of other atoms that hold this atom."""
    columns = coefficients.terms(atom).columns
    return [each for each in coefficients.arguments if np.isin(each.terms.columns, columns).any()]


def _multiple(gram: Array, sizes: Array, K: Array, own_sizes: Array) -> float | None:
    """`gram` may be a multiple of K, or K with a diagonal added. Only entries off it tell the two apart."""
    ratio = float(np.trace(gram) / (np.trace(K) or 1))
    is_proportional = np.allclose(np.diagonal(gram), ratio * np.diagonal(K), rtol=_JITTER, atol=0)
    for multiple in (1.0, ratio) if is_proportional else (1.0,):
        tolerance = ROUNDING * (sizes + multiple * own_sizes) + TINY
        np.fill_diagonal(tolerance, np.inf)
        is_shown = (multiple * np.abs(K) * _JITTER > tolerance).any() or (
            is_proportional and abs(ratio - 1) <= _JITTER
        )
        if is_shown and (np.abs(gram - multiple * K) <= tolerance).all():
            return multiple
    return None
