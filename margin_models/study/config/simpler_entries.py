"""`simpler`: the directions of regularisation that a problem file states, and those that it has to."""

from collections.abc import Hashable
from functools import partial

from ...data import Dataset
from ...errors import canonical, suggestion
from ...formulations.custom.regularisation_direction import RegularisingDirection
from ..rows import Row, grouped
from ..scoring.simplicity import GRID, SettingFamily, family_of, parameters_of
from ..split import prepared_rows
from ..tasks import Task
from .entries import Entry
from .inputs import Inputs
from .schema import GRID_KEYS

_Path = tuple[Entry, Row, Task, Dataset]
_GRID_SPELLINGS = {canonical(name) for pair in GRID_KEYS.items() for name in pair}


def families_of(paths: list[_Path], inputs: Inputs, must_be_known: bool) -> dict[Hashable, SettingFamily]:
    """`simpler` may be shared between models, so each takes the axes that it has."""
    families = {}
    taken: set[str] = set()
    known: set[str] = set()
    to_check = {}
    for key, of_family in grouped(paths, lambda path: family_of(path[1])).items():
        entry, row, first, data = of_family[0]
        tasks = [task for _, _, task, _ in of_family]
        axes = {name: name for task in tasks for name in parameters_of(task)}
        if first.model.code:
            names = (GRID_KEYS[first.grid], *entry["simpler"])
            axes = {name: GRID for name in names if canonical(name) in _GRID_SPELLINGS} | axes
        stated = {
            name: RegularisingDirection[way.upper()] for name, way in entry["simpler"].items() if name in axes
        }
        by_axis = {axes[name]: way for name, way in stated.items()}
        families[key] = SettingFamily(tasks, partial(_training_rows, data), by_axis)
        to_check[row.source, row.model, row.formulation] = entry, families[key]
        taken.update(stated)
        known.update(axes)
    for entry, family in to_check.values():
        if strays := [name for name in entry["simpler"] if name not in taken]:
            advice = suggestion(strays[0], sorted(known)) if known else "Ours have their directions already."
            message = f"no formulation of your own, estimator or step has the axis '{strays[0]}'. {advice}"
            raise inputs.source.error(entry.place("simpler", strays[0]), message)
        if must_be_known and (inputs.runs_code or not _runs_code(family.tasks[0])):
            _require_directions(entry, family, inputs)
    return families


def _training_rows(data: Dataset, task: Task) -> Dataset:
    return prepared_rows(data, task).rows


def _runs_code(task: Task) -> bool:
    model = task.model
    return bool(model.code and not model.formula) or any(component.code for component in model.components)


def _require_directions(entry: Entry, family: SettingFamily, inputs: Inputs) -> None:
    task = family.tasks[0]
    open_axes = [axis for axis in family.axes if family.direction(axis) is None]
    if not open_axes:
        return
    names = [GRID_KEYS[task.grid] if axis == GRID else axis for axis in open_axes]
    line = ", ".join(f"{name}: larger" for name in names)
    raise inputs.source.error(
        ("select", "rule"),
        f"one_se takes the most regularised setting, and {task.model.formulation} does not show which way "
        f"that is along {' and '.join(names)}. If larger values regularise more, add `simpler: {{{line}}}` "
        f"to {'its entry of `models`' if inputs.file.models else 'the top level'}. "
        "Otherwise write smaller there, or neither.",
    )
