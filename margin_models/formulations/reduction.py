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
from ..certificate.prover import Prover
from ..conic.cones import Cones
from ..conic.lineality import Lines
from ..conic.program import StandardForm
from ..errors import InputError
from ..linalg.arrays import EPS, Array, dense, scale_rows
from ..problem.training_set import TrainingSet
from ..utils.library_warnings import recorded_warnings
from .cancelled_intercept import InterceptCancellation
from .design import DualForm, Formulation, at_lambda
from .exact_atoms import ExactRestatement
from .expressions import OPAQUE, Evaluation, Values, kind, nodes_of
from .free_intercept import least_error_intercept
from .parametrisation import AsWeights

# cvxpy turns these attributes of a variable into constraints, and keeps its entries as they are.
_BOUNDS = {"nonneg", "nonpos", "pos", "neg", "bounds"}
# A constraint may be broken by as much as it changes when the answer changes by this share.
_JITTER = 1e-11
_SUMS_TO_ZERO = "Adding a constant to all of b changes nothing, so b is given with sum 0."
_LEAST_ERROR = (
    "The problem leaves b free, so it is set midway between two training scores, "
    "where the weighted training error is least."
)
_LEAST_ERRORS = (
    "The problem leaves b partly or wholly free, so it is set as near as can be to the thresholds "
    "with the least weighted training error of each class against the rest."
)


class Reduction:
    """It keeps the compiled problem along a path.

    As a rule b is a column of the standard form. It is found afterwards if it is a dual's multiplier, if it
    is not affine, or if the problem leaves it free.
    """

    def __init__(
        self, written: Formulation, parametrisation: AsWeights, data: TrainingSet, dual: DualForm | None
    ) -> None:
        assert written.w is not None
        self.problem = written.problem
        self.w = written.w
        self.b = cp.Constant(0.0) if written.b is None else written.b
        self.parametrisation = parametrisation
        self.data = data
        self.dual = dual
        # What cvxpy's sums over the rows may leave of terms that cancel.
        self._rounding = (len(data.y) + 64) * EPS
        self._is_stale = True
        self._latest: tuple[float, Reduced] | None = None

    def at(self, lam: float) -> "Reduced":
        if self._latest is None or self._latest[0] != lam:
            self._latest = None  # Two need not be held at once.
            with at_lambda(self.with_classifier, lam):
                self._latest = lam, self._reduced(lam)
        return self._latest[1]

    @cached_property
    def with_classifier(self) -> cp.Problem:
        """It is never solved. It has the variables and parameters of w and b beside the problem's own."""
        return cp.Problem(self.problem.objective, [*self.problem.constraints, self.w == 0, self.b == 0])

    def _reduced(self, lam: float) -> "Reduced":
        if not self.w.is_affine():
            return Reduced(self, lam, None, "Its w is not affine in the variables.")
        if unset := [each.name() for each in self.with_classifier.parameters() if each.value is None]:
            raise InputError(f"the formulation's parameter {unset[0]} has no value.")
        if self._is_stale:
            self._restate()
        with recorded_warnings():
            # Keeping parameters as numbers is several times faster than cvxpy's tensors, even along a path.
            data, chain, inverse = self._restated.get_problem_data(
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
        prover = Prover(form.equilibrated())
        lines = Lines.found_in(prover.faces, form.primary[self.w.size :], self._rounding)
        if lines is not None:
            prover = Prover(lines.form)
        return Reduced(self, lam, prover, self._obstacle, chain, inverse, lines)

    def _restate(self) -> None:
        restated = ExactRestatement(self.problem)
        self._obstacle = restated.obstacle
        reads_parameters = restated.reads_parameters
        parts = [restated.problem.objective, *restated.problem.constraints]
        for variable in self.b.variables():
            if variable.size == self.b.size:
                cancellation = InterceptCancellation(variable, self._rounding)
                parts = [cancellation.simplified(part) for part in parts]
                reads_parameters |= cancellation.reads_parameters
        in_columns = [self.w, self.b] if self.dual is None and self.b.is_affine() else [self.w]
        self._restated, self._classifier = _with_plain_variables(cp.Problem(parts[0], parts[1:]), in_columns)
        if not self.b.is_affine():
            _require_a_value(self.b, self._restated)
        self._is_stale = reads_parameters

    @cached_property
    def can_evaluate(self) -> bool:
        return not any(kind(node) in OPAQUE for node in nodes_of(self.problem))


@dataclass(eq=False)
class Reduced:
    """A formulation at one λ."""

    reduction: Reduction
    lam: float
    prover: Prover | None
    obstacle: str  # why no lower bound can be proven
    chain: Any = None
    inverse: Any = None
    lines: Lines | None = None  # along which b is free

    @property
    def form(self) -> StandardForm:
        assert self.prover is not None
        return self.prover.form

    @property
    def _whole(self) -> StandardForm:
        return self.form if self.lines is None else self.lines.faces.whole

    @property
    def finds_b_afterwards(self) -> bool:
        """All of it, so that w alone is an answer."""
        return self.prover is not None and len(self.form.primary) == self.reduction.w.size

    def columns(self, entries: Array) -> Array:
        """What the form's classifier holds for these entries of w and b."""
        if self.lines is not None:
            w, b = np.split(entries, [self.reduction.w.size])
            entries = np.r_[w, self.lines.when_held(b)]
        return entries[: len(self.form.primary)] / self.form.units[self.form.primary]

    def classifier(self, x: Array, z: Array, given_b: Any = None) -> tuple[Array, Any]:
        """A free b comes as near as it can to the one that is given, or else follows the rule."""
        reduction = self.reduction
        point = x if self.lines is None else self.lines.padded(x)
        entries = (point * self._whole.units)[self._whole.primary]
        if reduction.dual is not None:
            entries = np.r_[entries * reduction.dual.y, self._intercept_by_row @ z]
        elif not reduction.b.is_affine():
            with at_lambda(reduction.with_classifier, self.lam):
                b = Evaluation(self._inverted(point).primal_vars)(reduction.b)
            entries = np.r_[entries, np.ravel(b)]
        u, b = reduction.parametrisation.classifier(entries)
        return u, self.chosen_b(u, b, given_b)

    def chosen_b(self, u: Array, b: Any, given_b: Any = None) -> Any:
        """Among those that are as good as this one."""
        if self.lines is None:
            return b
        wanted = self._b_by_the_rule(u) if given_b is None else given_b
        if len(self.lines.held) == np.size(b):
            return wanted
        return b + self.lines.slopes @ self.lines.steps(wanted - b)

    def _b_by_the_rule(self, u: Array) -> Any:
        data = self.reduction.data
        if self._only_the_sum_is_free:
            return np.zeros(u.shape[1])
        scores = self.scores(u)
        if u.ndim == 1:
            return least_error_intercept(scores, data.y > 0, data.weights)
        b = np.array(
            [least_error_intercept(own, data.y == k, data.weights) for k, own in enumerate(scores.T)]
        )
        return b - b.mean() if self._the_sum_is_free else b

    @cached_property
    def _the_sum_is_free(self) -> bool:
        if self.lines is None or len(self.lines.b) == 1:
            return False
        return np.allclose(self.lines.slopes @ self.lines.steps(np.ones(len(self.lines.b))), 1)

    @property
    def _only_the_sum_is_free(self) -> bool:
        return self.lines is not None and len(self.lines.held) == 1 and self._the_sum_is_free

    @property
    def note(self) -> str:
        if self.lines is None:
            return ""
        if len(self.lines.b) == 1:
            return _LEAST_ERROR
        return _SUMS_TO_ZERO if self._only_the_sum_is_free else _LEAST_ERRORS

    def scores(self, u: Array) -> Array:
        return self.reduction.parametrisation.scores(self.reduction.data.X, u)

    def with_b(self, x: Array, b: Any) -> Array:
        """A point of the form, as one of the written problem that has this b."""
        return x if self.lines is None else self.lines.moved(self.lines.padded(x), b)

    def shifted(self, solution: Solution, change: Any) -> Solution:
        """A solver's own values of the variables, after this change of a free b."""
        if self.lines is None:
            return solution
        step = self.lines.directions @ self.lines.steps(np.atleast_1d(change))
        after, before = (self.solution(point, None).variables for point in (step, 0 * step))
        variables = {name: solution.variables.get(name, 0) + after[name] - before[name] for name in after}
        return solution._replace(variables=variables)

    @cached_property
    def _intercept_by_row(self) -> Array:
        dual = self.reduction.dual
        problem = self.reduction.problem
        assert dual is not None
        with at_lambda(problem, self.lam):
            return dual.balancing_rows(self.form) / dual.curvature(problem)

    def written_objective(self, x: Array) -> float:
        """The written objective as a minimum. It is infinite where a written constraint is broken."""
        if not self.reduction.can_evaluate:
            return -math.inf
        problem = self.reduction.problem
        values = self._inverted(x).primal_vars
        with at_lambda(problem, self.lam):
            evaluation = Evaluation(values)
            objective = float(np.real(np.sum(evaluation(problem.objective.expr))))
            if math.isnan(objective) or not _satisfies(problem.constraints, evaluation):
                return math.inf
        return -objective if isinstance(problem.objective, cp.Maximize) else objective

    def solution(self, x: Array, z: Array | None) -> Solution:
        problem = self.reduction.problem
        inverted = self._inverted(x, z)
        duals = tuple(_dual_value(each, inverted.dual_vars.get(each.id)) for each in problem.constraints)
        variables = named_values(self.reduction.with_classifier, inverted.primal_vars)
        return Solution(variables, None if z is None else duals)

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


def _require_a_value(b: cp.Expression, problem: cp.Problem) -> None:
    """For a b that is evaluated at the answer."""
    used = {variable.id for variable in problem.variables()}
    if absent := [variable.name() for variable in b.variables() if variable.id not in used]:
        raise InputError(f"b is not affine, and its variable {absent[0]} is not in the problem.")
    if opaque := [kind(node) for node in nodes_of(b) if kind(node) in OPAQUE]:
        raise InputError(f"b cannot be evaluated at an answer, since it holds {opaque[0]}.")


def _with_plain_variables(
    problem: cp.Problem, parts: list[cp.Expression]
) -> tuple[cp.Problem, list[cp.Variable]]:
    """The problem with a variable for each of these parts, so that they are columns of the standard form."""
    used = {variable.id for variable in problem.variables()}
    variables = []
    links = []
    for part in parts:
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
