"""From a formulation to the standard form that the conic certificate reads, and back.

The matrices are cvxpy's work. So each answer is also put into the expressions that were written.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from types import SimpleNamespace
from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.constraints import Equality, Inequality, NonNeg, NonPos, Zero
from scipy import sparse

from ..certificate.assessment import Solution
from ..certificate.cones import Cones
from ..certificate.prover import Prover
from ..certificate.standard_form import StandardForm
from ..errors import InputError
from ..numerics.arrays import Array, dense, scale_rows
from ..plumbing.warnings import overheard
from .design import Formulation, at_lambda
from .dual import Dual
from .expressions import OPAQUE, Evaluation, Values, kind, nodes_of
from .reading import AsWeights
from .restating import Restated

# cvxpy turns these attributes of a variable into constraints, and keeps its entries as they are.
_BOUNDS = {"nonneg", "nonpos", "pos", "neg", "bounds"}
# A constraint may be broken by as much as it changes when the answer changes by this share.
_JITTER = 1e-11


class Reduction:
    """It keeps the compiled problem along a path."""

    def __init__(self, written: Formulation, reading: AsWeights, dual: Dual | None = None) -> None:
        self.written = written
        self.reading = reading
        self.dual = dual
        self.affine = all(part is None or part.is_affine() for part in (written.w, written.b))
        self._restated: Restated | None = None
        self._latest: tuple[float, Reduced] | None = None

    def at(self, lam: float) -> "Reduced":
        if self._latest is None or self._latest[0] != lam:
            self._latest = None  # Two need not be held at once.
            with at_lambda(self.written.problem, lam):
                self._latest = lam, self._reduced(lam)
        return self._latest[1]

    def _reduced(self, lam: float) -> "Reduced":
        if not self.affine:
            return Reduced(self, lam, None, "Its w or b is not affine in the variables.")
        if unset := [each.name() for each in self.written.problem.parameters() if each.value is None]:
            raise InputError(f"the formulation's parameter {unset[0]} has no value.")
        if self._restated is None or self._restated.reads_parameters:
            self._restated = Restated(self.written.problem)
            self._problem, self._classifier = _with_plain_classifier(self._restated.problem, self.written)
        with overheard():
            # Keeping parameters as numbers is several times faster than cvxpy's tensors, even along a path.
            data, chain, inverse = self._problem.get_problem_data(
                cp.CLARABEL, ignore_dpp=True, solver_opts={}
            )
        renamed = chain.compose_var_id_map()
        starts = data[cp.settings.PARAM_PROB].var_id_to_col
        columns = [
            starts[renamed.get(variable.id, [variable.id])[0]] + np.arange(variable.size)
            for variable in self._classifier
        ]
        form = _standard_form(data, float(np.sum(inverse[-1][cp.settings.OFFSET])), np.concatenate(columns))
        numbers = (form.P.data, form.c, form.offset, form.A.data, form.b)
        if not all(np.isfinite(part).all() for part in numbers):
            return Reduced(self, lam, None, "It holds NaN, or infinity where that is not a bound.")
        return Reduced(self, lam, Prover(form.equilibrated()), self._restated.obstacle, chain, inverse)

    @cached_property
    def can_evaluate(self) -> bool:
        return not any(kind(node) in OPAQUE for node in nodes_of(self.written.problem))


@dataclass(eq=False)
class Reduced:
    """A formulation at one λ."""

    reduction: Reduction
    lam: float
    prover: Prover | None
    obstacle: str  # why no lower bound can be proven
    chain: Any = None
    inverse: Any = None

    @property
    def form(self) -> StandardForm:
        assert self.prover is not None
        return self.prover.form

    def classifier(self, x: Array, z: Array) -> tuple[Array, Any]:
        entries = (x * self.form.units)[self.form.classifier]
        dual = self.reduction.dual
        if dual is not None:
            entries = np.r_[entries[: len(dual.y)] * dual.y, self._intercept_by_row @ z]
        return self.reduction.reading.classifier(entries)

    @cached_property
    def _intercept_by_row(self) -> Array:
        dual = self.reduction.dual
        problem = self.reduction.written.problem
        assert dual is not None
        with at_lambda(problem, self.lam):
            return dual.balancing_rows(self.form) / (dual.curvature(problem) or math.nan)

    def written_objective(self, x: Array) -> float:
        """The written objective as a minimum. It is infinite where a written constraint is broken."""
        if not self.reduction.can_evaluate:
            return -math.inf
        problem = self.reduction.written.problem
        values = self._inverted(x, None).primal_vars
        with at_lambda(problem, self.lam):
            evaluation = Evaluation(values)
            objective = float(np.real(np.sum(evaluation(problem.objective.expr))))
            if math.isnan(objective) or not _satisfies(problem.constraints, evaluation):
                return math.inf
        return -objective if isinstance(problem.objective, cp.Maximize) else objective

    def solution(self, x: Array, z: Array | None) -> Solution:
        problem = self.reduction.written.problem
        inverted = self._inverted(x, z)
        duals = tuple(_dual_value(each, inverted.dual_vars.get(each.id)) for each in problem.constraints)
        return Solution(named_values(problem, inverted.primal_vars), None if z is None else duals)

    def _inverted(self, x: Array, z: Array | None) -> Any:
        """cvxpy's way back, which leaves the variables as they are."""
        answer = SimpleNamespace(
            status="Solved",
            x=x * self.form.units,
            z=np.zeros(len(self.form.b)) if z is None else z * self.form.row_units,
            obj_val=0.0,
            solve_time=0.0,
            iterations=0,
        )
        return self.chain.invert(answer, self.inverse)


def named_values(problem: cp.Problem, values: Values) -> dict[str, Any]:
    """Those of the variables that were given a name."""
    return {
        variable.name(): dense(values[variable.id])
        for variable in problem.variables()
        if variable.name() != f"{cp.settings.VAR_PREFIX}{variable.id}" and variable.id in values
    }


def _dual_value(constraint: cp.Constraint, multipliers: Array | None) -> Any:
    """In the shape that cvxpy gives it."""
    if multipliers is None or len(constraint.dual_variables) == 1:
        return multipliers
    twin = constraint.copy()
    twin.save_dual_value(multipliers)
    return twin.dual_value


def _satisfies(constraints: list[cp.Constraint], at_answer: Evaluation) -> bool:
    """The cones' own constraints have affine arguments, so the standard form has already tested them."""
    nearby = [Evaluation(_jittered(at_answer.values, seed)) for seed in range(2)]
    for constraint in constraints:
        if not isinstance(constraint, Equality | Inequality | NonNeg | NonPos | Zero) or constraint.size == 0:
            continue
        excess = dense(at_answer(constraint.expr))
        if isinstance(constraint, Equality | Zero):
            violation = np.abs(excess).max()
        else:
            violation = (-excess).max() if isinstance(constraint, NonNeg) else excess.max()
        if violation <= 0:
            continue
        with np.errstate(invalid="ignore"):
            changes = [np.abs(dense(other(constraint.expr)) - excess) for other in nearby]
        if not violation <= 16 * np.nan_to_num(changes).max():
            return False
    return True


def _jittered(values: Values, seed: int) -> Values:
    random = np.random.default_rng(seed)
    largest = max(float(abs(value).max()) for value in values.values() if value.size)

    def jittered(value: Array) -> Array:
        return value + random.normal(size=value.shape) * _JITTER * (np.abs(value) + 1e-4 * largest)

    return {key: jittered(dense(value)) for key, value in values.items()}


def _with_plain_classifier(problem: cp.Problem, written: Formulation) -> tuple[cp.Problem, list[cp.Variable]]:
    """The problem with a variable for each of w and b, so that they are columns of the standard form."""
    used = {variable.id for variable in problem.variables()}
    variables = []
    links = []
    for part in (written.w, cp.Constant(0.0) if written.b is None else written.b):
        assert part is not None
        if isinstance(part, cp.Variable) and part.id in used and _attributes(part) <= _BOUNDS:
            variables.append(part)
        else:
            variables.append(cp.Variable(part.size))
            links.append(variables[-1] == cp.vec(part, order="F"))
    return cp.Problem(problem.objective, [*problem.constraints, *links]), variables


def _attributes(variable: cp.Variable) -> set[str]:
    return {name for name, value in variable.attributes.items() if value is not None and value is not False}


def _standard_form(data: dict[str, Any], offset: float, classifier: Array) -> StandardForm:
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
    form = StandardForm(P, data["c"], offset, A, b, cones, classifier, np.ones(size), np.ones(len(b)))
    return _without_infinite_bounds(form)


def _without_infinite_bounds(form: StandardForm) -> StandardForm:
    """a·x ≤ ∞ becomes 0 ≤ 1, and a·x ≤ −∞ becomes 0 ≤ −1."""
    infinite = np.isinf(form.b)
    infinite[: form.cones.zero] = False
    infinite[form.cones.zero + form.cones.nonneg :] = False
    if not infinite.any():
        return form
    return replace(form, A=scale_rows(~infinite, form.A), b=np.where(infinite, np.sign(form.b), form.b))
