"""The certificate of every built-in model: the primal at the classifier, the dual at feasible multipliers."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ..numerics.arrays import Array
from ..problem.features import LinearFeatures, Poll
from ..problem.kernels import Kernel
from ..problem.losses import Hard
from ..problem.problem import Problem, Risk
from .assessment import Assessment, Candidate, Certifier
from .bounds import lower_bound, upper_bound
from .unpenalised import unpenalised_bound
from .witnesses import decide_separation, receding_direction

# Where ln C exceeds the least margin by this much, objective / λ is too large to work with.
_OVERFLOWING = 150


@dataclass(eq=False)
class Fenchel(Certifier):
    problem: Problem
    kernel: Kernel
    unit_norm: bool = False  # the classifier is reported with ‖w‖ = 1
    any_separator: bool = False  # there is nothing to minimise

    def assess(self, candidate: Candidate, tol: float, poll: Poll) -> Assessment:
        quick = self._assess(candidate, tol, poll, accurately=False)
        hidden_separator = quick.margins is not None and quick.margins.min() > 0 and quick.upper == math.inf
        if quick.within(tol) or not (quick.within_but_for_rounding(tol) or hidden_separator):
            return quick
        return self._assess(candidate, tol, poll, accurately=True)

    def look_for_witness(self, hint: Array | None, poll: Poll) -> None:
        if self.problem.loss.is_constraint and self.separation.separable is None:
            self.separation = decide_separation(self.problem, self.kernel, hint, poll)

    def look_for_direction(self, hint: Assessment | None, poll: Poll) -> None:
        if not self.problem.regularisation.unpenalised:
            return
        start = None if hint is None else (hint.u, self.problem.features.offset(hint.u, hint.b, 1))
        if found := receding_direction(self.problem, start, poll):
            w, b = (part / np.linalg.norm(found[0]) for part in found)
            self.direction = Assessment(
                Candidate(w, b), w, self.problem.features.offset(w, b, -1), 0.0, math.inf
            )

    def settled_by(self, best: Assessment | None, tol: float) -> bool:
        separates = best is not None and math.isfinite(best.upper)
        return (self.any_separator and separates) or super().settled_by(best, tol)

    def _assess(self, candidate: Candidate, tol: float, poll: Poll, accurately: bool) -> Assessment:
        problem, regularisation = self.problem, self.problem.regularisation
        scores = problem.features.bounded_scores(candidate.u, accurately)
        if self._overflows(scores[0]):
            return self._in_units_of_the_loss(candidate, scores, poll)
        primal = upper_bound(problem, problem.risk, 1.0, candidate, scores, self.improve, self.unit_norm)
        best = primal = replace(primal, per_lambda=regularisation.weighs_penalty)
        for proposal in self._multipliers(primal, poll):
            alpha, lower, allowance = lower_bound(problem, proposal, accurately)
            if self.unit_norm and math.isfinite(primal.upper):
                alpha = alpha / math.sqrt(primal.upper)
            if best.lower is None or lower > best.lower:
                best = replace(primal, alpha=alpha, lower=lower, allowance=primal.allowance + allowance)
            if best.within(tol) or not math.isfinite(primal.upper):
                return best
        if (
            problem.loss.dual_curvature is None
            and isinstance(problem.features, LinearFeatures)
            and 2 * problem.penalty.value(primal.u).sum() <= tol * primal.upper
        ):
            # The penalty is negligible, so the optimum without it, which lies below this one, is a close
            # bound.
            plain = self._in_units_of_the_loss(candidate, scores, poll)
            return plain if plain.within(tol) else best
        return best

    def _overflows(self, scores: Array) -> bool:
        data, regularisation = self.problem.data, self.problem.regularisation
        if not (regularisation.weighs_penalty and regularisation.log_C > _OVERFLOWING):
            return False
        b = Hard().best_intercepts(scores, data.y, data.weights)[0] * data.intercept
        return regularisation.log_C - float((data.y * (scores + b)).min()) > _OVERFLOWING

    def _multipliers(self, primal: Assessment, poll: Poll) -> Iterator[Array]:
        """The solver's own, or else ever better and dearer ones from the classifier."""
        problem, y = self.problem, self.problem.data.y
        if primal.candidate.alpha is not None:
            yield primal.candidate.alpha
        elif problem.loss.smooth:
            assert primal.margins is not None
            alpha, curvature = problem.risk.multipliers(primal.margins)
            yield alpha
            # Those give a gap of ‖gradient‖², which on unscaled data is far above the true distance from the
            # optimum. The multipliers that one Newton step predicts do not.
            if curvature.max() > 1e-200:
                d, d_b = problem.newton_step(primal.u, alpha, curvature, poll)
                yield alpha - curvature * y * (problem.features.scores(d) + d_b)

    def _in_units_of_the_loss(
        self, candidate: Candidate, scores: tuple[Array, Array | float], poll: Poll
    ) -> Assessment:
        """The objective as it is reported, bounded below by the optimum without the penalty."""
        problem, regularisation = self.problem, self.problem.regularisation
        risk = Risk(problem.loss, regularisation.loss_weight / 2, problem.data.weights)
        # A λ below the smallest double is rounded up.
        weight = 0.0 if regularisation.unpenalised else max(regularisation.penalty_weight, 1e-307)
        primal = upper_bound(problem, risk, weight, candidate, scores, self.improve)
        assert primal.margins is not None
        lower = unpenalised_bound(problem, risk, primal.margins, poll)
        return replace(primal, lower=0.0 if lower is None and weight else lower)
