"""A formula means what cvxpy and NumPy would make of it, and stays within its limits."""

import tracemalloc

import cvxpy as cp
import numpy as np
import pytest
from formula_samples import ATOM_USES, SCORES, B, W, X, refusal, values, y, z
from scipy import sparse

from margin_models.formulations.custom.formula import Formula, FormulaError
from margin_models.formulations.custom.formula.atoms import ATOMS
from margin_models.utils import limits

POINT = {"v": np.array([0.5, 2.0, 1.5, 3.0]), "A": np.array([[2.0, 0.5], [0.5, 1.0]])}
P = np.array([[2.0, 1.0], [1.0, 3.0]])
POSITIVE = X * (X > 0)


def value_of(text, **others):
    return Formula.parse(text).problem(values(**others)).objective.value


def test_every_atom_has_a_sample():
    assert {use.partition("(")[0] for use in ATOM_USES} == set(ATOMS)


@pytest.mark.parametrize("use", ATOM_USES)
def test_an_atom_is_cvxpys_on_variables_and_gives_a_plain_array_on_data(use):
    variables = {name: cp.Variable(point.shape, value=point, nonneg=True) for name, point in POINT.items()}
    expected = eval(use, {**vars(cp), **variables, "P": P})
    factors = np.arange(1.0, expected.size + 1).reshape(expected.shape)
    total = np.sum(factors * expected.value)
    formula = Formula.parse({"minimize" if expected.is_convex() else "maximize": f"sum(f * {use})"})
    for given in (variables, POINT):
        assert formula.problem({**given, "f": factors, "P": P}).objective.value == pytest.approx(
            total, rel=1e-12
        )
    # Only data can make a mask.
    assert value_of(f"sum({use} < inf)", P=P, **POINT) == expected.size


MEANINGS = [
    ("sum(y * scores)", y @ SCORES),
    ("sum(scores * y)", y @ SCORES),
    ("sum(X * w)", (X * W).sum()),
    ("y @ X @ w / 2", y @ X @ W / 2),
    ("-b ** 1 + +b * 3", 2 * B),
    ("sum(pos(1 - margins) ** q)", (np.maximum(1 - y * SCORES, 0) ** 1.5).sum()),
    ("2 ** b", 2**B),
    ("(z - mean(z)) @ scores", (z - z.mean()) @ SCORES),
    ("mean(scores[y == 1]) - mean(scores[y < 0])", SCORES[y == 1].mean() - SCORES[y < 0].mean()),
    ("sum(scores[y >= 0]) / sum(y == 1)", SCORES[y > 0].mean()),
    ("sum((y != 1) * scores) + sum((y == 1) + (y == 1)) - sum(-(y == 1))", SCORES[y < 0].sum() + 12),
    ("sum(scores[(y == 1) * (-1 < z <= 1)])", SCORES[(y == 1) & (abs(z) < 1)].sum()),
    ("sum(scores[group == 'b b'])", SCORES[1::2].sum()),
    ("sum(scores[group == chosen])", SCORES[::2].sum()),
    ("sum(scores[flags])", SCORES[:3].sum()),
    ("w[-1] + sum(w[1:d - 1]) + sum(w[::-2]) + w[sqrt(d)]", W[-1] + W[1:3].sum() + W[::-2].sum() + W[2]),
    ("sum(w[[0, 2]]) + sum(w[picked])", W[0] + W[2] + W[1] + W[3]),
    ("sum(pos(scores[:, None] - scores[None, :]))", np.maximum(SCORES[:, None] - SCORES, 0).sum()),
    ("sum(X[y == 1, 1:] @ w[1:])", (X[y == 1, 1:] @ W[1:]).sum()),
    ("sum([[1, 2], [3, 4]][0] * w[:2])", W[0] + 2 * W[1]),
    ("sum_largest(scores, n // 5) * log(n)", np.sort(SCORES)[-2:].sum() * np.log(12)),
    ("norm(w, inf) + norm(w, infinite) + norm(w, word) + 1 / infinite", 6),
    ("sum(S @ w) + sum(transpose(S) @ scores)", (POSITIVE @ W).sum() + (POSITIVE.T @ SCORES).sum()),
    ("sum((y[:, None] * S / 2) @ w)", y @ POSITIVE @ W / 2),
    ("mean(S[y == 1], axis=0) @ w + S[0] @ w", (POSITIVE[y == 1].mean(axis=0) + POSITIVE[0]) @ W),
    ("S[:, 1] @ scores + S[0, 2] + sum(S > 0)", POSITIVE[:, 1] @ SCORES + POSITIVE[0, 2] + (X > 0).sum()),
    ("sum((S - 1) @ w) + sum(S * S) + sum(S * w)", ((2 * POSITIVE - 1) @ W).sum() + (POSITIVE**2).sum()),
    ("std(S, axis=0) @ abs(w)", POSITIVE.std(axis=0) @ abs(W)),
    ("quad_form(scores, X @ transpose(X))", np.sum((X.T @ SCORES) ** 2)),
]


@pytest.mark.parametrize(("text", "expected"), MEANINGS, ids=[text for text, _ in MEANINGS])
def test_a_term_means_what_it_does_in_numpy(text, expected):
    params = {"q": 1.5, "chosen": "a", "picked": [1, 3], "infinite": float("inf"), "word": "inf"}
    assert value_of(text, flags=np.arange(12) < 3, **params) == pytest.approx(expected)


@pytest.mark.parametrize("p", [2, 4, 6])
def test_an_even_power_leaves_its_argument_free(p):
    problem = Formula.parse({"minimize": f"b ** {p}", "subject_to": "b <= -1"}).problem(values())
    assert problem.solve(solver="CLARABEL") == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize(
    "term", ["kl_div(exp(X), w)", "rel_entr(w[None, :], exp(X))", "maximum(X, w, z[:, None])"]
)
def test_an_atom_that_broadcasts_is_solved_as_it_is_evaluated(term):
    written = {"minimize": f"sum({term})", "subject_to": "w == [1, 2, 0.5, 0.1]"}
    problem = Formula.parse(written).problem(values())
    problem.solve(solver="CLARABEL", canon_backend="SCIPY")
    assert problem.solution.opt_val == pytest.approx(problem.objective.value, rel=1e-6)


def test_a_constraint_on_a_fixed_intercept_stands_only_if_it_holds():
    assert Formula.parse({"minimize": "norm(w)", "subject_to": "b >= 0"}).problem(values(b=cp.Constant(0)))
    assert "cannot hold" in str(refusal({"minimize": "norm(w)", "subject_to": "b >= 1"}, b=cp.Constant(0)))


def test_a_chain_is_a_constraint_for_each_link():
    given = values()
    Formula.parse({"maximize": "w[0] - sum(w[1:])", "subject_to": "-2 <= w <= 1"}).problem(given).solve()
    assert given["w"].value == pytest.approx([1, -2, -2, -2], abs=1e-6)


def test_own_variables_have_their_names_and_shapes():
    sizes = {"a": 1, "c": "n - 1", "e": ["n", 3], "f": "one", "g": [1], "h": "shape", "i": "sum(y == 1)"}
    formula = Formula.parse({"minimize": " + ".join(f"sum({name})" for name in sizes), "variables": sizes})
    shapes = {each.name(): each.shape for each in formula.problem(values(one=1, shape=[2, 5])).variables()}
    assert shapes == {"a": (), "c": (11,), "e": (12, 3), "f": (1,), "g": (1,), "h": (2, 5), "i": (4,)}


def test_c_stays_a_parameter_that_a_path_can_change():
    problem = Formula.parse("sum_squares(w) / 2 + C * sum(pos(1 - margins)) / n").problem(values())
    assert [parameter.name() for parameter in problem.parameters()] == ["C"]
    assert problem.is_dpp()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("pos(1 - margins)", "`pos(1 - margins)` has the shape (12,), but an objective is one number"),
        ("b + sum(X * scores)", "`X * scores` works entry by entry, but the shapes (12, 4) and (12,)"),
        ("b + y @ w", "`y @ w` is a matrix product of the shapes (12,) and (4,)"),
        ("2 @ w", "Write * for that"),
        ("b + sum(w, axis=1)", "`sum(w, axis=1)` cannot be worked out"),
        ("b * log(-n)", "`log(-n)` is not a number"),
        ("holed @ w", "`holed` is not a number"),
        ("b * missing", "`missing` must hold only numbers or only text"),
        ("b * exp(1000)", "`exp(1000)` is infinite"),
        ("b + inf", "`b + inf` has an infinite number"),
        ("b / (n - 12)", "divides by zero"),
        ("b // 2", "Write / to divide"),
        ("norm(w, C)", "needs a fixed number as p"),
        ("sum(w ** [1, 2, 1, 2])", "needs one number as its exponent"),
        ("w[d]", "from 0 to 3"),
        ("w[d / 3]", "whole numbers"),
        ("w[0, 0]", "too many indices"),
        ("sum(w[y == 1])", "mask of shape (12,)"),
        ("sum(scores[y])", "looks like a mask"),
        ("sum(scores[1 - (y == 1)])", "looks like a mask"),
        ("sum(scores[y == 0])", "selects nothing"),
        ("sum(margins <= 0)", "`margins <= 0` is a mask here, and a mask compares data only"),
        ("sum(scores[group == 1])", "compares text with numbers"),
        ("group @ scores", "computes with text"),
        ("norm([b, b])", "hstack([x, y])"),
        ("normNuc(w)", "needs a matrix, but its argument has the shape (4,)"),
        ("lambda_max(X * w)", "The argument to lambda_max must"),
        ("sum([])", "empty list"),
        ("sum(X[None])", "3 dimensions"),
        ("b * tau", "unknown name `tau`"),
    ],
)
def test_a_term_with_no_value_is_named(text, message):
    error = refusal({"minimize": text}, holed=[1, np.nan, 1, 1], missing=None)
    assert message in str(error)
    assert error.place == ("minimize",)


@pytest.mark.parametrize("constraint", ["n >= 1", "C <= 1", "0 <= d <= b"])
def test_a_constraint_needs_a_variable(constraint):
    error = refusal({"minimize": "b", "subject_to": ["b >= 0", constraint]})
    assert (error.place, "constrains no variable" in str(error)) == (("subject_to", 1), True)


@pytest.mark.parametrize(
    ("written", "term", "advice"),
    [
        ("b + sum(log(1 + exp(-margins)))", "`log(1 + exp(-margins))`", "as logistic(x)"),
        ("b + sqrt(sum(w**2))", "`sqrt(sum(w**2))`", "as norm(x)"),
        ("b + w @ w", "`w @ w`", "Write w @ w as sum_squares(w)"),
        ("b + y @ pos(scores)", "`y @ pos(scores)`", "pos(1 - y * scores)"),
        ("b - std(scores)", "`std(scores)` is convex, where it must be concave", "`maximize`"),
        ("b + std(abs(w))", "`std(abs(w))` is neither", "only where it rises"),
        ({"maximize": "norm(w)"}, "`norm(w)` is convex", "`minimize`"),
        ({"minimize": "b", "subject_to": "norm(w) == 1"}, "`norm(w)` is convex", "as in norm(w) <= 1"),
    ],
)
def test_a_term_that_is_not_convex_is_quoted_with_advice_in_the_same_language(written, term, advice):
    message = str(refusal(written))
    assert all(part in message for part in ("(DCP)", term, advice))
    assert "cp." not in message


@pytest.mark.parametrize(
    "term",
    [
        *("outer(u, u)", "u[:, None] - u", "u[:, None] * v", "u[:, None] @ u[None, :]", "u[:, None] == u"),
        *("maximum(u[:, None], v)", "diag(u)", "diag(w, 10**6)", "kron(u[:, None], u[None, :])"),
        *("dotsort(v, u)", "u[None, :][0 * u]", "u[None, :][0 * u[:, None], 2 * u]", "wide + 1", "exp(wide)"),
        *("transpose(wide) @ wide", "diff(v, 60)", f"hstack([{'v, ' * 300}])", f"[{'u, ' * 300}]"),
    ],
    ids=lambda term: term[:30],
)
def test_a_huge_term_is_refused_before_it_is_made(term):
    large = {"u": np.ones(10**5), "v": cp.Variable(10**5), "wide": sparse.eye_array(10**5, format="csr")}
    tracemalloc.start()
    try:
        message = str(refusal(f"sum({term})", **large))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert "past the limit of 25,000,000" in message
    assert peak < 30e6


def test_broadcasting_in_a_constraint_counts_against_the_limit():
    assert "past the limit" in str(
        refusal({"minimize": 0, "subject_to": "v[:, None] >= v"}, v=cp.Variable(6000))
    )


def test_nested_atoms_cannot_double_the_work_without_end():
    assert "operations" in str(refusal("std(w + " * 20 + "b" + ")" * 20))


def test_the_pairs_of_thousands_of_rows_are_allowed():
    ranking = Formula.parse("sum(pos(1 - (v[:, None] - v[None, :])))")
    assert ranking.problem({"v": cp.Variable(4000)}).is_dcp()


def test_the_limits_grow_with_the_data_and_bound_all_terms_together(monkeypatch):
    monkeypatch.setattr(limits, "FORMULA_ENTRIES", 10)
    assert value_of("sum(hstack([X, y[:, None]]))") == pytest.approx(X.sum() + y.sum())
    assert "in all its terms" in str(refusal("sum(X" + " + X" * 25 + ")"))


def test_a_wide_sparse_matrix_is_never_made_dense():
    wide, u = sparse.eye_array(10**5, format="csr"), np.ones(10**5)
    text = "sum((u[:, None] * wide)[u > 0] @ u) + mean(wide, axis=0) @ u + sum(transpose(-wide) @ u)"
    assert value_of(text, wide=wide, u=u) == pytest.approx(1)


def test_the_deepest_formula_can_be_solved():
    levels = limits.FORMULA_DEPTH - 1
    problem = Formula.parse("mean(" * levels + "b" + ")" * levels).problem(values())
    assert cp.Problem(problem.objective, [problem.variables()[0] >= 1]).solve() == pytest.approx(1)


OF_A_VECTOR = [
    *(
        "sum_squares(w)",
        "norm(w)",
        "norm(w, 2)",
        "norm2(w) ** 2",
        "pnorm(-w / 2, p=2)",
        "quad_over_lin(w, 3)",
    ),
    *("sum(square(w))", "sum(w ** 2)", "sum(power(w, 2) / 2)", "sum(pos(1 - y * (X @ w + b)))"),
    *("sum(matmul(X[y == 1], w))", "sum_squares(hstack([w, b]))", "norm1(scores)"),
]
OF_A_MATRIX = [
    *("sum_squares(w)", "norm(w, 'fro')", "norm(w, 'nuc')", "norm(w)", "norm(w[0] - w[1, :])", "sum(w ** 2)"),
    *("sum(norm(w, 2, axis=1))", "max(sum(square(w), axis=1))", "mixed_norm(w, 2, 1)", "norm(vec(w))"),
    *("sum(X @ transpose(w))", "sum(X @ w[-1])", "sum_squares(w - mean(w, axis=0))", "norm(w[1:] - w[:-1])"),
]


@pytest.mark.parametrize(
    ("text", "shape"), [*((text, (4,)) for text in OF_A_VECTOR), *((text, (3, 4)) for text in OF_A_MATRIX)]
)
def test_what_passes_for_a_kernel_machine_is_unchanged_by_a_rotation(text, shape):
    Formula.parse(text).require_kernel_machine(joint=len(shape) == 2)
    random = np.random.default_rng(1)
    w, rotation = random.normal(size=shape), np.linalg.qr(random.normal(size=(4, 4)))[0]
    assert value_of(text, w=w @ rotation, X=X @ rotation) == pytest.approx(value_of(text, w=w))


@pytest.mark.parametrize(
    ("term", "joint"),
    [
        *(
            (term, False)
            for term in ("norm1(w)", "norm(w, 1)", "norm(w, p)", "w[0]", "w[1:]", "sum(w)", "w - 1")
        ),
        *(
            (term, False)
            for term in ("u * w", "u @ w", "w ** q", "X @ u", "X[:, 0]", "max(square(w))", "w == 0")
        ),
        *(
            (term, False)
            for term in ("quad_form(w, P)", "quad_over_lin(b, w)", "X[z > 0]", "u[w]", "huber(w)")
        ),
        *((term, False) for term in ("w + hstack([b, w])", "norm(w, 2, axis=0)", "X @ square(w)")),
        *(
            (term, True)
            for term in ("norm(w, 2, axis=0)", "norm(w, axis=a)", "w[:, 0]", "w[0][1]", "w[0, 1]")
        ),
        *((term, True) for term in ("X @ w", "sum(w ** 2, axis=0)", "mixed_norm(w, 1, 2)", "sum(w, axis=1)")),
        *((term, True) for term in ("norm(transpose(w), axis=1)", "transpose(w)[0]", "w + transpose(w)")),
    ],
)
def test_a_term_that_a_rotation_may_change_is_no_kernel_machine(term, joint):
    formula = Formula.parse({"minimize": "norm(w)", "subject_to": ["b >= 0", f"norm({term}) <= 1"]})
    with pytest.raises(FormulaError, match="With a kernel") as error:
        formula.require_kernel_machine(joint)
    assert f"`{term}`" in str(error.value)
    assert error.value.place == ("subject_to", 1)


def test_with_a_kernel_weights_may_sum_to_zero_but_have_no_signs():
    Formula.parse({"minimize": 0, "subject_to": "sum(w, axis=0) == 0"}).require_kernel_machine(joint=True)
    with pytest.raises(FormulaError, match="`w >= 0`"):
        Formula.parse({"minimize": 0, "subject_to": "w >= 0"}).require_kernel_machine()
