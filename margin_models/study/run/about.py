"""What a study's results say of the study itself: every setting, the data's hashes, and the machine."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from ...data import Dataset
from ...data.layout import Feature, Layout
from ...data.perturbation import Perturbation
from ...data.preparation import Preparation
from ...problem.kernels import Kernel
from ...utils.files import fingerprint
from ...utils.locations import location_key
from ..config.entries import Entry
from ..config.plan import Plan
from ..config.schema import GRID_KEYS, ModelEntry
from ..config.settings import as_settings
from ..config.variants import Variant
from ..record_types import About, AboutData, AboutFile, AboutGrid, ColumnRoles, RowCounts
from ..rows import grouped, kernel_fields
from .store import hardware, versions


def about(plan: Plan, pooled: set[str]) -> About:
    """`pooled` names the data sets on which `select` pools its folds' predictions."""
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
        "data": [_described_data(variant, name in pooled) for name, variant in plan.variants.items()],
        "files": [_described_file(written, found) for written, found in plan.inputs.data_files.items()],
        "models": list(map(_described_entry, plan.entries)),
        "grids": _grids(plan),
        "select": select,
        "evaluate": evaluate,
        "metrics": [metric.name for metric in plan.test_metrics],
        "figures": as_settings(file.figures or []),
        "compare_to": file.compare_to,
        "axis": "C" if len(directions) > 1 or any(task.grid == "C" for task in tasks) else "lambda",
        "versions": versions(),
        "hardware": hardware(),
    }


def _described_file(written: str, found: Path) -> AboutFile:
    sha256 = fingerprint(found)
    return {"path": written, "sha256": sha256, "location": location_key(found, sha256)}


def _described_data(variant: Variant, select_pools: bool) -> AboutData:
    data = variant.data
    return {
        "name": data.name,
        "summary": repr(data),
        "scale": variant.options.scale,
        "sha256": variant.content,
        "source": variant.source,
        "condition": variant.condition,
        "options": as_settings(variant.options),
        "select_pools": select_pools,
        # `load` may have put noise on the rows, of which the study's options know nothing.
        "perturbation": asdict(data._origin[1] if data._origin else Perturbation()),
        **_counts(data._clean),
        **_column_roles(data._layout),
    }


def _column_roles(layout: Layout) -> ColumnRoles:
    """Which labels and columns became what. The options do not tell, for data that `load` has read."""

    def name(column: Feature) -> str:
        return column.name or str(column.place + 1)

    passed = grouped(layout.passed, lambda pair: pair[0])
    return {
        "label_column": layout.label_name,
        "merged_labels": [list(map(str, side.members)) for side in layout.sides if len(side.members) > 1],
        "other_labels": list(map(str, layout.other_labels)),
        "encoded": [name(column) for column in layout.features if column.categories],
        "passed": {argument: [name(column) for _, column in pairs] for argument, pairs in passed.items()},
    }


def _counts(data: Dataset) -> RowCounts:
    labels = data.y if data.y_test is None else np.concatenate([data.y, data.y_test])
    sizes = np.bincount(data._places(labels), minlength=len(data._labels)).tolist()
    preparation = data._preparation or Preparation()
    return {
        "training_rows": len(data.y),
        "test_rows": len(labels) - len(data.y),
        "features": data.X.shape[1],
        "classes": [[str(label), size] for label, size in zip(data._labels, sizes, strict=True)],
        "text_columns": len(data._layout.encoded_columns),
        "dropped_rows": data._dropped,
        "imputed": data._imputation if data._has_gaps else None,
        "imputed_beforehand": data._imputed,
        "scaled_beforehand": data._scaled or preparation.scaling is not None,
        "groups": None if data.groups is None else len(np.unique(data.groups)),
        "has_test_groups": data._test_groups is not None,
        "has_weights": data.weights is not None,
        "has_test_weights": data._test_weights is not None,
    }


def _grids(plan: Plan) -> dict[str, AboutGrid]:
    grids: dict[str, AboutGrid] = {}
    for name, steps in grouped(plan.steps, lambda step: step.model).items():
        models = [step.task.model for step in steps]
        kernels = (kernel_fields(model.kernel)["kernel"] for model in models)
        components = (component for model in models for component in model.components)
        is_auto = any(step.has_auto_grid for step in steps)
        grids[name] = {
            "given_in": "auto" if is_auto else GRID_KEYS[steps[0].task.grid],
            "kernels": list(dict.fromkeys(kernels)),
            "kernel_params": _kernel_params([model.kernel for model in models]),
            "own_components": list(dict.fromkeys(part.name for part in components if part.code)),
            "repeats": steps[0].task.repeats,
            "polish": steps[0].task.settings.polish,
            "abs_tol": steps[0].task.settings.abs_tol,
            "simpler": plan.entries[steps[0].entry]["simpler"] if plan.select else {},
            "probabilities": any(model.probabilities for model in models),
        }
    return grids


def _kernel_params(kernels: list[Kernel]) -> dict[str, dict[str, list[float | str]]]:
    by_name = grouped(kernels, lambda kernel: kernel.name)
    return {
        name: {
            key: list(dict.fromkeys(kernel.parameters()[key] for kernel in alike))
            for key in alike[0].parameters()
        }
        for name, alike in by_name.items()
    }


def _described_entry(entry: Entry) -> dict[str, Any]:
    """With the top level and the defaults filled in."""
    keys = [key for key in ModelEntry.model_fields if key != "data"]
    settings = {GRID_KEYS.get(key, key): entry[key] for key in keys}
    return as_settings(settings | {"formulation": entry.formulations, "estimator": entry.estimators})
