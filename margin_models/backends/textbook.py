"""The two methods of the lecture notes. They are here to be read and compared, not to be fast."""

import itertools
import math
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..certificate import Candidate, OutOfBudget, Referee
from ..formulations import Model
from ..losses import Loss, MarginLoss
from ..spaces import Space
from ..structure import Structure
from ..training import TrainingSet
from .base import NEEDS_STRUCTURE, Backend, Claim, Prepared, Settings

# The certificate costs several steps, so it is asked each time that their number has grown by this factor.
_CHECK_EVERY = 1.15


class Textbook(Backend):
    algorithm: str
    default_iterations: int

    @abstractmethod
    def iterates(self, data: TrainingSet, space: Space, loss: Loss) -> Iterator[Candidate]: ...

    def prepare(self, model: Model, settings: Settings) -> Prepared:
        assert model.structure is not None
        return _Iteration(self, model.structure)


class Subgradient(Textbook):
    name, algorithm, default_iterations = "subgradient", "averaged sub-gradient descent", 10_000
    summary = "textbook averaged sub-gradient descent; soft margins and logistic"

    def objection(self, model: Model) -> str | None:
        if model.structure is None:
            return f"Sub-gradient descent {NEEDS_STRUCTURE}"
        return (
            "Sub-gradient descent needs an objective without constraints." if model.structure.hard else None
        )

    def iterates(self, data: TrainingSet, space: Space, loss: Loss) -> Iterator[Candidate]:
        """On ½‖w‖² + Σ cost(m), with steps like 2/t, averaged with weights that grow like t."""
        w, b = np.zeros(space.size), 0.0
        mean_w, mean_b, mean_alpha = w, b, np.zeros(space.n)
        curvature = 1 + float(loss.price @ (space.diagonal + 1))  # Larger first steps would diverge.
        for t in itertools.count(1):
            alpha = loss.pull(data.y * (space.scores(w) + b))[0]
            step, share = 1 / (t / 2 + curvature), 2 / (t + 1)
            w = w - step * (w - space.combine(alpha * data.y))
            b += step * float(alpha @ data.y) * data.intercept
            mean_w = mean_w + share * (w - mean_w)
            mean_b += share * (b - mean_b)
            mean_alpha = mean_alpha + share * (alpha - mean_alpha)
            yield Candidate(mean_w, mean_b, mean_alpha)


class Coordinate(Textbook):
    name, algorithm, default_iterations = "coordinate", "dual coordinate descent", 50_000
    summary = "textbook dual coordinate descent; hard and soft margins, any kernel"

    def objection(self, model: Model) -> str | None:
        if model.structure is None:
            return f"Coordinate descent {NEEDS_STRUCTURE}"
        return (
            None
            if issubclass(model.structure.loss, MarginLoss)
            else "Coordinate descent solves only the SVMs."
        )

    def iterates(self, data: TrainingSet, space: Space, loss: Loss) -> Iterator[Candidate]:
        """On c = αy. The steepest entry moves, or with an intercept the steepest pair, to keep Σ c = 0."""
        assert isinstance(loss, MarginLoss)
        low, high = np.where(data.y > 0, 0, -loss.cap), np.where(data.y > 0, loss.cap, 0)
        c, w, gradient = np.zeros(space.n), np.zeros(space.size), data.y
        while True:
            rise, fall = np.where(c < high, gradient, -np.inf), np.where(c > low, -gradient, -np.inf)
            i, j = rise.argmax(), fall.argmax()
            direction, room = np.zeros(space.n), math.inf
            if data.intercept or rise[i] >= fall[j]:
                direction[i], room = 1, high[i] - c[i]
            if data.intercept or rise[i] < fall[j]:
                direction[j], room = direction[j] - 1, min(room, c[j] - low[j])
            change = space.combine(direction)
            bend = space.scores(change) + loss.softness * direction
            slope, curvature = float(gradient @ direction), float(bend @ direction)
            step = min(slope / curvature if curvature > 0 else math.inf, room)
            if not (slope > 0 and step < math.inf):
                return
            c, w, gradient = (
                np.clip(c + step * direction, low, high),
                w + step * change,
                gradient - step * bend,
            )
            yield Candidate(w, alpha=c * data.y)


@dataclass
class _Iteration(Prepared):
    method: Textbook
    structure: Structure

    def solve(self, referee: Referee) -> Claim:
        data, method = self.structure.data, self.method
        iterates = method.iterates(data, referee.space, self.structure.loss(referee.strength, data.weights))
        latest, next_check, limit = None, 1.0, None
        try:
            with np.errstate(over="ignore", invalid="ignore"):  # An infinite C gives no answer, and no noise.
                for candidate in iterates:
                    referee.start_iteration()
                    latest = candidate
                    if referee.iterations >= next_check:
                        next_check = _CHECK_EVERY * referee.iterations
                        if referee.offer(latest) is None or referee.satisfied:
                            break
                    if referee.max_iter is None and referee.iterations >= method.default_iterations:
                        raise OutOfBudget(
                            f"its default of {method.default_iterations:,} iterations (see max_iter)"
                        )
        except OutOfBudget as reached:
            limit = str(reached)
        if latest is not None and not referee.satisfied:
            referee.offer(latest)
        try:
            referee.look_for_witness(latest.alpha if latest else None)
        except OutOfBudget as reached:
            limit = str(reached)
        return Claim("converged" if referee.satisfied else "stopped", method.algorithm, limit)
