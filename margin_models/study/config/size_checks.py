"""What `check` can foresee of a run: the solves that will be refused for their size."""

import numpy as np

from ...errors import InputError
from ...solvers.size_limits import size_refusal
from .plan import Plan, PlannedTask


def foreseen_refusals(plan: Plan) -> list[str]:
    """A warning for each. A study in which no row could run is refused whole."""
    refusals = [(step, _refusal(step)) for step in plan.steps]
    texts = [f"{step.model} will not run on {step.data.name}: {why}" for step, why in refusals if why]
    if len(texts) == len(plan.steps):
        raise plan.inputs.source.error((), texts[0])
    return list(dict.fromkeys(texts))


def _refusal(step: PlannedTask) -> str | None:
    task = step.task
    model = task.model
    if model.estimator or task.solver_code:  # Nothing is known of what they hold.
        return None
    data = step.data
    arguments = model.written_arguments(data.columns)
    counted = data.y if data.weights is None else data.y[data.weights > 0]
    _, class_sizes = np.unique(counted, return_counts=True)
    try:
        return size_refusal(
            class_sizes.tolist(),
            data.X.shape[1],
            None if model.code else model.formulation,
            model.kernel,
            model.multiclass,
            task.solver,
            task.settings,
            takes_the_kernel_matrix=bool(arguments and (arguments.first == "K" or arguments.asks_for("K"))),
        )
    except InputError as error:
        return str(error)
