"""Every kind of table, through a real TeX."""

import re
import shutil
import string
import subprocess

import pandas as pd
import pytest

import margin_models as mm
from margin_models.formulations.custom.formula import Formula
from margin_models.report.figure_tables import frame_table
from margin_models.report.folder import _tables
from margin_models.report.latex import as_latex
from margin_models.report.latex_text import FOREIGN_DEFINITION, as_numbers, wrapped
from margin_models.report.statements import Statement
from margin_models.report.table import Cell, Heading, Line, TextTable

needs_tex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
NAMES = [
    "ν-SVM",
    "ε-insensitive ℓ₁",
    "Größe, naïve, Wałęsa, Nguyễn",
    "支持向量机 Опора 🙂\u200d",
    r"_ & % # $ { } ~ ^ \ \input{x} ^^M \fi",
    "[1em] first",
    '* "a" -- b\n\nc',
    "W" * 150,
    "a long name " * 60,
]


def require_fit(folder, latex, size=10):
    """With only the packages that the file asks for."""
    (packages,) = re.findall(r"^% Needs (\\usepackage\{[a-z,]+\})", latex)
    (folder / "input.tex").write_text(latex, encoding="utf-8")
    paper = rf"\documentclass[{size}pt]{{article}}{packages}\begin{{document}}\input{{input}}\end{{document}}"
    (folder / "paper.tex").write_text(paper, encoding="utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", "paper"]
    run = subprocess.run(command, cwd=folder, capture_output=True, check=False, timeout=120)
    log = (folder / "paper.log").read_text(encoding="latin-1")
    assert run.returncode == 0, log[-2000:]
    assert re.findall("Overfull.*|Missing character.*", log) == []


@needs_tex
def test_every_table_of_a_study_compiles_and_fits(tmp_path):
    nu = {
        "minimize": "sum_squares(w) / 2 - 0.3 * rho + mean(slack)",
        "subject_to": ["margins >= rho - slack", "slack >= 0"],
        "variables": {"rho": 1, "slack": "n"},
    }
    problem = {
        "data": {"generate": {"name": "moons", "rows": 40}, "name": "données_1 & 月", "test": 0.3},
        "models": [{"name": NAMES[0], "formulation": nu}, *({"name": name} for name in NAMES[3:6])],
        "C": [1e-5, 1],
        "select": {"folds": 2},
        "evaluate": {"folds": 2},
        "metrics": ["accuracy", "f1", "balanced_accuracy"],
        "figures": [{"name": "path", "x": "C", "y": "test_f1"}],
    }
    texts = _tables(mm.run(problem))
    for name in ("table.tex", "comparison.tex", "tables/path.tex"):
        require_fit(tmp_path, texts[name])


@pytest.mark.slow
@needs_tex
@pytest.mark.parametrize("size", [10, 12])
def test_any_names_fit_in_any_number(tmp_path, size):
    headings = [Heading(name, above, numeric=False) for above in NAMES[-2:] for name in NAMES]
    lines = [
        Line(name, [Cell(heading.text, marked=True) for heading in headings], section)
        for section in NAMES[-2:]
        for name in NAMES
    ]
    scores = [Line(f"set {n}", [Cell("-0.888", "(-1e-10, 0.888)", True)] * 12) for n in range(150)]
    frame = pd.DataFrame({"model": NAMES * 12} | {f"test_{n}": -1.234e-100 for n in range(15)})
    grids = [
        TextTable(" ".join(NAMES), NAMES[-1], headings, lines, NAMES),
        TextTable("Scores", "data", [Heading(f"model {n}", "accuracy") for n in range(12)], scores),
        frame_table(frame),
        frame_table(frame[:0]),
    ]
    long = " + ".join(f"{n} * norm1(w)" for n in range(1, 30))
    formulas = [long, " + ".join([f"({long})"] * 4), {"minimize": "b", "subject_to": ["b >= 0"] * 70}]
    statements = [Statement(name, Formula.parse(each)) for name, each in zip(NAMES, formulas, strict=False)]
    require_fit(tmp_path, as_latex(grids, statements), size)


@needs_tex
def test_no_character_is_wider_than_it_is_taken_to_be(tmp_path):
    codes = [*range(33, 0x250), *range(0x370, 0x400), *range(0x1E00, 0x1F00), *range(0x2000, 0x2300), 0x1FAAA]
    texts = [wrapped(chr(code), 10)[0] for code in codes]
    texts += [as_numbers(text) for text in ("-1e-10", "2e5", "0.1ms", "-0.5 (-1, -0.2)")]
    texts = [text for text in texts if text.latex]
    texts += [text.in_bold() for text in texts]
    boxes = [rf"\hbox to {text.width + 0.02:.2f}em{{{text.latex}\hfil}}" for text in texts]
    head = [r"% Needs \usepackage{booktabs}.", r"\footnotesize", FOREIGN_DEFINITION]
    require_fit(tmp_path, "\n".join(head + boxes))


@needs_tex
@pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs pdftotext")
def test_names_are_read_back_from_the_page(tmp_path):
    names = ["ν-SVM", "[1em]", "*b", r"\input{x}", "a&b%c#d", "1e5", "x--y", "月"]
    require_fit(tmp_path, as_latex([frame_table(pd.DataFrame({"model": names}))]))
    page = subprocess.run(["pdftotext", "paper.pdf", "-"], cwd=tmp_path, capture_output=True, check=True)
    assert page.stdout.decode().split()[1:-1] == [*names[:-1], "[U+6708]"]


def test_a_table_that_is_cut_keeps_every_cell_beside_what_names_its_line():
    columns = {letter: [f"{letter}{n}{letter}" for n in range(100)] for letter in string.ascii_lowercase}
    latex = as_latex([frame_table(pd.DataFrame(columns))])
    rows = [line.removesuffix(r" \\").split(" & ") for line in latex.splitlines() if re.match(r"a\d", line)]
    assert all(cell[1:-1] == row[0][1:-1] for row in rows for cell in row)
    assert {cell for row in rows for cell in row} == {cell for cells in columns.values() for cell in cells}
    assert len(rows) > 100
