"""`C: auto`: each path gets a grid fitted to its training rows, before any of it is solved."""

from dataclasses import dataclass, field, replace

from ...errors import InputError
from ...solvers import AUTO, Settings
from ...solving.auto_grid import auto_grid
from ...utils.json_formats import digest
from ..config.plan import PlannedTask
from ..split import prepared_rows
from ..tasks import Fold, Task
from .keys import key_of


@dataclass
class Grids:
    """The solvers of one model share a grid, so that they are compared on the same problems."""

    by_key: dict[str, tuple[float, ...]] = field(default_factory=dict)

    def fitted(self, step: PlannedTask, outer: Fold | None = None) -> PlannedTask:
        """The step with its values of C. The rows that `outer` holds out have no part in them."""
        if not step.has_auto_grid:
            return step
        task = _without_its_solver(step.task, outer)
        key = digest(key_of(task))
        if key not in self.by_key:
            try:
                prepared = prepared_rows(step.data, task)
                rows = prepared.rows
                self.by_key[key] = tuple(auto_grid(prepared.model.build(rows.X, rows.y, rows.weights)))
            except ValueError as error:  # ours, or that of one of the `steps`
                raise InputError(f"{step.model} has no grid on {step.data.name}: {error}") from None
        return replace(step, task=replace(step.task, values=self.by_key[key]))


def _without_its_solver(task: Task, outer: Fold | None) -> Task:
    model = task.model
    if model.code:  # A user's code runs only where tasks do, so an SVM with its kernel stands in.
        way = "ovr" if model.multiclass == "joint" else model.multiclass
        model = replace(model, formulation="kernel_dual", loss="hinge", code=None, params=(), multiclass=way)
    return Task(task.data, task.scale, model, AUTO, Settings(), grid="C", values=(), outer=outer)
