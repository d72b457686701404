import gc
import os
import signal
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, settings

from margin_models.cli import main

settings.register_profile(
    "quick",
    max_examples=12,
    deadline=None,
    derandomize=True,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


def pytest_configure(config):
    """pytest-xdist's workers inherit this. With a thread for each core, they would starve each other."""
    if config.getoption("numprocesses"):
        os.environ.setdefault("OMP_NUM_THREADS", "1")


def pytest_collection_finish():
    """The libraries and the tests live to the end, so the garbage collector need not look at them again."""
    gc.collect()
    gc.freeze()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    """Drawing takes far longer than a small study, so a report has figures only where a test asks for them.

    This is a hook, so that it also holds while a module's fixtures are made. `study.figures` is not affected.
    """
    with pytest.MonkeyPatch.context() as patch:
        asked = item.get_closest_marker("figures")
        if asked is None:
            patch.setattr("margin_models.report.folder._figures", lambda study: ())
        elif asked.args:
            patch.setattr("margin_models.report.folder._KINDS", asked.args)
        return (yield)


@pytest.fixture(scope="session", autouse=True)
def _cache_of_its_own(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def public():
    """The folder of public data sets."""
    if not os.environ.get("MARGIN_MODELS_DATA"):
        pytest.skip("MARGIN_MODELS_DATA is not set")
    return Path(os.environ["MARGIN_MODELS_DATA"]).resolve()


@pytest.fixture
def ctrl_c():
    """A shell starts a background job with SIGINT ignored, and the job's children would inherit that."""
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, earlier)


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def cli(capsys, monkeypatch):
    """The command, run in this process, which spares each test the imports."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["margin-models", *map(str, arguments)])
        monkeypatch.setenv("COLUMNS", "80")
        with pytest.raises(SystemExit) as end:
            main()
        printed = capsys.readouterr()
        return SimpleNamespace(status=end.value.code, out=printed.out, err=printed.err)

    return run
