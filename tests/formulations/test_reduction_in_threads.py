"""The standard form is the problem at each λ, whichever thread reduces it."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from samples import overlapping

import margin_models as mm

X, y = overlapping(40, 3)
# Its optimum falls as C grows, so the bound of an earlier C would be a false one.
BOUNDED = {"minimize": "sum(pos(1 - margins))", "subject_to": "norm(w) <= C"}
GRID = [0.1, 0.3, 1]


def test_a_path_under_a_time_limit_has_the_optimum_of_each_value():
    path = mm.solve_path(mm.custom(BOUNDED, X, y), C=GRID, time_limit=600)
    apart = [mm.solve(mm.custom(BOUNDED, X, y, C=C)).objective for C in GRID]
    assert [result.status for result in path] == ["optimal"] * len(GRID)
    assert [result.objective for result in path] == pytest.approx(apart, rel=1e-5)


def test_a_reduction_that_moves_between_threads_follows_lambda():
    reduction = mm.custom(BOUNDED, X, y).reduction
    for C in GRID:
        with ThreadPoolExecutor(1) as thread:
            moved = thread.submit(reduction.at, 2 * C).result()
        fresh = mm.custom(BOUNDED, X, y).reduction.at(2 * C)
        assert moved.form.b.tolist() == fresh.form.b.tolist()
