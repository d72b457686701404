"""`C: auto`: each path gets a grid fitted to its training rows, before any of it is solved."""

from dataclasses import dataclass, field, replace

from ...errors import InputError
from ...solvers import AUTO, backend_of
from ...solving.auto_grid import auto_grid
from ...utils.json_formats import digest
from ..config.plan import PlannedTask
from ..model_spec import ModelSpec
from ..split import prepare
from ..tasks import Fold
from .keys import key_of


@dataclass
class AutoGrids:
    """The solvers of one model share a grid, so that they are compared on the same problems."""

    by_key: dict[str, tuple[float, ...]] = field(default_factory=dict)

    def fitted(self, step: PlannedTask, outer: Fold | None = None) -> PlannedTask:
        """The step with its values of C. The rows that `outer` holds out have no part in them."""
        if not step.has_auto_grid:
            return step
        task = step.task
        model = _stand_in(task.model)
        key = digest(key_of([task.data, task.scale, model, outer]))
        if key not in self.by_key:
            try:
                may_shift = model.ignores_shifts and backend_of(AUTO).ignores_shifts
                prepared = prepare(step.data, model, task.scale, may_shift, outer)
                rows = prepared.rows
                self.by_key[key] = tuple(auto_grid(prepared.model.build(rows.X, rows.y, rows.weights)))
            except ValueError as error:  # ours, or that of one of the `steps`
                raise InputError(f"{step.model} has no grid on {step.data.name}: {error}") from None
        return replace(step, task=replace(step.task, values=self.by_key[key]))


def _stand_in(model: ModelSpec) -> ModelSpec:
    """A user's code runs only where tasks do, so an SVM with its kernel stands in for it."""
    if model.code is None:
        return model
    way = "ovr" if model.multiclass == "joint" else model.multiclass
    return replace(model, formulation="kernel_dual", loss="hinge", code=None, params=(), multiclass=way)
