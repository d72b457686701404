"""A result as plain JSON, and back. docs/api.md describes the format."""

from dataclasses import fields
from typing import Any

import numpy as np
from scipy import sparse

from .classifier import Classifier
from .data import Layout
from .errors import InputError
from .kernels import KERNELS
from .numerics.arrays import Matrix
from .plumbing.documents import Format
from .plumbing.files import PathLike
from .result import Result, TracePoint
from .scaling import Scaling

MODEL = Format("model", 1, "Restore it, or save the model again.")
_ARRAYS = {"w": float, "alpha": float, "coefficients": float, "witness": float, "support": int}


def save_result(result: Result, path: PathLike) -> None:
    MODEL.write(path, encode(result))


def load_result(path: PathLike) -> Result:
    """Read what `Result.save`, `solve --save` or a study's selection wrote. No code is run."""
    with MODEL.read(path) as content:
        return decode(content)


def encode(result: Result) -> dict[str, Any]:
    values = {field.name: getattr(result, field.name) for field in fields(result)}
    classifier = values.pop("_classifier")
    values |= {name: values[name].tolist() for name in _ARRAYS if values[name] is not None}
    return {"result": values, "classifier": classifier and _encode_classifier(classifier)}


def decode(content: dict[str, Any]) -> Result:
    values, classifier = dict(content["result"]), content["classifier"]
    values |= {
        name: np.array(values[name], kind) for name, kind in _ARRAYS.items() if values[name] is not None
    }
    values["b_interval"] = values["b_interval"] and tuple(values["b_interval"])
    values["trace"] = tuple(TracePoint(*point) for point in values["trace"])
    return Result(**values, _classifier=classifier and _decode_classifier(classifier))


def _encode_classifier(classifier: Classifier) -> dict[str, Any]:
    kernel, scaling = classifier.kernel, classifier.scaling
    if KERNELS.get(kernel.name) is not type(kernel):
        raise InputError(
            "a kernel of your own is code, which a model file never holds. "
            "Train on its matrix with kernel=Precomputed(), or keep the Result with pickle."
        )
    labels = [label.item() if isinstance(label, np.generic) else label for label in classifier.labels]
    if not all(isinstance(label, str | int | float) for label in labels):
        raise InputError(f"only labels that are text, numbers or truth values can be saved, not {labels}.")
    return {
        "weights": classifier.weights.tolist(),
        "b": classifier.b,
        "kernel": {"name": kernel.name, **kernel.parameters()},
        "anchors": None if classifier.anchors is None else _encode_matrix(classifier.anchors),
        "labels": labels,
        "n_features": classifier.n_features,
        "feature_names": classifier.feature_names,
        "gives_probabilities": classifier.gives_probabilities,
        "scaling": scaling and {"centre": scaling.centre.tolist(), "factor": scaling.factor.tolist()},
        "layout": classifier.layout and classifier.layout.model_dump(),
    }


def _decode_classifier(stored: dict[str, Any]) -> Classifier:
    kernel, scaling, labels = dict(stored["kernel"]), stored["scaling"], stored["labels"]
    mixed = isinstance(labels[0], str) != isinstance(labels[1], str)
    return Classifier(
        weights=np.array(stored["weights"], float),
        b=stored["b"],
        kernel=KERNELS[kernel.pop("name")](**kernel),
        anchors=stored["anchors"] and _decode_matrix(stored["anchors"]),
        labels=np.array(labels, dtype=object if mixed else None),
        n_features=stored["n_features"],
        feature_names=stored["feature_names"] and tuple(stored["feature_names"]),
        gives_probabilities=stored["gives_probabilities"],
        scaling=scaling and Scaling(np.array(scaling["centre"]), np.array(scaling["factor"])),
        layout=stored["layout"] and Layout.model_validate(stored["layout"]),
    )


def _encode_matrix(X: Matrix) -> dict[str, Any]:
    if not sparse.issparse(X):
        return {"shape": X.shape, "values": X.ravel().tolist()}
    return {
        "shape": X.shape,
        "values": X.data.tolist(),
        "columns": X.indices.tolist(),
        "starts": X.indptr.tolist(),
    }


def _decode_matrix(stored: dict[str, Any]) -> Matrix:
    if "columns" not in stored:
        return np.array(stored["values"]).reshape(stored["shape"])
    X = sparse.csr_array(
        (stored["values"], stored["columns"], stored["starts"]), tuple(stored["shape"]), float
    )
    X.check_format(full_check=True)  # SciPy's products trust the indices.
    return X
