"""The command line. Each command imports what it needs when it runs, so that --help answers at once."""

import errno
import os
import sys

import typer

from ..errors import InputError, UnsupportedError
from . import one_model, studies
from .output import say

app = typer.Typer(
    help="Margin classifiers as cvxpy problems, with every answer certified from the data.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    studies.run,
    studies.check,
    studies.init,
    studies.reproduce,
    one_model.solve,
    one_model.predict,
    one_model.verify,
    one_model.theory,
    studies.solvers,
):
    app.command()(command)


def _show_version(asked: bool) -> None:
    if asked:
        from .. import __version__

        print(__version__)
        raise typer.Exit


@app.callback()
def _options(
    version: bool = typer.Option(
        False, "--version", callback=_show_version, is_eager=True, help="Show the version."
    ),
) -> None:
    pass


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):  # An old console's code page has no λ.
            stream.reconfigure(errors="backslashreplace")
    os.environ["MPLBACKEND"] = "agg"  # A notebook's backend is inherited, and may not be installed here.
    try:
        try:
            app(prog_name="margin-models")
        finally:
            sys.stdout.flush()
    except (InputError, UnsupportedError) as error:
        say(f"error: {error}", "red")
        sys.exit(2)
    except MemoryError:
        say("error: out of memory. Use fewer rows or features, or a smaller memory_mb for a kernel.", "red")
        sys.exit(2)
    except OSError as error:
        if error.errno not in (errno.EPIPE, errno.EINVAL):  # A closed pipe, as after `| head`, or on Windows.
            say(f"error: cannot use {error.filename or 'the output'} ({error.strerror or error}).", "red")
        os._exit(1)  # At exit, Python would try the write again.
