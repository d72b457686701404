"""What has no peer: how our own time and memory grow.

MARGIN_MODELS_DATA=folder python problems/benchmarks/costs.py [warm growth memory]
"""

import tracemalloc
from functools import partial
from itertools import product

import numpy as np
from jobs import FOLDS, GUIDE_C, GUIDE_GAMMA, left_out, load, main, run, thrice, warm_up
from sklearn.preprocessing import MinMaxScaler
from summary import settings

import margin_models as mm


def warm():
    """Each value on the guide's paths, in every fold, beside a solve from nothing."""
    for options in settings("search")["data"]:
        data, pairs = mm.load(options["path"], dense=True), []
        for (train, _), gamma in product(FOLDS.split(data.X, data.y), GUIDE_GAMMA):
            rows = MinMaxScaler((-1, 1)).fit_transform(data.X[train]), data.y[train]
            along = partial(mm.solve_path, mm.kernel_dual(*rows, C=1, kernel=mm.RBF(gamma)))
            along(C=GUIDE_C)  # A first call loads compiled code, which is no cost of the start.
            # The first solve on a path is a cold one by the same method.
            path, cold = along(C=GUIDE_C), [along(C=[C, C])[0] for C in GUIDE_C]
            pairs += [(own.solve_seconds, other.solve_seconds) for own, other in zip(path, cold, strict=True)]
        started, fresh = np.array(pairs).T
        print(
            f"{data.name}: warm over cold {started.sum() / fresh.sum():.2f} in all, and at worst "
            f"{(started / fresh).max():.1f}; the slowest warm solve {started.max():.3f} s"
        )


def growth():
    warm_up()
    problem = settings("search")
    problem["data"] = problem["data"][2]

    def seconds(**changes):
        return thrice(partial(run, problem | changes))[1]

    usual, gamma = seconds(), problem["kernel"]["gamma"] | {"points": 100}
    print(f"ten times the folds: {seconds(select={'folds': 50}) / usual:.1f}×")
    print(f"ten times the values of C: {seconds(C=problem['C'] | {'points': 110}) / usual:.1f}×")
    print(f"ten times the values of γ: {seconds(kernel={'name': 'rbf', 'gamma': gamma}) / usual:.1f}×")


def memory():
    """The peak in one process, with a `memory_mb` that each job would otherwise pass."""
    magic, digits = load("uci/magic04.data", scale="standard"), load("wide/mnist_5k.csv.gz")
    guide, pixels = settings("search"), digits.X / 255
    squared = mm.kernel_dual(magic, C=1, kernel=mm.RBF(0.1), loss="squared_hinge")
    pairs = mm.kernel_dual(pixels, digits.y, C=10, kernel=mm.RBF(0.02))
    search = guide | {"data": guide["data"][3], "memory_mb": 200}
    splice = left_out(load("libsvm/splice", dense=True), C=[0.3, 1, 3, 10, 30], memory_mb=100)
    for name, limit, work in (
        ("search, svmguide1", 200, partial(run, search, None)),
        ("leave-one-out at five C, splice", 100, partial(run, splice, None)),
        ("squared hinge, magic04", 100, partial(mm.solve, squared, memory_mb=100)),
        (
            f"one against one, mnist_5k of {pixels.nbytes / 1e6:.0f} MB",
            100,
            partial(mm.solve, pairs, memory_mb=100),
        ),
    ):
        work()
        tracemalloc.start()
        work()
        print(f"{name}: {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB of {limit}")
        tracemalloc.stop()


if __name__ == "__main__":
    main(warm, growth, memory)
