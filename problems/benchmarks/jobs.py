"""Time whole jobs beside the tools that people use for them, on the same cores.

    MARGIN_MODELS_DATA=folder python problems/benchmarks/jobs.py [search loo nested l1 classes smooth exact]

`l1` needs skglm. Every one of our fits is certified, or the script stops.
"""

import os
import sys
import time
import warnings
from functools import partial
from pathlib import Path
from statistics import geometric_mean

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, LeaveOneOut, StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC
from summary import settings, timed

import margin_models as mm

FOLDS = StratifiedKFold(5, shuffle=True, random_state=0)


def load(name, **options):
    return mm.load(Path(os.environ["MARGIN_MODELS_DATA"]) / name, **options)


def once(work):
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def show(name, ours, **peers):
    print(
        f"{name}: ours {ours:.3g} s",
        *(f"{peer} {own:.3g} s ({own / ours:.2f}×)" for peer, own in peers.items()),
    )
    return next(iter(peers.values())) / ours


def solve(factory, *given, **options):
    if (result := mm.solve(factory(*given, **options))).status != "optimal":
        sys.exit(f"not certified: {result}")


def run(problem):
    study = mm.run(problem, jobs=-1)
    if any("not certified" in warning for warning in study.warnings):
        sys.exit(f"not certified: {study.warnings}")
    return study


def warm_up():
    """Both sides start their worker processes."""
    data = mm.load(generate="moons")
    run(
        {"data": data, "formulation": "kernel_dual", "kernel": "rbf", "C": [1, 2, 4], "select": {"folds": 20}}
    )
    cross_val_score(SVC(), data.X, data.y, n_jobs=-1)


def grid_search(C, gamma, **options):
    return GridSearchCV(
        make_pipeline(MinMaxScaler((-1, 1)), SVC()), {"svc__C": C, "svc__gamma": gamma}, cv=FOLDS, **options
    )


def search():
    problem, ratios = settings("search"), []
    peer = grid_search(2.0 ** np.arange(-5, 16, 2), 2.0 ** np.arange(-15, 4, 2), n_jobs=-1)
    for options in problem["data"]:
        warm_up()
        data = mm.load(options["path"], dense=True)
        ours, theirs = (
            once(partial(run, problem | {"data": options})),
            once(partial(peer.fit, data.X, data.y)),
        )
        ratios.append(show(data.name, ours[1], GridSearchCV=theirs[1]))
    print(f"geometric mean {geometric_mean(ratios):.2f}×")


def loo():
    warm_up()
    data, kernel = load("libsvm/splice", dense=True), {"name": "rbf", "gamma": 0.01}
    study, ours = once(
        lambda: run(
            {"data": data, "formulation": "kernel_dual", "kernel": kernel, "C": 1, "select": {"folds": "loo"}}
        )
    )
    scores, theirs = once(
        lambda: cross_val_score(SVC(gamma=0.01), data.X, data.y, cv=LeaveOneOut(), n_jobs=-1)
    )
    show(f"splice, accuracy {study.rows[0].cv_score} and {scores.mean()}", ours, SVC=theirs)


def nested():
    warm_up()
    data, C, gamma = load("libsvm/heart_scale", dense=True), [0.1, 1, 10, 100], [0.01, 0.1, 1]
    model = {"formulation": "kernel_dual", "kernel": {"name": "rbf", "gamma": gamma}, "C": C}
    study, ours = once(
        lambda: run({"data": {"X": data, "scale": "minmax"}, **model, "select": {}, "evaluate": {}})
    )
    scores, theirs = once(lambda: cross_val_score(grid_search(C, gamma), data.X, data.y, cv=FOLDS, n_jobs=-1))
    show(
        f"heart_scale, accuracy {study.comparison[0].mean:.4f} and {scores.mean():.4f}", ours, sklearn=theirs
    )


def l1():
    from skglm import SparseLogisticRegression

    ratios = []
    for data in (
        load("wide/golub_leukemia.csv", scale="standard"),
        load("uci/spambase.data", scale="standard"),
        load("libsvm/a9a"),
    ):
        X = (
            data.X
            if isinstance(data.X, np.ndarray)
            else sparse.csr_matrix((data.X.data, data.X.indices.astype("i"), data.X.indptr.astype("i")))
        )
        peers = {
            "skglm": SparseLogisticRegression(alpha=1 / len(data.y), tol=1e-6),
            "LIBLINEAR": LogisticRegression(l1_ratio=1, solver="liblinear", tol=1e-4),
        }
        times = {name: timed(partial(peer.fit, X, data.y), 1) for name, peer in peers.items()}
        ratios.append(show(data.name, timed(partial(solve, mm.logistic, data, C=1, l1_ratio=1), 3), **times))
    print(f"geometric mean over skglm {geometric_mean(ratios):.2f}×")


def classes():
    data = load("wide/mnist_5k.csv.gz")
    X, y = data.X / 255, data.y
    ours = timed(lambda: solve(mm.kernel_dual, X, y, C=10, kernel=mm.RBF(0.02)), 3)
    show("RBF, one against one", ours, SVC=timed(lambda: SVC(C=10, gamma=0.02).fit(X, y), 1))
    peer = LogisticRegression(solver="newton-cg", tol=1e-7)
    show(
        "multinomial",
        timed(lambda: solve(mm.logistic, X, y, C=1), 1),
        sklearn=timed(lambda: peer.fit(X, y), 1),
    )


def smooth():
    data, model = load("uci/magic04.data", scale="standard"), {"C": 1, "kernel": mm.RBF(0.1)}
    theirs = once(lambda: SVC(gamma=0.1, cache_size=1000).fit(data.X, data.y))[1]
    show(
        "squared hinge",
        once(lambda: solve(mm.kernel_dual, data, loss="squared_hinge", **model))[1],
        SVC=theirs,
    )
    show("logistic", once(lambda: solve(mm.logistic, data, **model))[1], SVC=theirs)


def exact():
    data = load("esl/mixture.txt")
    for kernel in (mm.Linear(), mm.RBF(1.0)):
        model = mm.kernel_dual(data, C=1, kernel=kernel)
        whole, cold = timed(partial(mm.exact_path, model), 1), timed(partial(mm.solve, model), 7)
        print(f"{mm.exact_path(model)}: {whole:.3g} s, or {whole / cold:.0f} cold solves at C = 1")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for name in sys.argv[1:] or ("search", "loo", "nested", "l1", "classes", "smooth", "exact"):
        print(f"\n{name}", flush=True)
        globals()[name]()
