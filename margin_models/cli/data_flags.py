"""The options under `data:`, as flags that every command which reads a data file shares."""

import functools
import inspect
import re
import shlex
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from ..errors import InputError

DATA_HELP = "A data file, or the name of a bundled set (iris, wine, breast_cancer, digits) or generator."
_FLAGS = {
    "label": ("COLUMN", "The label column: first, last, a name, or a number from 1."),
    "classes": ("A,B", "The labels to keep, as a,b; or groups, as a+b,c."),
    "positive": ("LABEL", "The label that counts as +1."),
    "ignore": ("COLUMNS", "Columns to leave out, as id,date."),
    "groups": ("COLUMN", "A column whose rows stay together when some are held out; duplicates; or none."),
    "allow": ("LEAKS", "What looks like a leak but is meant: subjects, copies, overlap, counter."),
    "weights": ("COLUMN", "A column of the rows' weights."),
    "columns": ("NAME=COLUMN", "Columns for your formulation, which are not features: z=sex."),
    "missing": ("drop|median|mean", "Leave out the rows that have a missing cell, or fill it in."),
    "categorical": ("onehot", "Encode the text columns. Naming columns, as a,b, encodes those too."),
    "test": ("FILE|FRACTION", "A test file, or the fraction of the rows to hold out."),
    "seed": ("N", "Seeds the choice of held-out rows."),
    "scale": ("minmax|standard", "Scale the features, as fitted on the training rows."),
    "dense": ("true|false", "Hold the rows of a LIBSVM file as a dense matrix."),
    "encoding": ("NAME", "The text's encoding, if it is not UTF-8."),
    "header": ("true|false", "Whether the first row names the columns, where that is not evident."),
    "delimiter": ("CHARACTER", "What separates cells, where that is not evident."),
    "decimal": (".|,", "The decimal mark, where that is not evident."),
    "sheet": ("NAME", "The sheet of a workbook."),
    "transposed": (
        "true|false",
        "Whether the table has a row for each feature, and a column for each sample.",
    ),
}
OF_TRAINING = (
    "classes",
    "positive",
    "categorical",
    "test",
    "seed",
    "scale",
    "dense",
    "groups",
    "allow",
    "weights",
    "columns",
)


def with_data_flags(*left_out: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Replace a command's parameter `flags` by these options. It gets a dictionary of those given."""
    names = [name for name in _FLAGS if name not in left_out]

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(command)
        def wrapped(**arguments: Any) -> None:
            given = {name: _value(name, texts) for name in names if (texts := arguments.pop(name))}
            try:
                command(**arguments, flags=given)
            except InputError as error:
                raise InputError(f"{error}{_as_flags(str(error), names)}") from None

        declared = inspect.signature(command).parameters
        parameters = [parameter for name, parameter in declared.items() if name != "flags"]
        parameters += map(_parameter, names)
        wrapped.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        wrapped.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return wrapped

    return decorate


def _as_flags(message: str, names: list[str]) -> str:
    """Advice about data is written for problem files. This repeats it for the command line."""
    advised = re.findall(r"`(\w+): ['\[]?([^`]+?)['\]]?`", message)
    flags = [f"--{key} {shlex.quote(value.replace(', ', ','))}" for key, value in advised if key in names]
    return f" As a flag: {' or '.join(flags)}" if flags else ""


def _parameter(name: str) -> inspect.Parameter:
    metavar, text = _FLAGS[name]
    option = typer.Option(
        f"--{name}", metavar=metavar, help=text, rich_help_panel="Reading the data", show_default=False
    )
    annotation = Annotated[list[str] | None, option]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


def _value(name: str, texts: list[str]) -> Any:
    items = [item.strip() for text in texts for item in text.strip("[]").split(",")]
    if name == "classes":
        return list(map(_joined_labels, items))
    if name == "allow":
        return items
    if name == "columns":
        return dict(map(_argument_and_column, items))
    lists_text_columns = name == "categorical" and texts[-1].lower() not in ("onehot", "one-hot", "error")
    if name == "ignore" or lists_text_columns:
        return list(map(_column, items))
    return _column(texts[-1]) if name in ("label", "groups", "weights") else texts[-1]


def _joined_labels(text: str) -> list[str]:
    """A + between two labels joins them; a leading one is a sign."""
    first, *others = text[1:].split("+")
    return [text[:1] + first, *others]


def _argument_and_column(text: str) -> tuple[str, int | str]:
    argument, equals, column = text.partition("=")
    if not equals:
        raise InputError(f"--columns takes NAME=COLUMN, as in z=sex, not '{text}'.")
    return argument.strip(), _column(column.strip())


def _column(text: str) -> int | str:
    return int(text) if text.isdecimal() else text


def source_of(data: str) -> dict[str, str]:
    """The key under `data:` for a command's DATA."""
    from ..data.generators import GENERATORS
    from ..data.options import BUILTINS

    if Path(data).is_file():
        return {"path": data}
    if data in GENERATORS:
        return {"generate": data}
    return {"builtin" if data in BUILTINS else "path": data}
