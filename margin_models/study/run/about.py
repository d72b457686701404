"""What a study's results say of the study itself: every setting, the data's hashes, and the machine."""

from typing import Any

from ...plumbing.files import fingerprint
from ..file.entries import Entry
from ..file.plan import Plan
from ..file.schema import GRID_KEYS, ModelEntry
from ..file.settings import as_settings
from ..file.variants import Variant
from .store import hardware, versions


def about(plan: Plan) -> dict[str, Any]:
    file = plan.inputs.file
    tasks = [step.task for step in plan.steps if step.task.model.has_lambda]
    # λ weighs the penalty in some formulations and the loss in others, and only C means the same in all.
    directions = {task.model.weighs_penalty for task in tasks}
    select = evaluate = None
    if plan.select:
        select = as_settings(file.select) | {"metric": plan.select.metric.name}
        if rule := plan.select.threshold:
            select["threshold"] = {"metric": rule.metric.name, "target": rule.target}
    if plan.evaluate:
        evaluate = as_settings(file.evaluate) | {"metrics": [metric.name for metric in plan.evaluate.metrics]}
    return {
        "title": plan.title,
        "data": list(map(_described_data, plan.variants.values())),
        "files": [
            {"path": written, "found_at": str(found.resolve()), "sha256": fingerprint(found)}
            for written, found in plan.inputs.data_files.items()
        ],
        "models": list(map(_described_entry, plan.entries)),
        "select": select,
        "evaluate": evaluate,
        "metrics": [metric.name for metric in plan.test_metrics],
        "figures": as_settings(file.figures or []),
        "compare_to": file.compare_to,
        "axis": "C" if len(directions) > 1 or any(task.grid == "C" for task in tasks) else "lambda",
        "versions": versions(),
        "hardware": hardware(),
    }


def _described_data(variant: Variant) -> dict[str, Any]:
    """`sha256` is that of the rows as they were read and divided. `files` has those of the files."""
    data = variant.data
    return {
        "name": data.name,
        "summary": repr(data),
        "scale": variant.options.scale,
        "sha256": variant.content,
        "source": variant.source,
        "condition": variant.condition,
        "options": as_settings(variant.options),
    }


def _described_entry(entry: Entry) -> dict[str, Any]:
    """With the top level and the defaults filled in."""
    keys = [key for key in ModelEntry.model_fields if key != "data"]
    settings = {GRID_KEYS.get(key, key): entry[key] for key in keys}
    return as_settings(settings | {"formulation": entry.formulations, "estimator": entry.estimators})
