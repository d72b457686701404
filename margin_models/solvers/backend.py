"""What every backend is."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from importlib.util import find_spec
from typing import Any, cast

from ..errors import InputError, counting_number, finite_number, positive_number
from ..formulations import BuiltIn, SingleModel
from ..formulations.joint import Joint
from ..formulations.plain_problem import Solvable
from ..problem.features import Features
from ..problem.kernels import Kernel
from ..problem.regularisation import Regularisation
from ..results.result import Result
from ..results.solver_status import SolverStatus
from .monitor import Limit, Monitor


@dataclass(frozen=True)
class Settings:
    tol: float = 1e-6
    time_limit: float | None = None
    max_iter: int | None = None
    condition: bool = True
    polish: bool = False
    options: Mapping[str, Any] = field(default_factory=dict)
    memory_mb: float = 1000.0
    trace: bool = False
    abs_tol: float = 0.0
    start: Result | None = field(default=None, repr=False)  # an earlier answer, perhaps worth starting from
    # The solve is one of several on the same rows, which repays a compiler and a whole kernel matrix.
    one_of_many: bool = field(default=False, repr=False)
    # Only the predictions are read, so the exact support is not worth finding.
    only_predicts: bool = field(default=False, repr=False)

    def __post_init__(self) -> None:
        if positive_number("tol", self.tol) >= 1:
            raise InputError(f"tol is a relative gap, so it must be below 1, not {self.tol:g}.")
        if finite_number("abs_tol", self.abs_tol) < 0:
            raise InputError(f"abs_tol must be 0 or more, not {self.abs_tol:g}.")
        positive_number("memory_mb", self.memory_mb)
        if self.time_limit is not None:
            positive_number("time_limit", self.time_limit)
        if self.max_iter is not None:
            object.__setattr__(self, "max_iter", counting_number("max_iter", self.max_iter))

    @property
    def memory(self) -> float:
        return 1e6 * self.memory_mb


@dataclass(frozen=True)
class Claim:
    """A backend's own account of a solve. The verdict does not rest on it."""

    status: SolverStatus
    algorithm: str
    limit: Limit | None = None  # which limit stopped it
    note: str = ""
    fault: str | None = None  # what went wrong in a user's solver
    auto_packages: tuple[str, ...] = ()  # those of the solvers that `auto` went on to


# A solver bound to one model, which offers its answers for one λ to the monitor.
# It keeps what a path can reuse: compiled problems and warm starts.
Solver = Callable[[Regularisation, Monitor], Claim]


class Backend(ABC):
    name: str
    summary: str
    module: str | None = None  # what must be installed
    takes_options: bool = False
    gives_multipliers: bool = True  # If not, the lower bound comes from a solve of our own.
    keeps_its_b: bool = False  # Its answers are judged as they are, and not given their best b.
    ignores_shifts: bool = True  # With an intercept, its work is the same on rows that are not centred.

    @property
    def installed(self) -> bool:
        return self.module is None or find_spec(self.module) is not None

    def penalises_intercept(self, options: Mapping[str, Any]) -> bool:
        """If so, it solves a variant of any problem that has one."""
        return False

    def kernel_excess(self, rows: int, kernel: Kernel) -> str | None:
        """Its objection to a kernel matrix that it would hold whole. This can be asked without a model."""
        return None

    @abstractmethod
    def objection(self, model: SingleModel) -> str | None:
        """Why this backend cannot take the model, or None if it can."""

    @abstractmethod
    def prepare(self, model: SingleModel, features: Features, settings: Settings) -> Solver: ...


class General(Backend):
    """A backend that can work from the cvxpy text alone, and so takes a problem with no classifier too."""

    def objection(self, model: Solvable) -> str | None:
        return None

    @abstractmethod
    def prepare(self, model: Solvable, features: Features | None, settings: Settings) -> Solver: ...


class Specialised(Backend):
    """A backend that knows nothing of cvxpy, and so takes only built-in models."""

    title: str

    def refusal(self, model: BuiltIn) -> str | None:
        return None

    @abstractmethod
    def solver(self, model: BuiltIn, features: Features, settings: Settings) -> Solver: ...

    def objection(self, model: SingleModel) -> str | None:
        if not isinstance(model, BuiltIn):
            what = (
                "this joint model of many classes"
                if isinstance(model, Joint)
                else "a formulation of your own, or added constraints"
            )
            return f"{self.title} does not take {what}."
        reason = self.refusal(model)
        return f"{self.title} {reason}" if reason else self.kernel_excess(len(model.data.y), model.kernel)

    def prepare(self, model: SingleModel, features: Features, settings: Settings) -> Solver:
        return self.solver(cast(BuiltIn, model), features, settings)
