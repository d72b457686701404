"""What a formula's text may say, and how each slip is explained, with no data at hand."""

import pickle

import pytest
from formula_samples import values
from hypothesis import given, settings
from hypothesis import strategies as st
from ruamel.yaml import YAML
from samples import ROOT

from margin_models import InputError
from margin_models.formulations.custom.formula import Formula, FormulaError
from margin_models.formulations.custom.formula.atoms import ATOMS

NU_SVM = {
    "minimize": "sum_squares(w) / 2 - nu * rho + mean(slack)",
    "subject_to": ["margins >= rho - slack", "slack >= 0"],
    "variables": {"rho": 1, "slack": "n"},
}


def refusal(written):
    with pytest.raises(FormulaError) as error:
        Formula.parse(written)
    return error.value


def yaml(text):
    return YAML(typ="safe").load(text)


@pytest.mark.parametrize(
    "written",
    [
        "norm(w)",
        NU_SVM,
        {"maximise": "t", "subject_to": "margins >= t", "variables": {"t": 1, "V": ["n - 1", 3], "u": [1]}},
        {"minimise": 0, "subject_to": None, "variables": None},
        -1.5,
    ],
)
def test_a_formula_is_plain_data_that_comes_back_equal(written):
    formula = Formula.parse(written)
    assert Formula.parse(formula) is formula
    for copy in (Formula.parse(formula.written), pickle.loads(pickle.dumps(formula))):
        assert (copy, hash(copy), repr(copy)) == (formula, hash(formula), repr(formula))


def test_a_formula_is_written_as_it_was_given():
    formula = Formula.parse(NU_SVM)
    assert formula.written == NU_SVM
    assert str(formula) == f"minimise {NU_SVM['minimize']} subject to margins >= rho - slack, slack >= 0"
    assert Formula.parse({"maximize": "b"}) != Formula.parse("b")


def test_names_come_in_order_without_atoms_or_own_variables():
    assert Formula.parse(NU_SVM).names == ("w", "nu", "margins", "n")
    assert Formula.parse("pos * sum(pos(max)) + norm(p=q, x=w) + norm(w, inf)").names == (
        "pos",
        "max",
        "q",
        "w",
    )
    assert Formula.parse("µ * é + ϵ").names == ("µ", "é", "ϵ")


@pytest.mark.parametrize("style", ["|", ">", ""])
def test_text_may_run_over_lines(style):
    formula = Formula.parse(yaml(f"minimize: {style}\n  norm(w,\n    1)\n  + sum(pos(1 - margins))\n"))
    assert formula == Formula.parse("norm(w, 1) + sum(pos(1 - margins))")


SLIPS = [
    ("sum_sqares(w)", "Did you mean 'sum_squares'?"),
    ("sum(hinge(margins))", "pos(1 - margins)"),
    ("sum(max(1 - margins, 0))", "maximum(x, y)"),
    ("sum(maximum(margins))", "use max"),
    ("sum(w, 0)", "sum(x, axis=…"),
    ("norm(w, ord=1)", "norm(x, p=…"),
    ("norm(w, 1, p=1)", "gives p twice"),
    ("norm(w, 'two')", '"fro", "nuc", "inf"'),
    ("sum_largest(w)", "lacks its argument k"),
    ("hstack(w, b)", "hstack([x, y])"),
    ("hstack(w)", "needs a list"),
    ("norm(w)^2", "Write **"),
    ("cp.pos(b)", "Write pos alone"),
    ("np.sum(w)", "Write sum alone"),
    ("np.dot(w, w)", "x @ y"),
    ("w.T @ w", "transpose(x)"),
    ("w.sum()", "Write sum(x)"),
    ("X.shape[0]", "n and d"),
    ("lambda * norm(w)", "Write lam"),
    ("1 − b", "Write - instead"),
    ("norm(w)²", "Write ** 2"),
    ("‖w‖", "norm(x)"),
    ("|b|", "abs(x)"),
    ("b\u200b", "U+200B"),
    ("b\x1b[2J", "U+001B"),
    ("b # the intercept\n + norm(w)", "comment"),
    (r"\|w\|", "LaTeX"),
    ("2 b", "needs its *"),
    ("2(b + 1)", "needs its *"),
    ("minimize norm(w)", "under the keys"),
    ("norm(w", "never closed"),
    ("norm(w))", "never opened"),
    ("b +", "ends too soon"),
    ("0,5 * b", "A decimal has a point"),
    ("b >= 1", "under `subject_to`"),
    (" \n", "empty"),
    (None, "must be text"),
    (True, "must be text"),
    ("sum(x for x in w)", "is a loop"),
    ("sum([x for x in w])", "is a loop"),
    ("open('notes')", "not an atom"),
    ("__import__('os').getcwd()", "attribute"),
    ("w.__class__", "attribute"),
    ("'text'", "is text"),
    *((text, "not allowed") for text in ("sum(*w)", "(a := 1)", "1 if b else 0", "{1: 2}", "f'{b}'", "1j")),
    *((text, "not allowed") for text in ("w[...]", "b << 2", "not b", "True", "b'x'", "sum(y in z)")),
    ("sum(**w)", "does not take"),
    ("b + 9**9**9**9", "`9**9**9` is infinite, or too large"),
    ("1e999", "too large"),
    ("9" * 400, "too large"),
    (10**400, "must be finite"),
    (float("nan"), "must be finite"),
    ("b + 1 / (2 - 2)", "`1 / (2 - 2)` divides by zero"),
    ("b" + " " * 2000, "past the limit of 2,000"),
    *(
        (text, "nested too deeply")
        for text in ("-" * 1999 + "b", "(" * 900 + "b" + ")" * 900, "b" + "+b" * 900)
    ),
    *((text, "nested too deeply") for text in ("2**" * 600 + "b", "abs(" * 60 + "b" + ")" * 60)),
]


@pytest.mark.parametrize(("written", "advice"), SLIPS, ids=[ascii(str(text)[:24]) for text, _ in SLIPS])
def test_a_slip_is_explained_in_a_short_printable_line(written, advice):
    error = refusal(written)
    assert advice in str(error)
    assert error.place == ()
    assert str(error).isprintable()
    assert len(str(error)) < 300


@pytest.mark.parametrize(
    ("constraint", "advice"),
    [
        ("margins > 0", "strict"),
        ("b = 0", "written =="),
        ("norm(w, p=2) = 1", "written =="),
        ("b => 0", "<= or >="),
        ("b ≤ 0", "Write <="),
        ("b != 0", "not convex"),
        ("norm(w)", "not a constraint"),
        (3, "not a constraint"),
        ("1 <= 2", "constrains no variable"),
        ("b >= 0, w >= 0", "an item of `subject_to`"),
        ("b >= 0 and w >= 0", "one by one"),
        ("w >= 1\n-b >= 0", "several lines"),
        ({"w[1": "] >= 0"}, "put quotes"),
    ],
)
def test_a_faulty_constraint_is_named_by_its_place(constraint, advice):
    error = refusal({"minimize": 0, "subject_to": ["b >= 0", constraint]})
    assert advice in str(error)
    assert error.place == ("subject_to", 1)


@pytest.mark.parametrize(
    ("written", "place", "advice"),
    [
        ({"minimise": "pso(b)"}, ("minimise",), "'pos'"),
        ({"minimize": 0, "subject to": []}, ("subject to",), "Did you mean 'subject_to'?"),
        ({"minimize": 0, "maximize": 0}, ("maximize",), "exactly one"),
        ({"subject_to": "b >= 0"}, (), "minimize: 0"),
        ({"minimize": 0, "subject_to": ["b >= 0"] * 101}, ("subject_to",), "limit of 100"),
        ({"minimize": 0, "variables": {f"v{k}": 1 for k in range(101)}}, ("variables",), "limit of 100"),
        ({"minimize": 0, "variables": ["rho"]}, ("variables",), "{rho: 1, slack: n}"),
        ({"minimize": 0, "variables": {"a b": 1}}, ("variables", "a b"), "cannot name"),
        ({"minimize": 0, "variables": {"lambda": 1}}, ("variables", "lambda"), "cannot name"),
    ],
)
def test_a_faulty_mapping_is_named_by_its_place(written, place, advice):
    error = pickle.loads(pickle.dumps(refusal(written)))
    assert isinstance(error, InputError)
    assert (error.place, advice in str(error)) == (place, True)


@pytest.mark.parametrize(
    ("size", "advice"),
    [
        ("10**12", "past the limit"),
        ([10**6, 10**6], "past the limit"),
        (0, "at least 1"),
        (2.5, "whole number"),
        (None, "needs a size"),
        ([2, 2, 2], "limit of 2"),
        ("s", "has a variable in it"),
    ],
)
def test_a_size_that_needs_no_data_is_checked_at_once(size, advice):
    error = refusal({"minimize": 0, "variables": {"s": size}})
    assert (error.place, advice in str(error)) == (("variables", "s"), True)


@pytest.mark.parametrize(
    ("text", "whole", "place"),
    [
        ("{minimize: b, subject_to: [b >= 0, norm(w, 2) <= 1]}", "norm(w, 2) <= 1", ("subject_to", 1)),
        ("{minimize: b, subject_to: [maximum(b, 0, w) <= 1]}", "maximum(b, 0, w) <= 1", ("subject_to", 0)),
        ("{minimize: norm(w, 1) + b, subject_to: b >= 0}", "norm(w, 1) + b", ("minimize",)),
        ("{minimize: maximum(b, 0, 1)}", "maximum(b, 0, 1)", ("minimize",)),
        ("{minimize: b, subject_to: norm(w, 2) <= 1}", "norm(w, 2) <= 1", ("subject_to",)),
        ("{minimize: b, variables: {s: minimum(n, 3)}}", "minimum(n, 3)", ("variables", "s")),
        ("{minimize: b, variables: {s: [minimum(n, 3), 2]}}", "minimum(n, 3)", ("variables", "s")),
    ],
)
def test_text_that_yaml_split_at_a_comma_is_told_so(text, whole, place):
    error = refusal(yaml(text))
    assert f"YAML split `{whole}` at the comma" in str(error)
    assert error.place == place


@pytest.mark.parametrize(
    ("written", "place", "advice"),
    [
        ("sum(margin)", (), "unknown name `margin`. Did you mean 'margins'?"),
        (
            {"minimize": "b", "subject_to": "b >= rho"},
            ("subject_to", 0),
            "`params`, or a size in `variables`",
        ),
        ("λ * b", (), "Did you mean 'lam'?"),
        ("norm(w, fro)", (), 'needs quotes: "fro"'),
        ({"minimize": "b", "variables": {"w": "d"}}, ("variables", "w"), "already has a meaning"),
    ],
)
def test_each_name_must_have_one_meaning(written, place, advice):
    available = ["w", "b", "margins", "lam", "n", "d"]
    Formula.parse(NU_SVM).require_known([*available, "nu"])
    with pytest.raises(FormulaError) as error:
        Formula.parse(written).require_known(available)
    assert (error.value.place, advice in str(error.value)) == (place, True)


LEAVES = [*values(), "0", "1", "2", "-1", "0.5", "1e300", "inf", "None", "'fro'", "'a'", "[1, 2]", "[]"]
SIGNS = ["+", "-", "*", "/", "//", "**", "@", "<=", "==", ","]
TERMS = st.recursive(
    st.sampled_from(LEAVES),
    lambda terms: st.one_of(
        st.builds("({} {} {})".format, terms, st.sampled_from(SIGNS), terms),
        st.builds("{}({})".format, st.sampled_from(sorted(ATOMS)), terms),
        st.builds("{}({}, {})".format, st.sampled_from(sorted(ATOMS)), terms, terms),
        st.builds(
            str.format, st.sampled_from(["{}[{}]", "{}[:, {}]", "{}[{}:]", "sum({}, axis={})"]), terms, terms
        ),
    ),
    max_leaves=5,
)
TEXTS = st.text() | st.text("wb12e.,:()[]+-*/@<=>'\" \n") | TERMS | TERMS.map("sum({})".format)
ANYTHING = st.recursive(
    TEXTS | st.none() | st.booleans() | st.integers() | st.floats(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["s", "t", 1, None]), inner),
    max_leaves=3,
)
MAPPINGS = st.fixed_dictionaries(
    {"minimize": TEXTS}, optional={"subject_to": ANYTHING, "variables": ANYTHING}
)


@settings(max_examples=150, derandomize=True)
@given(TEXTS | MAPPINGS | ANYTHING)
def test_any_text_gives_a_convex_problem_or_a_formula_error(written):
    try:
        formula = Formula.parse(written)
        assert Formula.parse(formula.written) == formula
        assert formula.latex().isascii()
        assert formula.problem(values()).is_dcp()
        formula.require_kernel_machine()
    except FormulaError as error:
        message = str(error)
    else:
        message = str(formula)
    assert "\n" not in message


def test_the_manual_lists_every_atom():
    page = (ROOT / "docs" / "formula-text.md").read_text(encoding="utf-8")
    assert [name for name in ATOMS if f"`{name}`" not in page and f"`{name}(" not in page] == []
