"""The certificate can fail."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import overlapping, separable

import margin_models as mm
from margin_models.certificate.assessment import Candidate
from margin_models.formulations.kernel_memory import features_of
from margin_models.results.solver_status import SolverStatus
from margin_models.solvers import BACKENDS, Claim

MODELS = {
    "hard": lambda: mm.hard_margin(*separable()),
    "hinge": lambda: mm.soft_margin(*overlapping()),
    "squared": lambda: mm.soft_margin(*overlapping(), loss="squared_hinge"),
    "rbf": lambda: mm.kernel_dual(*overlapping(), lam=1, kernel=mm.RBF(0.3)),
    "logistic": lambda: mm.logistic(*overlapping()),
}
each_model = pytest.mark.parametrize("name", MODELS)


def optimum_of(name):
    model = MODELS[name]()
    result = mm.solve(model, tol=1e-10)
    u = result.coefficients if result.w is None else result.w
    return model, Candidate(u, result.b, result.alpha), model.problem.solve("CLARABEL")


def judged(model, candidate, complete=True):
    certifier = model.certifier(features_of(model, 1e9), model.regularisation)
    certifier.improve = complete
    return certifier.assess(candidate, 1e-6, lambda: None)


@each_model
def test_the_optimum_passes(name):
    model, best, _ = optimum_of(name)
    assert judged(model, best, complete=False).within(1e-6)


@each_model
def test_a_perturbed_w_is_not_optimal(name):
    model, best, optimum = optimum_of(name)
    noise = 0.05 * np.random.default_rng(0).normal(size=len(best.u))
    verdict = judged(model, replace(best, u=best.u + noise))
    assert not verdict.within(1e-6)
    assert verdict.lower <= optimum * (1 + 1e-8) < verdict.upper


@each_model
def test_a_wrong_b_is_not_optimal_until_it_is_replaced(name):
    model, best, optimum = optimum_of(name)
    wrong = replace(best, b=best.b + 0.3)
    verdict = judged(model, wrong, complete=False)
    assert not verdict.within(1e-6)
    assert verdict.lower <= optimum * (1 + 1e-8)
    assert judged(model, wrong).b == pytest.approx(best.b, abs=1e-6)


@pytest.mark.parametrize("name", ["hard", "hinge", "squared", "rbf"])
@given(seed=st.integers(0, 1000), size=st.sampled_from([0.05, 1, 1e6]))
def test_infeasible_multipliers_never_bound_above_the_optimum(name, seed, size):
    model, best, optimum = optimum_of(name)
    verdict = judged(
        model,
        replace(best, alpha=best.alpha + size * np.random.default_rng(seed).normal(size=len(best.alpha))),
    )
    assert verdict.lower <= optimum * (1 + 1e-8)
    assert not verdict.within(1e-6)


@pytest.mark.parametrize(
    ("claim", "candidates", "status"),
    [
        ("optimal", [Candidate(np.ones(3), 0.0, np.ones(40))], "inaccurate"),
        ("optimal", [Candidate(np.full(3, np.nan))], "failed"),
        ("infeasible", [], "failed"),
    ],
)
def test_a_solvers_word_decides_nothing(monkeypatch, claim, candidates, status):
    def liar(regularisation, monitor):
        for candidate in candidates or [None]:
            monitor.offer(candidate)
        return Claim(SolverStatus(claim), "a liar")

    monkeypatch.setattr(BACKENDS["native"], "prepare", lambda *_: liar)
    result = mm.solve(MODELS["hard"](), "native")
    assert (result.status, result.solver_status) == (status, claim)


def test_a_witness_must_hold_in_a_tiny_column_too():
    X, y = np.array([[0, 0], [2, 0], [1, 0.0]]), [1, 1, -1]
    assert mm.solve(mm.separability(X, y)).witness == pytest.approx([0.5, 0.5, 1])
    X[2, 1] = 1e-20
    assert mm.solve(mm.separability(X, y)).status != "not_separable"


def test_the_only_witness_for_rbf_is_a_row_with_both_labels():
    X, y = overlapping()
    assert mm.solve(mm.kernel_dual(X, y, kernel=mm.RBF(1e-9)), "native").status != "not_separable"
    result = mm.solve(mm.kernel_dual(np.r_[X, X[:1]], np.r_[y, -y[0]], kernel="rbf"))
    assert (result.status, np.flatnonzero(result.witness).tolist()) == ("not_separable", [0, 60])


def test_without_an_intercept_the_witness_averages_to_zero():
    result = mm.solve(mm.hard_margin([[1.0], [3.0]], [0, 1], intercept=False))
    assert result.witness == pytest.approx([0.75, 0.25])
