"""A formula is typeset as the mathematics that it states, and no text of the user's becomes markup."""

import shutil
import subprocess
from xml.etree import ElementTree

import pytest
from formula_samples import ATOM_USES

from margin_models.formulations.custom.formula import Formula

AWKWARD = [
    "a_b_c + _ + x__1 + rho_1[0] ** 2 + w2 + λ + µ_é + größe + 重み + Ω + ς + input + end",
    r"""sum(x[g == '} \\input{a} $ % & # ^ ~ <b>' ]) + sum(x[g == ""] * (z < 1))""",
    "(a ** 2) ** 3 + exp(a) ** 2 + transpose(A)[0][1:, None] + pos(a)[0] + 1e-9 ** 2 + norm(w, 1)[0]",
    {
        "maximize": "t",
        "subject_to": ["margins >= t", "[1, 2] @ u == 0", "-1 <= w <= 1"],
        "variables": {"t": 1},
    },
]
ALL = [Formula.parse(written).latex() for written in (*ATOM_USES, *AWKWARD)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("sum_squares(w) / 2", r"\frac{\|w\|^{2}}{2}"),
        ("C * sum(pos(1 - margins) ** q)", r"C \, \sum (1 - \mathrm{margins})_+^{q}"),
        ("lam * norm(w, 1) - nu * rho_1", r"\lambda \, \|w\|_{1} - \nu \, \rho_{1}"),
        ("y * (X @ w + b)", r"y \odot (X \, w + b)"),
        ("(y * z) @ scores", r"(y \, z) \cdot \mathrm{scores}"),
        ("a - (b - c) - -d", "a - (b - c) - (-d)"),
        ("(-a) ** 2 + -a ** 2", "(-a)^{2} + (-a^{2})"),
        ("-2 * 3 * (1 / n)", r"-2 \times 3 \times \frac{1}{n}"),
        ("s[:, None] - s[None, :]", r"s - s^{\top}"),
        ("sum(a + b) * c", r"\left( \sum (a + b) \right) \, c"),
        ("c * sum(a) * d", r"\left( c \, \sum a \right) \, d"),
        ("mean(scores[y == 1])", r"\mathrm{mean}(\mathrm{scores}_{y = 1})"),
        ("logistic(-b) + 2.5e-7", r"\log(1 + e^{-b}) + 2.5 \times 10^{-7}"),
    ],
)
def test_a_term_is_typeset_with_the_brackets_that_it_needs(text, expected):
    assert Formula.parse(text).latex() == rf"\min \; {expected}"


def test_constraints_follow_subject_to():
    formula = Formula.parse({"maximize": "t", "subject_to": ["0 <= t <= 1", "b == 0"]})
    assert formula.latex() == r"\max \; t \quad \text{subject to} \quad 0 \le t \le 1, \; b = 0"


def test_text_in_quotes_cannot_become_markup():
    latex = Formula.parse(AWKWARD[1]).latex()
    assert not [markup for markup in (r"\input", "$", "%", "&", "#", "~", "<b") if markup in latex]


def test_every_formula_converts_to_mathml():
    converter = pytest.importorskip("latex2mathml.converter")
    for latex in ALL:
        assert "\\" not in "".join(ElementTree.fromstring(converter.convert(latex)).itertext()), latex


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_every_formula_compiles_with_amsmath_alone(tmp_path):
    body = "\n\n".join(f"${latex}$" for latex in ALL)
    page = rf"\documentclass{{article}}\usepackage{{amsmath}}\begin{{document}}{body}\end{{document}}"
    (tmp_path / "page.tex").write_text(page, encoding="ascii")
    run = subprocess.run(
        ["pdflatex", "-interaction=nonstopmode", "page.tex"], cwd=tmp_path, capture_output=True
    )
    assert run.returncode == 0, run.stdout.decode()
