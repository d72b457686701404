"""How pydantic stores labels, rows and kernels: as JSON in a model file, and as they are in a pickle."""

from typing import Annotated, Any

import numpy as np
from pydantic import PlainSerializer, PlainValidator, SerializationInfo
from scipy import sparse

from ..errors import InputError
from ..linalg.arrays import Array, Matrix
from ..problem.kernels import KERNELS, Function, Kernel


def _labels_from(labels: Any) -> Array:
    mixed = len({isinstance(label, str) for label in labels}) > 1
    return labels if isinstance(labels, np.ndarray) else np.array(labels, dtype=object if mixed else None)


def _labels_as_json(labels: Array) -> list[Any]:
    values = [label.item() if isinstance(label, np.generic) else label for label in labels]
    if not all(isinstance(label, str | int | float) for label in values):
        raise InputError(f"only labels that are text, numbers or truth values can be saved, not {values}.")
    return values


def _matrix_from(stored: Any) -> Matrix:
    if not isinstance(stored, dict):
        return stored
    if "columns" not in stored:
        return np.array(stored["values"]).reshape(stored["shape"])
    X = sparse.csr_array(
        (stored["values"], stored["columns"], stored["starts"]), tuple(stored["shape"]), float
    )
    X.check_format(full_check=True)  # SciPy's products trust the indices.
    return X


def _matrix_as_json(X: Matrix) -> dict[str, Any]:
    parts = {"values": X}
    if sparse.issparse(X):
        parts = {"values": X.data, "columns": X.indices, "starts": X.indptr}
    return {"shape": X.shape} | {name: part.ravel().tolist() for name, part in parts.items()}


def _kernel_from(stored: dict[str, Any]) -> Kernel:
    parameters = dict(stored)
    name = parameters.pop("name")
    return Function(**parameters) if callable(parameters.get("function")) else KERNELS[name](**parameters)


def _kernel_stored(kernel: Kernel, info: SerializationInfo) -> dict[str, Any]:
    if info.mode_is_json() and isinstance(kernel, Function):
        raise InputError(
            "a kernel of your own is code, which a model file never holds. "
            "Train on its matrix with kernel=Precomputed(), or keep the Result with pickle."
        )
    return {"name": kernel.name, **vars(kernel)}


Labels = Annotated[Array, PlainValidator(_labels_from), PlainSerializer(_labels_as_json, when_used="json")]
Points = Annotated[
    Matrix, PlainValidator(_matrix_from), PlainSerializer(_matrix_as_json, when_used="json-unless-none")
]
StoredKernel = Annotated[Kernel, PlainValidator(_kernel_from), PlainSerializer(_kernel_stored)]
# A number, or for many classes a vector.
Intercepts = Annotated[
    Any,
    PlainValidator(lambda b: b if b is None or np.ndim(b) == 0 else np.asarray(b, float)),
    PlainSerializer(lambda b: np.asarray(b).tolist(), when_used="json"),
]
