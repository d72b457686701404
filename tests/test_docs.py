"""The manual's examples run, and its links and lists are whole."""

import doctest
import inspect
import re

import pytest
import typer
from examples import PAGES, Output, Picture, follow
from samples import ROOT

import margin_models as mm
from margin_models.cli import app
from margin_models.data import DataOptions
from margin_models.study.config.schema import ProblemFile
from margin_models.study.row_fields import FIELDS

TEXTS = {page: page.read_text(encoding="utf-8") for page in PAGES}
LONG_PAGES = {
    "README.md",
    "docs/guides/experiments.md",
    "docs/guides/models.md",
    "docs/guides/own-formulation.md",
    "docs/guides/solvers.md",
    "docs/experiments.md",
    "docs/mathematics.md",
    "docs/problem-files.md",
}


def name_of(page):
    return page.relative_to(ROOT).as_posix()


@pytest.mark.figures("svg")
@pytest.mark.parametrize(
    "page",
    [pytest.param(page, marks=pytest.mark.slow) if name_of(page) in LONG_PAGES else page for page in PAGES],
    ids=name_of,
)
def test_the_examples_run_and_print_what_the_page_shows(page, tmp_path):
    for shown in follow(page, tmp_path):
        if isinstance(shown, Picture):
            assert shown.path.stat().st_size < 150_000
        else:
            assert shown.agrees, f"The page shows:\n{shown.shown}\nThe example prints:\n{shown.printed}"


@pytest.mark.parametrize(
    ("shown", "varies", "agrees"),
    [
        ("optimal  gap 2e-9\n", False, True),
        ("optimal ...\n", False, True),
        ("optimal gap 3e-8\n", False, False),
        ("optimal gap 3e-8\n", True, True),
        ("failed gap 2e-9\n", True, False),
        ("optimal\n", True, False),
    ],
)
def test_a_shown_output_may_differ_only_where_it_says_so(shown, varies, agrees):
    assert Output(0, shown, "optimal gap 2e-9\n", varies).agrees == agrees


def anchors(text):
    headings = re.findall(r"^#+ (.*)", text, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#: ]*)(?:#([^) ]*))?[) ]", TEXTS[page]):
        target = (page.parent / path).resolve() if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(TEXTS[target])


@pytest.mark.parametrize(
    ("page", "names"),
    [("problem-files.md", [*ProblemFile.key_names(), *FIELDS]), ("data.md", DataOptions.key_names())],
)
def test_every_key_and_field_is_documented(page, names):
    assert [name for name in names if f"`{name}`" not in TEXTS[ROOT / "docs" / page]] == []


def test_the_public_names_are_those_that_the_manual_lists():
    listed = re.findall(r"^\| \[`(\w+)`\]", TEXTS[ROOT / "docs/api.md"], re.MULTILINE)
    assert sorted(listed) == sorted(mm.__all__)
    assert [name for name in listed if not hasattr(mm, name)] == []


@pytest.mark.slow
@pytest.mark.parametrize("name", sorted(mm.__all__))
def test_the_examples_in_a_docstring_print_what_it_shows(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples = doctest.DocTestFinder().find(getattr(mm, name), globs={"mm": mm})
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS)
    assert [each.name for each in examples if runner.run(each).failed] == []


def test_each_factory_takes_the_arguments_that_the_manual_lists():
    lines = re.findall(r"^\| \[`(\w+)`\][^|]*\|[^|]*\|(.*)\|$", TEXTS[ROOT / "docs/api.md"], re.MULTILINE)
    assert lines
    for factory, arguments in lines:
        taken = inspect.signature(getattr(mm, factory)).parameters
        assert set(re.findall(r"`(\w+)`", arguments)) <= set(taken), factory


def test_every_flag_that_the_manual_names_exists():
    commands = typer.main.get_command(app)
    parameters = [each for command in (commands, *commands.commands.values()) for each in command.params]
    flags = {"--help", *(flag for each in parameters for flag in each.opts + each.secondary_opts)}
    named = {flag for text in TEXTS.values() for flag in re.findall(r"`(--[\w-]+)", text)}
    assert named
    assert named - flags == set()


def test_ci_runs_the_readmes_test_command_and_then_the_slow_tests():
    (command,) = (line for line in TEXTS[ROOT / "README.md"].splitlines() if "bin/pytest" in line)
    assert "-m slow" in (ROOT / ".ci/run").read_text().partition(command)[2]


def test_the_citation_and_the_changelog_have_this_version():
    assert f"version = {{{mm.__version__}}}" in TEXTS[ROOT / "README.md"]
    assert (
        re.search(r"^## (.*)", (ROOT / "CHANGELOG.md").read_text("utf-8"), re.MULTILINE)[1] == mm.__version__
    )
