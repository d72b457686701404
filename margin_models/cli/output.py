"""Results go to stdout, and everything else to stderr."""

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from ..errors import printable

if TYPE_CHECKING:
    from rich.console import Console

    from ..data import Dataset


def console(stderr: bool = False) -> "Console":
    from rich.console import Console

    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def say(text: str, style: str = "") -> None:
    console(stderr=True).print(printable(text), style=style, soft_wrap=True)


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        say(f"warning: {warning}", "yellow")


def say_what_was_read(datasets: "Iterable[Dataset]") -> None:
    for data in datasets:
        say(repr(data), "dim")


def print_json(content: object) -> None:
    print(json.dumps(content, indent=1, allow_nan=False))


@contextmanager
def progress_bar(doing: str = "solving") -> Iterator[Callable[[int, int], None]]:
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

    errors = console(stderr=True)
    columns = doing, BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
    with Progress(
        *columns, console=errors, transient=True, disable=not errors.is_terminal, refresh_per_second=4
    ) as bar:
        task = bar.add_task("", total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
