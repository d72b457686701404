"""Time formulations of one's own beside the same functions solved by plain cvxpy and Clarabel.

    MARGIN_MODELS_DATA=folder python problems/benchmarks/formulations.py [small medium large a9a rbf fair ...]

The others are `spellings`, `growth`, `paths` and `joint`. `fair` needs ReHLine. Every one of our solves
is certified, or the script stops.
"""

import tracemalloc
from functools import partial
from statistics import geometric_mean

import cvxpy as cp
import numpy as np
from jobs import load, main, once, solve, thrice
from sklearn.datasets import make_blobs
from sklearn.metrics.pairwise import rbf_kernel

import margin_models as mm

GAMMA = 0.05


def hinge(margins):
    return cp.sum(cp.pos(1 - margins))


def logistic(margins):
    return cp.sum(cp.logistic(-margins))


def covariance(X):
    """Of the features with a protected attribute, for which the sign of the first feature stands."""
    protected = X @ np.eye(1, X.shape[1])[0] > 0
    return (protected - protected.mean()) @ X / X.shape[0]


def nu_svm(m, w, X):
    rho = cp.Variable(nonneg=True)
    return [cp.sum_squares(w) / 2 - 0.6 * rho + cp.mean(cp.pos(rho - m))]


def distance_weighted(m, w, X):
    slack = cp.Variable(m.size, nonneg=True)
    return [cp.sum(cp.inv_pos(m + slack)) + cp.sum(slack), cp.norm(w) <= 1]


def group_lasso(m, w, X):
    return [sum(cp.norm(w[start : start + 5]) for start in range(0, w.size, 5)) + logistic(m)]


# Each gives its objective and its constraints, from the margins m.
KERNEL_MACHINES = {
    "SVM": lambda m, w, X: [cp.sum_squares(w) + hinge(m)],
    "robust SVM": lambda m, w, X: [cp.sum_squares(w) + hinge(m - 0.05 * cp.norm(w))],
    "pinball": lambda m, w, X: [cp.sum_squares(w) + cp.sum(cp.maximum(1 - m, 0.3 * (m - 1)))],
    "Huber hinge": lambda m, w, X: [cp.sum_squares(w) + cp.sum(cp.huber(cp.pos(1 - m), 0.5))],
    "least squares": lambda m, w, X: [cp.sum_squares(w) + cp.sum_squares(1 - m)],
    "distance-weighted": distance_weighted,
    "worst rows": lambda m, w, X: [cp.sum_squares(w) + cp.sum_largest(cp.pos(1 - m), int(0.8 * m.size))],
    "norm of the losses": lambda m, w, X: [cp.sum_squares(w) + 30 * cp.norm(cp.pos(1 - m))],
    "hinge to the power 1.7": lambda m, w, X: [
        cp.sum_squares(w) + cp.sum(cp.power(cp.pos(1 - m), 1.7, approx=False))
    ],
    "fair logistic": lambda m, w, X: [cp.sum_squares(w) + logistic(m), cp.abs(covariance(X) @ w) <= 0.01],
}
OBJECTIVES = KERNEL_MACHINES | {
    "ν-SVM": nu_svm,
    "L1 SVM": lambda m, w, X: [cp.norm1(w) + hinge(m)],
    "group lasso logistic": group_lasso,
    "LogSumExp boosting": lambda m, w, X: [cp.log_sum_exp(-m), cp.norm1(w) <= 1],
}


def written(objective):
    def formulation(X, y):
        w, b = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b")
        goal, *constraints = objective(cp.multiply(y, X @ w + b), w, X)
        return cp.Problem(cp.Minimize(goal), constraints)

    return formulation


def as_a_formula(objective):
    def formula(margins, w, X):
        goal, *constraints = objective(margins, w, X)
        return cp.Problem(cp.Minimize(goal), constraints)

    return formula


def drawn(rows, features):
    random = np.random.default_rng(0)
    X = random.normal(size=(rows, features))
    truth = random.normal(size=features) * 2 / np.sqrt(features)
    return X, np.sign(X @ truth + random.normal(size=rows))


def plainly(formulation, X, y, kernel):
    """Returns Clarabel's status. With a kernel, its user too would factor the matrix."""
    if kernel:
        X = np.linalg.cholesky(rbf_kernel(X, gamma=GAMMA) + 1e-10 * np.eye(len(X)))
    problem = formulation(X, y)
    try:
        problem.solve("CLARABEL")
    except cp.SolverError:
        return "failed"
    return problem.status


def compare(X, y, timing, objectives=OBJECTIVES, kernel=None):
    solve(mm.custom, written(OBJECTIVES["SVM"]), X, y, kernel=kernel)  # This loads whatever both sides need.
    ratios = []
    for name, objective in objectives.items():
        _, ours = timing(partial(solve, mm.custom, as_a_formula(objective), X, y, kernel=kernel))
        status, theirs = timing(partial(plainly, written(objective), X, y, kernel))
        ratios.append(theirs / ours)
        print(f"{name}: ours {ours:.3g} s, Clarabel {theirs:.3g} s, {status} ({ratios[-1]:.1f}×)", flush=True)
    print(f"geometric mean {geometric_mean(ratios):.2f}×, at worst {min(ratios):.2f}×")


def small():
    compare(*drawn(500, 30), thrice)


def medium():
    compare(*drawn(5000, 50), thrice)


def large():
    compare(*drawn(30_000, 50), once)


def a9a():
    data = load("libsvm/a9a")
    # With so rare a class, these settings leave w at 0.
    objectives = {name: each for name, each in OBJECTIVES.items() if name not in ("ν-SVM", "worst rows")}
    compare(data.X, np.where(data.y == data.positive, 1.0, -1.0), once, objectives)


def rbf():
    compare(*drawn(1000, 20), once, KERNEL_MACHINES, mm.RBF(GAMMA))
    svm = partial(solve, mm.custom, written(OBJECTIVES["SVM"]), *drawn(3000, 20), kernel=mm.RBF(GAMMA))
    print(f"the SVM on 3,000 rows: {once(svm)[1]:.3g} s")


def fair():
    """ReHLine has no intercept, so neither has ours here."""
    from rehline import ReHLine

    X, y = drawn(5000, 50)
    tie, limit = covariance(X), 0.01

    def fair_svm(X, y):
        w = cp.Variable(X.shape[1], name="w")
        objective = cp.sum_squares(w) / 2 + hinge(cp.multiply(y, X @ w))
        return cp.Problem(cp.Minimize(objective), [cp.abs(tie @ w) <= limit])

    def by_rehline():
        pieces = {
            "U": -y[None],
            "V": np.ones((1, len(y))),
            "A": np.array([tie, -tie]),
            "b": np.full(2, limit),
        }
        peer = ReHLine(C=1.0, tol=1e-6, max_iter=1_000_000, **pieces)
        peer.fit(X)
        return peer.coef_

    result, ours = thrice(lambda: mm.solve(mm.custom(fair_svm, X, y)))
    w, theirs = thrice(by_rehline)
    excess = (w @ w / 2 + np.maximum(1 - y * (X @ w), 0).sum()) / result.objective - 1
    print(
        f"{result.status} in {ours:.3g} s; ReHLine {theirs:.3g} s ({theirs / ours:.2f}×), excess {excess:.0e}"
    )


def spellings():
    """How many times longer a function of X and y takes than the same formula."""
    for rows, features in ((500, 30), (5000, 50)):
        X, y = drawn(rows, features)
        ratios = [
            thrice(partial(solve, mm.custom, written(objective), X, y))[1]
            / thrice(partial(solve, mm.custom, as_a_formula(objective), X, y))[1]
            for objective in OBJECTIVES.values()
        ]
        print(f"{rows:,} × {features}: mean {geometric_mean(ratios):.2f}×, at worst {min(ratios):.2f}×")


def growth():
    for name in ("SVM", "least squares", "group lasso logistic", "norm of the losses"):
        for rows in (10_000, 100_000):
            X, y = drawn(rows, 50)
            work = partial(solve, mm.custom, written(OBJECTIVES[name]), X, y)
            seconds = once(work)[1]
            tracemalloc.start()
            work()
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            print(f"{name}, {rows:,} rows: {seconds:.3g} s, {peak / X.nbytes:.1f} × X")


def paths():
    def l1_svm(X, y, lam):
        return written(lambda m, w, X: [cp.norm1(w) + lam * hinge(m)])(X, y)

    rows, grid = drawn(5000, 50), np.logspace(-2, 2, 10)
    together = thrice(lambda: mm.solve_path(mm.custom(l1_svm, *rows), grid))[1]
    apart = thrice(lambda: [solve(mm.custom, l1_svm, *rows, lam) for lam in grid])[1]
    print(f"ten values of λ: {together:.3g} s as a path, and {apart:.3g} s apart")


def joint():
    X, y = make_blobs(1000, 10, centers=50, cluster_std=6, random_state=0)
    model = partial(mm.soft_margin, X / 8, y, C=1, multiclass="joint")
    ours, theirs = once(partial(solve, model))[1], once(lambda: model().problem.solve("CLARABEL"))[1]
    print(f"Crammer and Singer's SVM, 50 classes: ours {ours:.3g} s, Clarabel {theirs:.3g} s")


if __name__ == "__main__":
    main(small, medium, large, a9a, rbf, fair, spellings, growth, paths, joint)
