"""A cvxpy problem that defines no classifier."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import cvxpy as cp

from ..certificate.conic_proof import Conic
from ..certificate.prover import Prover
from ..errors import InputError
from ..problem.regularisation import Regularisation
from ..utils.long_steps import within_limits
from .custom.convexity import require_dcp
from .design import without_values
from .exact_atoms import admit_semidefinite_matrices
from .reduction import Reduced, Reduction
from .single_model import SingleModel


@dataclass(frozen=True, eq=False)
class PlainProblem:
    """It serves one solve, since it holds for the values that the parameters have now. None of them is λ."""

    problem: cp.Problem

    name = "the problem"
    is_conic = True

    @classmethod
    def checked(cls, problem: cp.Problem) -> Self:
        if unset := [each.name() for each in problem.parameters() if each.value is None]:
            raise InputError(f"the problem's parameter {unset[0]} has no value.")
        admit_semidefinite_matrices(problem)
        require_dcp(problem, cls.name)
        return cls(problem)

    @property
    def sign(self) -> int:
        """−1 where the objective is maximised."""
        return -1 if isinstance(self.problem.objective, cp.Maximize) else 1

    @cached_property
    def reduced(self) -> Reduced:
        with without_values(self.problem):
            return within_limits(Reduction(self.problem).reduced)

    def prover_at(self, regularisation: Regularisation) -> Prover | None:
        return self.reduced.prover

    def certifier(self) -> Conic:
        return Conic(lambda: self.reduced)

    @property
    def variables_to_report(self) -> dict[str, cp.Variable]:
        """All of them, by cvxpy's names. The second that is named x is "x (2)"."""
        named: dict[str, cp.Variable] = {}
        counts: Counter[str] = Counter()
        for variable in sorted(self.problem.variables(), key=lambda variable: variable.id):
            name = variable.name()
            while name in named:
                counts[variable.name()] += 1
                name = f"{variable.name()} ({counts[variable.name()] + 1})"
            named[name] = variable
        return named

    def __getstate__(self) -> dict[str, object]:
        return {"problem": self.problem}


# What a general solver takes.
Solvable = SingleModel | PlainProblem
