"""Fenchel's certificate for the multinomial model. Both bounds are twice those of `Multinomial`."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from ..numerics.arrays import EPS, Array, with_column
from ..numerics.rounding import ROUNDOFF, UNDERFLOW, total
from ..problem.features import LinearFeatures, Poll
from ..problem.multinomial import Multinomial
from .assessment import Assessment, Candidate, Certifier
from .bounds import EVALUATION, sum_above
from .witnesses import SignedRows, direction_among


@dataclass(eq=False)
class MultinomialFenchel(Certifier):
    """A candidate's u has a column for each class, and its b is a vector."""

    problem: Multinomial

    def assess(self, candidate: Candidate, tol: float, poll: Poll) -> Assessment:
        primal, scores = self._upper_bound(candidate)
        best, p = primal, self.problem.probabilities(scores)
        if self.problem.regularisation.unpenalised:
            return replace(primal, lower=self._unpenalised_bound(p, poll) if tol < 1 else None)
        for flows in self._multipliers(candidate, p, poll):
            alpha, lower = self._lower_bound(flows)
            best = replace(primal, alpha=alpha, lower=lower) if lower >= (best.lower or 0) else best
            if best.within(tol):
                break
        return best

    def _upper_bound(self, candidate: Candidate) -> tuple[Assessment, Array]:
        problem, features, classes = self.problem, self.problem.features, candidate.u.shape[1]
        b, scores = np.zeros(classes), np.empty((features.n, classes))
        worst, penalty, square = np.empty_like(scores), 0.0, 0.0
        for k, u in enumerate(np.ascontiguousarray(candidate.u.T)):
            b[k] = features.offset(
                u, float(np.broadcast_to(candidate.b, classes)[k]) * problem.data.intercept, -1
            )
            (own, error), centred = features.bounded_scores(u), features.offset(u, b[k], 1)
            entries, slip = features.entries(u, own, error)
            penalty, square = (
                penalty + sum_above(problem.penalty.value(entries + slip)),
                square + entries @ entries,
            )
            scores[:, k] = own + centred
            # The loss rises with every score but the row's own.
            error = error + 8 * ROUNDOFF * (np.abs(own) + abs(centred))
            worst[:, k] = scores[:, k] + np.where(problem.data.y == k, -error, error)
        risk = sum_above(problem.losses(worst)) + UNDERFLOW * float(problem.C_per_row.sum())
        upper = 2 * (problem.penalty_weight * penalty + risk) * (1 + 4 * classes * ROUNDOFF)
        allowance = 4 * (risk - float(problem.losses(scores).sum())) + 1e-13 * upper
        penalised = bool(problem.penalty_weight)
        return Assessment(
            candidate, candidate.u, b, math.sqrt(square), upper, None, allowance, per_lambda=penalised
        ), scores

    def _multipliers(self, candidate: Candidate, p: Array, poll: Poll) -> Iterator[Array]:
        """The solver's own; or else those of the classifier, and then those that a Newton step predicts."""
        problem = self.problem
        yield problem.flows(p) if candidate.alpha is None else candidate.alpha
        if candidate.alpha is None:
            step, step_b = problem.newton_step(candidate.u, p, 1e-6, EPS, poll)
            bend = problem.bend(p, problem.features.score_columns(step) + step_b)
            yield problem.flows(p + bend / problem.C_per_row[:, None])

    def _between_classes(self, alpha: Array) -> Array:
        y = self.problem.data.y
        return np.array([[total(column)[0] for column in alpha[y == k].T] for k in range(alpha.shape[1])])

    def _lower_bound(self, alpha: Array) -> tuple[Array, float]:
        problem, features, (y, classes) = (
            self.problem,
            self.problem.features,
            (self.problem.data.y, alpha.shape[1]),
        )
        alpha, ceiling = np.maximum(alpha, 0), (1 - 4 * classes * EPS) * problem.C_per_row
        alpha *= (ceiling / np.maximum(alpha.sum(axis=1), ceiling))[:, None]
        stray = 0.0
        if problem.data.intercept:
            # Each class's rows are shrunk until as much flows into every class as out of it.
            flows = self._between_classes(alpha)
            laplacian = np.diag(flows.sum(axis=1)) - flows.T
            scales = np.maximum(1 - np.linalg.lstsq(laplacian, laplacian.sum(axis=1), rcond=1e-10)[0], 0)
            alpha *= (scales / scales.max())[y, None]
            # What is left is a few paths, and without them the flows would balance exactly. This bounds their
            # mass.
            flows = self._between_classes(alpha)
            excess = (
                np.abs(flows.sum(axis=1) - flows.sum(axis=0)).sum() / 2
                + (34 + classes) * ROUNDOFF * flows.sum()
            )
            stray = (classes - 1) * float(excess)
        if not np.isfinite(alpha).all():
            return np.zeros_like(alpha), 0.0
        slip, longest = (classes + 6) * ROUNDOFF, features.longest
        columns = (
            features.combined_entries(c, slip, False)
            for c in np.ascontiguousarray(problem.coefficients(alpha).T)
        )
        entries = np.concatenate([size + error + stray * longest for size, error in columns])

        def dual(scale: float) -> tuple[float, float]:
            conjugate = sum_above(problem.penalty.conjugate((1 + EPS) * scale * entries))
            # A unit of flow is worth no more entropy than 1 − ln p, and p is a double.
            return max(2 * (_entropy_below(problem, scale * alpha) - 750 * stray - conjugate), 0.0), scale

        within = problem.penalty.term.kink / float(entries.max() + UNDERFLOW) * (1 - 4 * EPS)
        lower, scale = max(dual(scale) for scale in (1.0, within) if 0 < scale <= 1)
        return scale * alpha, lower

    def _pairs(self) -> tuple[SignedRows, Array]:
        """A row v for each row of X and each class but its own, with v·(W, b) the lead of its own.

        Class 0 is fixed at 0.
        """
        data, features, classes = self.problem.data, self.problem.features, len(self.problem.data.labels)
        assert isinstance(features, LinearFeatures)
        others = data.y[:, None] != np.arange(classes)
        rows, rivals = np.nonzero(others)
        X = sparse.csr_array(with_column(features.X, np.ones(features.n)) if data.intercept else features.X)[
            rows
        ]
        blocks = [X * ((data.y[rows] == k) * 1.0 - (rivals == k))[:, None] for k in range(1, classes)]
        error = np.tile(np.r_[data.uncertainty, [0.0] * data.intercept], classes - 1)
        return SignedRows.scaled(sparse.hstack(blocks, format="csr"), error), others

    def _unpenalised_bound(self, p: Array, poll: Poll) -> float | None:
        """Flows that are all positive, and balance exactly, also show that a minimiser exists."""
        problem, (signed, others) = self.problem, self._pairs()
        flows = np.maximum(problem.flows(p)[others], 1e-100)
        proof = signed.balanced(
            np.arange(len(flows)), flows, flows * np.minimum(1e9 * flows / flows.max(), 1), poll
        )
        if proof is None:
            return None
        low, radius = np.zeros(others.shape), np.zeros(others.shape)
        low[others], radius[others] = proof[0] - proof[1], 2 * proof[1] + 4 * EPS * np.abs(proof[0])
        left = 1 - (low + radius).sum(axis=1) / problem.C_per_row - 4 * len(p.T) * EPS
        if not (np.all(low[others] > 0) and left.min() > 0):
            return None
        # The entropy's slope in a flow is ln(own p / other p).
        return 2 * (_entropy_below(problem, low) + float(radius.sum(axis=1) @ np.log(left)))

    def look_for_direction(self, hint: Assessment | None, poll: Poll) -> None:
        problem = self.problem
        if not problem.regularisation.unpenalised:
            return
        start, (features, intercept) = None, (problem.features, problem.data.intercept)
        if hint is not None:
            whole = np.vstack([hint.candidate.u, *[hint.candidate.b] * intercept])
            start = (whole[:, 1:] - whole[:, :1]).T.ravel()
        if (found := direction_among(self._pairs()[0], start, poll)) is not None:
            whole = np.c_[
                np.zeros(features.size + intercept), found.reshape(len(problem.data.labels) - 1, -1).T
            ]
            whole /= np.linalg.norm(whole[: features.size])
            U, b = whole[: features.size], whole[-1] * intercept
            caller_b = np.array([features.offset(u, own, -1) for u, own in zip(U.T, b, strict=True)])
            self.direction = Assessment(Candidate(U, b), U, caller_b, 0.0, math.inf)


def _entropy_below(problem: Multinomial, alpha: Array) -> float:
    p = alpha / problem.C_per_row[:, None]
    rest = np.minimum(p.sum(axis=1), 1 - EPS)
    entropies = -(p * np.log(np.maximum(p, 1e-300))).sum(axis=1) - (1 - rest) * np.log1p(-rest)
    value, error = total(problem.C_per_row * entropies)
    return value - error - (EVALUATION + 40 * p.shape[1] * ROUNDOFF) * (value + float(alpha.sum()))
