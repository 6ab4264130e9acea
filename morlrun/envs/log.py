"""A user's own task, from a CSV file of logged episodes."""

from pathlib import Path
from typing import Annotated, ClassVar

from pydantic import Field

from morlrun.arrays import NamedArrays
from morlrun.envs.logged_task import LoggedTask, LogSummary
from morlrun.envs.model import TabularTask
from morlrun.envs.named import TransitionFile
from morlrun.files import file_digest
from morlrun.readers.files import ColumnName
from morlrun.settings import Horizon
from morlrun.streams import Stream, random_stream

EXAMPLE = Path(__file__).parent / "data" / "van_log.csv"


class Log(TransitionFile):
    """The seed chooses which episodes are held out."""

    seeded: ClassVar[bool] = True

    episode_column: ColumnName
    step_column: ColumnName | None
    terminal_column: ColumnName | None
    horizon: Horizon | None
    held_out: Annotated[float, Field(gt=0, lt=1)]
    caution: Annotated[float, Field(ge=0, le=1e6)]

    def fingerprint(self) -> str:
        return super().fingerprint() if self.path else file_digest(EXAMPLE)

    def labels(self) -> list[str]:
        example = [] if self.path else ["invented example"]
        return [*example, "a bound is the fitted model's, not the true task's"]

    def build(self, seed: int) -> LoggedTask:
        from morlrun.envs.logged_episodes import LoggedEpisodes

        columns = self.episode_column, self.step_column, self.terminal_column
        log = LoggedEpisodes(self.path or EXAMPLE, self, *columns)
        rng = random_stream(seed, Stream.TASK)
        summary = log.summary(self.horizon, self.gamma, self.held_out, rng)
        return LoggedTask(summary, self.gamma, self.caution)

    def model_arrays(self, task: TabularTask) -> NamedArrays:
        assert isinstance(task, LoggedTask)
        return task.summary.arrays()

    def restore(self, arrays: NamedArrays) -> LoggedTask:
        return LoggedTask(LogSummary.load(arrays), self.gamma, self.caution)
