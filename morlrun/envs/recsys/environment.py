"""The recommendation tasks, as YAML files name them."""

from typing import Annotated

from pydantic import Field

from morlrun.envs.base import Task
from morlrun.envs.recsys.settings import LogSettings, RecsysSettings, Slate


class Recsys(RecsysSettings):
    def build(self, seed: int) -> Task:
        from morlrun.envs.recsys.task import RecsysTask

        return RecsysTask(self, seed)


class RecsysStream(LogSettings):
    users: Annotated[int, Field(ge=1, le=1_000_000)] | None
    slate: Slate
    stock: Annotated[int, Field(ge=1, le=1_000_000)] | None

    def one_user(self) -> Recsys:
        """The task that each user of the stream plays."""
        return Recsys(
            **{name: getattr(self, name) for name in LogSettings.model_fields},
            objectives=["per_group"],
            feedback="logged",
            horizon=self.slate,
            group_weights=None,
            simulated_above=None,
            inputs="features",
            feature_centres=None,
        )

    def labels(self) -> list[str]:
        return self.one_user().labels()

    def build(self, seed: int) -> Task:
        from morlrun.envs.recsys.stream import StreamTask
        from morlrun.envs.recsys.task import RecsysTask

        each = RecsysTask(self.one_user(), seed)
        return StreamTask(each, self.users or each.population("test"), self.stock)
