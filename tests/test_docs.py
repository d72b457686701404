"""The manual's examples run, and its links and lists are whole."""

import re

import pytest
from examples import PAGES, Output, Picture, follow
from samples import ROOT

from margin_models.data import DataOptions
from margin_models.study.config.schema import ProblemFile
from margin_models.study.row_fields import FIELDS

TEXTS = {page: page.read_text(encoding="utf-8") for page in PAGES}
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())


@each_page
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


@each_page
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


def test_ci_runs_the_readmes_test_command():
    (command,) = (line for line in TEXTS[ROOT / "README.md"].splitlines() if "bin/pytest" in line)
    assert command in (ROOT / ".ci/run").read_text()
