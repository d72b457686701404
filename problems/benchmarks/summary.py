"""Run the benchmark's problem files, and print each one's ratios to the peers.

    MARGIN_MODELS_DATA=folder python problems/benchmarks/summary.py [hinge logistic rbf rows path]

It adds what a problem file cannot hold: Intel's SVC (where scikit-learn-intelex is installed),
and peak memory. Our time includes the certificate, and a peer's does not.
"""

import os
import sys
import time
import tracemalloc
from importlib.util import find_spec
from pathlib import Path
from statistics import geometric_mean, median

import pandas as pd
from ruamel.yaml import YAML

import margin_models as mm

HERE = Path(__file__).parent


def timed(work, repeats):
    """The median time, after a warm-up."""
    times = []
    for _ in range(repeats + 1):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return median(times[1:])


def settings(name):
    text = (HERE / f"{name}.yaml").read_text(encoding="utf-8")
    return YAML(typ="safe", pure=True).load(os.path.expandvars(text))


def rows_of(name):
    frame = mm.run(HERE / f"{name}.yaml").to_frame()
    ours = frame.solver == "native"
    if (frame.status[ours] != "optimal").any():
        sys.exit(f"{name}: a native row is not certified.")
    return frame.assign(time=frame.seconds - frame.check_seconds.where(~ours, 0))


def by_solver(frame, field="time"):
    return frame.pivot_table(field, "data", "solver", sort=False)


def show(times, frame):
    ratios = times.drop(columns="native").div(times.native, axis=0)
    ratios.loc["geometric mean"] = ratios.apply(geometric_mean)
    parts = {"seconds": times, "over native": ratios, "excess": by_solver(frame, "excess")}
    print(pd.concat(parts, axis=1).to_string(float_format="{:.3g}".format, na_rep=""))


def hinge():
    frame = rows_of("hinge")
    times = by_solver(frame)
    show(times.assign(faster_general=times[["clarabel", "piqp"]].min(axis=1)), frame)


def logistic():
    frame = rows_of("logistic")
    show(by_solver(frame), frame)


def rbf():
    frame = rows_of("rbf")
    times = by_solver(frame)
    if find_spec("sklearnex"):
        from sklearnex.svm import SVC as IntelSVC

        for entry in settings("rbf")["models"]:
            data = mm.load(**entry["data"])
            peer = IntelSVC(C=entry["C"], gamma=entry["kernel"]["gamma"], cache_size=2000)
            times.loc[data.name, "intel"] = timed(lambda peer=peer, data=data: peer.fit(data.X, data.y), 1)
    show(times, frame)


def rows():
    times = rows_of("rows").pivot_table("time", "formulation", "data", sort=False)
    data = mm.load(**settings("rows")["data"][1])
    for name in times.index:
        tracemalloc.start()
        mm.solve(getattr(mm, name)(data.X, data.y, C=1), "native")
        times.loc[name, "memory / X"] = tracemalloc.get_traced_memory()[1] / data.X.nbytes
        tracemalloc.stop()
    print(times.assign(ratio=times["1M"] / times["100k"]).round(3))


def path():
    times = rows_of("path").groupby(["name", "formulation"]).time
    both = pd.DataFrame({"path": times.sum()["path"], "slowest cold": times.max()["cold"]})
    print(both.assign(ratio=both.path / both["slowest cold"]).round(3))


if __name__ == "__main__":
    benchmarks = {benchmark.__name__: benchmark for benchmark in (hinge, logistic, rbf, rows, path)}
    for name in sys.argv[1:] or benchmarks:
        print(f"\n{settings(name)['title']}")
        benchmarks[name]()
