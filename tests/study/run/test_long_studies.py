"""Worker processes, a cluster on loopback, crashes and resuming."""

import json
import os
import signal
import subprocess
import sys
import time

import pytest
from samples import as_csv, overlapping

import margin_models as mm

GRID = {
    "data": {"generate": "moons"},
    "formulation": ["soft_margin", "logistic"],
    "C": [0.1, 1, 10],
    "select": {"folds": 2},
}
# The first call of `stalling` leaves its process's number and its parent's in a file, and waits to be killed.
CODE = """
import os, pathlib, time
import margin_models as mm

def crashing(X, y):
    os._exit(3)

def threads(X, y):
    import threadpoolctl
    raise ValueError(max(pool["num_threads"] for pool in threadpoolctl.threadpool_info()))

def stalling(X, y):
    mark = pathlib.Path(__file__).with_name("stalled")
    if not mark.exists():
        mark.with_name("draft").write_text(f"{os.getpid()} {os.getppid()}")
        mark.with_name("draft").rename(mark)
        time.sleep(600)
    return mm.soft_margin(X, y)
"""


def values(rows, *names):
    return [tuple(row[name] for name in names) for row in rows]


def awaited(file):
    deadline = time.monotonic() + 120
    while not (file.exists() and file.read_text()):
        assert time.monotonic() < deadline, f"{file} never appeared"
        time.sleep(0.05)
    return file.read_text()


@pytest.fixture
def start():
    processes = []

    def start(*arguments):
        command = [sys.executable, "-m", *map(str, arguments)]
        processes.append(
            subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
        )
        return processes[-1]

    yield start
    for process in processes:
        process.kill()
        process.communicate()


@pytest.fixture
def stalling(write):
    write("mine.py", CODE)
    write("rows.csv", as_csv(*overlapping()))
    return write(
        "p.yaml", "data: rows.csv\nformulation: [logistic, mine.py:stalling, soft_margin]\nC: [1, 2]"
    )


def test_jobs_give_the_same_rows_and_mark_their_times():
    serial, parallel = mm.run(GRID).rows, mm.run(GRID, jobs=2).rows
    assert values(parallel, "C", "cv_score", "selected") == values(serial, "C", "cv_score", "selected")
    assert [row.objective for row in parallel] == pytest.approx([row.objective for row in serial])
    assert ({row.timing for row in serial}, {row.timing for row in parallel}) == (
        {"single"},
        {"single, parallel"},
    )


def test_a_cluster_gives_the_same_rows():
    distributed = pytest.importorskip("distributed")
    in_this_process = {"processes": False, "protocol": "tcp", "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=1, **in_this_process) as cluster:
        rows = mm.run(GRID, scheduler=cluster.scheduler_address).rows
    assert values(rows, "C", "cv_score", "selected") == values(mm.run(GRID).rows, "C", "cv_score", "selected")
    assert {row.timing for row in rows} == {"single, parallel"}


def test_a_crash_costs_its_own_rows_and_workers_share_the_cores(write):
    code = write("mine.py", CODE)
    names = [f"{code}:crashing", "soft_margin", f"{code}:threads"]
    crashed, sound, counted = mm.run({"data": {"generate": "moons"}, "formulation": names}, jobs=2).rows
    assert values([crashed, sound], "status", "solver_status") == [
        ("failed", "crashed"),
        ("optimal", "converged"),
    ]
    assert int(counted.message.split()[-1]) <= max(os.cpu_count() // 2, 1)


def test_an_edited_file_or_changed_data_reruns_only_what_changed(write, tmp_path):

    def stored(**changes):
        study = mm.run({"data": tmp_path / "rows.csv", "C": [1, 2]} | changes, out=tmp_path / "out")
        return ["stored" in row.timing for row in study.rows]

    write("rows.csv", as_csv(*overlapping()))
    assert stored() == [False, False]
    assert stored(C=[2, 3, 1], solver=["auto", "scs"]) == [True, False, True, False, False, False]
    write("rows.csv", as_csv(*overlapping()).replace(",", ";"))
    assert stored() == [True, True]
    write("rows.csv", as_csv(*overlapping(seed=1)))
    assert stored() == [False, False]
    assert stored(tol=1e-7) == [False, False]


@pytest.mark.skipif(os.name != "posix", reason="sends signals")
@pytest.mark.parametrize(
    ("how", "status"), [("SIGINT", 130), pytest.param("SIGKILL", -9, marks=pytest.mark.slow)]
)
def test_a_study_that_is_stopped_resumes_with_nothing_lost_or_repeated(
    ctrl_c, start, stalling, tmp_path, how, status
):
    process = start("margin_models", "run", stalling, "--out", tmp_path / "out", "--allow-code")
    awaited(tmp_path / "stalled")
    process.send_signal(getattr(signal, how))
    assert process.wait(60) == status
    rows = mm.run(stalling, out=tmp_path / "out", allow_code=True).rows
    assert values(rows, "status", "timing") == 2 * [("optimal", "single, stored")] + 4 * [
        ("optimal", "single")
    ]


@pytest.fixture
def cluster(start, tmp_path):
    pytest.importorskip("distributed")
    contact, local = (
        tmp_path / "scheduler.json",
        ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"],
    )
    scheduler = start("dask", "scheduler", "--port", "0", "--scheduler-file", contact, *local)
    address = json.loads(awaited(contact))["address"]
    return (
        scheduler,
        address,
        lambda: start("dask", "worker", address, "--nthreads", "1", "--no-nanny", *local),
    )


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="sends signals")
def test_a_lost_scheduler_is_an_error(start, stalling, cluster, tmp_path):
    scheduler, address, start_worker = cluster
    start_worker()
    process = start("margin_models", "run", stalling, "--scheduler", address, "--allow-code")
    awaited(tmp_path / "stalled")
    scheduler.kill()
    assert process.wait(timeout=60) == 2


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="sends signals")
def test_a_cluster_finishes_though_a_worker_is_killed_and_the_data_file_is_gone(
    start, stalling, cluster, tmp_path
):
    _, address, start_worker = cluster
    workers = [start_worker() for _ in range(2)]
    process = start("margin_models", "run", stalling, "--scheduler", address, "--allow-code", "--json")
    worker = int(awaited(tmp_path / "stalled").split()[1])
    for name in ("rows.csv", "mine.py"):
        (tmp_path / name).unlink()
    next(own for own in workers if own.pid == worker).kill()
    rows = json.loads(process.communicate(timeout=120)[0])
    assert values(rows, "status", "timing") == 6 * [("optimal", "single, parallel")]
    assert rows[2]["objective"] == pytest.approx(mm.solve(mm.soft_margin(*overlapping(), C=1)).objective)


EXPERIMENT = """
data: {generate: moons, test: 0.3, seed: [0, 1], label_noise: 0.1}
models:
  - {name: tree, estimator: ExtraTreeClassifier, params: {max_depth: [2, 4]}}
  - {name: reduced, steps: [PCA], C: 1}
  - {name: mine, formulation: mine.py:stalling, C: 1}
select: {folds: 2, threshold: f1}
evaluate: {folds: 2}
metrics: mine.py:hits
"""


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="sends signals")
def test_an_experiment_is_the_same_with_jobs_on_a_cluster_and_after_a_kill(start, cluster, write, tmp_path):
    def numbers(study):
        rows = values(study.rows, "cv_score", "test_hits", "outer_hits", "selected")
        return rows, study.holdout, study.predictions.round(3).to_dict()

    write("mine.py", CODE + "\ndef hits(y, predicted):\n    return (y == predicted).sum()\n")
    file = write("p.yaml", EXPERIMENT)
    process = start("margin_models", "run", file, "--out", tmp_path / "out", "--allow-code")
    awaited(tmp_path / "stalled")
    process.kill()
    process.wait(60)
    resumed = mm.run(file, out=tmp_path / "out", allow_code=True)
    # One was solved again, to see that the metric still answers as it did.
    assert sum("stored" in row.timing for row in resumed.rows) == 2
    _, address, start_worker = cluster
    start_worker()
    for where in ({"jobs": 2}, {"scheduler": address}):
        assert numbers(mm.run(file, allow_code=True, **where)) == numbers(resumed)


@pytest.mark.slow
def test_a_cluster_executes_a_helper_again_and_resumes(cluster, write, tmp_path, monkeypatch):
    _, address, start_worker = cluster
    start_worker()
    code = write("mine.py", "def level(y):\n    import cluster_helper\n    return cluster_helper.LEVEL\n")
    problem = {"data": {"generate": "moons", "test": 0.3}, "C": [1, 2], "metrics": f"{code}:level"}
    monkeypatch.setattr("margin_models.report.folder.write_report", lambda *_: 1 / 0)
    write("cluster_helper.py", "LEVEL = 1")
    with pytest.raises(ZeroDivisionError):
        mm.run(problem, out=tmp_path / "out", scheduler=address)
    write("cluster_helper.py", "LEVEL = 2")
    with pytest.raises(ZeroDivisionError):
        mm.run(problem, out=tmp_path / "out", scheduler=address)
    monkeypatch.setattr("margin_models.report.folder.write_report", lambda *_: None)
    rows = mm.run(problem, out=tmp_path / "out", scheduler=address).rows
    assert sorted((row.test_level, "stored" in row.timing) for row in rows) == [(2, False), (2, True)]
