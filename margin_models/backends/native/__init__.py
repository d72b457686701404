"""Our own solvers. They use a model's structure, and stop on the certificate."""

from dataclasses import dataclass
from enum import Enum

import numpy as np
from scipy import sparse

from ...certificate import Candidate, OutOfBudget, Referee
from ...certificate.multipliers import feasible
from ...formulations import Model
from ...losses import Logistic, MarginLoss
from ...spaces import HeldKernel, KernelSpace, LinearSpace, Space
from ...strength import LN10, Strength
from ...structure import Structure
from ..base import NEEDS_STRUCTURE, Backend, Claim, Prepared, Settings
from .logistic import solve_logistic
from .margin import cold_start, solve_by_rounds, warm_start
from .newton import Problem

# Up to this many rows a kernel machine is solved in NumPy alone, which is sooner than Numba can load.
_SMALL_KERNEL = 600
# With more rows and more columns than this, a sweep over sparse rows is far cheaper than a Newton step.
_LARGE_SPARSE = 1500


class Method(Enum):
    NEWTON = "Newton"
    ROUNDS = "semismooth Newton"
    SWEEPS = "coordinate descent"
    DECOMPOSITION = "SMO in working sets"


def method_for(structure: Structure, space: Space) -> Method:
    if structure.loss is Logistic:
        return Method.NEWTON
    if isinstance(space, LinearSpace):
        large = sparse.issparse(space.X) and min(space.X.shape) > _LARGE_SPARSE
        return Method.SWEEPS if large else Method.ROUNDS
    small = isinstance(space, HeldKernel) and space.n <= _SMALL_KERNEL
    return Method.ROUNDS if small else Method.DECOMPOSITION


class Native(Backend):
    name = "native"
    summary = "Newton methods and SMO that stop on the certificate; every built-in formulation"

    def objection(self, model: Model) -> str | None:
        return f"The native backend {NEEDS_STRUCTURE}" if model.structure is None else None

    def prepare(self, model: Model, settings: Settings) -> "NativeSolver":
        assert model.structure is not None
        return NativeSolver(model.structure, settings.memory)


@dataclass(eq=False)
class NativeSolver(Prepared):
    structure: Structure
    memory: float
    earlier: tuple[Candidate, Strength] | None = None
    drift: Candidate | None = None  # how the classifier changed between the last two solves

    def kernel_memory(self, budget: float) -> float:
        # Logistic regression needs every row at every step, where an SVM needs only its support vectors'.
        if self.structure.loss is Logistic:
            return budget / 2
        return min(budget / 4, super().kernel_memory(budget))

    def solve(self, referee: Referee) -> Claim:
        method = method_for(self.structure, referee.space)
        algorithm = f"native {method.value}"
        try:
            with np.errstate(over="ignore", invalid="ignore"):  # The referee discards what overflows.
                self._run(method, referee)
        except OutOfBudget as limit:
            return Claim("stopped", algorithm, str(limit))
        self.remember(referee)
        return Claim("converged" if referee.satisfied else "stalled", algorithm)

    def remember(self, referee: Referee) -> None:
        """Start the next solve from the referee's best answer."""
        best = referee.best
        if best is not None and np.isfinite(best.upper):
            scale = 1 / float(best.margins.min()) if self.structure.hard and best.margins is not None else 1.0
            alpha = None if best.alpha is None else scale * best.alpha
            start = Candidate(scale * best.u, scale * referee.space.offset(best.u, best.b, 1), alpha)
            if self.earlier is not None:
                self.drift = Candidate(start.u - self.earlier[0].u, start.b - self.earlier[0].b)
            self.earlier = start, referee.strength

    def _run(self, method: Method, referee: Referee) -> None:
        data, space = self.structure.data, referee.space
        problem = Problem(space, data.y, data.intercept)
        loss = self.structure.loss(referee.strength, data.weights)
        if isinstance(loss, Logistic):
            earlier = self.earlier and (self.earlier[0], self.earlier[1].log10_C * LN10)
            solve_logistic(problem, loss, earlier, self.drift, referee)
            return
        assert isinstance(loss, MarginLoss)
        if not self.structure.linear:
            referee.look_for_witness(None)
        if self.earlier is None or self.earlier[0].alpha is None:
            start = cold_start(problem, loss)
        else:
            start = warm_start(problem, loss, self.earlier[0], self.earlier[1].C)
        if method is Method.SWEEPS:
            from .sweeps import solve_by_sweeps

            start = solve_by_sweeps(problem, loss, start, referee)
        if referee.satisfied:
            return
        if method is not Method.DECOMPOSITION:
            solve_by_rounds(problem, loss, start, referee)
            return
        from .decomposition import Decomposition

        assert isinstance(space, KernelSpace)
        memory = self.memory - (space.K.nbytes if isinstance(space, HeldKernel) else 0)
        decomposition = Decomposition(space, data.y, data.intercept, loss, memory, referee)
        decomposition.solve(feasible(data, loss, start.alpha))
