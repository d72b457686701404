"""A formulation's own values: its variables, its duals and its `params`, which may be anything at all.

What JSON has no word for is saved as an object whose key "$type" says what it is.
"""

import cmath
import pickle
from collections.abc import Mapping
from contextlib import suppress
from typing import Annotated, Any

import cloudpickle
import numpy as np
from pydantic import PlainSerializer, PlainValidator, SerializationInfo
from scipy import sparse

_TAG = "$type"
# A list may contain itself. Past this depth, a container is treated as any other object.
_DEEPEST = 20
# NumPy's letters for truth values, numbers, text and objects.
_SAVED_KINDS = "biufcUO"


def frozen(value: Any, enclosing: tuple[int, ...] = ()) -> Any:
    """A copy that later changes to the original do not reach. Read-only arrays and objects are shared."""
    if isinstance(value, np.ndarray) and value.flags.writeable:
        value = value.copy()
        value.setflags(write=False)
    if type(value) not in (dict, list, tuple) or not _can_enter(value, enclosing):
        return value
    enclosing = (*enclosing, id(value))
    if isinstance(value, dict):
        return {key: frozen(entry, enclosing) for key, entry in value.items()}
    return type(value)(frozen(entry, enclosing) for entry in value)


def numeric(value: Any) -> Any:
    """A value as cvxpy gives it, as a Python number, a read-only array, a list of arrays, or None."""
    if value is None:
        return None
    if isinstance(value, list | tuple):
        return [frozen(np.asarray(entry)) if entry is not None else None for entry in value]
    array = value.toarray() if sparse.issparse(value) else np.asarray(value)
    if array.ndim > 0:
        return frozen(array)
    return complex(array) if np.iscomplexobj(array) else float(array)


def _can_enter(container: object, enclosing: tuple[int, ...]) -> bool:
    return id(container) not in enclosing and len(enclosing) < _DEEPEST


def _packed(value: Any, as_json: bool, enclosing: tuple[int, ...] = ()) -> Any:
    if isinstance(value, np.generic) and value.dtype.kind in _SAVED_KINDS:
        if not as_json:
            return value
        value = value.item()
    if value is None or type(value) in (bool, int, str):
        return value
    if type(value) is float:
        return value if cmath.isfinite(value) else {_TAG: "float", "value": repr(value)}
    if type(value) is complex:
        return {_TAG: "complex", "value": repr(value)}
    # A subclass, such as a named tuple or a masked array, is more than its entries.
    is_container = type(value) in (dict, list, tuple, np.ndarray)
    if as_json:
        is_container = is_container or isinstance(value, Mapping | list | tuple)
    if is_container and _can_enter(value, enclosing):
        return _packed_container(value, as_json, (*enclosing, id(value)))
    return _packed_object(value, as_json)


def _packed_container(value: Any, as_json: bool, enclosing: tuple[int, ...]) -> Any:
    def each(entries: Any) -> list[Any]:
        return [_packed(entry, as_json, enclosing) for entry in entries]

    if isinstance(value, list):
        return each(value)
    if isinstance(value, tuple):
        return {_TAG: "tuple", "values": each(value)}
    if isinstance(value, Mapping):
        if all(type(key) is str and key != _TAG for key in value):
            return dict(zip(value, each(value.values()), strict=True))
        return {_TAG: "dict", "keys": each(value), "values": each(value.values())}
    if not (as_json or value.dtype.hasobject):
        return value
    if value.dtype.kind not in _SAVED_KINDS or value.dtype.char in "gG":  # Long doubles have no JSON form.
        return _packed_object(value, as_json)
    entries = value.ravel().tolist()
    if not (value.dtype.kind in "biuf" and np.isfinite(value).all()):
        entries = each(entries)
    return {_TAG: "array", "dtype": value.dtype.str, "shape": list(value.shape), "values": entries}


def _packed_object(value: object, as_json: bool) -> dict[str, Any]:
    """A file holds no code, so it keeps only the repr. A pickle keeps the object too, where it can."""
    packed: dict[str, Any] = {_TAG: "object", "repr": object.__repr__(value)}
    with suppress(Exception):  # The user's own methods may raise anything.
        packed["repr"] = repr(value)
    if not as_json:
        with suppress(Exception):
            packed["pickle"] = cloudpickle.dumps(value)
    return packed


def _unpacked(stored: Any) -> Any:
    if isinstance(stored, list):
        return [_unpacked(entry) for entry in stored]
    if not isinstance(stored, dict):
        return stored
    match stored.get(_TAG):
        case None:
            return {key: _unpacked(entry) for key, entry in stored.items()}
        case "float":
            return float(stored["value"])
        case "complex":
            return complex(stored["value"])
        case "tuple":
            return tuple(_unpacked(stored["values"]))
        case "dict":
            return dict(zip(_unpacked(stored["keys"]), _unpacked(stored["values"]), strict=True))
        case "array":
            return np.fromiter(_unpacked(stored["values"]), stored["dtype"]).reshape(stored["shape"])
    # JSON cannot give bytes, so nothing in a model file is ever unpickled.
    if isinstance(stored.get("pickle"), bytes):
        with suppress(Exception):  # Its module may be missing here, which must not cost the classifier.
            return pickle.loads(stored["pickle"])
    return stored["repr"]


def _stored(value: Any, info: SerializationInfo) -> Any:
    return _packed(value, info.mode_is_json())


Named = Annotated[dict[str, Any] | None, PlainValidator(_unpacked), PlainSerializer(_stored)]
Listed = Annotated[tuple[Any, ...] | None, PlainValidator(_unpacked), PlainSerializer(_stored)]
