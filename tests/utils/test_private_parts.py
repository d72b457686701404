"""What we take from Numba, loky, cvxpy and `warnings` without their promise. If it changes, this fails."""

import inspect
import os
import threading
import time
import warnings

import cvxpy as cp
import numba
import pytest
from joblib.externals.loky import process_executor

from margin_models.formulations.design import at_lambda
from margin_models.formulations.expressions import children
from margin_models.linalg.compiled import compiled
from margin_models.utils.library_warnings import recorded_warnings
from margin_models.utils.worker import RemoteObject, WorkerDied


def test_numba_saves_to_its_cache_by_the_method_that_we_guard(monkeypatch, tmp_path):
    attempts = []

    def refuse(*arguments):
        attempts.append(arguments)
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    monkeypatch.setattr("numba.core.caching.Cache.save_overload", refuse)
    assert compiled(lambda x: x + 1)(1) == 2
    assert len(attempts) == 1


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("share", [0, 0.5])
def test_a_cache_file_that_was_cut_short_is_written_again(monkeypatch, tmp_path, suffix, share):
    def successor(x):
        return x + 1

    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    compiled(successor)(1)
    (file,) = tmp_path.rglob(f"*.{suffix}")
    file.write_bytes(file.read_bytes()[: int(share * file.stat().st_size)])
    after_the_damage, later = compiled(successor), compiled(successor)
    assert after_the_damage(1) == later(1) == 2
    assert (len(after_the_damage.stats.cache_hits), len(later.stats.cache_hits)) == (0, 1)


@pytest.mark.parametrize("setting", ["_USE_PSUTIL", "_MEMORY_LEAK_CHECK_DELAY", "_MAX_MEMORY_LEAK_SIZE"])
def test_a_worker_of_loky_still_reads_the_settings_that_we_change(setting):
    assert setting in inspect.getclosurevars(process_executor._process_worker).globals


def test_a_worker_that_grows_keeps_its_object():
    class Hoard:
        def __init__(self):
            # With this, any worker that loky measures is taken to leak.
            process_executor._MAX_MEMORY_LEAK_SIZE = -float("inf")

        def process_after(self, seconds):
            time.sleep(seconds)
            return os.getpid()

    remote = RemoteObject(Hoard)
    try:
        # loky looks for a leak once a second.
        assert len({remote.call("process_after", seconds) for seconds in (0, 1.1, 0)}) == 1
    finally:
        remote.abandon()


def test_the_exit_code_of_a_worker_is_found_in_lokys_message():
    class Quitter:
        def leave(self, code):
            os._exit(code)

    with pytest.raises(WorkerDied, match=r"Its process ended with EXIT\(7\)"):
        RemoteObject(Quitter).call("leave", 7)


def test_a_warning_that_was_shown_once_is_still_overheard():
    def complain():
        warnings.warn("again", stacklevel=1)

    with warnings.catch_warnings(record=True) as shown:
        warnings.simplefilter("default")
        complain()
        with recorded_warnings() as heard:
            complain()
    assert len(shown) == 1
    assert heard == ["again"]


def test_only_the_listening_threads_warnings_are_overheard():
    other = threading.Thread(target=warnings.warn, args=["elsewhere"])
    with warnings.catch_warnings(record=True) as shown:
        warnings.simplefilter("default")
        before = list(warnings.filters), warnings.showwarning
        with recorded_warnings() as outer:
            with recorded_warnings() as inner:
                other.start()
                other.join()
                warnings.warn("inner", stacklevel=1)
            warnings.warn("outer", stacklevel=1)
        assert (warnings.filters, warnings.showwarning) == before
    assert (inner, outer, [str(each.message) for each in shown]) == (["inner"], ["outer"], ["elsewhere"])


def test_a_borrowed_problem_gets_back_the_values_that_cvxpy_shows():
    x = cp.Variable(value=1.0)
    with at_lambda(cp.Problem(cp.Minimize(cp.square(x))), lam=1.0):
        x.value = 2.0
    assert x.value == 1


def test_the_constraints_inside_a_support_function_are_found():
    x = cp.Variable(2)
    ball = cp.norm(x) <= 1
    support = cp.suppfunc(x, [ball])(cp.Variable(2))
    assert any(child is ball for child in children(support))
