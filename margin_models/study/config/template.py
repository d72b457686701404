"""The problem file that `margin-models init` writes."""

import json
import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ...data import Dataset, data_options, read_dataset
from ...data.leaks import require_no_leak
from ...data.options import LeakError
from ...errors import InputError
from ...linalg.arrays import Array
from ...utils.files import replace_file, writable_folder
from .schema import ProblemFile

SCHEMA_FILE = Path(__file__).parents[2] / "problem.schema.json"
# Beyond this, a search over kernels is no longer a quick first look.
_MOST_KERNEL_ROWS = 3000
# Where one class has this many times the rows of another, accuracy rewards ignoring the rarer.
_IMBALANCE = 2
_YAML_WORDS = ("null", "true", "false", "yes", "no", "on", "off")
_TEXT = """\
# yaml-language-server: $schema={schema}
# Run this with `margin-models run {file} --out results`, then open results/report.html.
# A list is an axis, and the study has one row for each combination.

data:
{data}
models:
  - formulation: soft_margin
  - formulation: logistic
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


def _selection(sizes: Array, fewest: int) -> str:
    """`sizes` counts the rows of each class, and `fewest` is the most folds that every class can fill."""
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


def _without_leaks(given: dict[str, Any]) -> tuple[dict[str, Any], Dataset]:
    """The options with what a study would ask for, and their data. A leak that no option mends is raised."""
    try:
        data = read_dataset(data_options(given))
        require_no_leak(data, has_folds=True)
    except LeakError as leak:
        if leak.groups and "groups" not in given:
            return _without_leaks(given | {"groups": _column(leak.groups)})
        if leak.ignore and _column(leak.ignore) not in (ignored := given.get("ignore", [])):
            return _without_leaks(given | {"ignore": [*ignored, _column(leak.ignore)]})
        raise
    return given, data


def _column(option: str) -> int | str:
    return int(option) if option.isdecimal() else option


def _as_yaml(key: str, value: Any) -> str:
    """Columns are written as the messages write them, where YAML would read them back."""
    if key == "ignore":
        return f"[{', '.join(_as_yaml('groups', column) for column in value)}]"
    is_plain = isinstance(value, str) and value.isidentifier() and value.lower() not in _YAML_WORDS
    return value if key == "groups" and is_plain else json.dumps(value, ensure_ascii=False)


def _fewest_units(data: Dataset) -> int:
    """The rows, or the groups, of the class that has fewest."""
    units = np.arange(len(data.y)) if data.groups is None else data.groups
    return int(pd.Series(units).groupby(data._places(data.y)).nunique().min())


def _require_absent(file: Path) -> None:
    if os.path.lexists(file.expanduser()):
        raise InputError(f"{file} exists, and is left as it is. Name another file with --out.")


def write_starter(file: Path, given: dict[str, Any]) -> Dataset:
    """The data is read first, so that the file is known to run."""
    _require_absent(file)
    given, data = _without_leaks(given)
    options = data_options(given)
    fewest = _fewest_units(data)
    folder = writable_folder(file.parent)
    sizes = np.bincount(data._places(data.y))
    keys = {key: getattr(options, key) for key in given} | {"generate": given.get("generate")}
    keys |= {key: _seen_from(folder, path) for key, path in keys.items() if isinstance(path, Path)}
    if options.classes and all(len(group) == 1 for group in options.classes):
        keys["classes"] = [group[0] for group in options.classes]
    lines = [f"  {key}: {_as_yaml(key, value)}" for key, value in keys.items() if value is not None]
    if len(sizes) == 2 and _is_imbalanced(sizes) and options.positive is None:
        rarer = data._labels[sizes.argmin()]
        lines.append(f"  positive: {json.dumps(rarer, ensure_ascii=False)}  # the rarer class")
        if rarer != data.positive:  # The caller tells what was read, and which class is positive.
            data = read_dataset(data_options(given | {"positive": rarer}))
    suggestions = {
        "scale": (not sparse.issparse(data.X), "scale: standard   # or minmax; fitted on training rows only"),
        "test": (fewest >= 20, "test: 0.25        # the fraction to hold out, or a file"),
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
        select=_selection(sizes, fewest),
    )
    _require_absent(file)  # Reading the data may have taken minutes.
    replace_file(file, text)
    return data
