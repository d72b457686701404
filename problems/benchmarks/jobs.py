"""Time whole jobs beside the tools that people use for them, on the same cores.

    MARGIN_MODELS_DATA=folder python problems/benchmarks/jobs.py [search loo nested l1 groups ...]

The others are `classes`, `smooth` and `exact`. `l1` and `groups` need skglm. Every one of our fits is
certified, or the script stops.
"""

import os
import sys
import time
import warnings
from functools import partial
from pathlib import Path
from statistics import geometric_mean, median

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import (
    GridSearchCV,
    LeaveOneOut,
    StratifiedKFold,
    cross_val_predict,
    cross_val_score,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC
from summary import settings, timed

import margin_models as mm

GUIDE_C, GUIDE_GAMMA = 2.0 ** np.arange(-5, 16, 2), 2.0 ** np.arange(-15, 4, 2)
FOLDS = StratifiedKFold(5, shuffle=True, random_state=0)


def load(name, **options):
    return mm.load(Path(os.environ["MARGIN_MODELS_DATA"]) / name, **options)


def once(work):
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def thrice(work):
    """The last answer, and the median time."""
    answers, times = zip(*(once(work) for _ in range(3)), strict=True)
    return answers[-1], median(times)


def show(name, ours, **peers):
    print(
        f"{name}: ours {ours:.3g} s",
        *(f"{peer} {theirs:.3g} s ({theirs / ours:.2f}×)" for peer, theirs in peers.items()),
    )
    return next(iter(peers.values())) / ours


def solve(factory, *given, **options):
    if (result := mm.solve(factory(*given, **options))).status != "optimal":
        sys.exit(f"not certified: {result}")


def run(problem, jobs=-1):
    study = mm.run(problem, jobs=jobs)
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
    peer = grid_search(GUIDE_C, GUIDE_GAMMA, n_jobs=-1)
    for options in problem["data"]:
        warm_up()
        data = mm.load(options["path"], dense=True)
        ours, theirs = (
            thrice(partial(run, problem | {"data": options})),
            thrice(partial(peer.fit, data.X, data.y)),
        )
        ratios.append(show(data.name, ours[1], GridSearchCV=theirs[1]))
    print(f"geometric mean {geometric_mean(ratios):.2f}×")


def left_out(data, **changes):
    model = {"formulation": "kernel_dual", "kernel": {"name": "rbf", "gamma": 0.01}, "C": 1}
    return {"data": data, **model, "select": {"folds": "loo"}} | changes


def loo():
    warm_up()
    data = load("libsvm/splice", dense=True)
    study, ours = thrice(partial(run, left_out(data)))
    peer = partial(cross_val_predict, SVC(gamma=0.01), data.X, data.y, cv=LeaveOneOut(), n_jobs=-1)
    predictions, theirs = thrice(peer)
    (held_out,) = study._held_out[data.name].values()
    same = np.count_nonzero((held_out.predicted == 1) == (predictions == data.positive))
    show(f"splice, the same prediction for {same} of {len(data.y)} rows", ours, SVC=theirs)


def nested():
    warm_up()
    data, C, gamma = load("libsvm/heart_scale", dense=True), [0.1, 1, 10, 100], [0.01, 0.1, 1]
    model = {"formulation": "kernel_dual", "kernel": {"name": "rbf", "gamma": gamma}, "C": C}
    study, ours = thrice(
        lambda: run({"data": {"X": data, "scale": "minmax"}, **model, "select": {}, "evaluate": {}})
    )
    scores, theirs = thrice(
        lambda: cross_val_score(grid_search(C, gamma), data.X, data.y, cv=FOLDS, n_jobs=-1)
    )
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


def _planted_groups(n, d, size):
    """Correlated features, of which the first five groups matter."""
    random = np.random.default_rng(0)
    X = random.normal(size=(n, d)) + 0.5 * np.repeat(random.normal(size=(n, d // size)), size, axis=1)
    return X, X[:, : 5 * size] @ random.normal(size=5 * size) + 2 * random.normal(size=n)


def groups():
    """At a tenth and at a hundredth of the strength that makes every weight zero."""
    from skglm import GeneralizedLinearEstimator
    from skglm.datafits import LogisticGroup
    from skglm.penalties import WeightedGroupL2
    from skglm.solvers import GroupProxNewton
    from skglm.utils.data import grp_converter

    ratios = []
    golub = load("wide/golub_leukemia.csv", scale="standard")
    spambase = load("uci/spambase.data", scale="standard")
    for name, X, scores, size in (
        ("golub_leukemia", golub.X[:, :7120], golub.y == golub.positive, 10),
        ("spambase", spambase.X, spambase.y == spambase.positive, 3),
        ("500 × 5,000", *_planted_groups(500, 5000, 10), 10),
        ("10,000 × 200", *_planted_groups(10_000, 200, 5), 5),
    ):
        y = np.where(scores > 0, 1.0, -1.0)
        members = np.arange(X.shape[1]).reshape(-1, size)
        model = {"l1_ratio": 1, "penalty_groups": members.tolist()}
        pull = X.T @ ((y > 0) - np.mean(y > 0))
        threshold = np.sqrt(size) / np.linalg.norm(pull[members], axis=1).max()
        indices, bounds = grp_converter(size, X.shape[1])
        by_column = np.asfortranarray(X)
        for C in (10 * threshold, 100 * threshold):
            penalty = WeightedGroupL2(1 / (C * len(y)), np.full(len(members), np.sqrt(size)), bounds, indices)
            solver = GroupProxNewton(tol=1e-6, fit_intercept=True)
            peer = GeneralizedLinearEstimator(LogisticGroup(bounds, indices), penalty, solver)
            theirs = timed(partial(peer.fit, by_column, y), 3)
            ours = timed(partial(solve, mm.logistic, X, y, C=C, **model), 3)
            judged = mm.certify(mm.logistic(X, y, C=C, **model), w=peer.coef_.ravel(), b=peer.intercept_)
            ratios.append(show(f"{name}, C = {C:.2g}, skglm's gap {judged.gap:.0e}", ours, skglm=theirs))
    print(f"geometric mean over skglm {geometric_mean(ratios):.2f}×")


def classes():
    data = load("wide/mnist_5k.csv.gz")
    X, y = data.X / 255, data.y
    ours = timed(lambda: solve(mm.kernel_dual, X, y, C=10, kernel=mm.RBF(0.02)), 3)
    show("RBF, one against one", ours, SVC=timed(lambda: SVC(C=10, gamma=0.02).fit(X, y), 3))
    peer = LogisticRegression(solver="newton-cg", tol=1e-7)
    show(
        "multinomial",
        timed(lambda: solve(mm.logistic, X, y, C=1), 3),
        sklearn=timed(lambda: peer.fit(X, y), 3),
    )


def smooth():
    data, model = load("uci/magic04.data", scale="standard"), {"C": 1, "kernel": mm.RBF(0.1)}
    theirs = thrice(lambda: SVC(gamma=0.1, cache_size=1000).fit(data.X, data.y))[1]
    show(
        "squared hinge",
        thrice(lambda: solve(mm.kernel_dual, data, loss="squared_hinge", **model))[1],
        SVC=theirs,
    )
    show("logistic", thrice(lambda: solve(mm.logistic, data, **model))[1], SVC=theirs)


def exact():
    data = load("esl/mixture.txt")
    for kernel in (mm.Linear(), mm.RBF(1.0)):
        model = mm.kernel_dual(data, C=1, kernel=kernel)
        whole, cold = timed(partial(mm.exact_path, model), 1), timed(partial(mm.solve, model), 7)
        print(f"{mm.exact_path(model)}: {whole:.3g} s, or {whole / cold:.0f} cold solves at C = 1")


def main(*jobs):
    warnings.simplefilter("ignore")
    named = {job.__name__: job for job in jobs}
    for name in sys.argv[1:] or named:
        print(f"\n{name}", flush=True)
        named[name]()


if __name__ == "__main__":
    main(search, loo, nested, l1, groups, classes, smooth, exact)
