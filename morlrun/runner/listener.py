"""What the runner tells whoever is watching."""

from dataclasses import dataclass
from pathlib import Path

from morlrun.runner.trial import Trial


@dataclass(frozen=True)
class Failure:
    job: str
    seed: int
    cause: str
    details: str = ""
    """The file that holds the traceback."""
    blames_input: bool = False

    def __str__(self) -> str:
        where = f" (see {self.details})" if self.details else ""
        return f"{self.job}, seed {self.seed}: {self.cause}{where}"


class ProgressListener:
    """Hears nothing. `progress` and `ended` may be called from any thread."""

    def note(self, text: str) -> None:
        """Something that the user should know."""

    def started(self, out: Path, pending: int, reused: int) -> None:
        """The checks have passed. Of the trainings, `reused` were already stored."""

    def progress(self, trial: Trial, share_done: float) -> None:
        """A trial has advanced."""

    def ended(self, trial: Trial) -> None:
        """A trial has stored its result or its failure."""


def failure_of(trial: Trial) -> Failure | None:
    """Why an ended trial has no result, if it has none."""
    job, key = str(trial.job), trial.key
    if trial.folder.is_finished(key):
        return None
    if (stored := trial.folder.failure(key)) is None:
        return Failure(job, key.seed, "its worker ended without a result")
    details = str(trial.folder.failure_file(key))
    return Failure(job, key.seed, stored.cause, details, stored.blames_input)
