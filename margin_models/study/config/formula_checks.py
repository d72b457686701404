"""Text runs no code, so each formula is built on its data while the study is planned."""

from dataclasses import dataclass, field, replace

from ...data import Dataset
from ...errors import InputError
from ...formulations.custom.arguments import FORMULA_NAMES
from ...formulations.custom.formula import FormulaError
from ...problem.kernels import Linear
from ..rows import as_pairs
from ..split import prepared_rows
from ..tasks import Task
from .entries import Entry
from .inputs import Inputs


@dataclass
class FormulaChecker:
    inputs: Inputs
    built: set[str] = field(default_factory=set)

    def require_buildable(self, entry: Entry, task: Task, data: Dataset) -> None:
        """Refuse a formula whose names, shapes or curvature would fail its rows, at the line of the fault."""
        model = task.model
        if (formula := model.formula) is None:
            return
        source = self.inputs.source
        place = entry.place("formulation", entry.formulations.index(formula))
        # Classes that are even in all the rows need not be so in a fold.
        if model.class_weight is not None and "weights" not in formula.names:
            message = (
                f"{model.formulation} does not use `weights`, so it would ignore these. "
                "Weigh its loss, as in `weights @ pos(1 - margins)`."
            )
            raise source.error(entry.place("class_weight"), message)
        # These may be for other models too, so one may share its name with a variable of this one.
        given = [name for name in (*entry["params"], *data.columns) if name not in dict(formula.variables)]
        try:
            formula.require_known([*FORMULA_NAMES, *given])
            if model.kernel != Linear():
                formula.require_kernel_machine(joint=model.multiclass == "joint")
        except FormulaError as error:
            raise source.error((*place, *error.place), str(error)) from None
        try:
            self._build(task, data)
        except InputError as error:
            within = error.place if isinstance(error, FormulaError) else ()
            setting = f" with {as_pairs(dict(model.params))}" if model.params else ""
            raise source.error((*place, *within), f"on {data.name}{setting}, {error}") from None

    def _build(self, task: Task, data: Dataset) -> None:
        """With the linear kernel, which needs no factor. A kernel machine is alike under any other."""
        model = replace(task.model, kernel=Linear())
        key = repr((task.data, task.scale, model))
        may_run_steps = self.inputs.runs_code or not any(step.code for step in model.transformers)
        if key in self.built or not may_run_steps:
            return
        self.built.add(key)
        try:
            rows = prepared_rows(data, replace(task, model=model)).rows
        except Exception:  # A step may raise anything. That costs its own rows, which give the cause.
            return
        model.build(rows.X, rows.y, rows.weights, rows.columns)
