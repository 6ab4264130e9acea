"""Memory, cores and the cache of compiled code."""

import json
import os
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest

from morlrun import limits

pytestmark = pytest.mark.usefixtures("no_figures")

GB = 10**9


@pytest.mark.parametrize(("needed", "at_once"), [(0.2, 3), (0.4, 2), (0.9, 1)])
def test_only_as_many_seeds_run_at_once_as_memory_holds(cli, monkeypatch, needed, at_once):
    running, counts = set(), []
    meeting = threading.Barrier(at_once, timeout=60)

    def train_a_round(_):
        running.add(threading.get_ident())
        meeting.wait()
        time.sleep(0.05)
        counts.append(len(running))
        running.remove(threading.get_ident())

    cli("algo=toy env=pair --cfg job")
    monkeypatch.setattr("toys.sleep", train_a_round)
    monkeypatch.setattr("toys.Toy.check", lambda *_: limits.require_memory(needed * GB, "it", "-"))
    monkeypatch.setattr(
        "psutil.virtual_memory", lambda: type("Memory", (), {"available": GB, "total": GB})
    )
    cli("algo=toy env=pair rounds=1 seeds=6 threads=3 out=o")
    assert max(counts) == at_once


CGROUPS = {
    "version 2": {
        "own": "0::/job/step",
        "job/memory.max": "3000",
        "job/memory.current": "2500",
        "job/memory.stat": "anon 2000\ninactive_file 400",
        "job/step/memory.max": "max",
        "job/step/memory.current": "100",
        "job/cpu.max": "250000 100000",
        "job/step/cpu.max": "max 100000",
    },
    "version 1, in a container": {
        "own": "4:memory:/docker/abc\n2:cpu,cpuacct:/docker/abc",
        "memory/memory.limit_in_bytes": "3000",
        "memory/memory.usage_in_bytes": "2500",
        "memory/memory.stat": "inactive_file 1\ntotal_inactive_file 400",
        "cpu,cpuacct/cpu.cfs_quota_us": "300000",
        "cpu,cpuacct/cpu.cfs_period_us": "100000",
    },
}


@pytest.mark.parametrize("files", CGROUPS.values(), ids=CGROUPS)
def test_a_control_groups_limits_hold(write, tmp_path, monkeypatch, files):
    for name, text in files.items():
        write(text, name)
    monkeypatch.setattr(limits, "_memory_limits", limits._memory_limits.__wrapped__)
    monkeypatch.setattr(limits, "_CGROUPS", tmp_path)
    monkeypatch.setattr(limits, "_OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    assert (limits.free_memory(), limits.usable_cores()) == (900, 3)


def peaks(folder):
    paths = sorted(Path(folder).rglob("seed-*.json"))
    return [json.loads(path.read_text())["peak_memory_mb"] for path in paths]


@pytest.mark.slow
def test_peak_memory_is_that_of_the_seed_alone(cli):
    cli("algo=toy env=pair seeds=2 out=o")
    assert peaks("o") == [None, None]
    assert "1 to run" in cli("algo=toy env=pair seeds=2 measure_memory=true out=o").stderr
    left_by_an_earlier_job = np.ones(300_000_000, np.uint8)
    cli("algo=toy env=pair seeds=2 measure_memory=true out=later")
    del left_by_an_earlier_job
    assert peaks("o")[0] > 50 and peaks("later") == [pytest.approx(peaks("o")[0], abs=20), None]


DOUBLE = """
from morlrun.compiled import compiled

@compiled()
def double(x):
    return 2 * x

print(double(21), sum(double.stats.cache_hits.values()))
"""


def zero_the_middle(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 4 : len(content) // 2] = bytes(len(content) // 2 - len(content) // 4)
    path.write_bytes(content)


@pytest.mark.slow
def test_a_damaged_cache_of_compiled_code_is_filled_again(write, tmp_path):
    script = write(DOUBLE, "double.py")

    def value_and_hits():
        variables = {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        return subprocess.check_output([sys.executable, script], env=variables).split()

    assert value_and_hits() == [b"42", b"0"]
    empty = lambda path: path.write_bytes(b"")  # noqa: E731
    for pattern, damage in (("*.nbi", empty), ("*.nbc", empty), ("*.nbc", zero_the_middle)):
        damage(next(tmp_path.rglob(pattern)))
        assert value_and_hits() == [b"42", b"0"]
    assert value_and_hits() == [b"42", b"1"]
