"""The certificate of every built-in model: the primal at the classifier, the dual at feasible multipliers."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ..linalg.arrays import Array
from ..problem.features import LinearFeatures, Poll
from ..problem.kernels import Kernel
from ..problem.labelling import Shortfall
from ..problem.losses import Hard
from ..problem.problem import Problem
from ..problem.risk import Risk
from .assessment import Assessment, Candidate, Certifier
from .fenchel_bounds import DualPoint, feasible, least_gain, lower_bound, upper_bound
from .free_features import exactly_balanced, on_every_row
from .witnesses import SignedRows, decide_separation, receding_direction, widest_direction

# Where ln C exceeds the least margin by this much, objective / λ is too large to work with.
_OVERFLOWING = 150
# A row whose multiplier is below this share of the greatest may be receding.
_RECEDING = 1e-11

BoundedScores = tuple[Array, Array | float]


@dataclass(frozen=True, eq=False)
class RecedingDirection(Assessment):
    separated: Array = field(kw_only=True)  # True where its margin is above 0. The others are 0.


@dataclass(eq=False)
class Fenchel(Certifier):
    problem: Problem
    kernel: Kernel
    unit_norm: bool = False  # the classifier is reported with ‖w‖ = 1
    any_separator: bool = False  # there is nothing to minimise

    def assess(self, candidate: Candidate, tol: float, poll: Poll) -> Assessment:
        candidate = self._at_no_cost(candidate) or candidate
        quick = self._assess(candidate, tol, poll, accurately=False)
        hidden_separator = quick.upper == math.inf and quick.margins is not None and quick.margins.min() > 0
        if quick.within(tol) or not (quick.within_but_for_rounding(tol) or hidden_separator):
            return quick
        return self._assess(candidate, tol, poll, accurately=True)

    def look_for_witness(self, hint: Array | None, poll: Poll) -> None:
        if self.problem.loss.is_constraint and self.separation.separable is None:
            self.separation = decide_separation(self.problem, self.kernel, hint, poll)

    def look_for_direction(self, hint: Assessment | None, poll: Poll) -> None:
        problem = self.problem
        if len(self.unpenalised) == 0 or not problem.loss.is_likelihood:
            return
        start = None if hint is None else Candidate(hint.u, problem.features.offset(hint.u, hint.b, 1))
        if found := receding_direction(problem, self.unpenalised, start, poll):
            self.direction = self._direction(*found)

    def joined(self, first: RecedingDirection, second: RecedingDirection) -> RecedingDirection:
        """`second` is for what `first` leaves. With enough of the first, their sum separates what both do."""
        features = self.problem.features
        labelling = self.problem.labelling
        ahead, behind = (
            labelling.margins(features.scores_of(each.u) + features.offset(each.u, each.b, 1))[
                first.separated
            ]
            for each in (first, second)
        )
        share = 1 + 2 * np.max(-behind / np.where(ahead > 0, ahead, np.inf), initial=0)
        u = share * first.u + second.u
        norm = np.linalg.norm(u)
        b = features.offset(u, share * first.b + second.b, 1)
        separated = first.separated.copy()
        if labelling.y.shape == separated.shape:  # With two classes, the second has only the rows left.
            separated[~separated] = second.separated
        else:
            separated |= second.separated
        return self._direction(Candidate(u / norm, b / norm), separated)

    def widest(self, direction: RecedingDirection, poll: Poll) -> RecedingDirection | None:
        """One that separates the same margins. As it is first found, a direction may graze some of them."""
        found = widest_direction(self.problem, self.unpenalised, direction.separated, poll)
        return None if found is None else self._direction(found, direction.separated)

    @property
    def unpenalised(self) -> Array:
        problem = self.problem
        return (
            np.arange(problem.features.size) if problem.regularisation.unpenalised else problem.penalty.free
        )

    def _direction(self, centred: Candidate, separated: Array) -> RecedingDirection:
        b = self.problem.features.offset(centred.u, centred.b, -1)
        b = b - self.problem.labelling.shared(b)
        return RecedingDirection(centred, centred.u, b, 0.0, math.inf, separated=separated)

    def settled_by(self, best: Assessment | None, tol: float) -> bool:
        separates = best is not None and math.isfinite(best.upper)
        return (self.any_separator and separates) or super().settled_by(best, tol)

    def _assess(self, candidate: Candidate, tol: float, poll: Poll, accurately: bool) -> Assessment:
        problem = self.problem
        scores = problem.features.bounded_scores(candidate.u, accurately)
        if self._overflows(candidate, scores[0]):
            return self._in_units_of_the_loss(candidate, scores, tol, poll)
        primal = upper_bound(problem, problem.risk, 1.0, candidate, scores, self.improve, self.unit_norm)
        if problem.regularisation.weighs_penalty:
            primal = replace(primal, per_lambda=True)
        best = primal
        for proposal in self._multipliers(primal, poll):
            dual = self._dual_point(proposal, poll, accurately)
            if best.lower is None or dual.lower > best.lower:
                best = self._with_lower_bound(primal, dual)
            if best.within(tol) or not math.isfinite(primal.upper):
                return best
        if self._has_a_negligible_penalty(primal, tol):
            # The optimum without the penalty lies below this one, and is then a close bound.
            by_the_loss = self._in_units_of_the_loss(candidate, scores, tol, poll)
            return by_the_loss if by_the_loss.within(tol) else best
        return best

    def _with_lower_bound(self, primal: Assessment, dual: DualPoint) -> Assessment:
        alpha = dual.alpha
        if self.unit_norm and math.isfinite(primal.upper):
            alpha = alpha / math.sqrt(primal.upper)
        return replace(
            primal,
            alpha=self.problem.labelling.by_class(alpha),
            lower=dual.lower,
            find_allowance=lambda: primal.allowance + dual.find_allowance(),
        )

    def _at_no_cost(self, candidate: Candidate) -> Candidate | None:
        """If the unpenalised part of a classifier separates the rows, a multiple of it pays no hinge."""
        problem = self.problem
        free = self.problem.penalty.free
        if len(free) == 0 or not problem.loss.has_quadratic_dual or not self.improve:
            return None
        u = np.bincount(free, candidate.u[free], len(candidate.u))
        b = candidate.b * problem.data.intercept
        least = float(problem.labelling.margins(problem.features.scores(u) + b).min())
        if not least > 0.5:
            return None
        stretch = max(1.001 / least, 1.0)
        return Candidate(stretch * u, stretch * b, np.zeros(problem.features.n))

    def _has_a_negligible_penalty(self, primal: Assessment, tol: float) -> bool:
        problem = self.problem
        if not problem.loss.is_likelihood or not isinstance(problem.features, LinearFeatures):
            return False
        return bool(2 * problem.penalty.value(primal.u).sum() <= tol * primal.upper)

    def _overflows(self, candidate: Candidate, scores: Array) -> bool:
        problem = self.problem
        regularisation = self.problem.regularisation
        if not (regularisation.weighs_penalty and regularisation.log_C > _OVERFLOWING):
            return False
        widest = Risk(Hard(), 1.0, problem.data.weights)
        b = (
            problem.labelling.best_intercepts(widest, scores, candidate.b)[0]
            if problem.data.intercept
            else 0.0
        )
        return regularisation.log_C - float(problem.labelling.margins(scores + b).min()) > _OVERFLOWING

    def _multipliers(self, primal: Assessment, poll: Poll) -> Iterator[Array]:
        """The solver's own, or else ever better and dearer ones from the classifier."""
        problem = self.problem
        assert primal.margins is not None
        if primal.candidate.alpha is not None:
            yield primal.candidate.alpha
        elif problem.loss.smooth:
            yield problem.risk.multipliers(primal.margins)[0]
            # Those give a gap of ‖gradient‖², which on unscaled data is far above the true distance from the
            # optimum. The multipliers that one Newton step predicts do not.
            predicted = problem.predicted_multipliers(primal.u, primal.margins, poll)
            if predicted is not None:
                yield predicted

    def _dual_point(self, proposal: Array, poll: Poll, accurately: bool) -> DualPoint:
        problem = self.problem
        labelling = self.problem.labelling
        alpha = feasible(problem, proposal)
        if not 0 < float(alpha.sum()) < math.inf:
            return DualPoint(alpha, 0.0)
        if len(problem.penalty.free) == 0:
            shortfall = labelling.shortfall(alpha, accurately) if problem.data.intercept else Shortfall()
            return lower_bound(problem, alpha, shortfall, accurately)
        may_recede = problem.loss.is_likelihood
        start = on_every_row(problem.risk, alpha) if may_recede else alpha
        proof = exactly_balanced(
            self._free_rows, problem.risk, labelling, start, poll, may_drop_rows=not may_recede
        )
        if proof is None:
            return DualPoint(alpha, 0.0)
        alpha, slips = proof
        return lower_bound(problem, alpha, Shortfall(float(slips.max())), accurately)

    @cached_property
    def _free_rows(self) -> SignedRows:
        return SignedRows.on_columns(self.problem, self.problem.penalty.free)

    def _in_units_of_the_loss(
        self, candidate: Candidate, scores: BoundedScores, tol: float, poll: Poll
    ) -> Assessment:
        """The objective as it is reported, bounded below by the optimum without the penalty."""
        problem = self.problem
        regularisation = self.problem.regularisation
        risk = Risk(problem.loss, regularisation.loss_weight / 2, problem.data.weights)
        # A λ below the smallest double is rounded up.
        weight = 0.0 if regularisation.unpenalised else max(regularisation.penalty_weight, 1e-307)
        primal = upper_bound(problem, risk, weight, candidate, scores, self.improve)
        assert primal.margins is not None
        lower = self._least_risk(risk, primal.margins, poll) if tol < 1 else None
        return replace(primal, lower=0.0 if lower is None and weight else lower)

    def _least_risk(self, risk: Risk, margins: Array, poll: Poll) -> float | None:
        """Twice a bound on it, from the multipliers of these margins: every feature is free."""
        problem = self.problem
        alpha = risk.multipliers(margins)[0]
        if not isinstance(problem.features, LinearFeatures) or not 0 < alpha.max() < math.inf:
            return None
        starts = [on_every_row(risk, alpha)]
        # Where every weight is penalised there is a minimiser, and rows that seem to recede may be left out.
        has_a_minimiser = not (problem.regularisation.unpenalised or len(problem.penalty.free))
        receding = alpha <= _RECEDING * alpha.max()
        if has_a_minimiser and receding.any():
            starts.insert(0, np.where(receding, 0, alpha))
        signed = SignedRows.on_columns(problem, np.arange(problem.features.size))
        for start in starts:
            if proof := exactly_balanced(signed, risk, problem.labelling, start, poll, may_drop_rows=False):
                balanced, slips = proof
                return 2 * least_gain(risk, balanced, slips, problem.labelling.totals(balanced))
        return None
