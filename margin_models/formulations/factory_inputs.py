"""What every factory does with its X, y, kernel and keywords."""

from dataclasses import replace
from typing import Any

from scipy import sparse

from ..data import Dataset
from ..data.preparation import Origin, Preparation
from ..data.provenance import is_from_load, origin_of, unmarked
from ..errors import InputError, UnknownArgument, look_up
from ..linalg.arrays import as_matrix
from ..problem.kernel_features import fitted_kernel
from ..problem.kernel_matrix import Defect, without_rounding
from ..problem.kernels import Function, Kernel, KernelLike, Precomputed, as_kernel
from ..problem.training_set import RowOptions, TrainingSet, training_set
from ..utils.data_frames import in_pandas, require_same_order

PENALTY_ADVICE = "The penalty is set by l1_ratio: 1 for L1, 0 for L2, and between them for the elastic net."
_TAKEN_BY_TWO = "soft_margin and logistic take it, with the linear kernel."
_ADVICE = {
    "kernel": "The kernel forms are kernel_dual and representer.",
    "l1_ratio": _TAKEN_BY_TWO,
    "penalty_factor": _TAKEN_BY_TWO,
    "penalty_groups": _TAKEN_BY_TWO,
    "penalty": PENALTY_ADVICE,
}


def unknown_argument(name: str, argument: str) -> UnknownArgument:
    advice = _ADVICE.get(argument, "")
    return UnknownArgument(f"{name}() takes no argument '{argument}'. {advice}".strip())


def checked_inputs(
    name: str, X: Any, y: Any, given: KernelLike, options: RowOptions, ways: tuple[str, ...]
) -> tuple[TrainingSet, Kernel, Defect, str | None]:
    """The rows, their kernel, and which of the `ways` to take many classes is meant; None for two classes."""
    if unexpected := sorted(set(options) - set(RowOptions.__annotations__)):
        raise unknown_argument(name, unexpected[0])
    rows: dict[str, Any] = dict(options)
    asked_way = rows.pop("multiclass", None) or ways[0]
    way = look_up(f"multiclass for {name}", asked_way, {way: way for way in ways})
    if isinstance(X, Dataset) == (y is not None):
        raise InputError(f"{name} takes X and y, or a Dataset alone. After a Dataset, name lam or C.")
    kernel = as_kernel(given)
    note = ""
    kernel_columns = None
    if isinstance(X, Dataset):
        if rows.get("positive") is None:
            rows["positive"] = X.positive
        if rows.get("sample_weight") is None:
            rows["sample_weight"] = X.weights
        is_edited = X._scaled and not is_from_load(X.X)
        origin = Origin(X._layout, Preparation(is_known=False) if is_edited else X._preparation)
        if isinstance(kernel, Precomputed) and X.X.shape[0] < X.X.shape[1]:
            kernel_columns = X._kernel_columns
        y = X.y
        X = in_pandas(X.X)
    else:
        X = in_pandas(X)
        origin = Origin() if isinstance(kernel, Precomputed) else origin_of(X)
    if isinstance(kernel, Precomputed) and not sparse.issparse(X):
        columns = slice(None) if kernel_columns is None else kernel_columns
        K, note = without_rounding(as_matrix(X)[:, columns])
        if note:
            require_same_order({"X": X, "y": y, "sample_weight": rows.get("sample_weight")})
            X = as_matrix(X).copy()
            X[:, columns] = K
    if isinstance(kernel, Function):
        kernel = kernel.taking(X)
    data = training_set(X, y, kernel, **rows)
    names = origin.layout and origin.layout.feature_names
    data = replace(data, X=unmarked(data.X), origin=origin, feature_names=names or data.feature_names)
    data = replace(data, kernel_columns=kernel_columns)
    kernel, defect = fitted_kernel(kernel, data)
    if note:
        defect = replace(defect, note=note)
    return data, kernel, defect, way if len(data.labels) > 2 else None
