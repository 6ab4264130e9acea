"""The errors that reach a user as one line."""

import os


def wants_tracebacks() -> bool:
    """Hydra's switch for showing where an error came from."""
    return os.environ.get("HYDRA_FULL_ERROR") == "1"


class UserError(Exception):
    """A mistake in settings or input. The message names the value, the cause and the mend."""


class NotApplicableError(UserError):
    """This algorithm cannot run on this task. An experiment shows it as "not applicable"."""


class MissingDataError(UserError):
    """No path was given and the data set cannot be found. An experiment skips the run."""


class DivergedError(Exception):
    """Training produced NaN or infinity."""


class StorageError(Exception):
    """A file could not be written, as on a full disk. What was stored before is intact."""
