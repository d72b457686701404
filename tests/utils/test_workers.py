"""A worker can always be killed, and never outlives its parent."""

import os
import re
import signal
import subprocess
import sys
import threading
import time
import tomllib
from contextlib import suppress
from functools import partial
from importlib import import_module

import psutil
import pytest
from samples import ROOT

from margin_models.utils.worker import RemoteObject

# Its worker is started by a thread that then ends, waits idle, and is taken up again.
PARENT = """
import os, sys, threading, time
from margin_models.utils.worker import RemoteObject

class Busy:
    def number(self, _):
        return os.getpid()

    def hold_the_gil(self, _):
        print(os.getpid(), flush=True)
        sum(range(10**15))

thread = threading.Thread(target=lambda: RemoteObject(Busy).call("number"))
thread.start()
thread.join()
if sys.argv[1] == "forked" and os.fork() == 0:
    sys.stdin.read()
    os._exit(0)
RemoteObject(Busy).call("hold_the_gil")
"""

WITHOUT_PGREP = """
import os, time
from margin_models.utils.worker import RemoteObject, WorkerDied

class Trouble:
    hang = staticmethod(time.sleep)
    crash = staticmethod(os._exit)

remote = RemoteObject(Trouble)
for method, timeout in (("hang", 0.1), ("crash", None)):
    try:
        remote.call(method, 100, timeout)
    except (TimeoutError, WorkerDied) as error:
        print(type(error).__name__)
"""


def ends(process):
    """A process that nobody has waited for stays in the table as a zombie."""
    for _ in range(400):
        try:
            if process.status() == psutil.STATUS_ZOMBIE:
                return True
        except psutil.NoSuchProcess:
            return True
        time.sleep(0.05)
    return False


@pytest.mark.skipif(sys.platform == "win32", reason="it sends POSIX signals")
@pytest.mark.parametrize(
    ("name", "case"), [("SIGKILL", "alone"), ("SIGTERM", "alone"), ("SIGKILL", "forked")]
)
def test_a_worker_that_holds_the_gil_ends_with_its_parent(name, case):
    command = [sys.executable, "-W", "ignore", "-c", PARENT, case]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as parent:
        worker = psutil.Process(int(parent.stderr.readline()))
        try:
            parent.send_signal(getattr(signal, name))
            assert ends(worker)
        finally:
            with suppress(psutil.NoSuchProcess):
                worker.kill()


def test_a_worker_is_killed_in_silence_where_there_is_no_pgrep(tmp_path):
    environment = os.environ | {"PATH": str(tmp_path)}
    ran = subprocess.run(
        [sys.executable, "-c", WITHOUT_PGREP], env=environment, capture_output=True, text=True, timeout=60
    )
    assert (ran.returncode, ran.stdout.split(), ran.stderr) == (0, ["TimeoutError", "WorkerDied"], "")


class Numbered:
    @staticmethod
    def number(_):
        return os.getpid()


def test_a_worker_outlives_the_thread_that_started_it_and_its_guard_ends_with_it():
    remote = RemoteObject(Numbered, threads=3)
    numbers = []
    thread = threading.Thread(target=lambda: numbers.append(remote.call("number")))
    thread.start()
    thread.join()
    assert numbers == [remote.call("number")]
    children = psutil.Process().children()
    (guard,) = (child for child in children if child.cmdline()[-1:] == [str(numbers[0])])
    remote.abandon()
    assert ends(guard)


def test_psutil_is_installed_with_us_since_loky_kills_by_it():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    assert any(re.fullmatch(r"psutil>=[\d.]+", requirement) for requirement in project["dependencies"])


def test_a_worker_that_is_used_again_follows_the_caller_to_another_folder(tmp_path, monkeypatch):
    for name in ("first", "second"):
        (tmp_path / name).mkdir()
        monkeypatch.chdir(tmp_path / name)
        (tmp_path / name / f"{name}.txt").touch()
        worker = RemoteObject(partial(import_module, "os"))
        assert worker.call("listdir", ".") == [f"{name}.txt"]
        del worker
