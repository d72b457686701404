"""The size of a standard form is known before it is made."""

import cvxpy as cp
import pytest
from samples import overlapping
from scipy import sparse

import margin_models as mm
from margin_models.formulations import reduction_size
from margin_models.formulations.reduction_size import ReductionSize


def svm(w, margins):
    return cp.sum_squares(w) + cp.sum(cp.pos(1 - margins))


def ranking(w, scores, y):
    return cp.sum_squares(w) + cp.sum(cp.pos(1 - scores[y > 0][:, None] + scores[y < 0][None, :]))


@pytest.mark.parametrize("formula", [svm, ranking])
@pytest.mark.parametrize("is_sparse", [False, True])
def test_the_estimate_is_near_what_cvxpy_makes(formula, is_sparse):
    X, y = overlapping(60, 100)
    problem = mm.custom(formula, sparse.csr_array(X * (X > 1)) if is_sparse else X, y).problem
    made = problem.get_problem_data(cp.CLARABEL)[0]["A"].nnz
    assert made / 2 <= ReductionSize.of(problem).entries <= 2.1 * made


def test_a_large_broadcast_goes_to_the_backend_that_needs_less_memory():
    X, y = overlapping(300, 3)
    backends = [ReductionSize.of(mm.custom(each, X, y).problem).backend for each in (svm, ranking)]
    assert backends == [None, "SCIPY"]
    assert mm.solve(mm.custom(ranking, X, y)).status == "optimal"


def test_a_problem_that_cannot_fit_is_refused_with_its_size(monkeypatch):
    monkeypatch.setattr(reduction_size, "memory_limit", lambda: 10**8)
    X, y = overlapping(600, 50)
    with pytest.raises(mm.InputError, match=f"0.1 GB.* {(y > 0).sum() * (y < 0).sum():,} entries"):
        mm.solve(mm.custom(ranking, X, y))
