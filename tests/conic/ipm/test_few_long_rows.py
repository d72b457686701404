"""Wide data: the interior-point method factors a system with a side for each row."""

import cvxpy as cp
import numpy as np
import pytest
from samples import overlapping
from scipy import sparse

import margin_models as mm
from margin_models.conic.ipm.arrow import Arrow
from margin_models.conic.ipm.few_long_rows import FewLongRows


def logistic(margins):
    return cp.sum(cp.logistic(-margins))


def fused(w, margins):
    return cp.norm1(w) + cp.norm1(cp.diff(w)) + logistic(margins)


def flipped_labels(w, margins):
    price = cp.Variable()
    losses = cp.maximum(cp.logistic(-margins), cp.logistic(margins) - price)
    return cp.Problem(cp.Minimize(0.1 * price + cp.mean(losses)), [cp.norm_inf(w) <= price])


def long_groups(w, margins):
    return sum(cp.norm(w[start : start + 200]) for start in range(0, w.size, 200)) + logistic(margins)


def smooth(w, margins):
    return 1000 * cp.sum_squares(cp.diff(w)) + 10 * cp.sum_squares(w) + cp.sum(cp.pos(1 - margins))


def total_variation(w, margins):
    return cp.norm1(cp.diff(w)) + cp.sum(cp.abs(1 - margins))


def l1_pinball(w, margins):
    return cp.norm1(w) + cp.sum(cp.maximum(1 - margins, 0.3 * (margins - 1)))


def system_of(model):
    return model.reduction.at(model.regularisation.lam).prover.search.native_method().system


@pytest.mark.parametrize("formula", [fused, flipped_labels, long_groups, smooth, total_variation])
def test_wide_formulations_are_certified_by_way_of_their_rows(formula):
    X, y = overlapping(16, 800)
    assert isinstance(system_of(mm.custom(formula, X, y)), FewLongRows)
    model = mm.custom(formula, X, y)
    result = mm.solve(model)
    assert (result.status, result.algorithm) == ("optimal", "native interior point")
    assert result.objective == pytest.approx(model.problem.solve("CLARABEL"), rel=1e-5)


def test_counts_of_words_are_certified_with_short_documents_among_them():
    random = np.random.default_rng(0)
    frequency = random.uniform(0.05, 1, (300, 1)) * 12 / np.arange(10, 3010)
    X = sparse.csr_array(random.poisson(frequency).astype(float))
    y = np.sign(X @ random.normal(size=3000) + 0.1)
    assert isinstance(system_of(mm.custom(l1_pinball, X, y)), FewLongRows)
    result = mm.solve(mm.custom(l1_pinball, X, y))
    assert (result.status, result.algorithm) == ("optimal", "native interior point")
    assert result.objective == pytest.approx(mm.custom(l1_pinball, X, y).problem.solve("CLARABEL"), rel=1e-5)


def test_a_score_that_two_cones_hold_is_one_long_row():
    assert len(system_of(mm.custom(flipped_labels, *overlapping(16, 800))).border) == 16


def test_many_rows_keep_the_arrow():
    assert isinstance(system_of(mm.custom(fused, *overlapping(800, 40))), Arrow)


def test_scores_that_are_variables_stay_out_of_the_blocks():
    def ranking(w, scores, y):
        own = cp.Variable(len(y))
        losses = cp.pos(1 - own[y > 0][:, None] + own[y < 0][None, :])
        return cp.Problem(cp.Minimize(cp.sum_squares(w) + cp.sum(losses)), [own == scores, cp.sum(own) == 0])

    X, y = overlapping(60, 5)
    system = system_of(mm.custom(ranking, X, y))
    assert (len(system.border), len(system.layout.crossing)) == (61, 0)
    assert mm.solve(mm.custom(ranking, X, y)).algorithm == "native interior point"


@pytest.mark.parametrize("spread", [0, 2])
def test_wide_data_in_large_units_takes_few_steps(spread):
    X, y = overlapping(40, 1000)
    units = 10 ** np.random.default_rng(0).uniform(4 - 2 * spread, 4, 1000)
    result = mm.solve(mm.custom(l1_pinball, X * units, y))
    assert (result.status, result.algorithm) == ("optimal", "native interior point")
    assert result.iterations < 25
