"""The manual's examples run, and its links and lists are whole."""

import re
import shlex
import shutil

import pytest
from samples import ROOT

import margin_models as mm
from margin_models.data import DataOptions
from margin_models.study.file.schema import ProblemFile
from margin_models.study.rows import FIELDS

PAGES = {
    page: page.read_text(encoding="utf-8") for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
}


def examples(language):
    found = {
        page.name: re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL) for page, text in PAGES.items()
    }
    return [pytest.param(blocks, id=name) for name, blocks in found.items() if blocks]


@pytest.fixture(autouse=True)
def _scratch_folder(tmp_path, monkeypatch):
    shutil.copy(ROOT / "tests/fixtures/plums.csv", tmp_path)
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("blocks", examples("python"))
def test_the_python_examples_pass_their_own_assertions(blocks):
    assert "assert" in "".join(blocks)
    exec("\n".join(blocks), {})


@pytest.mark.parametrize("blocks", examples("yaml"))
def test_the_problem_files_run(write, blocks):
    for block in blocks:
        assert {row.status for row in mm.run(write("p.yaml", block)).rows} - {"unsupported"} == {"optimal"}


@pytest.mark.parametrize("blocks", examples("console"))
def test_the_commands_succeed(cli, blocks):
    for line in "".join(blocks).splitlines():
        run = cli(*shlex.split(line.removeprefix("$ margin-models")))
        assert run.status == 0, run.err


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", PAGES[page]):
        target = (page.parent / path).resolve() if path else page
        assert target.exists()
        if anchor:
            assert re.search(
                rf"^#+ `?{anchor.replace('-', ' ')}`?$", PAGES[target], re.IGNORECASE | re.MULTILINE
            ), anchor


@pytest.mark.parametrize(
    ("page", "names"),
    [("problem-files.md", [*ProblemFile.key_names(), *FIELDS]), ("data.md", DataOptions.key_names())],
)
def test_every_key_and_field_is_documented(page, names):
    assert [name for name in names if f"`{name}`" not in PAGES[ROOT / "docs" / page]] == []


def test_ci_runs_the_readmes_test_command():
    (command,) = (line for line in PAGES[ROOT / "README.md"].splitlines() if "bin/pytest" in line)
    assert command in (ROOT / ".ci/run").read_text()
