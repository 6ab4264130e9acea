"""What this machine offers, and quick refusals of jobs that cannot fit."""

import os

import psutil

from morlrun.errors import UserError

MAX_OBJECTIVES = 256
MAX_OUTCOMES = 50_000_000

# Seeds fill the cores. Threads inside a library would oversubscribe them and reorder its sums.
SINGLE_THREADED = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL")}


def usable_cores() -> int:
    """The cores that this process may use, which a scheduler may have narrowed."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def usable_device(name: str) -> str:
    """The torch device that `device=` names; "auto" is a CUDA GPU where there is one."""
    if name == "cpu":
        return name
    import torch

    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        torch.zeros(1, device=name).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        cause = str(error).splitlines()[0].split(". ")[0]
        raise UserError(f"device={name} cannot be used ({cause}); use device=cpu") from error
    return name


def free_memory() -> int:
    """Bytes that this process can still allocate, within any `ulimit -v`."""
    free = psutil.virtual_memory().available
    if hasattr(psutil, "RLIMIT_AS"):
        process = psutil.Process()
        cap = process.rlimit(psutil.RLIMIT_AS)[0]
        if cap != psutil.RLIM_INFINITY:
            free = min(free, cap - process.memory_info().vms)
    return max(free, 0)


def require_memory(
    needed: float, purpose: str, mend: str, error: type[UserError] = UserError
) -> None:
    """Refuse, before allocating, work that needs more bytes than are free."""
    free = free_memory()
    if needed > free:
        raise error(
            f"{purpose} needs about {needed / 1e9:,.1f} GB and {free / 1e9:,.1f} GB is free; {mend}"
        )
