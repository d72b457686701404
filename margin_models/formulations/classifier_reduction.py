"""A formulation is a cvxpy problem plus (w, b). This adds them to the problem's reduction."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from functools import cached_property, partial
from typing import Any

import cvxpy as cp
import numpy as np

from ..certificate.assessment import Solution
from ..certificate.prover import Prover
from ..conic.lineality import Lines, LineSearch
from ..conic.program import StandardForm
from ..errors import InputError
from ..linalg.arrays import EPS, Array
from ..problem.training_set import TrainingSet
from ..utils.long_steps import within_limits
from .cancelled_intercept import InterceptCancellation
from .design import DualForm, Formulation, at_lambda
from .expressions import OPAQUE, Evaluation, Values, kind, nodes_of
from .free_intercept import least_error_intercept
from .parametrisation import AsWeights
from .reduction import Reduced, Reduction

# cvxpy turns these attributes of a variable into constraints, and keeps its entries as they are.
_BOUNDS = {"nonneg", "nonpos", "pos", "neg", "bounds"}
_SUMS_TO_ZERO = "Adding a constant to all of b changes nothing, so b is given with sum 0."
_LEAST_ERROR = (
    "The problem leaves b free, so it is set midway between two training scores, "
    "where the weighted training error is least."
)
_LEAST_ERRORS = (
    "The problem leaves b partly or wholly free, so it is set as near as can be to the thresholds "
    "with the least weighted training error of each class against the rest."
)

# It lacks only its reduction. Kept whole, the two would form a cycle, and their matrices would outlive the
# model until Python's next full collection.
_Unattached = Callable[["ClassifierReduction"], "ReducedClassifier"]


class ClassifierReduction(Reduction):
    """It keeps the compiled problem along a path.

    As a rule b is a column of the standard form. It is found afterwards if it is a dual's multiplier, if it
    is not affine, or if the problem leaves it free.
    """

    def __init__(
        self, written: Formulation, parametrisation: AsWeights, data: TrainingSet, dual: DualForm | None
    ) -> None:
        assert written.w is not None
        super().__init__(written.problem)
        self.w = written.w
        self.b = cp.Constant(0.0) if written.b is None else written.b
        self.parametrisation = parametrisation
        self.data = data
        self.dual = dual
        # What cvxpy's sums over the rows may leave of terms that cancel.
        self._rounding = (len(data.y) + 64) * EPS
        self._line_search = LineSearch(self._rounding)
        self._without_lines: Prover | None = None  # the last such, which lends its factorisations
        self._latest: tuple[float, _Unattached] | None = None

    def at(self, lam: float) -> "ReducedClassifier":
        if self._latest is None or self._latest[0] != lam:
            self._latest = None  # Two need not be held at once.
            with at_lambda(self.with_classifier, lam):
                try:
                    self._latest = lam, within_limits(lambda: self._with_w_and_b(lam))
                except BaseException:
                    self._is_stale = True  # It may have been left half restated.
                    raise
        return self._latest[1](self)

    @cached_property
    def with_classifier(self) -> cp.Problem:
        """It is never solved. It has the variables and parameters of w and b beside the problem's own."""
        return cp.Problem(self.problem.objective, [*self.problem.constraints, self.w == 0, self.b == 0])

    @property
    def has_only_w_and_b(self) -> bool:
        return {each.id for each in self.with_classifier.variables()} <= {each.id for each in self._primary}

    def _with_w_and_b(self, lam: float) -> _Unattached:
        if not self.w.is_affine():
            return partial(
                ReducedClassifier, prover=None, obstacle="Its w is not affine in the variables.", lam=lam
            )
        if unset := [each.name() for each in self.with_classifier.parameters() if each.value is None]:
            raise InputError(f"the formulation's parameter {unset[0]} has no value.")
        reduced = self.reduced()
        prover = reduced.prover
        lines = None
        if prover is not None:
            lines = self._line_search.lines_in(prover.faces, prover.form.primary[self.w.size :])
        if lines is not None:
            prover = Prover(lines.form, self._without_lines)
            self._without_lines = prover if self._size.is_small else None
        return partial(
            ReducedClassifier,
            prover=prover,
            obstacle=reduced.obstacle,
            chain=reduced.chain,
            inverse=reduced.inverse,
            lam=lam,
            lines=lines,
        )

    def _restate(self) -> None:
        super()._restate()
        parts = [self._restated.objective, *self._restated.constraints]
        for variable in self.b.variables():
            if variable.size == self.b.size:
                cancellation = InterceptCancellation(variable, self._rounding)
                parts = [cancellation.simplified(part) for part in parts]
                self._is_stale |= cancellation.reads_parameters
        in_columns = [self.w, self.b] if self.dual is None and self.b.is_affine() else [self.w]
        self._restated, self._primary = _with_plain_variables(cp.Problem(parts[0], parts[1:]), in_columns)
        if not self.b.is_affine():
            _require_a_value(self.b, self._restated)


@dataclass(eq=False)
class ReducedClassifier(Reduced):
    """A formulation at one λ."""

    reduction: ClassifierReduction
    _: KW_ONLY
    lam: float
    lines: Lines | None = None  # along which b is free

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
        after, before = (self.solution(point, None).values for point in (step, 0 * step))
        values = {key: solution.values.get(key, 0) + after[key] - before[key] for key in after}
        return solution._replace(values=values)

    @cached_property
    def _intercept_by_row(self) -> Array:
        dual = self.reduction.dual
        problem = self.reduction.problem
        assert dual is not None
        with at_lambda(problem, self.lam):
            return dual.balancing_rows(self.form) / dual.curvature(problem)

    def written_objective(self, values: Values) -> float:
        with at_lambda(self.reduction.with_classifier, self.lam):
            return super().written_objective(values)

    def objective_of(self, columns: Array, b: Any) -> float | None:
        """The written objective of the form's classifier; None if the problem has further variables."""
        reduction = self.reduction
        if not reduction.has_only_w_and_b:
            return None
        x = np.zeros(len(self.form.c))
        x[self.form.primary] = columns
        return self.written_objective(self.solution(self.with_b(x, b), None).values)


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
