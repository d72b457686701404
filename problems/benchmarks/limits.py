"""How well time limits hold and what they cost, and the time of a report's figures.

    MARGIN_MODELS_DATA=folder python problems/benchmarks/limits.py [overruns unreached first figures]

Only the cases of news20 read that folder. Run `overruns` twice, since the first time includes compiling.
"""

import subprocess
import sys
import tempfile
from functools import partial
from statistics import median

import cvxpy as cp
import numpy as np
from jobs import load, main, once, thrice

import margin_models as mm

L1_HINGE = "norm1(w) + sum(pos(1 - margins))"
ROBUST_SVM = "sum_squares(w) + sum(pos(1 - margins + 0.05 * norm(w)))"
LIMIT = 2
FIRST_SOLVES = """
import margin_models as mm
model = mm.kernel_dual(mm.load(generate={"name": "moons", "rows": 3000, "noise": 0.3}), C=10, kernel="rbf")
print(*(f"{mm.solve(model).solve_seconds:.3g} s" for _ in range(3)), sep=", then ")
"""


def drawn(rows, features):
    random = np.random.default_rng(0)
    X = random.normal(size=(rows, features))
    return X, np.sign(X[:, 0] + random.normal(size=rows))


def news20():
    return mm.custom(L1_HINGE, load("libsvm/news20.bz2", classes=[3, 4]))


def news20_as_a_plain_problem():
    return news20().problem


def a_loop_over_the_rows():
    X, y = drawn(10_000, 5)
    w = cp.Variable(5)
    return cp.Problem(
        cp.Minimize(cp.norm1(w - 9)), [sign * x @ w >= -1 for x, sign in zip(X, y, strict=True)]
    )


def dense_and_wide():
    return mm.custom(L1_HINGE, *drawn(2500, 1500))


def a_polynomial_on_binary_features():
    X, y = drawn(3000, 8)
    X[:, 1:] = X[:, 1:] > 0
    return mm.kernel_dual(X, y, kernel=mm.Polynomial(degree=4, coef0=1))


def overruns():
    mm.solve(mm.custom(ROBUST_SVM, *drawn(50, 2)))
    for make in (
        news20,
        news20_as_a_plain_problem,
        a_loop_over_the_rows,
        dense_and_wide,
        a_polynomial_on_binary_features,
    ):
        result, seconds = once(partial(mm.solve, make(), time_limit=LIMIT))
        print(f"{make.__name__}: {result.status} after {seconds:.2g} s, under a limit of {LIMIT} s")


def unreached():
    for shape in ((200, 10), (5000, 50)):
        model = mm.custom(ROBUST_SVM, *drawn(*shape))
        pairs = [
            [once(partial(mm.solve, model, time_limit=limit))[1] for limit in (None, 1000)] for _ in range(9)
        ]
        free, limited = map(median, zip(*pairs, strict=True))
        print(f"{shape}: {free:.3g} s, and {limited:.3g} s under a limit ({limited / free:.2f}×)")


def first():
    """In a new process, which has yet to load Numba."""
    subprocess.run([sys.executable, "-c", FIRST_SOLVES], check=True)


def figures():
    problem = {
        "data": {"builtin": "breast_cancer", "scale": "standard"},
        "models": [{"formulation": "soft_margin"}, {"formulation": "logistic"}],
        "C": [0.01, 0.1, 1],
        "select": {"folds": 3},
        "evaluate": {"folds": 3},
    }

    def with_a_report():
        with tempfile.TemporaryDirectory() as folder:
            mm.run(problem, out=folder)

    bare, reported = thrice(partial(mm.run, problem))[1], thrice(with_a_report)[1]
    print(f"a study: {bare:.3g} s, and {reported:.3g} s with its report")


if __name__ == "__main__":
    main(overruns, unreached, first, figures)
