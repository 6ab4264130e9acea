"""An experiment runner for fair multi-objective reinforcement learning."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from morlrun.errors import UserError
from morlrun.version import VERSION as __version__  # noqa: N811

if TYPE_CHECKING:
    from morlrun.api import (
        Agent,
        RunFailedError,
        evaluate,
        export,
        front,
        load_policy,
        load_results,
        recommend,
        run,
        sweep,
        tradeoff,
        tune,
    )

__all__ = [
    "Agent",
    "RunFailedError",
    "UserError",
    "__version__",
    "evaluate",
    "export",
    "front",
    "load_policy",
    "load_results",
    "recommend",
    "run",
    "sweep",
    "tradeoff",
    "tune",
]


def __getattr__(name: str) -> Any:
    # The interface loads on first use, so that the command line starts without pandas.
    if name in __all__:
        return getattr(import_module("morlrun.api"), name)
    raise AttributeError(f"module 'morlrun' has no attribute '{name}'")
