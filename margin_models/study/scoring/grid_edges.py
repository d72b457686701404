"""Whether a better setting may lie outside the grid, and on which side."""

from collections.abc import Hashable
from dataclasses import replace

from ..rows import Row, penalty_of
from ..tasks import Task
from .selection_rules import TIE, SelectionPlan, Setting, best_of

_OPPOSITE = {"smaller": "larger", "larger": "smaller"}
_END = {"smaller": "smallest", "larger": "largest"}


def values_beyond(side: str, task: Task) -> str:
    """Such as "larger C", with what that means for a grid that was given in λ."""
    if task.grid == "C":
        return f"{side} C"
    side_of_lambda = _OPPOSITE[side] if task.model.weighs_penalty else side
    return f"{side} C ({side_of_lambda} λ)"


def edge_warnings(settings: list[Setting], select: SelectionPlan) -> list[str]:
    """Of one model's settings."""
    best = best_of(settings, replace(select, rule="best"))
    if best is None or best.task.model.estimator:
        return []
    family = [setting for setting in settings if _family(setting.row) == _family(best.row)]
    # With `C: auto`, each kernel has a grid of its own.
    path = [setting for setting in family if setting.row.kernel == best.row.kernel]
    if all(setting.is_empty for setting in path):  # The path's own warning says so.
        return []
    if best.is_empty:
        return ["the best score is that of a model in which every penalised weight is zero"]
    # A user's λ may weigh anything, so the C that goes with it would say nothing.
    in_lambda = best.task.grid != "C" and not best.task.model.is_built_in
    name, field = ("λ", "log10_lambda") if in_lambda else ("C", "log10_C")
    warnings = []
    if _is_flat(best, path):
        taken = _end_of(best, path, field)
        warnings.append(f"the score is the same at every {name} of the grid, so {taken} is taken")
    elif side := _open_side(best, path, field):
        beyond = values_beyond(side, best.task) if name == "C" else f"{side} λ"
        warnings.append(_at_the_edge(f"{_END[side]} {name}", beyond))
    if side := _open_side(best, family, "gamma"):
        warnings.append(_at_the_edge(f"{_END[side]} gamma", f"{side} gamma"))
    return warnings


def _at_the_edge(end: str, beyond: str) -> str:
    return f"the best score lies at the edge of the grid, at the {end}. Widen the grid to {beyond}"


def _end_of(best: Setting, path: list[Setting], field: str) -> str:
    values = sorted(setting.row[field] for setting in path if setting.row[field] is not None)
    ends = {values[0]: "the smallest", values[-1]: "the largest"} if values else {}
    return ends.get(best.row[field], "the first")


def _family(row: Row) -> Hashable:
    """What rows share that differ only in C and in their kernel's parameters."""
    model = row.name, row.formulation, row.loss, row.multiclass, row.kernel_name
    return model, penalty_of(row), str(row.params)


def _ties(setting: Setting, best: Setting) -> bool:
    return abs(setting.row.cv_score - best.row.cv_score) <= TIE


def _is_flat(best: Setting, path: list[Setting]) -> bool:
    has_several_values = len({setting.row.log10_C for setting in path}) > 1
    return has_several_values and all(_ties(setting, best) for setting in path)


def _open_side(best: Setting, settings: list[Setting], field: str) -> str | None:
    """The side towards which the score is still rising where the grid ends."""
    values = {setting.row[field] for setting in settings} - {None}
    as_good = {setting.row[field] for setting in settings if _ties(setting, best)} - {None}
    if len(values) < 2:
        return None
    if as_good == {min(values)}:
        return "smaller"
    if as_good == {max(values)}:
        return "larger"
    return None
