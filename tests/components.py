"""Components with their shipped defaults, for tests that bypass the command line."""

from morlrun.settings import shipped as component

__all__ = ["component"]
