"""What this machine offers, and quick refusals of jobs that cannot fit."""

import math
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from itertools import product
from pathlib import Path

import psutil

from morlrun.errors import UserError

MAX_OBJECTIVES = 256
MAX_OUTCOMES = 50_000_000

# Seeds fill the cores. Threads inside a library would oversubscribe them and reorder its sums.
SINGLE_THREADED = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL")}


_CGROUPS, _OWN_CGROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")
# The limit, the use, and the part of that use which the kernel would free; in cgroups 2, then 1.
_CGROUP_MEMORY = (
    ("memory.max", "memory.current", "inactive_file"),
    ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
)

_requests: ContextVar[list[float] | None] = ContextVar("requests", default=None)


def _cgroups(controller: str) -> list[Path]:
    """The folders of this process's control group and of those above it, whose limits all hold."""
    folders = []
    for line in _words(_OWN_CGROUPS):
        controllers, _, group = line.partition(":")[2].partition(":")
        if group and (not controllers or controller in controllers.split(",")):
            own = Path(group[1:])
            folders += [_CGROUPS / controllers / each for each in (own, *own.parents)]
    return folders


def _words(*files: Path) -> list[str]:
    try:
        return [word for file in files for word in file.read_text().split()]
    except OSError:
        return []


def usable_cores() -> int:
    """The cores that this process may use, which a scheduler or a container may have narrowed."""
    counts = [len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()]
    for folder in _cgroups("cpu"):
        quota = _words(folder / "cpu.max")
        quota = quota or _words(folder / "cpu.cfs_quota_us", folder / "cpu.cfs_period_us")
        if quota and quota[0].isdigit():
            counts.append(math.ceil(int(quota[0]) / int(quota[1])))
    return min(count or 1 for count in counts)


def chosen_device(name: str) -> str:
    """The torch device that `device=` names; "auto" is a CUDA GPU where there is one."""
    if name != "auto":
        return name
    from importlib.metadata import version

    if "torch" not in sys.modules and version("torch").endswith("+cpu"):
        return "cpu"  # Asking torch would take a second.
    import torch

    return "cuda" if torch.cuda.is_available() else "cpu"


def usable_device(name: str) -> str:
    """As `chosen_device`, once the device has been tried."""
    name = chosen_device(name)
    if name == "cpu":
        return name
    import torch

    try:
        torch.zeros(1, device=name).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        cause = str(error).splitlines()[0].split(". ")[0]
        raise UserError(f"device={name} cannot be used ({cause}); use device=cpu") from error
    return name


@cache
def _memory_limits() -> list[tuple[int, Path, str]]:
    """For each control group that allows less than the machine has, a row of `_CGROUP_MEMORY`."""
    total = psutil.virtual_memory().total
    return [
        (int(word), folder / use, freeable)
        for folder, (limit, use, freeable) in product(_cgroups("memory"), _CGROUP_MEMORY)
        for word in _words(folder / limit)
        if word.isdigit() and int(word) < total
    ]


def free_memory() -> int:
    """Bytes that this process can still allocate, within its control groups and `ulimit -v`."""
    free = psutil.virtual_memory().available
    for limit, use, freeable in _memory_limits():
        if (used := _words(use)) and limit - int(used[0]) < free:
            words = _words(use.with_name("memory.stat"))
            cached = int(words[words.index(freeable) + 1]) if freeable in words else 0
            free = min(free, limit - int(used[0]) + cached)
    if hasattr(psutil, "RLIMIT_AS"):
        process = psutil.Process()
        cap = process.rlimit(psutil.RLIMIT_AS)[0]
        if cap != psutil.RLIM_INFINITY:
            free = min(free, cap - process.memory_info().vms)
    return max(free, 0)


@contextmanager
def memory_requests() -> Iterator[list[float]]:
    """The bytes of each `require_memory` within the block."""
    requests: list[float] = []
    earlier = _requests.set(requests)
    try:
        yield requests
    finally:
        _requests.reset(earlier)


def require_memory(
    needed: float, purpose: str, mend: str, error: type[UserError] = UserError
) -> None:
    """Refuse, before allocating, work that needs more bytes than are free."""
    if (requests := _requests.get()) is not None:
        requests.append(needed)
    free = free_memory()
    if needed > free:
        raise error(
            f"{purpose} needs about {needed / 1e9:,.1f} GB and {free / 1e9:,.1f} GB is free; {mend}"
        )
