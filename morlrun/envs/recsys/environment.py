"""The recommendation task, as a YAML file names it."""

from morlrun.envs.base import Task
from morlrun.envs.recsys.settings import RecsysSettings


class Recsys(RecsysSettings):
    def build(self, seed: int) -> Task:
        from morlrun.envs.recsys.task import RecsysTask

        return RecsysTask(self, seed)
