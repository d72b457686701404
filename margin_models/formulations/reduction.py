"""From any cvxpy problem to the standard form that the conic certificate reads, and back.

The matrices are cvxpy's work. So each answer is also put into the expressions that were written.
"""

import math
import threading
import weakref
from dataclasses import dataclass, replace
from functools import cached_property
from types import SimpleNamespace
from typing import Any

import cvxpy as cp
import numpy as np
from scipy import sparse

from ..certificate.assessment import Solution
from ..certificate.conic_proof import WrittenValue
from ..certificate.prover import Prover
from ..conic.cones import Cones
from ..conic.program import StandardForm
from ..linalg.arrays import Array, scale_rows
from ..utils.library_warnings import recorded_warnings
from ..utils.memory import collector_paused
from .exact_atoms import ExactRestatement
from .expressions import OPAQUE, Evaluation, Values, kind, nodes_of
from .reduction_size import ReductionSize
from .stacked_constraints import StackedConstraints
from .violations import holds_to_rounding, rounding_of, worst_breach


class Reduction:
    """It keeps the restated problem for as long as no parameter has a say in it.

    cvxpy makes the matrices anew each time. What was derived from the last ones is used if they are equal.
    """

    def __init__(self, problem: cp.Problem) -> None:
        self.problem = problem
        self._restated = problem
        self._is_stale = True
        self._primary: list[cp.Variable] = []
        # A long step's thread refers to this reduction, so a strong reference would make a cycle.
        self._compiled_in: weakref.ref[threading.Thread] | None = None
        self._earlier: tuple[StandardForm, Prover] | None = None  # a form as cvxpy made it, and its prover

    @collector_paused()
    def reduced(self) -> "Reduced":
        """With the values that the parameters have now."""
        if self._is_stale:
            self._restate()
        self._size.require_room()
        try:
            return self._reduced()
        except MemoryError:
            raise self._size.refusal() from None

    @cached_property
    def _size(self) -> ReductionSize:
        return ReductionSize.of(self._restated)

    def _reduced(self) -> "Reduced":
        if self._compiled_in is not None and self._compiled_in() is not threading.current_thread():
            # In another thread, a problem that cvxpy has compiled may keep its old parameters, in silence.
            self._restated = cp.Problem(self._restated.objective, self._restated.constraints)
        self._compiled_in = weakref.ref(threading.current_thread())
        with recorded_warnings():
            # Keeping parameters as numbers is several times faster than cvxpy's tensors, even along a path.
            data, chain, inverse = self._restated.get_problem_data(
                cp.CLARABEL, ignore_dpp=True, canon_backend=self._size.backend, solver_opts={}
            )
        renamed = chain.compose_var_id_map()
        starts = data[cp.settings.PARAM_PROB].var_id_to_col
        columns = [
            starts[renamed.get(variable.id, [variable.id])[0]] + np.arange(variable.size)
            for variable in self._primary
        ]
        offset = float(np.sum(inverse[-1][cp.settings.OFFSET]))
        form = _standard_form(data, offset, np.concatenate([np.zeros(0, int), *columns]))
        numbers = (form.P.data, form.c, form.offset, form.A.data, form.b)
        if not all(np.isfinite(part).all() for part in numbers):
            return Reduced(self, None, "It holds NaN, or infinity where that is not a bound.")
        return Reduced(self, self._prover_of(form), self._obstacle, chain, inverse)

    def _prover_of(self, form: StandardForm) -> Prover:
        if self._earlier is not None and form.has_the_matrix_of(self._earlier[0]):
            earlier = self._earlier[1]
            prover = Prover(form.equilibrated_like(earlier.form), earlier)
        else:
            prover = Prover(form.equilibrated())
        if self._size.is_small:  # A large one would take the memory that the next reduction needs.
            self._earlier = form, prover
        return prover

    def _restate(self) -> None:
        restated = ExactRestatement(self.stacked.problem)
        self._obstacle = restated.obstacle
        self._is_stale = restated.reads_parameters
        self._restated = restated.problem
        if not any(variable.size for variable in self.problem.variables()):
            # cvxpy makes no matrices for a problem without variables.
            self._restated = cp.Problem(
                self._restated.objective, [*self._restated.constraints, cp.Variable() >= 0]
            )

    @cached_property
    def stacked(self) -> StackedConstraints:
        return StackedConstraints(self.problem)

    @cached_property
    def opaque_atom(self) -> str | None:
        """One whose value at an answer we cannot compute."""
        return next((kind(node) for node in nodes_of(self.stacked.problem) if kind(node) in OPAQUE), None)


@dataclass(eq=False)
class Reduced:
    """A problem's standard form, and the ways back to what was written."""

    reduction: Reduction
    prover: Prover | None
    obstacle: str  # why no lower bound can be proven
    chain: Any = None
    inverse: Any = None

    @property
    def form(self) -> StandardForm:
        assert self.prover is not None
        return self.prover.form

    @property
    def _whole(self) -> StandardForm:
        """The form that cvxpy's way back starts from."""
        return self.form

    @property
    def is_nonnegative(self) -> bool:
        """Whether the objective, as a minimum, is so by the signs of its terms."""
        objective = self.reduction.problem.objective
        return (
            objective.expr.is_nonpos() if isinstance(objective, cp.Maximize) else objective.expr.is_nonneg()
        )

    def written_objective(self, values: Values) -> float:
        """The written objective as a minimum. It is infinite where a written constraint is broken."""
        if self.reduction.opaque_atom:
            return -math.inf
        problem = self.reduction.problem
        evaluation = Evaluation(values)
        objective = minimised_value(problem, evaluation)
        if math.isnan(objective) or not holds_to_rounding(problem.constraints, evaluation):
            return math.inf
        return objective

    def reading(self, values: Values, tol: float) -> WrittenValue | None:
        """What the written problem makes of values from elsewhere. None if it cannot be evaluated."""
        if self.reduction.opaque_atom:
            return None
        problem = self.reduction.problem
        evaluation = Evaluation(values)
        objective = minimised_value(problem, evaluation)
        breach = worst_breach(problem, evaluation, tol)
        if not (breach or math.isfinite(objective)):
            breach = "The objective is not finite at this answer."
        return WrittenValue(objective, rounding_of(problem.objective.expr, evaluation), breach)

    def solution(self, x: Array, z: Array | None) -> Solution:
        problem = self.reduction.problem
        inverted = self._inverted(x, z)
        multipliers = self.reduction.stacked.multipliers(inverted.dual_vars)
        duals = tuple(_dual_value(each, multipliers.get(each.id)) for each in problem.constraints)
        return Solution(inverted.primal_vars, None if z is None else duals)

    def _inverted(self, x: Array, z: Array | None = None) -> Any:
        """cvxpy's way back, which leaves the variables as they are."""
        answer = SimpleNamespace(
            status="Solved",
            x=x * self._whole.units,
            z=np.zeros(len(self.form.b)) if z is None else z * self.form.row_units,
            obj_val=0.0,
            solve_time=0.0,
            iterations=0,
        )
        return self.chain.invert(answer, self.inverse)


def minimised_value(problem: cp.Problem, evaluation: Evaluation) -> float:
    """The objective, with its sign changed if it is maximised."""
    objective = float(np.real(np.sum(evaluation(problem.objective.expr))))
    return -objective if isinstance(problem.objective, cp.Maximize) else objective


def _dual_value(constraint: cp.Constraint, multipliers: Array | None) -> Any:
    """In the shape that cvxpy gives it."""
    if multipliers is None or len(constraint.dual_variables) == 1:
        return multipliers
    twin = constraint.copy()
    twin.save_dual_value(multipliers)
    return twin.dual_value


def _standard_form(data: dict[str, Any], offset: float, primary: Array) -> StandardForm:
    dims = data["dims"]
    size = len(data["c"])
    cones = Cones(
        zero=dims.zero,
        nonneg=dims.nonneg,
        soc=tuple(dims.soc),
        psd=tuple(dims.psd),
        exp=dims.exp,
        p3d=tuple(dims.p3d),
        pnd=tuple(map(tuple, dims.pnd)),
    )
    P = sparse.csr_array(data.get("P", (size, size)), dtype=float)
    if P.nnz > np.count_nonzero(P.diagonal()):
        P = (P + P.T) / 2
    A = data["A"]
    b = np.array(data["b"], dtype=float)
    form = StandardForm(P, data["c"], offset, A, b, cones, primary, np.ones(size), np.ones(len(b)))
    return _without_infinite_bounds(form)


def _without_infinite_bounds(form: StandardForm) -> StandardForm:
    """a·x ≤ ∞ becomes 0 ≤ 1, and a·x ≤ −∞ becomes 0 ≤ −1."""
    infinite = np.isinf(form.b)
    infinite[: form.cones.zero] = False
    infinite[form.cones.zero + form.cones.nonneg :] = False
    if not infinite.any():
        return form
    return replace(form, A=scale_rows(~infinite, form.A), b=np.where(infinite, np.sign(form.b), form.b))
