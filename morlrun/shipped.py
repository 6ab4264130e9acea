"""Moving to `morlrun.settings`."""

from morlrun.settings import shipped

__all__ = ["shipped"]
