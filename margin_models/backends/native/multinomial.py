"""The multinomial model by a truncated Newton method with backtracking (Dembo and Steihaug, 1983)."""

from dataclasses import dataclass

import numpy as np

from ...certificate.assessment import Candidate
from ...formulations.joint import MultinomialModel
from ...numerics.arrays import EPS, Array
from ...problem.features import Features, LinearFeatures
from ...problem.multinomial import Multinomial
from ...problem.regularisation import Regularisation
from ..base import Claim
from ..monitor import Monitor, OutOfBudget, offering_at_last

_MOST_STEPS = 300
_MOST_IN_THE_NOISE = 6


@dataclass(eq=False)
class MultinomialSolver:
    """It stays where its last solve ended, which starts the next."""

    model: MultinomialModel
    features: Features
    start: Candidate | None = None

    def __post_init__(self) -> None:
        data = self.model.data
        odds = np.log(np.bincount(data.y, data.weights)) * data.intercept
        self.at = self.start or Candidate(np.zeros((self.features.size, len(odds))), odds - odds.mean())

    def __call__(self, regularisation: Regularisation, monitor: Monitor) -> Claim:
        algorithm = "native proximal Newton" if self.model.l1_ratio else "native truncated Newton"
        try:
            with np.errstate(all="ignore"), offering_at_last(monitor, lambda: self.at):
                self._descend(self.model.core(self.features, regularisation), monitor)
        except OutOfBudget as limit:
            return Claim("stopped", algorithm, str(limit))
        return Claim("converged" if monitor.done else "stalled", algorithm)

    def _descend(self, problem: Multinomial, monitor: Monitor) -> None:
        features, r = self.features, problem.penalty.term.kink

        def objective(U: Array, b: Array, products: Array) -> float:
            penalty = (
                problem.penalty.value(U).sum()
                if isinstance(features, LinearFeatures)
                else np.vdot(U, products) / 2
            )
            return float(problem.penalty_weight * penalty + problem.losses(products + b).sum())

        U, b = self.at.u, np.asarray(self.at.b)
        products, damping, accuracy, noisy = features.score_columns(U), 1e-6, 0.1, 0
        value = objective(U, b, products)
        for _ in range(_MOST_STEPS):
            monitor.iterate()
            p = problem.probabilities(products + b)
            step, step_b = problem.newton_step(U, p, accuracy / (10 if r else 1), damping, monitor.poll)
            moved = features.score_columns(step)
            for length in 0.5 ** np.arange(40):
                lower = objective(U + length * step, b + length * step_b, products + length * moved)
                if lower <= value * (1 + 1e-14):
                    break
            U, b, products = U + length * step, b + length * step_b, products + length * moved
            self.at, fall, value = Candidate(U, b), 1 - lower / value, lower
            damping = max(damping / 10, EPS) if length == 1 else min(damping / max(length, 0.01), 1.0)
            accuracy = min(max(fall, 0) ** 0.25 + 1e-3, 0.1)
            if fall <= 100 * monitor.tol or monitor.tracing:
                # The flows of the classifier itself spare the certificate a Newton step, which is our next
                # anyway.
                flows = problem.flows(problem.probabilities(products + b)) if fall > 1e-13 else None
                noisy += flows is None
                if monitor.offer(Candidate(U, b, flows)) or noisy > _MOST_IN_THE_NOISE:
                    return
            if not problem.penalty_weight and np.array_equal((products + b).argmax(axis=1), problem.data.y):
                return  # With no penalty, a separator only grows.
