"""A panic in Rust is no Exception, and still costs only its own solve."""

import pytest
from cvxpy.reductions.solvers.solving_chain import SolvingChain
from samples import overlapping

import margin_models as mm
from margin_models.solvers.external import Passes
from margin_models.utils.worker import RemoteObject, WorkerDied

X, y = overlapping(20)


def raising(kind=None):
    """As pyo3's does, the class names a module that cannot be imported."""

    def solver(X=None, *rest):
        raise (kind or type("PanicException", (BaseException,), {"__module__": "pyo3_runtime"}))("bad pivot")

    return solver


@pytest.mark.parametrize("place", [(SolvingChain, "solve_via_data"), (Passes, "__call__")], ids=str)
def test_a_panic_is_a_failed_row_and_an_interrupt_stops_the_run(place, monkeypatch):
    problem = {"data": {"X": X, "y": y}, "C": 1, "solver": ["clarabel", "native"]}
    monkeypatch.setattr(*place, raising())
    rows = mm.run(problem).rows
    assert [row.status for row in rows] == ["failed", "optimal"]
    assert "panicked: bad pivot" in rows[0].message
    monkeypatch.setattr(*place, raising(KeyboardInterrupt))
    with pytest.raises(KeyboardInterrupt):
        mm.run(problem)


@pytest.mark.parametrize("time_limit", [None, 60], ids=["here", "in a worker"])
def test_a_panic_in_a_users_solver_fails(time_limit):
    result = mm.solve(mm.soft_margin(X, y), raising(), time_limit=time_limit)
    assert (result.status, "panicked: bad pivot" in result.message) == ("failed", True)


def test_a_panic_anywhere_in_a_worker_counts_as_a_crash():
    with pytest.raises(WorkerDied, match="bad pivot"):
        RemoteObject(raising()).start()
