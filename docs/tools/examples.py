"""Runs the examples of a page from top to bottom, as its reader would. README.md here has the conventions."""

import io
import os
import re
import shlex
import shutil
import sys
from collections.abc import Iterator
from contextlib import chdir, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

from matplotlib import pyplot

import margin_models as mm
from margin_models.cli import main
from margin_models.utils.plotting import Plot, house_style

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("docs/guides/*.md"))]

_EXAMPLE = re.compile(
    r"^(?P<varies><!-- varies -->\n)?```(?P<language>\w+)\n(?P<code>.*?)^```\n"
    r"(?:\n```text\n(?P<output>.*?)^```\n)?"
    r'|^!\[[^\]]*\]\((?P<picture>\S+\.svg)(?: "(?P<source>[^"]+)")?\)',
    re.MULTILINE | re.DOTALL,
)
_FILE_NAME = re.compile(r"# (\S+\.(?:py|yaml))\n")
_COMMAND = re.compile(r"^\$ margin-models (?P<arguments>.*)\n(?P<output>(?:(?!\$ ).*\n)*)", re.MULTILINE)
_TERMINAL = {"COLUMNS": "100", "NO_COLOR": "1"}


@dataclass(frozen=True)
class Output:
    """What a page shows from `start` on, beside what its example printed."""

    start: int
    shown: str
    printed: str
    varies: bool

    @property
    def agrees(self) -> bool:
        parts = [re.escape(self._compared(part)) for part in self.shown.split("...")]
        return re.fullmatch(".*".join(parts), self._compared(self.printed)) is not None

    def _compared(self, text: str) -> str:
        if self.varies:
            text = re.sub(r"-?\d[\d.,]*(e[-+]?\d+)?(ms|s)?", "#", text)
        return "".join(text.split())


@dataclass(frozen=True)
class Picture:
    path: Path
    content: bytes


def follow(page: Path, folder: Path) -> list[Output | Picture]:
    """Run a page's examples in an empty folder, and return all that it shows of them."""
    shutil.copytree(ROOT / "problems", folder / "problems")
    pyplot.switch_backend("agg")
    without_pdfs = patch("margin_models.report.folder._KINDS", ("svg",))  # They are slow, and never shown.
    with chdir(folder), patch.dict(os.environ, _TERMINAL), without_pdfs:
        try:
            return list(_each_example(page))
        finally:
            pyplot.close("all")


def _each_example(page: Path) -> Iterator[Output | Picture]:
    namespace = {"__name__": "__main__"}
    for example in _EXAMPLE.finditer(page.read_text(encoding="utf-8")):
        code = example["code"] or ""
        varies = bool(example["varies"])
        file_name = _FILE_NAME.match(code)
        if file_name:
            _write(Path(file_name[1]), code)

        if example["picture"]:
            yield Picture((page.parent / example["picture"]).resolve(), _picture(example["source"]))
        elif example["language"] == "python":
            printed = _run_python(code, namespace)
            if example["output"] is not None:
                yield Output(example.start("output"), example["output"], printed, varies)
        elif example["language"] == "console":
            for command in _COMMAND.finditer(code):
                printed = _run_command(command["arguments"])
                if command["output"]:
                    start = example.start("code") + command.start("output")
                    yield Output(start, command["output"], printed, varies)
        elif example["language"] == "yaml" and not file_name:
            _run_problem_file(code)


def _write(path: Path, code: str) -> None:
    """A file that ships with the project must be quoted as it is."""
    if path.parts[0] == "problems":
        assert code.partition("\n")[2] in path.read_text(encoding="utf-8"), f"{path} has changed."
    else:
        path.write_text(code, encoding="utf-8")


def _run_python(code: str, namespace: dict[str, str]) -> str:
    with redirect_stdout(io.StringIO()) as printed, house_style():
        exec(code, namespace)
    return printed.getvalue()


def _run_command(arguments: str) -> str:
    printed = io.StringIO()
    argv = ["margin-models", *shlex.split(arguments)]
    with patch.object(sys, "argv", argv), redirect_stdout(printed), redirect_stderr(printed):
        try:
            main()
        except SystemExit as end:
            if end.code:
                raise RuntimeError(f"margin-models {arguments}\n{printed.getvalue()}") from None
    return printed.getvalue()


def _run_problem_file(code: str) -> None:
    Path("example.yaml").write_text(code, encoding="utf-8")
    statuses = {row.status for row in mm.run("example.yaml").rows if not row.estimator}
    assert statuses - {"unsupported"} == {"optimal"}, code


def _picture(source: str | None) -> bytes:
    if source:
        return Path(source).read_bytes()
    assert pyplot.get_fignums(), "The example above this picture draws nothing."
    with house_style():
        content = Plot(pyplot.gcf(), "").rendered("svg")
    pyplot.close("all")
    return content
