"""A model with the constraints that its user has added by `subject_to`."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import cvxpy as cp

from ...errors import InputError
from ...problem.kernel_matrix import Defect
from ...problem.regularisation import Regularisation
from ...problem.training_set import TrainingSet
from ..design import DualForm, Formulation, claim_parameters
from ..exact_atoms import admit_semidefinite_matrices
from ..expressions import Unreadable
from ..model import Constraints
from ..parametrisation import AsWeights, OnTheFactor
from ..single_model import SingleModel
from .convexity import require_dcp
from .rotation import require_kernel_machine


@dataclass(frozen=True, eq=False, repr=False)
class Constrained(SingleModel):
    base: SingleModel
    constraints: Constraints

    @classmethod
    def of(cls, base: SingleModel, constraints: Constraints) -> "Constrained":
        if not callable(constraints):
            raise InputError("subject_to takes a function of the variables, such as lambda v: [v['w'] >= 0].")
        shared = {name: getattr(base, name) for name in ("kernel", "defect", "loss", "penalty", "multiclass")}
        model = cls(base.name, base.data, base.regularisation, base, constraints, **shared)
        require_dcp(model.problem, base.name)
        model.require_kernel_machine()
        return model

    def subject_to(self, constraints: Constraints) -> "Constrained":
        return Constrained.of(self, constraints)

    @property
    def unit_norm(self) -> bool:
        return self.base.unit_norm

    @property
    def sign(self) -> int:
        return 1 if self.unit_norm else super().sign

    @property
    def dual(self) -> DualForm | None:
        return self.base.dual

    @property
    def given_params(self) -> dict[str, Any] | None:
        return self.base.given_params

    @property
    def remarks(self) -> str:
        return self.base.remarks

    @property
    def scores_are_log_odds(self) -> bool:
        return self.base.scores_are_log_odds

    def require_kernel_machine(self) -> None:
        """The added constraints see no rows, so they are the same on any factor."""
        if isinstance(self.parametrisation, OnTheFactor):
            added = self.problem.constraints[len(self.base.problem.constraints) :]
            alone = replace(self.written, problem=cp.Problem(cp.Minimize(0), added))
            require_kernel_machine(self.name, alone, self.parametrisation.F, rewrite=lambda F: alone)

    def _reported(self, minimum: float) -> float:
        """`max_margin` reports 1/t². The bounds on t have room enough for this rounding."""
        if not self.unit_norm:
            return float(minimum)
        return 1 / minimum**2 if minimum < -1e-150 else math.inf

    def on(self, data: TrainingSet, defect: Defect, regularisation: Regularisation) -> Self:
        base = self.base.on(data, defect, regularisation)
        return replace(super().on(data, defect, regularisation), base=base)

    def _parametrisation(self) -> AsWeights:
        return self.base.parametrisation

    def along_a_path(self) -> "Constrained":
        base = self.base.along_a_path()
        changes: Any = {"base": base, "regularisation": base.regularisation, "loss": base.loss}
        return replace(self, **changes) if self.regularisation.absent else self.with_the_same_text(**changes)

    def write(self) -> Formulation:
        if self.base.is_conic:
            return self._added_to(self.base.written)
        written = self.base.write()
        claim_parameters(written.problem)
        return self._added_to(written)

    def _added_to(self, written: Formulation) -> Formulation:
        if written.w is None:
            raise InputError("a constrained dual defines no classifier. Constrain `representer` instead.")
        variables = dict(written.problem.var_dict)
        try:
            extra = self.constraints(variables)
        except KeyError as error:
            raise InputError(f"{self.name} has no variable {error}. It has {', '.join(variables)}.") from None
        extra = [extra] if isinstance(extra, cp.Constraint) else list(extra)
        if not all(isinstance(constraint, cp.Constraint) for constraint in extra):
            raise InputError("the function of subject_to must return cvxpy constraints.")
        problem = cp.Problem(written.problem.objective, [*written.problem.constraints, *extra])
        admit_semidefinite_matrices(problem)
        if self.dual and problem.is_dcp():
            try:
                self.dual.curvature(problem)
            except Unreadable as cause:
                raise InputError(f"with these constraints, {self.name} has no w = Σ αyx: {cause}.") from None
        return Formulation(problem, written.w, written.b)
