"""Two methods from the textbooks. They are here to be read and compared, not to be fast."""

import itertools
import math
from abc import abstractmethod
from collections.abc import Iterator

import numpy as np

from ..certificate.assessment import Candidate
from ..formulations import BuiltIn
from ..problem.features import Features
from ..problem.problem import Problem
from ..results.solver_status import SolverStatus
from .backend import Claim, Settings, Solver, Specialised
from .monitor import Limit, Monitor, OutOfBudget, offering_at_last

# The certificate costs several steps, so it is asked each time that their number has grown by this factor.
_CHECK_EVERY = 1.15


def follow(iterates: Iterator[Candidate], monitor: Monitor, algorithm: str, default_iterations: int) -> Claim:
    """Run a method until its answer is within `tol`."""
    latest = None
    limit = None
    next_check = 1.0
    try:
        with np.errstate(over="ignore", invalid="ignore"), offering_at_last(monitor, lambda: latest):
            for count, candidate in enumerate(iterates, start=1):
                monitor.iterate()
                latest = candidate
                if count >= next_check:
                    next_check = _CHECK_EVERY * count
                    if not latest.finite or monitor.offer(latest):
                        break
                if monitor.budget.max_iter is None and count >= default_iterations:
                    raise OutOfBudget(Limit.DEFAULT_ITERATIONS)
    except OutOfBudget as stop:
        limit = stop.limit
    return Claim(SolverStatus.CONVERGED if monitor.done else SolverStatus.STOPPED, algorithm, limit)


class Textbook(Specialised):
    algorithm: str
    default_iterations: int

    @abstractmethod
    def iterates(self, problem: Problem) -> Iterator[Candidate]: ...

    def solver(self, model: BuiltIn, features: Features, settings: Settings) -> Solver:
        return lambda regularisation, monitor: follow(
            self.iterates(model.core(features, regularisation)),
            monitor,
            self.algorithm,
            self.default_iterations,
        )


class Subgradient(Textbook):
    name = "subgradient"
    title = "Sub-gradient descent"
    algorithm = "averaged sub-gradient descent"
    default_iterations = 10_000
    summary = "textbook averaged sub-gradient descent; soft margins and logistic"
    ignores_shifts = False

    def refusal(self, model: BuiltIn) -> str | None:
        if not model.penalty.is_ridge:
            return "takes its step sizes from the L2 penalty, and has no L1 part and no penalty_factor."
        return "needs an objective without constraints." if model.loss.is_constraint else None

    def iterates(self, problem: Problem) -> Iterator[Candidate]:
        """Steps like 2/t, averaged with weights that grow like t (Lacoste-Julien, Schmidt and Bach, 2012)."""
        features = problem.features
        risk = problem.risk
        data = problem.data
        w = mean_w = np.zeros(features.size)
        b = mean_b = 0.0
        mean_alpha = np.zeros(features.n)
        curvature = 1 + float(risk.C_per_row @ (features.diagonal + 1))  # Larger first steps would diverge.
        for t in itertools.count(1):
            alpha = risk.multipliers(data.y * (features.scores(w) + b))[0]
            step = 1 / (t / 2 + curvature)
            share = 2 / (t + 1)
            w = w - step * (w - features.combine(alpha * data.y))
            if data.intercept:
                b += step * float(alpha @ data.y)
            mean_w = mean_w + share * (w - mean_w)
            mean_b += share * (b - mean_b)
            mean_alpha = mean_alpha + share * (alpha - mean_alpha)
            yield Candidate(mean_w, mean_b, mean_alpha if problem.loss.has_quadratic_dual else None)


class Coordinate(Textbook):
    name = "coordinate"
    title = "Coordinate descent"
    algorithm = "dual coordinate descent"
    default_iterations = 50_000
    summary = "textbook dual coordinate descent; hard and soft margins, any kernel"

    def refusal(self, model: BuiltIn) -> str | None:
        if not model.loss.has_quadratic_dual or not model.penalty.is_ridge:
            return "solves only the SVMs with the L2 penalty, and has no penalty_factor."
        return None

    def iterates(self, problem: Problem) -> Iterator[Candidate]:
        """On c = αy. The steepest entry moves, or with an intercept the steepest pair, to keep Σ c = 0."""
        features = problem.features
        risk = problem.risk
        data = problem.data
        low = np.where(data.y > 0, 0, -risk.upper_bound)
        high = np.where(data.y > 0, risk.upper_bound, 0)
        c = np.zeros(features.n)
        w = np.zeros(features.size)
        gradient = data.y
        while True:
            rise = np.where(c < high, gradient, -np.inf)
            fall = np.where(c > low, -gradient, -np.inf)
            i = rise.argmax()
            j = fall.argmax()
            direction = np.zeros(features.n)
            room = math.inf
            if data.intercept or rise[i] >= fall[j]:
                direction[i] = 1
                room = high[i] - c[i]
            if data.intercept or rise[i] < fall[j]:
                direction[j] -= 1
                room = min(room, c[j] - low[j])
            change = features.combine(direction)
            bend = features.scores(change) + risk.diagonal_shift * direction
            slope = float(gradient @ direction)
            curvature = float(bend @ direction)
            step = min(slope / curvature if curvature > 0 else math.inf, room)
            if not (slope > 0 and step < math.inf):
                return
            c = np.clip(c + step * direction, low, high)
            w = w + step * change
            gradient = gradient - step * bend
            yield Candidate(w, alpha=c * data.y, dual=True)
