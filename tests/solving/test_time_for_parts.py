"""The parts of many classes share one time limit. The clock here moves only when a solver is run."""

import time

import numpy as np
import pytest

import margin_models as mm
from margin_models.formulations.binary_reduction import BinaryReduction
from margin_models.solving import path


def blobs(classes):
    y = np.repeat(np.arange(classes), 4)
    return np.random.default_rng(0).normal(size=(len(y), 2)) + y[:, None], y


@pytest.fixture
def costs(monkeypatch):
    """The seconds that the solves take, in order. The last stands for all later ones."""
    seconds = []
    now = [time.perf_counter()]
    run = path.run_solver

    def slowly(solver, regularisation, monitor):
        cost = seconds.pop(0) if len(seconds) > 1 else seconds[0]
        now[0] += min(cost, monitor.budget.seconds_left + 1e-6)
        return run(solver, regularisation, monitor)

    monkeypatch.setattr(time, "perf_counter", lambda: now[0])
    monkeypatch.setattr(path, "run_solver", slowly)
    return seconds


def test_parts_are_not_even_built_once_the_time_is_up(costs, monkeypatch):
    built = []
    new_part = BinaryReduction._new_part
    monkeypatch.setattr(BinaryReduction, "_new_part", lambda model, k: built.append(k) or new_part(model, k))
    costs.append(0.03)
    result = mm.solve(mm.soft_margin(*blobs(200)), time_limit=1)
    assert built == list(range(34))
    assert [part.status for part in result.parts] == ["optimal"] * 33 + ["limit"] * 19_867
    assert result.message.startswith("19,867 of the 19,900 parts are limit.")
    assert result.seconds == pytest.approx(1, abs=1e-3)
    assert result.objective is result.gap is result.w is None
    with pytest.raises(mm.InputError, match="no classifier"):
        result.predict([[0, 0]])


def test_every_message_quotes_the_limit_that_was_set(costs):
    costs.append(1000)
    result = mm.solve(mm.soft_margin(*blobs(6)), time_limit=7)
    assert all("the time limit of 7 s" in each.message for each in (result, *result.parts))
    assert result.predict([[0, 0]]).shape == (1,)


def test_a_result_with_parts_that_were_not_begun_is_saved_and_not_refuted(costs, tmp_path):
    costs.append(0.04)
    model = mm.soft_margin(*blobs(20))
    mm.solve(model, time_limit=0.1).save(tmp_path / "saved")
    result = mm.load_result(tmp_path / "saved")
    assert result.parts[-1].solver_status == "not run"
    assert mm.verify(model, result).verdict != "fails"


def test_a_hard_part_gets_the_time_that_the_others_leave(costs):
    costs.extend([5] + [0.01] * 44 + [5])
    result = mm.solve(mm.soft_margin(*blobs(10)), time_limit=10)
    assert result.status == "optimal"
    assert result.seconds == pytest.approx(10 * 3 / 45 + 0.44 + 5, abs=1e-3)


def test_each_value_of_a_path_has_the_limit(costs):
    costs.append(0.04)
    results = mm.solve_path(mm.soft_margin(*blobs(5)), C=[0.1, 1, 10], time_limit=0.5)
    assert [result.status for result in results] == ["optimal"] * 3


def test_a_path_stops_within_the_limits_of_its_values(costs):
    costs.append(0.04)
    results = mm.solve_path(mm.soft_margin(*blobs(30)), C=[1, 10], time_limit=0.5)
    assert [(result.status, result.C) for result in results] == [("limit", 1), ("limit", 10)]
    assert sum(result.seconds for result in results) == pytest.approx(1, abs=1e-3)
