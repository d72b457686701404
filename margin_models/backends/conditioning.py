"""Exact changes of variables that make a problem easy for a general solver, each with its way back.

The rows are centred (b absorbs it), a kernel becomes explicit features, each column is divided by its
spread, and the objective by its expected size. The formulation's own text is then written on the result.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from ..certificate import Candidate
from ..formulations import Formulation, Model
from ..formulations.model import BuiltIn
from ..formulations.program import Program, Rows, Unknown, set_lambda
from ..gram import spectrum
from ..numerics.arrays import Array, Matrix, column_moments, scale_columns, scale_rows
from ..strength import Strength, power_of_ten

# λ may move this many decades before the scales chosen for it are chosen afresh.
_DECADES = 2.5


@dataclass(frozen=True, eq=False)
class Posed:
    """A cvxpy problem as a solver gets it, and the way from its solution back to candidates."""

    formulation: Formulation
    candidates: Callable[[Strength], list[Candidate]]
    at: Strength | None = None  # the λ that its scales were chosen for

    def suits(self, strength: Strength) -> bool:
        return (
            self.at is None or self.at == strength or abs(self.at.log10_lam - strength.log10_lam) <= _DECADES
        )

    def set(self, strength: Strength) -> None:
        moved = 0.0 if self.at in (None, strength) else strength.log10_lam - self.at.log10_lam
        set_lambda(self.formulation.problem, strength.lam if self.at is None else power_of_ten(moved))


def _solution(written: Formulation) -> tuple[Array | None, float, Array | None]:
    """The values of w, b and α. At the optimum 2w = Σ μ y x, so α is half the constraint's multiplier μ."""
    w = None if written.w is None or written.w.value is None else np.ravel(written.w.value)
    b = 0.0 if written.b is None or written.b.value is None else float(np.ravel(written.b.value)[0])
    alpha = None
    if isinstance(written, Program) and written.alpha is not None:
        alpha = written.alpha.value
    elif (
        isinstance(written, Program)
        and written.margins is not None
        and written.margins.dual_value is not None
    ):
        alpha = np.ravel(written.margins.dual_value) / 2
    return w, b, alpha


def _readings(model: BuiltIn, u: Array | None, b: float, alpha: Array | None) -> list[Candidate]:
    structure = model.structure
    if alpha is None or (structure.linear and u is not None):
        return [] if u is None else [Candidate(u, b, alpha)]
    signed = np.maximum(alpha, 0) * model.data.y
    from_alpha = Candidate(structure.features.combine(signed) if structure.linear else signed, b, alpha)
    return [from_alpha] if u is None else [from_alpha, Candidate(u, b, alpha)]


def as_written(model: Model) -> Posed:
    written = model.write()
    in_coefficients = written.w is not None and written.w.name() == Unknown.COEFFICIENTS.value

    def candidates(strength: Strength) -> list[Candidate]:
        u, b, alpha = _solution(written)
        if u is not None and in_coefficients and model.kernel.name == "linear":
            u = model.data.X.T @ u
        if isinstance(model, BuiltIn):
            if u is not None and model.structure.linear:
                b = model.structure.features.offset(u, b, 1)
            return _readings(model, u, b, alpha)
        if u is None:
            return []
        upper = written.primal(u, b, strength.lam) if written.primal else written.problem.objective.value
        lower = float(written.lower_bound(strength.lam)) if written.lower_bound else None
        return [Candidate(u, b, upper=float(upper), lower=lower)]

    return Posed(written, candidates)


@dataclass(frozen=True, eq=False)
class _Features:
    """Explicit features. The scores `centred @ w` are the model's `space.scores(back(w)) − mean·w`."""

    centred: Matrix
    mean: Array
    back: Callable[[Array], Array]


class Conditioner:
    def __init__(self, model: BuiltIn) -> None:
        self.model = model

    @cached_property
    def features(self) -> _Features:
        structure, intercept = self.model.structure, self.model.data.intercept
        if structure.linear:
            X = structure.features.X
            # Centring would fill in the zeros, and sparsity is worth more to a solver than centring.
            if sparse.issparse(X) or np.count_nonzero(X) < X.size / 3:
                return _Features(sparse.csr_array(X), np.zeros(X.shape[1]), lambda w: w)
            mean = X.mean(axis=0) * intercept
            return _Features(X - mean, mean, lambda w: w)
        K = structure.kernel_matrix()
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

    def first_size(self, strength: Strength) -> float:
        """The objective of w = 0 or, for the hard margin, of a w that is of ordinary size in each column."""
        data = self.model.data
        if not self.model.structure.hard:
            return strength.loss_weight * 2 * float(np.bincount(data.y > 0, data.weights).min())
        return 10 / float(self.mean_squares.sum() or 1)

    def pose(self, strength: Strength, size: float) -> Posed:
        model, data, features = self.model, self.model.data, self.features
        hard = model.structure.hard
        penalty = strength.penalty_weight / size
        weights = data.weights if hard else data.weights * (strength.loss_weight / size)
        if model.unknown is Unknown.ALPHA:
            factors, root = np.full(len(features.mean), np.sqrt(size)), None
        else:
            # A column must be scaled by what the penalty asks of it where that is more than its spread.
            spread = np.sqrt(self.mean_squares + penalty / (100 if hard else min(weights.sum(), 100)))
            factors = 1 / np.where(spread > 0, spread, 1)
            root = sparse.diags_array(factors * np.sqrt(penalty))
        signed = scale_rows(data.y, scale_columns(features.centred, factors))
        written = model.text.write(
            Rows(signed, data.y, weights, data.intercept, model.unknown, root), model.structure.loss
        )

        def candidates(_: Strength) -> list[Candidate]:
            v, b, alpha = _solution(written)
            u = None if v is None else features.back(factors * v)
            b -= 0.0 if v is None else float(features.mean @ (factors * v))
            return _readings(model, u, b, None if alpha is None else size * alpha)

        return Posed(written, candidates, strength)
