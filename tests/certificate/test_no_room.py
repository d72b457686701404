"""Problems whose constraints leave no room, and those with variables that nothing pins down."""

import itertools
from dataclasses import replace

import cvxpy as cp
import numpy as np
import pytest
from degenerate import KINDS, NO_BOUND, QP, SPELLINGS, generated, transport
from flint import fmpq, fmpq_mat
from samples import overlapping
from scipy import sparse

import margin_models as mm
from margin_models.conic.facial_reduction import Faces

X, y = overlapping()
LOSSES = {
    "soft_margin": lambda margins: cp.sum(cp.pos(1 - margins)),
    "logistic": lambda margins: cp.sum(cp.logistic(-margins)),
}


def fraction(value):
    return fmpq(*float(value).as_integer_ratio())


def exact_optimum(lp):
    """The least value at a vertex; None if none is feasible."""
    rows = [[fraction(entry) for entry in row] for row in lp.A.toarray()]
    sides = {(i, side) for i, pair in enumerate(zip(lp.lower, lp.upper, strict=True)) for side in pair} - set(
        itertools.product(range(len(rows)), (-NO_BOUND, NO_BOUND))
    )
    values = []
    for active in itertools.combinations(sides, len(lp.q)):
        basis = fmpq_mat([rows[i] for i, _ in active])
        if basis.det():
            x = basis.solve(fmpq_mat([[fraction(side)] for _, side in active]))
            levels = zip(lp.lower, (fmpq_mat(rows) * x).entries(), lp.upper, strict=True)
            if all(fraction(low) <= level <= fraction(high) for low, level, high in levels):
                values.append((fmpq_mat([[fraction(cost) for cost in lp.q]]) * x)[0, 0])
    return min(values, default=None)


@pytest.mark.parametrize("seed", [0, 1], ids=["LP", "QP"])
@pytest.mark.parametrize("kind", KINDS)
def test_degenerate_programs_are_certified_however_they_are_written(kind, seed):
    results = [mm.solve(generated(kind, 40, seed).written(spelling)) for spelling in SPELLINGS]
    assert {result.status for result in results} == {"optimal"}
    assert max(result.lower_bound for result in results) <= min(result.upper_bound for result in results)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("seed", range(10))
def test_decimal_supplies_are_certified_just_where_they_cover_the_demands_as_doubles(seed):
    lp = generated(transport, 4, 2 * seed)
    lp = replace(lp, lower=lp.lower.round(1), upper=lp.upper.round(1))
    result, optimum = mm.solve(lp.written("split")), exact_optimum(lp)
    if optimum is None:
        assert (result.status, result.upper_bound) == ("uncertified", None)
    else:
        assert result.status == "optimal"
        assert fraction(result.lower_bound) <= optimum <= fraction(result.upper_bound)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_equalities_that_disagree_by_a_rounding_stay_undecided(spelling):
    sides = np.array([0.1, 0.2, 0.3])
    lp = QP(sparse.csr_array((2, 2)), np.ones(2), sparse.csr_array([[1.0, 0], [0, 1], [1, 1]]), sides, sides)
    result = mm.solve(lp.written(spelling))
    assert (result.status, result.upper_bound) == ("uncertified", None)


def test_a_problem_that_has_room_is_not_searched(monkeypatch):
    monkeypatch.setattr(Faces, "searched", lambda *_: pytest.fail("It was searched."))
    x = cp.Variable(3)
    problem = cp.Problem(cp.Minimize(cp.sum_squares(x - 2)), [x >= 0, x <= NO_BOUND, cp.sum(x) == 1])
    assert mm.solve(problem).status == "optimal"


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize(("name", "optimum"), [("HS51", 0), ("QSHIP04S", 2424993.67)])
def test_maros_and_meszaros_programs_are_certified(public, name, optimum, spelling):
    result = mm.solve(QP.read(public / f"qp/{name}.mat").written(spelling), abs_tol=1e-6)
    assert (result.status, result.objective) == ("optimal", pytest.approx(optimum, rel=1e-6, abs=1e-6))


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_qbore3d_is_certified_only_without_the_noise_that_makes_it_infeasible(public):
    qp = QP.read(public / "qp/QBORE3D.mat")
    # Positive multiples of variables that are at least 0 must sum to less than 0.
    row = qp.A[[30]]
    assert (row.data.min() > 0, qp.lower[-315:][row.indices].min(), qp.upper[30] < 0) == (True, 0, True)
    assert mm.solve(qp.written("split")).status == "uncertified"
    lower, upper = (np.where(abs(side) < 1e-11, 0, side) for side in (qp.lower, qp.upper))
    for spelling in SPELLINGS:
        result = mm.solve(replace(qp, lower=lower, upper=upper).written(spelling))
        assert (result.status, result.objective) == ("optimal", pytest.approx(3100.2008, rel=1e-6))


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("spelling", ["once", "each time", "tied"])
def test_weights_that_are_a_combination_of_the_rows_are_certified(spelling, loss):
    def formulation(X, y, combined=True):
        a, b, free = cp.Variable(len(y)), cp.Variable(), cp.Variable(X.shape[1])
        w = X.T @ a if combined and spelling != "tied" else free
        scores = X @ (a @ X if combined and spelling == "each time" else w)
        objective = cp.sum_squares(w) + LOSSES[loss](cp.multiply(y, scores + b))
        ties = [w == X.T @ a] if combined and spelling == "tied" else []
        return mm.Formulation(cp.Problem(cp.Minimize(objective), ties), w, b)

    usual = mm.solve(formulation(X, y, combined=False).problem)
    for result in (mm.solve(mm.custom(formulation, X, y)), mm.solve(formulation(X, y).problem)):
        assert result.status == "optimal"
        assert max(result.lower_bound, usual.lower_bound) <= min(result.upper_bound, usual.upper_bound)


def test_a_kernel_matrix_that_is_exactly_singular_is_certified():
    whole = (4 * X).round()
    K = whole @ whole.T
    a, b = cp.Variable(len(y)), cp.Variable()
    objective = cp.quad_form(a, cp.psd_wrap(K)) + LOSSES["soft_margin"](cp.multiply(y, K @ a + b))
    result = mm.solve(cp.Problem(cp.Minimize(objective)))
    assert result.status == "optimal"
    assert result.objective == pytest.approx(mm.solve(mm.soft_margin(whole, y)).objective, rel=2e-6)


def test_a_kernel_with_an_equality_on_a_score_is_certified():
    def formulation(X, y):
        w, b = cp.Variable(X.shape[1]), cp.Variable()
        objective = cp.sum_squares(w) + LOSSES["soft_margin"](cp.multiply(y, X @ w + b))
        return mm.Formulation(cp.Problem(cp.Minimize(objective), [X[0] @ w + b == 0.5]), w, b)

    result = mm.solve(mm.custom(formulation, X, y, kernel="rbf"))
    assert (result.status, result.decision_function(X)[0]) == ("optimal", pytest.approx(0.5, abs=1e-10))
