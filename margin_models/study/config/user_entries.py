"""How a problem file names what is not ours: a user's formulas and code, and scikit-learn's estimators."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, Any

from pydantic import Field, PlainValidator, TypeAdapter

from ...errors import canonical
from ...formulations.custom.formula import Formula
from ..code import Code
from ..components import CLASSIFIER, TRANSFORMER, scikit_learn_name
from ..scoring.metrics import METRICS, checked_metric
from .axes import Params

# No name has one of these, however it is misspelt, and no objective can do without them all.
_SIGNS_OF_A_FORMULA = re.compile(r"[()\[@*+]")


def users_formula(written: Any) -> Formula | None:
    """None for what can only be meant as a name."""
    if isinstance(written, Mapping):
        respelled = {canonical(key): value for key, value in written.items()}
        # Two spellings of one key stay apart, so that one is refused and neither is lost.
        return Formula.parse(respelled if len(respelled) == len(written) else written)
    is_text = isinstance(written, str) and _SIGNS_OF_A_FORMULA.search(written)
    return Formula.parse(written) if is_text else None


def users_code(name: Any, what: str) -> Code | str | None:
    """An object from Python, or `file.py:name` without its spaces. None for any other name."""
    if isinstance(name, Code):
        return name
    if callable(name) or hasattr(name, "fit"):
        return Code.of(name)
    if not (isinstance(name, str) and ".py" in name):
        return None
    file, _, function = name.rpartition(":")
    if not (file.strip().endswith(".py") and function.strip().isidentifier()):
        raise ValueError(f"a {what} of your own is written file.py:function, not '{name}'.")
    return f"{file.strip()}:{function.strip()}"


def is_users(name: str | Code) -> bool:
    return isinstance(name, Code) or ".py:" in name


def function_name(name: str | Code | Formula) -> str:
    if isinstance(name, Formula):
        return "formula"
    return name.function if isinstance(name, Code) else name.rpartition(":")[2]


def _metric(written: Any) -> str | Code:
    code = users_code(written, "metric")
    if isinstance(code, Code) and not code.function.isidentifier():  # A lambda has no name for a row's field.
        return replace(code, function="custom")
    return code or checked_metric(written)


MetricName = Annotated[
    Any, PlainValidator(_metric, json_schema_input_type=str), Field(examples=list(METRICS))
]


@dataclass(frozen=True)
class ComponentEntry:
    name: str | Code
    axes: dict[str, list[Any]]


_PARAMS: TypeAdapter[dict[str, list[Any]]] = TypeAdapter(Params)


def _component(written: Any, kind: str) -> ComponentEntry:
    """A name alone; or a mapping with `name`, whose other keys are parameters."""
    parameters = dict(written) if isinstance(written, dict) else {"name": written}
    name = parameters.pop("name", None)
    if isinstance(parameters.get("params"), dict):
        parameters |= parameters.pop("params")
    code = users_code(name, kind)
    if code is None and not isinstance(name, str):
        example = "RandomForestClassifier" if kind == CLASSIFIER else "PCA"
        raise ValueError(f"should name a {kind}, as in {{name: {example}}}, but it is {written!r:.60}.")
    return ComponentEntry(code or scikit_learn_name(name, kind), _PARAMS.validate_python(parameters))


def _validator(kind: str) -> PlainValidator:
    return PlainValidator(partial(_component, kind=kind), json_schema_input_type=str | dict[str, Any])


EstimatorEntry = Annotated[Any, _validator(CLASSIFIER)]
TransformerEntry = Annotated[Any, _validator(TRANSFORMER)]
