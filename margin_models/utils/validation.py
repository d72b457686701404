"""What the schemas of data options and problem files share: loose spelling, and errors in plain words."""

import os
from collections.abc import Iterable
from typing import Annotated, Any, ClassVar, TypeVar

import pandas as pd
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, GetJsonSchemaHandler, model_validator
from pydantic_core import ErrorDetails, PydanticCustomError

from ..errors import canonical, look_up, suggestion
from .data_frames import in_pandas, is_frame_or_series

T = TypeVar("T")


class Section(BaseModel):
    """A mapping with fixed keys. `time-limit` and `Time_Limit` both name `time_limit`."""

    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)
    shorthand: ClassVar[str | None] = None  # the key that a bare word in place of the mapping gives

    advice: ClassVar[dict[str, str]] = {}  # for keys that users bring from other tools

    @classmethod
    def key_names(cls) -> list[str]:
        return [field.alias or name for name, field in cls.model_fields.items()]

    @classmethod
    def __get_pydantic_json_schema__(cls, schema: Any, handler: GetJsonSchemaHandler) -> Any:
        full = handler(schema)
        return full if cls.shorthand is None else {"anyOf": [{"type": "string"}, full]}

    @model_validator(mode="before")
    @classmethod
    def _respelled(cls, given: Any) -> Any:
        if cls.shorthand and (isinstance(given, str | os.PathLike) or callable(given)):
            given = {cls.shorthand: given}
        if not isinstance(given, dict):
            return given
        known = {canonical(key): key for key in cls.key_names()}
        respelled = {}
        for key, value in given.items():
            if canonical(key) not in known:
                advice = cls.advice.get(canonical(key)) or suggestion(key, known.values())
                raise key_error(key, f"unknown key. {advice}")
            if known[canonical(key)] in respelled:
                raise key_error(key, "this key is repeated. Keep one; a list gives several values.")
            respelled[known[canonical(key)]] = value
        return respelled


def key_error(key: object, message: str) -> PydanticCustomError:
    """An error about one key, raised by the section that holds it."""
    return PydanticCustomError("key", "{message}", {"message": message, "key": key})


def explain(error: ErrorDetails) -> tuple[tuple[Any, ...], str]:
    """The keys that lead to an error, and what to tell the user."""
    context = error.get("ctx", {})
    place = error["loc"]
    kind = error["type"]
    if kind == "key":
        return (*place, context["key"]), error["msg"]
    if kind == "value_error":
        return place, str(context["error"])
    if kind == "missing":
        return place, "this key is missing."
    if kind == "too_short":
        return place, "the list is empty. Give at least one value."
    if error["input"] is None:
        return place, "the value is empty. Give one, or remove the key."
    wanted = "should be keys with values" if kind == "model_type" else error["msg"].removeprefix("Input ")
    return place, f"{wanted.split(', unable')[0]}, but it is {error['input']!r:.60}."


def one_of(what: str, names: Iterable[str]) -> Any:
    """Validation of a name, with its choices for the JSON Schema."""
    table = {name: name for name in names}
    return BeforeValidator(lambda name: look_up(what, name, table)), Field(examples=list(table))


def _not_a_truth_value(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError(f"should be a number, but it is {str(value).lower()}.")
    return value


def listed(value: Any) -> Any:
    if is_frame_or_series(value) and isinstance(series := in_pandas(value), pd.Series):
        return series.tolist()
    if hasattr(value, "tolist") and value.ndim < 2:  # NumPy's grids
        value = value.tolist()
    return list(value) if isinstance(value, list | tuple | range) else [value]


class OrOne:
    """Tells the JSON Schema that one item may stand for a list, and what else may."""

    def __init__(self, *others: dict[str, Any]) -> None:
        self.others = others

    def __get_pydantic_json_schema__(self, schema: Any, handler: GetJsonSchemaHandler) -> Any:
        array = handler(schema)
        return {"anyOf": [array["items"], array, *self.others]}


Number = Annotated[float, Field(allow_inf_nan=False), BeforeValidator(_not_a_truth_value)]
Positive = Annotated[Number, Field(gt=0)]
Count = Annotated[int, Field(gt=0), BeforeValidator(_not_a_truth_value)]
Seed = Annotated[int, Field(ge=0, lt=2**32)]
Text = Annotated[str, Field(coerce_numbers_to_str=True)]
Several = Annotated[list[T], Field(min_length=1), BeforeValidator(listed), OrOne()]
