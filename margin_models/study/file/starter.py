"""The problem file that `margin-models init` writes."""

import json
import os
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from ...data import Dataset, data_options, read_dataset
from ...numerics.arrays import Array
from ...plumbing.files import replace_file, writable_folder
from .schema import ProblemFile

SCHEMA_FILE = Path(__file__).parents[2] / "problem.schema.json"
# Beyond this, a search over kernels is no longer a quick first look.
_MOST_KERNEL_ROWS = 3000
# Where one class has this many times the rows of another, accuracy rewards ignoring the rarer.
_IMBALANCE = 2
_TEXT = """\
# yaml-language-server: $schema={schema}
# Run this with `margin-models run {file} --out results`, then open results/report.html.
# A list is an axis, and the study has one row for each combination.

data:
{data}
models:
  - formulation: [soft_margin, logistic]
  {kernels}- formulation: kernel_dual
  {kernels}  kernel: {{name: rbf, gamma: scale}}

C: auto       # 20 values fitted to the data; or [0.1, 1, 10], or {{from: 0.01, to: 100, points: 5}}
solver: auto  # to compare solvers: [native, clarabel, osqp]

# Choose one row by cross-validation, and keep it as results/selected.model.
{select}
"""


def json_schema() -> str:
    return json.dumps(ProblemFile.model_json_schema(), indent=1, ensure_ascii=False) + "\n"


def _seen_from(folder: Path, path: Path) -> str:
    """Relative, so that the two can move together, unless the user wrote it in full."""
    path = path.expanduser()
    if not path.is_absolute():
        path = Path(os.path.relpath(path.resolve(), folder.resolve()))
    return path.as_posix()


def _comment_unless(active: bool) -> str:
    return "" if active else "# "


def _is_imbalanced(sizes: Array) -> bool:
    return bool(sizes.max() >= _IMBALANCE * sizes.min())


def _selection(sizes: Array) -> str:
    """`sizes` counts the rows of each class."""
    fewest = int(sizes.min())
    folds = min(max(fewest, 2), 5)
    reason = ""
    scoring = "metric: accuracy"
    if _is_imbalanced(sizes):
        guessed = sizes.max() / sizes.sum()
        reason = f"# Accuracy would mislead: always guessing the commonest class scores {guessed:.1%}.\n"
        scoring = "metric: balanced_accuracy"
        if len(sizes) == 2:
            scoring = "metric: roc_auc, threshold: balanced_accuracy"
    return f"{reason}{_comment_unless(fewest >= 2)}select: {{folds: {folds}, {scoring}}}"


def write_starter(file: Path, given: dict[str, Any]) -> Dataset:
    """The data is read first, so that the file is known to run."""
    options = data_options(given)
    data = read_dataset(options)
    folder = writable_folder(file.parent)
    sizes = np.bincount(data._places(data.y))
    keys = {key: getattr(options, key) for key in given} | {"generate": given.get("generate")}
    keys |= {key: _seen_from(folder, path) for key, path in keys.items() if isinstance(path, Path)}
    if options.classes and all(len(group) == 1 for group in options.classes):
        keys["classes"] = [group[0] for group in options.classes]
    lines = [
        f"  {key}: {json.dumps(value, ensure_ascii=False)}"
        for key, value in keys.items()
        if value is not None
    ]
    if len(sizes) == 2 and _is_imbalanced(sizes) and options.positive is None:
        rarer = data._labels[sizes.argmin()]
        lines.append(f"  positive: {json.dumps(rarer, ensure_ascii=False)}  # the rarer class")
        if rarer != data.positive:  # The caller tells what was read, and which class is positive.
            data = read_dataset(data_options(given | {"positive": rarer}))
    suggestions = {
        "scale": (not sparse.issparse(data.X), "scale: standard   # or minmax; fitted on training rows only"),
        "test": (sizes.min() >= 20, "test: 0.25        # the fraction to hold out, or a file"),
        "label": (False, "label: last       # first, a name, or a number from 1"),
        "ignore": (False, "ignore: [id]      # columns to leave out"),
    }
    lines += [
        f"  {_comment_unless(active)}{text}"
        for key, (active, text) in suggestions.items()
        if key not in given
    ]
    text = _TEXT.format(
        schema=SCHEMA_FILE.resolve().as_uri(),
        file=file.name,
        data="\n".join(lines) + "\n",
        kernels=_comment_unless(len(data.y) <= _MOST_KERNEL_ROWS),
        select=_selection(sizes),
    )
    replace_file(file, text)
    return data
