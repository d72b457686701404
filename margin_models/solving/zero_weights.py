"""Where the optimum has w = 0, exactly that takes the place of a solver's rounding.

That w = 0 is within `tol` of the optimum is no evidence: a tiny w costs next to nothing, and still ranks the
rows. It takes multipliers that balance at w = 0. They and b come from the problem alone, so every solver ends
with the same classifier. In doubt, the solver's answer stays.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import linalg

from ..certificate.assessment import Assessment, Candidate
from ..certificate.prover import Prover
from ..conic.central_path import PathEnd, end_of_path, optimum_with
from ..conic.program import Proposal
from ..formulations import SingleModel
from ..formulations.classifier_reduction import ReducedClassifier
from ..linalg.arrays import Array, Intercept, Matrix, dense, stored
from ..problem.features import Features
from ..problem.regularisation import Regularisation
from ..solvers.monitor import Monitor
from .hinge_multipliers import (
    completed_multipliers,
    least_pressing_multipliers,
    null_intercepts,
    rows_on_the_kink,
)
from .null_model import NullModel
from .sparsity_threshold import centred_if_dense, column_sums, null_models

# A gap of tol leaves an error of about its square root in a score. This many times that may be error alone.
_SCORE_ERRORS = 30
# A matrix with more entries is not formed, or handed to a general solver, for this question alone.
_MOST_ENTRIES = 4e6
# Rounded to these decimals, the b of classes that weigh the same is 0, and those of tied classes are equal.
_DECIMALS_OF_B = 12
# The end of a central path knows b to about so many.
_DECIMALS_AT_THE_END = 6
# A classifier whose written objective is worse than that end by so many times its doubt is not followed up.
_PLAINLY = 1000


@dataclass(eq=False)
class ZeroWeights(ABC):
    """For one model along a path."""

    model: SingleModel
    features: Features

    def put_in_place(self, regularisation: Regularisation, monitor: Monitor) -> None:
        """A solver that fell short keeps its answer, unless only the proof of it did."""
        best = monitor.feasible
        if best is None or best.lower is None or monitor.certifier.direction is not None:
            return
        may_be_zero = self.model.is_conic and best.lower <= 0 <= best.upper
        if not monitor.done:
            is_near = may_be_zero or _is_near_but_for_the_proof(best, monitor.tol)
            if not is_near or monitor.budget.spent:
                return
        zero = self.optimum(regularisation, monitor, best)
        if zero is None or zero.gap is None:
            return
        if monitor.accepts(zero) or (may_be_zero and not monitor.done):
            monitor.best = zero

    @abstractmethod
    def optimum(
        self, regularisation: Regularisation, monitor: Monitor, best: Assessment
    ) -> Assessment | None:
        """The optimum, if it has w = 0. Where `best` is plainly not near that, nothing is spent."""


def zero_weights_of(model: SingleModel, features: Features) -> ZeroWeights:
    return _OfAConeProgram(model, features) if model.is_conic else _OfABuiltIn(model, features)


def _is_held_off_zero(best: Assessment, quadratic_term: float) -> bool:
    """By strong convexity, the objective's quadratic term at w − w* is at most the gap."""
    assert best.lower is not None
    return quadratic_term > 2 * (best.upper - best.lower)


def _is_near_but_for_the_proof(best: Assessment, tol: float) -> bool:
    """The room that a proof needs inside a strong penalty's cones can cost more than `tol`."""
    assert best.lower is not None
    claimed = best.candidate.upper
    is_claimed = claimed is not None and abs(claimed - best.lower) <= tol * abs(claimed)
    return is_claimed or best.within_but_for_rounding(tol)


def _may_be_error_alone(scores: Array, tol: float, unit: float = 1.0) -> bool:
    return bool(np.ptp(scores, axis=0).max() <= 2 * _SCORE_ERRORS * math.sqrt(tol) * unit)


class _OfABuiltIn(ZeroWeights):
    """Its null model, which still fits the unpenalised features, is the same all along a path."""

    _hinge_multipliers: Array | None = None
    _has_searched = False

    def optimum(
        self, regularisation: Regularisation, monitor: Monitor, best: Assessment
    ) -> Assessment | None:
        model = self.model
        assert model.loss is not None
        if model.loss.is_constraint or (model.penalty.is_ridge and _is_held_off_zero(best, best.norm**2)):
            return None
        penalised = best.u.copy()
        penalised[model.penalty.free] = 0
        if not _may_be_error_alone(self.features.scores_of(penalised), monitor.tol):
            return None
        if model.loss.smooth:
            is_optimal = not penalised.any() or self._smooth_threshold >= regularisation.C
            candidate = self._null_candidate if is_optimal else None
        else:
            candidate = self._hinge_candidate(regularisation.C, best, monitor)
        if candidate is None:
            return None
        certifier = model.certifier(self.features, regularisation)
        certifier.improve = False  # A search for the best b would put its rounding back.
        zero = certifier.assess(candidate, monitor.tol, monitor.poll)
        return zero if model.loss.smooth else replace(zero, b_interval=null_intercepts(model.data))

    @cached_property
    def _columns(self) -> Matrix | None:
        """Those whose sums are Σ α y φ(x), or vanish with it. None if there are too many."""
        model = self.model
        if not model.linear and self.features.n**2 > _MOST_ENTRIES:
            return None
        return centred_if_dense(model.data.X if model.linear else self._kernel_matrix, model.data.intercept)

    @cached_property
    def _kernel_matrix(self) -> Array:
        return dense(self.model.kernel_matrix())

    def _threshold(self, coefficients: Array) -> float:
        """The greatest C at which C times these αy show the penalised weights to be zero."""
        if self._columns is None:
            return 0.0
        penalty = self.model.penalty
        v = column_sums(self._columns, coefficients)
        is_balanced = not column_sums(np.ones((len(coefficients), 1)), coefficients).any()
        if v[penalty.free].any() or (self.model.data.intercept and not is_balanced):
            return 0.0
        return penalty.absorbed_multiple(v) if v.any() else math.inf

    @cached_property
    def _null_model(self) -> NullModel:
        return next(null_models(self.model))[1]

    @cached_property
    def _smooth_threshold(self) -> float:
        return self._threshold(self._null_model.coefficients)

    @cached_property
    def _null_candidate(self) -> Candidate | None:
        if self._null_model.separates:
            return None
        data = self.model.data
        free = self.model.penalty.free
        scores = self._null_model.scores
        columns = dense(data.X[:, free])
        centre = columns.mean(axis=0) if data.intercept else np.zeros(len(free))
        mean_score = scores.mean(axis=0) if data.intercept else np.zeros(scores.shape[1:])
        u = np.zeros((self.features.size, *scores.shape[1:]))
        if len(free):
            sizes = np.abs(columns - centre).max(axis=0)
            sizes[sizes == 0] = 1
            scaled_w = linalg.lstsq((columns - centre) / sizes, scores - mean_score, cond=1e-13)[0]
            u[free] = (scaled_w.T / sizes).T
        b = np.round(mean_score, _DECIMALS_OF_B) - centre @ u[free] + 0.0
        return Candidate(u, self.model.centred_intercept(u, b if b.ndim else float(b)))

    def _hinge_candidate(self, C: float, best: Assessment, monitor: Monitor) -> Candidate | None:
        """The solver's own multipliers often show it. If not, the best ones are sought, once for the path."""
        data = self.model.data
        at_zero = Candidate(np.zeros(self.features.size), sum(null_intercepts(data)) / 2)
        if not best.u.any():
            return replace(at_zero, alpha=best.alpha)

        def shows_it(alpha: Array | None) -> bool:
            return alpha is not None and self._threshold(alpha * data.y) >= C

        alpha: Array | None = completed_multipliers(data, data.weights if best.alpha is None else best.alpha)
        if not shows_it(alpha):
            if not self._has_searched:
                self._hinge_multipliers = self._searched(monitor)
                self._has_searched = True
            alpha = self._hinge_multipliers
        if alpha is None or not shows_it(alpha):
            return None
        return replace(at_zero, alpha=C * alpha)

    def _searched(self, monitor: Monitor) -> Array | None:
        model = self.model
        X = self._columns
        choices = np.count_nonzero(rows_on_the_kink(model.data))
        if X is None or not choices or stored(X).size > _MOST_ENTRIES:
            return None
        if not model.linear:
            factor, pivots, rank, _ = linalg.lapack.dpstrf(self._kernel_matrix, lower=True)
            if not 0 < rank < choices:  # There are more equations than multipliers to choose.
                return None
            X = np.tril(factor)[np.argsort(pivots), :rank]
        order, kinks = model.penalty.kinks((X.shape[1],))
        monitor.poll()
        return least_pressing_multipliers(model.data, X[:, order], kinks, monitor.budget.seconds_left)


class _OfAConeProgram(ZeroWeights):
    def optimum(
        self, regularisation: Regularisation, monitor: Monitor, best: Assessment
    ) -> Assessment | None:
        model = self.model
        assert best.lower is not None
        reduced = model.reduction.at(regularisation.lam)
        prover = reduced.prover
        unit = max(np.abs(best.b).max(), 1)
        if prover is None or not _may_be_error_alone(reduced.scores(best.u), monitor.tol, unit):
            return None
        columns = prover.form.primary[: model.reduction.w.size]
        if model.dual is None and _is_held_off_zero(best, self._quadratic_term(prover, columns, best)):
            return None
        end = end_of_path(prover.faces.inner, best.lower <= 0 <= best.upper, monitor.poll)
        if end is None:
            return None

        def classifier(proposal: Proposal) -> tuple[Array, Intercept]:
            point = prover.faces.lifted(proposal, monitor.poll)
            return reduced.classifier(point.x, point.z)

        def weights(proposal: Proposal) -> Array:
            u = classifier(proposal)[0]
            # Coefficients of a singular kernel need not vanish, and a single score may by chance.
            return u if model.linear else np.abs(reduced.scores(u)).max(keepdims=True)

        if not (end.is_rounding(columns) or end.vanishing(weights).all()):
            return None
        # The last columns of a singular kernel's factor are nothing but its rounding.
        if not end.is_stationary_at_zero(columns, as_one=not model.linear):
            return None
        u, b = classifier(end.last.proposal)
        u = np.zeros_like(u)
        if model.dual is None:
            return self._with_the_plainest_b(reduced, end, u, b, monitor)
        if end.vanishing(lambda proposal: np.ravel(classifier(proposal)[1])).all():
            b = 0.0
        # The bounds of a dual are those of its α, of which w is a sum that cancels.
        at_alpha = monitor.certifier.assess(Candidate(u, point=end.last.proposal), monitor.tol, monitor.poll)
        return replace(at_alpha, u=u, b=b, norm=0.0)

    def _quadratic_term(self, prover: Prover, columns: Array, best: Assessment) -> float:
        """That of w, where the objective has one that is a sum of squares."""
        form = prover.form
        curvatures = form.P.diagonal()
        if form.P.nnz > np.count_nonzero(curvatures) or not curvatures[columns].any():
            return 0.0
        w = self.model.parametrisation.entries(best.u, best.b)[: len(columns)] / form.units[columns]
        return float(curvatures[columns] @ w**2) / 2

    def _with_the_plainest_b(
        self, reduced: ReducedClassifier, end: PathEnd, u: Array, b: Intercept, monitor: Monitor
    ) -> Assessment | None:
        """b is 0 wherever that is as good: its sign would be rounding, or an accident of the path."""
        assert reduced.prover is not None
        zero_b = 0.0 * b + 0.0  # The sum has no negative zeros.
        options = [b] if reduced.finds_b_afterwards else [zero_b, np.round(b, _DECIMALS_AT_THE_END), b]
        for option in options:
            classifier = reduced.columns(self.model.parametrisation.entries(u, option))
            value = reduced.objective_of(classifier, option)
            if value is not None and end.last.objective + _PLAINLY * end.doubt < value < math.inf:
                continue
            if (point := optimum_with(end, classifier, monitor.poll)) is None:
                continue
            # The point's classifier is moved a little if it is in an equality. The second keeps it as it is.
            for candidate in (Candidate(u, point=point), Candidate(u, option)):
                zero = monitor.certifier.assess(candidate, monitor.tol, monitor.poll)
                if zero.gap is None or zero.u.any() or (option is zero_b and np.any(zero.b)):
                    continue
                if end.may_be_zero:
                    return _with_an_exact_bound(zero, reduced.prover, point, monitor)
                if zero.within(monitor.tol):
                    return zero
        return None


def _with_an_exact_bound(zero: Assessment, prover: Prover, point: Proposal, monitor: Monitor) -> Assessment:
    """No relative gap closes on an optimum of 0, unless both bounds are exactly that."""
    if zero.upper != 0:
        return zero
    lower = prover.bound_without_curvature(prover.faces.lifted(point, monitor.poll))
    return replace(zero, lower=0.0) if lower == 0 else zero
