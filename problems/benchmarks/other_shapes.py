"""Time formulations that are not of many rows and few features, beside plain cvxpy and Clarabel.

    MARGIN_MODELS_DATA=folder python problems/benchmarks/other_shapes.py [pairs wide loop words ...]

The others are `ranking`, `dense` and `pinball`, which time only our side and need 5 GB. Run each alone,
since they print the process's peak. Every one of our solves is certified, or the script stops.
"""

import resource
from functools import partial

import cvxpy as cp
import numpy as np
from formulations import OBJECTIVES, drawn, logistic, written
from jobs import load, main, once, show, solve

import margin_models as mm


def on_pairs(X, y, with_variables=False):
    w, b = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b")
    scores = cp.Variable(len(y)) if with_variables else X @ w + b
    links = [scores == X @ w + b] if with_variables else []
    losses = cp.pos(1 - scores[y > 0][:, None] + scores[y < 0][None, :])
    objective = cp.Minimize(cp.sum_squares(w) + cp.sum(losses) / len(y))
    return mm.Formulation(cp.Problem(objective, [*links, cp.sum(scores) == 0]), w, b)


def on_pairs_of_variables(X, y):
    return on_pairs(X, y, with_variables=True)


def flipped_labels(m, w, X):
    price = cp.Variable()
    losses = cp.maximum(cp.logistic(-m), cp.logistic(m) - price)
    return [0.1 * price + cp.mean(losses), cp.norm_inf(w) <= price]


def fused(m, w, X):
    return [cp.norm1(w) + cp.norm1(cp.diff(w)) + logistic(m)]


def row_by_row(X, y):
    w, b = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b")
    slack = cp.Variable(len(y), nonneg=True)
    constraints = [y[i] * (X[i] @ w + b) >= 1 - slack[i] for i in range(len(y))]
    return cp.Problem(cp.Minimize(cp.sum_squares(w) + cp.sum(slack)), constraints)


def compare(name, formulation, X, y, backend=None):
    def plainly():
        made = formulation(X, y)
        getattr(made, "problem", made).solve("CLARABEL", canon_backend=backend)

    solve(mm.custom, written(fused), *drawn(200, 8))  # This loads whatever both sides need.
    show(name, once(partial(solve, mm.custom, formulation, X, y))[1], Clarabel=once(plainly)[1])


def pairs():
    compare("a hinge on pairs, 700 × 20", on_pairs, *drawn(700, 20), backend="SCIPY")
    compare("with variables for scores, 300 × 20", on_pairs_of_variables, *drawn(300, 20), backend="SCIPY")


def wide():
    compare("robust logistic, 62 × 2,000", written(flipped_labels), *drawn(62, 2000))
    compare("fused lasso, 72 × 7,000", written(fused), *drawn(72, 7000))


def loop():
    compare("a constraint for each row, 3,000 × 10", row_by_row, *drawn(3000, 10))


def words():
    data = load("libsvm/news20.bz2")
    labels = np.asarray(data.y, float)
    rows = np.flatnonzero((labels == 3) | (labels == 4))
    y = np.where(labels[rows] == 3, 1.0, -1.0)
    compare("L1 SVM, two classes of news20", written(OBJECTIVES["L1 SVM"]), data.X[rows], y)


def ranking():
    show_alone("a hinge on pairs, 2,000 × 20", on_pairs, *drawn(2000, 20))


def dense():
    show_alone("SVM, 6,000 × 3,000", written(OBJECTIVES["SVM"]), *drawn(6000, 3000))


def pinball():
    show_alone("pinball loss, 6,000 × 3,000", written(OBJECTIVES["pinball"]), *drawn(6000, 3000))


def show_alone(name, formulation, X, y):
    _, seconds = once(partial(solve, mm.custom, formulation, X, y))
    kilobytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss  # as Linux counts it
    print(f"{name}: {seconds:.3g} s, with a peak of {kilobytes * 1024 / 1e9:.2g} GB")


if __name__ == "__main__":
    main(pairs, wide, loop, words, ranking, dense, pinball)
