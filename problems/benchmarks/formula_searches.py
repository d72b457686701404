"""Time searches of 10 λ × 5 folds over formulas, in seconds of the processor.

    MARGIN_MODELS_DATA=folder python problems/benchmarks/formula_searches.py [varied kernel]

`varied` is beside a plain cvxpy loop with a Parameter, and `kernel` beside the built-in model.
Every one of our solves is certified, or the script stops.
"""

import time
from functools import partial
from statistics import geometric_mean

import cvxpy as cp
import numpy as np
from formulations import drawn, hinge, logistic
from jobs import load, main
from sklearn.model_selection import StratifiedKFold

import margin_models as mm

GRID = np.logspace(-2, 1, 10)


def robust(w, margins, lam):
    return cp.sum_squares(w) + lam * hinge(margins - 0.05 * cp.norm(w))


def pinball(w, margins, lam):
    return cp.sum_squares(w) + lam * cp.sum(cp.maximum(1 - margins, 0.3 * (margins - 1)))


def exponential(w, margins, lam):
    return cp.sum_squares(w) + lam * cp.sum(cp.exp(-margins))


def group(w, margins, lam):
    return sum(cp.norm(w[start : start + 5]) for start in range(0, w.size, 5)) + lam * logistic(margins)


def fused(w, margins, lam):
    return cp.norm1(w) + cp.norm1(cp.diff(w)) + lam * hinge(margins)


def nu(w, margins, lam):
    rho = cp.Variable(nonneg=True)
    return cp.sum_squares(w) / 2 + lam * (cp.mean(cp.pos(rho - margins)) - 0.6 * rho)


def distance_weighted(w, margins, lam):
    slack = cp.Variable(margins.size, nonneg=True)
    objective = cp.sum(cp.inv_pos(margins + slack)) + lam * cp.sum(slack)
    return cp.Problem(cp.Minimize(objective), [cp.norm(w) <= 1])


def folds(X, y):
    return [(X[rows], y[rows]) for rows, _ in StratifiedKFold(5).split(X, y)]


def seconds_of(work):
    start = time.process_time()
    work()
    return time.process_time() - start


def search(factory, parts):
    for X, y in parts:
        for result in mm.solve_path(factory(X, y), GRID):
            assert result.certified, result.message


def plain_search(formula, parts):
    for X, y in parts:
        w, b, lam = cp.Variable(X.shape[1]), cp.Variable(), cp.Parameter(nonneg=True)
        written = formula(w, cp.multiply(y, X @ w + b), lam)
        problem = written if isinstance(written, cp.Problem) else cp.Problem(cp.Minimize(written))
        for lam.value in GRID:
            problem.solve("CLARABEL")


def varied():
    parts = folds(*drawn(500, 20))
    ratios = []
    for formula in (robust, pinball, exponential, group, fused, nu, distance_weighted):
        factory = partial(mm.custom, formula)
        mm.solve(factory(*parts[0]))  # This loads whatever both sides need.
        ours = seconds_of(partial(search, factory, parts))
        theirs = seconds_of(partial(plain_search, formula, parts))
        ratios.append(theirs / ours)
        print(f"{formula.__name__}: ours {ours:.3g} s, cvxpy {theirs:.3g} s ({ratios[-1]:.1f}×)", flush=True)
    print(f"geometric mean {geometric_mean(ratios):.2f}×, at worst {min(ratios):.2f}×")


def kernel():
    def as_a_function(w, margins, lam):
        return lam * cp.sum_squares(w) + logistic(margins)

    data = load("libsvm/splice")
    parts = folds(data.X, data.y)
    built_in = partial(mm.logistic, kernel="rbf")
    search(built_in, parts[:1])
    theirs = seconds_of(partial(search, built_in, parts))
    for name, formula in (
        ("text", "lam * sum_squares(w) + sum(logistic(-margins))"),
        ("function", as_a_function),
    ):
        ours = seconds_of(partial(search, partial(mm.custom, formula, kernel="rbf"), parts))
        print(f"{name}: {ours:.3g} s, built in {theirs:.3g} s ({ours / theirs:.1f} times as long)")


if __name__ == "__main__":
    main(varied, kernel)
