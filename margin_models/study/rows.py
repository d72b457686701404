"""A study's rows: one for each model, solver and λ."""

import json
import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, TypeVar

import numpy as np

from ..data import Dataset
from ..formulations import FACTORIES
from ..formulations.penalty_options import Columns
from ..problem.kernels import Kernel
from ..problem.losses import LOSSES
from ..problem.regularisation import Regularisation
from ..results.result import Result
from ..solving.solve_count import SolveCount
from .components import Component
from .model_spec import ModelSpec
from .record_types import Record
from .row_fields import FIELDS, Trait, fields_with
from .tasks import Task

K = TypeVar("K", bound=Hashable)
R = TypeVar("R")

_FROM_RESULT = fields_with(Trait.RESULT)


class Row(Record):
    """It has the keys of FIELDS, and one for each of the study's metrics. What is absent is None."""

    def __init__(self, values: dict[str, Any]) -> None:
        super().__init__(dict.fromkeys(FIELDS))
        for key, value in values.items():
            self[key] = None if isinstance(value, float) and not math.isfinite(value) else value


def fields_of(rows: Sequence[Row]) -> list[str]:
    return list(rows[0] if rows else FIELDS)


def is_a_seed(field: str) -> bool:
    """Such as `seed`, `options.seed` and `params.random_state`."""
    return field.rpartition(".")[2] == "seed" or field.endswith("random_state")


def as_pairs(values: dict[Any, Any]) -> str:
    return ", ".join(
        f"{key}={value:.6g}" if isinstance(value, float) else f"{key}={value}"
        for key, value in values.items()
    )


def kernel_label(name: str, params: dict[str, Any] | None) -> str:
    return f"{name}({as_pairs(params)})" if params else name


def kernel_fields(kernel: Kernel) -> dict[str, Any]:
    params = kernel.parameters()
    label = kernel_label(kernel.name, params)
    gamma = params.pop("gamma", None)
    return {
        "kernel": label,
        "gamma": gamma if isinstance(gamma, float) else None,
        "kernel_name": kernel.name,
        "kernel_params": params or None,
    }


def regularisation_fields(regularisation: Regularisation) -> dict[str, float | None]:
    if regularisation.absent:
        return dict.fromkeys(("lambda", "C", "log10_lambda", "log10_C"))
    return {
        "lambda": regularisation.representable_lam,
        "C": regularisation.C,
        "log10_lambda": regularisation.log10_lam,
        "log10_C": regularisation.log10_C,
    }


def planned_fields(task: Task, value: float | None) -> dict[str, Any]:
    """What is known of a row before it is solved."""
    model = task.model
    settings = task.settings
    steps = _step_names(model)
    params = _without_infinities(params_of(model))
    fields = {"formulation": model.formulation, "steps": ", ".join(steps) or None, "params": params or None}
    if model.estimator:
        return fields | {"estimator": model.estimator.name, "solver": task.solver}
    weights = model.class_weight
    return fields | {
        "formula": model.formula.written if model.formula else None,
        "loss": model.loss_name,
        "l1_ratio": None if model.code else model.l1_ratio,
        **kernel_fields(model.kernel),
        "multiclass": model.multiclass,
        "intercept": model.intercept,
        "class_weight": as_pairs(weights) if isinstance(weights, dict) else weights,
        "solver": task.solver,
        "tol": settings.tol,
        "condition": settings.condition,
        "options": as_pairs(dict(settings.options)) or None,
        "solver_options": _without_infinities(dict(settings.options)) or None,
        "max_iter": settings.max_iter,
        "time_limit": settings.time_limit,
        "warm_start": task.warm_start,
        **regularisation_fields(model.regularisation(task.grid, value)),
    }


def _without_infinities(settings: dict[str, Any]) -> dict[str, Any]:
    """JSON has no infinity and no NaN, so those become text."""
    return json.loads(json.dumps(settings), parse_constant=str) if settings else {}


def _step_names(model: ModelSpec) -> list[str]:
    names = [transformer.name for transformer in model.transformers]
    return [f"{name}{place}" if names.count(name) > 1 else name for place, name in enumerate(names, 1)]


def named_components(model: ModelSpec) -> dict[str, Component]:
    """By what the names of their parameters start with in a row."""
    steps = {f"{name}.": step for name, step in zip(_step_names(model), model.transformers, strict=True)}
    return ({"": model.estimator} if model.estimator else {}) | steps


def params_of(model: ModelSpec) -> dict[str, Any]:
    params = dict(model.params)
    for prefix, component in named_components(model).items():
        params |= {prefix + name: value for name, value in component.params}
    return params


def penalty_fields(model: ModelSpec, data: Dataset) -> dict[str, Any]:
    """By the features' names, so that equal penalties look alike however they were written."""
    if not (model.penalty_factor or model.penalty_groups):
        return {}
    columns = Columns.of(data, data.X.shape[1])
    factors: dict[str, float] = {}
    for factor, pairs in grouped(model.penalty_factor, lambda pair: pair[1]).items():
        factors |= dict.fromkeys(_feature_names([position for position, _ in pairs], columns), factor)
    groups = [_feature_names(group, columns) for group in model.penalty_groups]
    return {"penalty_factor": factors or None, "penalty_groups": groups or None}


def _feature_names(positions: Sequence[int], columns: Columns) -> list[str]:
    """A text column's name stands for all its levels, and a position for a feature without a name."""
    names = {
        position: columns.labels[position] if columns.labels else str(position) for position in positions
    }
    for text_column, levels in columns.levels_by_name.items():
        if all(level in names for level in levels):
            names |= dict.fromkeys(levels, text_column)
    return list(dict.fromkeys(names.values()))


def result_fields(result: Result) -> dict[str, Any]:
    # Under other losses every row has a multiplier, so none is a support vector.
    n_support = None
    if result.support is not None and LOSSES[str(result.loss)].has_quadratic_dual:
        n_support = len(result.support)
    n_nonzero = None if result.w is None else int(np.count_nonzero(result._fitted.weights))
    copied = {name: getattr(result, name) for name in _FROM_RESULT}
    packages = sorted(set(result._auto_packages)) or None
    return copied | {"n_support": n_support, "n_nonzero": n_nonzero, "auto_packages": packages}


def own_seconds(row: Row) -> float | None:
    """What solvers are compared by. Our checks are left out, since they cost some solvers a whole solve."""
    if row.seconds is None:
        return None
    return row.build_seconds + row.solve_seconds


def solves_of(rows: Iterable[Row]) -> SolveCount:
    """All that these rows' estimators made, in their folds too."""
    count = SolveCount()
    for row in rows:
        count += SolveCount(row.solves or 0, row.solves_certified or 0)
        count += SolveCount(row.fold_solves or 0, row.fold_solves_certified or 0)
    return count


def penalty_of(row: Row) -> Hashable:
    return row.l1_ratio or 0, str(row.penalty_factor), str(row.penalty_groups)


def problem_of(row: Row) -> Hashable:
    """What the rows that minimise one objective share. A primal and its dual do."""
    # A user's formulation may be a built-in one with more constraints.
    stands_alone = row.formulation == "separability" or row.formulation not in FACTORIES
    regularisation = None if row.log10_C is None else round(row.log10_C, 10)
    return (
        row.data,
        row.formulation if stands_alone else None,
        row.loss,
        penalty_of(row),
        str(row.params),
        row.steps,
        row.kernel,
        row.gamma,
        row.multiclass,
        row.intercept,
        row.class_weight,
        regularisation,
    )


def grouped(rows: Iterable[R], key: Callable[[R], K]) -> dict[K, list[R]]:
    groups = defaultdict(list)
    for row in rows:
        groups[key(row)].append(row)
    return dict(groups)


def add_excess(rows: list[Row]) -> None:
    """How far each objective is from the best bound on the other side that any row found for its problem."""
    for group in grouped(rows, problem_of).values():
        lowers = [row.lower_bound for row in group if row.lower_bound is not None]
        uppers = [row.upper_bound for row in group if row.upper_bound is not None]
        maximised = any(row.objective == row.lower_bound != row.upper_bound for row in group if row.gap)
        bound = min(uppers, default=0) if maximised else max(lowers, default=0)
        for row in group:
            if bound and row.objective is not None:
                shortfall = bound - row.objective if maximised else row.objective - bound
                row["excess"] = shortfall / abs(bound)
