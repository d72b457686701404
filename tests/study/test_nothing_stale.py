"""A folder describes one study, a store holds only what the problem decides, and the process is left as
found.
"""

import os
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest
from samples import overlapping

import margin_models as mm
from margin_models.report import figures
from margin_models.solvers.monitor import Limit, OutOfBudget
from margin_models.utils.polling import polling

MOONS = {"data": {"generate": {"name": "moons", "rows": 40, "features": 3}}}


def test_a_failure_of_the_environment_is_tried_again(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("margin_models.study.model_spec.build", lambda *_: (_ for _ in ()).throw(MemoryError()))
        assert mm.run(MOONS, out=tmp_path).rows[0].status == "failed"
    assert mm.run(MOONS, out=tmp_path).rows[0].status == "optimal"


@pytest.mark.figures("svg")
def test_the_earlier_studys_files_go_and_the_users_stay(tmp_path, monkeypatch):
    mm.run(MOONS | {"select": {"folds": 2}}, out=tmp_path)
    (tmp_path / "figures/roc.svg").write_text("retouched")
    (tmp_path / "best-1-mine.model").write_text("mine")
    monkeypatch.setattr(figures, "FIGURES", [lambda *_: 1 / 0])
    study = mm.run(MOONS | {"title": "second"}, out=tmp_path)
    assert [file.name for file in (*tmp_path.glob("*.model"), *tmp_path.glob("figures/*"))] == [
        "best-1-mine.model",
        "roc.svg",
    ]
    assert "second" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "could not be drawn" in study.warnings[0]


def test_saving_keeps_a_link_and_its_permissions(write, tmp_path):
    real = write("real", "")
    real.chmod(0o600)
    (tmp_path / "link").symlink_to(real)
    mm.solve(mm.soft_margin(*overlapping())).save(tmp_path / "link")
    assert mm.load_result(real).certified
    assert real.stat().st_mode & 0o777 == 0o600


def test_threaded_solves_leave_the_warning_filters_alone():
    mm.solve(mm.soft_margin(*overlapping()), "osqp")
    before = list(warnings.filters)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda k: mm.solve(mm.soft_margin(*overlapping(), C=k + 1), "osqp"), range(8)))
    assert warnings.filters == before


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="it writes to /dev/full")
def test_a_notebooks_backend_and_a_full_stdout_give_no_traceback(write, tmp_path):
    command = [
        sys.executable,
        "-m",
        "margin_models",
        "run",
        write("p.yaml", "data: {generate: moons}"),
        "--json",
    ]
    with open("/dev/full", "w") as full:
        ended = subprocess.run(
            [*command, "--out", tmp_path], stdout=full, stderr=subprocess.PIPE, text=True, check=False,
            env=os.environ | {"MPLBACKEND": "absent"},
        )  # fmt: skip
    assert (ended.returncode, "Traceback" in ended.stderr, "No space left" in ended.stderr) == (
        1,
        False,
        True,
    )
    assert (tmp_path / "figures/boundaries.svg").exists()


def test_a_kernel_product_hears_the_time_limit_and_keeps_its_state():
    def late():
        raise OutOfBudget(Limit.TIME)

    model = mm.logistic(*overlapping(), kernel="rbf")
    features, u = model.kernel_features(), model.data.y
    scores, error = features.bounded_scores(u)
    with polling("solve", late), pytest.raises(OutOfBudget):
        features.scores(-u)
    assert [own.tolist() for own in features.bounded_scores(u)] == [scores.tolist(), error.tolist()]


def test_the_theory_is_undecided_past_its_time_limit():
    checks = mm.check_theory(*overlapping(), time_limit=1e-9)
    assert {check.verdict for check in checks} == {"does not apply"}
    assert "time limit" in checks[0].explanation


def test_a_cache_that_cannot_be_written_costs_no_solve(monkeypatch):
    from margin_models.linalg.compiled import compiled

    def refuse(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("numba.core.caching.Cache.save_overload", refuse)
    assert compiled(lambda x: x + 1)(1) == 2


def test_a_fresh_run_leaves_no_earlier_solve_to_replay_and_keeps_the_users_files(tmp_path):
    mm.run(MOONS | {"C": [1, 2]}, out=tmp_path)
    (tmp_path / "solves/notes.json").write_text("mine")
    mm.run(MOONS | {"C": 1}, out=tmp_path, fresh=True)
    rows = mm.run(MOONS | {"C": [1, 2]}, out=tmp_path).rows
    assert [row.timing for row in rows] == ["single, stored", "single"]
    assert (tmp_path / "solves/notes.json").read_text() == "mine"


def test_results_are_not_solved_again_even_after_resuming(tmp_path, monkeypatch):
    monkeypatch.setattr("margin_models.study.run.runner.results_of", None)
    for _ in ("solved", "resumed"):
        study = mm.run({"data": {"generate": "moons"}, "C": [1, 2]}, out=tmp_path)
        assert [result.objective for result in study.results] == [row.objective for row in study.rows]
