"""Exact changes of variables that make a problem easy for a general solver, each with its way back.

The rows are centred (b absorbs it), a kernel becomes explicit features, each column is divided by its
spread, and the objective by its expected size. The formulation's own text is then written on the result.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import cvxpy as cp
import numpy as np
from scipy import sparse

from ..certificate.assessment import Candidate, Solution
from ..formulations import BuiltIn, Formulation
from ..formulations.design import DesignMatrix, Variables, at_lambda, without_values
from ..formulations.expressions import Evaluation
from ..formulations.plain_problem import PlainProblem, Solvable
from ..linalg.arrays import Array, Matrix, column_moments, scale_columns, scale_rows
from ..problem.kernel_matrix import spectrum
from ..problem.regularisation import Regularisation, power_of_ten

# λ may move this many decades before the scales chosen for it are chosen afresh.
_DECADES = 2.5


@dataclass(frozen=True, eq=False)
class SolverInput:
    """A cvxpy problem as a solver gets it, and the way from its solution back to candidates."""

    formulation: Formulation
    candidates: Callable[[Regularisation], list[Candidate]]
    at: Regularisation | None = None  # the λ that its scales were chosen for
    has_lambda: bool = True

    def suits(self, regularisation: Regularisation) -> bool:
        return (
            self.at is None
            or self.at == regularisation
            or abs(self.at.log10_lam - regularisation.log10_lam) <= _DECADES
        )

    def set_to(self, regularisation: Regularisation) -> AbstractContextManager[None]:
        if not self.has_lambda:
            return without_values(self.formulation.problem)
        moved = 0.0 if self.at in (None, regularisation) else regularisation.log10_lam - self.at.log10_lam
        return at_lambda(
            self.formulation.problem, regularisation.lam if self.at is None else power_of_ten(moved)
        )


def _classifier(written: Formulation) -> tuple[Array | None, Any]:
    w = None if written.w is None or written.w.value is None else np.ravel(written.w.value, order="F")
    b = np.ravel(0.0 if written.b is None or written.b.value is None else written.b.value)
    return w, b if len(b) > 1 else float(b[0])


def _readings(
    model: BuiltIn, written: Formulation, u: Array | None, b: float, size: float
) -> list[Candidate]:
    """At the optimum 2w = Σ μ y x, so α is half the multiplier μ of the margins' constraint."""
    problem = written.problem
    dual = model.solves_for is Variables.ALPHA
    alpha = None
    if dual:
        alpha = problem.var_dict["alpha"].value
    elif problem.constraints and not model.factory.any_separator:
        mu = problem.constraints[0].dual_value
        alpha = None if mu is None else np.ravel(mu) / 2
    readings = [] if u is None else [Candidate(u, b, None if alpha is None else size * alpha)]
    if alpha is None or (model.linear and readings):
        return readings
    signed = size * np.maximum(alpha, 0) * model.data.y
    from_alpha = model.linear_features.combine(signed) if model.linear else signed
    return [Candidate(from_alpha, b, size * alpha, dual), *readings]


def as_written(model: Solvable, held: tuple[int, ...] = ()) -> SolverInput:
    """`held` are entries of a free b, which are held at 0."""
    if isinstance(model, BuiltIn):
        return _built_in_as_written(model)
    if isinstance(model, PlainProblem):
        written = Formulation(model.problem)
    else:
        written = model.written if model.is_conic else model.write()
    constraints = written.problem.constraints
    pins = [cp.vec(written.b, order="F")[entry] == 0 for entry in held]
    # A problem of its own keeps the solver's cache and status away from the user's.
    problem = cp.Problem(written.problem.objective, [*constraints, *pins])
    written = replace(written, problem=problem)

    def candidates(_: Regularisation) -> list[Candidate]:
        values = {variable.id: variable.value for variable in problem.variables()}
        duals = tuple(constraint.dual_value for constraint in constraints)
        sign = -1 if isinstance(problem.objective, cp.Maximize) else 1
        answer = Candidate(upper=sign * float(problem.objective.value), solution=Solution(values, duals))
        if isinstance(model, PlainProblem):
            return [answer]
        # A variable of w or b that the problem leaves out is 0.
        w, b = (
            np.ravel(0.0 if part is None else Evaluation(values)(part), "F")
            for part in (written.w, written.b)
        )
        u, b = model.parametrisation.classifier(np.r_[w * model.dual.y if model.dual else w, b])
        return [replace(answer, u=u, b=model.centred_intercept(u, b), entries=np.r_[w, b])]

    return SolverInput(written, candidates, has_lambda=not isinstance(model, PlainProblem))


def _built_in_as_written(model: BuiltIn) -> SolverInput:
    written = model.write()

    def candidates(_: Regularisation) -> list[Candidate]:
        w, b = _classifier(written)
        u = None if w is None else model.parametrisation.classifier(np.r_[w, b])[0]
        return _readings(model, written, u, b if u is None else model.centred_intercept(u, b), size=1.0)

    return SolverInput(written, candidates)


@dataclass(frozen=True, eq=False)
class _Features:
    """Explicit features. The scores `centred @ w` are the model's `features.scores(back(w)) − mean·w`."""

    centred: Matrix
    mean: Array
    back: Callable[[Array], Array]


class Conditioner:
    def __init__(self, model: BuiltIn) -> None:
        self.model = model

    @cached_property
    def features(self) -> _Features:
        intercept = self.model.data.intercept
        if self.model.linear:
            X = self.model.linear_features.X
            # Centring would fill in the zeros, and sparsity is worth more to a solver than centring.
            if sparse.issparse(X) or np.count_nonzero(X) < X.size / 3:
                return _Features(sparse.csr_array(X), np.zeros(X.shape[1]), lambda w: w)
            mean = X.mean(axis=0) * intercept
            return _Features(X - mean, mean, lambda w: w)
        K = self.model.kernel_matrix()
        row_means = K.mean(axis=0) * intercept
        values, vectors = spectrum(K - row_means - row_means[:, None] + row_means.mean())
        to_coefficients = vectors / np.sqrt(np.where(values > 0, values, np.inf))
        to_coefficients -= to_coefficients.mean(axis=0) * intercept
        return _Features(
            vectors * np.sqrt(values), row_means @ to_coefficients, lambda w: to_coefficients @ w
        )

    @cached_property
    def mean_squares(self) -> Array:
        mean, variance = column_moments(self.features.centred)
        return variance + mean**2

    def first_size(self, regularisation: Regularisation) -> float:
        """The objective of w = 0 or, for the hard margin, of a w that is of ordinary size in each column."""
        data = self.model.data
        if not self.model.loss.is_constraint:
            return regularisation.loss_weight * 2 * float(np.bincount(data.y > 0, data.weights).min())
        return 10 / float(self.mean_squares.sum() or 1)

    def _spread(self, strength: float) -> Array:
        """Each column's, or what a penalty of this strength asks of the column, where that is more."""
        penalty = self.model.penalty
        _, curvature = penalty.smooth_derivatives(np.zeros(len(self.mean_squares)))
        kinks = penalty.term.kink * (1.0 if penalty.factors is None else penalty.factors)
        return np.sqrt(self.mean_squares + curvature * strength + (kinks * strength) ** 2)

    def pose(self, regularisation: Regularisation, size: float) -> SolverInput:
        model = self.model
        data = model.data
        features = self.features
        hard = model.loss.is_constraint
        penalty = regularisation.penalty_weight / size
        weights = data.weights if hard else data.weights * (regularisation.loss_weight / size)
        if model.solves_for is Variables.ALPHA:
            factors = np.full(len(features.mean), np.sqrt(size))
        else:
            spread = self._spread(penalty / (100 if hard else min(weights.sum(), 100)))
            factors = 1 / np.where(spread > 0, spread, 1)
        signed = scale_rows(data.y, scale_columns(features.centred, factors))
        to_w = sparse.diags_array(factors)
        design = DesignMatrix(signed, data.y, weights, data.intercept, model.solves_for, to_w, penalty)
        written = model.factory.text(design, model.loss, model.penalty)

        def candidates(_: Regularisation) -> list[Candidate]:
            v, b = _classifier(written)
            u = None
            if v is not None:
                u = features.back(factors * v)
                b -= float(features.mean @ (factors * v))
            return _readings(model, written, u, b, size)

        return SolverInput(written, candidates, regularisation)
