"""How often each solver is certified, with every answer checked again by `mm.verify`.

    python problems/benchmarks/certified.py [SOLVER ...]

The exit status is 1 if the verifier refutes any answer.
"""

import sys
from collections import Counter
from functools import partial

import numpy as np
import pandas as pd

import margin_models as mm

SOLVERS = "auto native clarabel scs ecos piqp osqp highs coordinate libsvm sklearn liblinear subgradient"
DISTORTIONS = {
    "plain": lambda X: X,
    "tiny": lambda X: X * 1e-5,
    "huge": lambda X: X * 1e5,
    "mixed units": lambda X: X * np.geomspace(1e-4, 1e4, X.shape[1]),
    "timestamps": lambda X: X + 1.6e9 * (np.arange(X.shape[1]) == 0),
    "nearly dependent": lambda X: np.c_[X[:, 1:], X[:, 1] + 1e-5 * X[:, 0]],
}
FACTORIES = [
    mm.hard_margin,
    mm.soft_margin,
    partial(mm.soft_margin, loss="squared_hinge"),
    partial(mm.soft_margin, C=1e4),
    partial(mm.soft_margin, l1_ratio=1),
    mm.logistic,
    partial(mm.logistic, lam=0),
    partial(mm.logistic, l1_ratio=0.5),
    partial(mm.kernel_dual, C=10, kernel="rbf"),
    partial(mm.representer, C=1, kernel=mm.Polynomial(degree=2, coef0=1)),
]


def samples():
    for name in ("separable", "overlapping"):
        data = mm.load(generate={"name": name, "rows": 60, "features": 4})
        yield from ((distort(data.X), data.y) for distort in DISTORTIONS.values())
    for options in (
        {"builtin": "iris", "classes": [1, 2]},
        {"builtin": "wine", "classes": [1, 2]},
        {"generate": {"name": "overlapping", "rows": 20, "features": 300}},
    ):
        data = mm.load(**options)
        yield data.X, data.y


def outcome(model, solver):
    try:
        result = mm.solve(model, solver, time_limit=5)
    except mm.UnsupportedError:
        return "unsupported"
    verdict = mm.verify(model, result).verdict
    if verdict == "fails":
        return "refuted"
    return "weaker" if not result.certified else "certified" if verdict == "holds" else "not checked"


if __name__ == "__main__":
    models = [factory(X, y) for X, y in samples() for factory in FACTORIES]
    counts = {
        name: Counter(outcome(model, name) for model in models) for name in sys.argv[1:] or SOLVERS.split()
    }
    columns = ["certified", "weaker", "unsupported", "not checked", "refuted"]
    table = pd.DataFrame(counts).T.reindex(columns=columns).fillna(0).astype(int)
    print(table)
    sys.exit(bool(table.refuted.any()))
