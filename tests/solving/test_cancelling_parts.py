"""A whole of many classes is optimal only by its own gap."""

import math

import cvxpy as cp
import numpy as np
import pytest

import margin_models as mm

KINDS = np.arange(30) % 3
X = np.random.default_rng(0).normal(size=(30, 3)) + np.eye(3)[KINDS]


def shifted(X, y, shift, maximise):
    w, b = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b")
    objective = cp.sum_squares(w) + cp.sum(cp.pos(1 - cp.multiply(y, X @ w + b))) - shift
    return cp.Problem(cp.Maximize(-objective) if maximise else cp.Minimize(objective))


def summing_to(total, maximise=False):
    optimum = mm.solve(mm.soft_margin(X, KINDS, lam=1), tol=1e-12).objective
    return mm.custom(shifted, X, KINDS, params={"shift": (optimum - total) / 3, "maximise": maximise})


@pytest.mark.parametrize("maximise", [False, True])
@pytest.mark.parametrize("total", [0.01, -0.01])
def test_parts_that_cancel_are_solved_until_the_whole_is_within_tol(total, maximise):
    model = summing_to(total, maximise)
    result = mm.solve(model)
    optimum = -total if maximise else total
    assert (result.status, {part.status for part in result.parts}) == ("optimal", {"optimal"})
    assert result.gap == (result.upper_bound - result.lower_bound) / abs(result.objective) <= 1e-6
    assert result.objective == pytest.approx(optimum, rel=2e-6)
    assert result.log10_objective == (math.log10(result.objective) if optimum > 0 else None)


@pytest.mark.parametrize("total", [0, 1e-9])
def test_a_sum_too_near_zero_is_inaccurate_though_its_parts_are_optimal(total):
    result = mm.solve(summing_to(total))
    assert (result.status, {part.status for part in result.parts}) == ("inaccurate", {"optimal"})
    assert result.message.startswith("Each part is optimal, but")


def test_a_given_answer_is_judged_by_the_gap_of_the_whole():
    model = summing_to(0.01)
    best = mm.solve(model, tol=1e-7)
    assert mm.certify(model, w=best.w, b=best.b).status == "optimal"
    near = mm.certify(model, w=best.w * (1 + 1e-8), b=best.b)
    assert (near.status, {part.status for part in near.parts}) == ("inaccurate", {"optimal"})
