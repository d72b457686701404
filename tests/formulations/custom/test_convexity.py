"""The error for a problem that is not DCP names the term, its place, and the usual rewrite."""

import cvxpy as cp
import pytest
from samples import overlapping

from margin_models import InputError
from margin_models.formulations.custom.convexity import require_dcp

X, y = overlapping()
K = X.T @ X
w, t = cp.Variable(4, name="w"), cp.Variable(name="t")
MARGINS = cp.multiply(y, X @ w + t)
TERMS = [
    (cp.sum(cp.log(1 + cp.exp(-MARGINS))), "`log(1 + exp(-(<60 array> * (<60 × 4 array> @ w + t))))`",
     "cp.logistic"),
    (cp.sum(cp.log(cp.exp(-MARGINS) + 1)) / 60, "`log(exp(", "cp.logistic"),
    (cp.sum(cp.log1p(cp.exp(-MARGINS))), "`log1p(exp(", "cp.logistic"),
    (-cp.sum(cp.log(1 / (1 + cp.exp(-MARGINS)))), "`1 / (1 + exp(", "cp.logistic"),
    (cp.log(cp.sum(cp.exp(w))), "`log(sum(exp(w)))`", "cp.log_sum_exp"),
    (cp.log(cp.exp(w[0]) + cp.exp(t)), "`log(exp(w[…]) + exp(t))`", "cp.log_sum_exp"),
    (cp.sqrt(cp.sum_squares(w)), "`sqrt(sum_squares(w))`", "cp.norm(x)"),
    (cp.sum(w**2) ** 0.5, "`sqrt(sum(square(w)))`", "cp.norm(x)"),
    (cp.sqrt(cp.quad_form(w, K)), "`sqrt(quad_form(w, <4 × 4 array>))`", "cp.norm(F.T @ x)"),
    (cp.sum(cp.abs(w) ** 3) ** (1 / 3), "`power(sum(power(abs(w), 3)), 0.333", "cp.norm(x, p)"),
    (w @ w, "`w @ w`", "cp.sum_squares(w)"),
    (0.5 * w.T @ w, "@ w`", "cp.sum_squares(w)"),
    (cp.sum(cp.multiply(w, w)), "`w * w`", "cp.square"),
    (cp.norm(w) * cp.norm(w), "`norm(w, 2) * norm(w, 2)`", "cp.norm(w)**2 is fine"),
    (w @ (K @ w), "`w @ (<4 × 4 array> @ w)`", "cp.quad_form"),
    (cp.quad_form(w, K - K.trace() / 4 * cp.diag([1] * 4).value), "`quad_form(w, ", "cp.psd_wrap"),
    (cp.sum(cp.multiply(w, cp.log(w))), "`w * log(w)`", "cp.entr"),
    (1 / t, "`1 / t`", "cp.inv_pos"),
    (-2 / cp.norm(w), "/ norm(w, 2)`", "minimise cp.norm(w)"),
    (cp.sum_squares(w) / t, "`sum_squares(w) / t`", "cp.quad_over_lin"),
    (t * w[0], "`t * w[…]`", "two variables"),
    (y @ cp.pos(X @ w), "`<60 array> @ pos(", "both signs"),
    (cp.Parameter(name="c") * cp.norm1(w), "`c * norm1(w)`", "nonneg=True"),
    (cp.sum(cp.minimum(cp.pos(1 - MARGINS), 2)), "`minimum(pos(", "capped loss"),
    (cp.square(cp.norm(w) - 1), "`square(norm(w, 2) - 1)`", "cp.pos"),
    (-3 * cp.norm1(w), "`norm1(w)` is convex, where it must be concave", "check its sign"),
    (cp.sum(cp.log(w)), "`log(w)` is concave, where it must be convex", "check its sign"),
]  # fmt: skip


def refusal(objective, constraints=()):
    with pytest.raises(InputError, match=r"mine does not follow .* \(DCP\)") as error:
        require_dcp(cp.Problem(objective, list(constraints)), "mine")
    return str(error.value)


@pytest.mark.parametrize(("term", "shown", "rewrite"), TERMS, ids=[shown for _, shown, _ in TERMS])
def test_the_smallest_term_is_named_with_its_rewrite(term, shown, rewrite):
    message = refusal(cp.Minimize(cp.sum(cp.huber(X @ w)) + term))
    for expected in ("In the objective", shown, rewrite):
        assert expected in message
    assert "huber(" not in message
    assert len(message) < 400


def test_a_convex_function_cannot_be_maximised():
    assert "`norm(w, 2)` is convex, where it must be concave. Only a concave" in refusal(
        cp.Maximize(cp.norm(w))
    )


@pytest.mark.parametrize(
    ("constraint", "expected"),
    [
        (cp.norm(w) == 1, "`norm(w, 2)` is convex, where it must be affine. Both sides of an equality"),
        (cp.norm(w) >= 1, "`norm(w, 2)` is convex, where it must be concave. An inequality"),
        (w @ w <= 1, "`w @ w` is neither"),
        (cp.SOC(t, cp.abs(w)), "`abs(w)` is convex, where it must be affine. A cone"),
    ],
    ids=["equality", "floor", "product", "cone"],
)
def test_a_constraint_is_named_by_its_place(constraint, expected):
    assert f"In constraints[1], {expected}" in refusal(cp.Minimize(t), [MARGINS >= 1, constraint])


def test_a_loop_over_rows_gives_a_short_message():
    message = refusal(cp.Maximize(t), [row @ w / cp.norm(w) >= t for row in X])
    assert message.endswith("57 more constraints break the rules.")
    assert len(message) < 800


def test_a_convex_problem_passes():
    assert require_dcp(cp.Problem(cp.Minimize(cp.norm(w) ** 2), [MARGINS >= 1]), "mine") is None
