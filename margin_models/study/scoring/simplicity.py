"""Which of two settings is the more regularised: as the user states it, or as it follows from the model."""

import math
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import cvxpy as cp

from ...data import Dataset
from ...formulations import BuiltIn
from ...formulations.binary_reduction import first_part
from ...formulations.custom.constrained import Constrained
from ...formulations.custom.regularisation_direction import RegularisingDirection, direction_of
from ...formulations.design import lambda_trends
from ...problem.kernels import Linear
from ...problem.regularisation import regularisation_of
from ...utils.library_warnings import recorded_warnings
from ..rows import Row, is_a_seed, named_components, params_of
from ..tasks import Task
from .known_parameters import direction_of_parameter

GRID = "lambda"  # the axis of λ or C, however the grid is written
_OF_KERNELS = {"kernel.degree": RegularisingDirection.SMALLER, "kernel.coef0": None}


def family_of(row: Row) -> Hashable:
    """What the settings share whose parameters can be compared."""
    return row.data, row.model, row.formulation


def parameters_of(task: Task) -> dict[str, Any]:
    """By the names of their axes, without λ, γ and l1_ratio."""
    model = task.model
    of_kernel = {f"kernel.{name}": value for name, value in model.kernel.parameters().items()}
    return params_of(model) | {axis: value for axis, value in of_kernel.items() if axis in _OF_KERNELS}


def _is_a_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


@dataclass
class SettingFamily:
    """The paths of one formulation or estimator on one data set.

    A direction is found only when it is needed, since that may run a user's function.
    """

    tasks: list[Task]
    training_rows: Callable[[Task], Dataset]
    stated: Mapping[str, RegularisingDirection]
    _found: dict[str, RegularisingDirection | None] = field(default_factory=dict)

    @cached_property
    def axes(self) -> list[str]:
        """Those along which it has several numbers, with the stated ones first."""
        names = dict.fromkeys([*self.stated, *(name for task in self.tasks for name in parameters_of(task))])
        varied = [name for name in names if self._is_ordered(name) and not is_a_seed(name)]
        # The values of `C: auto` are None until the run.
        paths = [task.values for task in self.tasks]
        has_grid = any(len(path) > 1 and (None in path or len(set(path)) > 1) for path in paths)
        return [GRID, *varied] if has_grid else varied

    def _values(self, axis: str) -> list[Any]:
        return [values[axis] for values in map(parameters_of, self.tasks) if axis in values]

    def _is_ordered(self, axis: str) -> bool:
        """None counts as no limit."""
        return len({value for value in self._values(axis) if value is None or _is_a_number(value)}) > 1

    def direction(self, axis: str) -> RegularisingDirection | None:
        """None if it is neither stated nor certain. That of GRID is for the values as they are written."""
        if axis not in self._found:
            self._found[axis] = self._direction(axis)
        return self._found[axis]

    def _direction(self, axis: str) -> RegularisingDirection | None:
        task = self.tasks[0]
        if axis == GRID and task.model.is_built_in:
            return _of_built_in(task.grid, task.model.weighs_penalty)
        if axis in self.stated:
            return self.stated[axis]
        if axis in _OF_KERNELS:
            return _OF_KERNELS[axis]
        if axis != GRID and axis not in dict(task.model.params):
            return self._of_a_component(axis)
        # A function may write another problem for each value of another parameter.
        cases = {repr([pair for pair in task.model.params if pair[0] != axis]): task for task in self.tasks}
        found = {self._derived(task, axis) for task in cases.values()}
        return found.pop() if len(found) == 1 else None

    def _of_a_component(self, axis: str) -> RegularisingDirection | None:
        for prefix, component in named_components(self.tasks[0].model).items():
            name = axis.removeprefix(prefix)
            if axis.startswith(prefix) and name in dict(component.params):
                return direction_of_parameter(component.made(), name, self._values(axis))
        return None

    def _derived(self, task: Task, axis: str) -> RegularisingDirection | None:
        """From the problem under the linear kernel, with a cvxpy Parameter in the axis's place."""
        params = dict(task.model.params)
        if axis != GRID:
            values = self._values(axis)
            if not all(_is_a_number(value) and value >= 0 for value in values):
                return None
            params[axis] = cp.Parameter(nonneg=True, value=max(values))
        try:
            with recorded_warnings():
                rows = self.training_rows(task)
                spec = replace(task.model, kernel=Linear(), params=tuple(params.items()))
                model = first_part(spec.build(rows.X, rows.y, rows.weights, rows.columns))
        except Exception:  # A function may need a number there, or raise anything.
            return None
        if axis != GRID:
            return direction_of(model.written, len(model.data.y), {params[axis].id: 1})
        if model.regularisation.absent:
            return RegularisingDirection.NEITHER
        if isinstance(model.base if isinstance(model, Constrained) else model, BuiltIn):
            return _of_built_in(task.grid, model.regularisation.weighs_penalty)
        return direction_of(model.written, len(model.data.y), lambda_trends(model.problem))

    def log10_C(self, task: Task) -> float:
        """That of a built-in model which is regularised alike. It is infinite where that is unknown."""
        (value,) = task.values
        if value is None or not (direction := self.direction(GRID)):
            return math.inf
        if task.grid == "C":
            return -direction * math.log10(value)
        return regularisation_of(direction is RegularisingDirection.LARGER, **{task.grid: value}).log10_C

    def complexity(self, task: Task) -> list[float]:
        """Along each axis of its parameters. A word, such as "all", counts as the least regularised."""
        values = parameters_of(task)
        ranks = []
        for axis in self.axes:
            if axis != GRID and (direction := self.direction(axis)):
                value = values.get(axis, 0)  # A linear kernel has no degree.
                value = math.inf if value is None else value
                ranks.append(-direction * value if _is_a_number(value) else math.inf)
        return ranks


def _of_built_in(grid: str, weighs_penalty: bool) -> RegularisingDirection:
    return RegularisingDirection.LARGER if weighs_penalty and grid != "C" else RegularisingDirection.SMALLER
