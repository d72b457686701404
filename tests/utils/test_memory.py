"""The memory that a problem may have is the least that the machine, the container and `ulimit` allow."""

from types import SimpleNamespace

import psutil
import pytest

from margin_models.utils import memory

MACHINE = 8000


@pytest.fixture(autouse=True)
def _small_machine(monkeypatch, tmp_path):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=MACHINE))
    monkeypatch.setattr(psutil, "swap_memory", lambda: SimpleNamespace(total=0))
    monkeypatch.setattr(memory, "_OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(memory, "_CGROUPS", tmp_path)


@pytest.mark.parametrize(
    ("files", "limit"),
    [
        ({}, MACHINE),
        ({"own": "0::/", "memory.max": "max"}, MACHINE),
        ({"own": "0::/", "memory.max": "2000"}, 2000),
        ({"own": "0::/job/step", "job/step/memory.max": "max", "job/memory.max": "3000"}, 3000),
        ({"own": "3:cpu:/\n4:memory:/docker/unseen\n0::/", "memory/memory.limit_in_bytes": "1000"}, 1000),
        ({"own": "4:memory:/", "memory/memory.limit_in_bytes": "9223372036854771712"}, MACHINE),
    ],
    ids=["no cgroups", "no limit", "container", "job", "version 1", "version 1 with no limit"],
)
def test_the_limit_of_a_cgroup_counts(tmp_path, files, limit):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert memory.memory_limit() == limit


@pytest.mark.parametrize("kind", ["RLIMIT_DATA", "RLIMIT_AS"])
def test_a_ulimit_counts(monkeypatch, kind):
    resource = pytest.importorskip("resource")
    limits = {getattr(resource, kind): 500}
    monkeypatch.setattr(resource, "getrlimit", lambda each: (limits.get(each, resource.RLIM_INFINITY),) * 2)
    assert memory.memory_limit() == 500
