"""Evaluation by playing whole episodes."""

from collections.abc import Callable
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from morlrun.algos.base import Algorithm, LearningPolicy, Policy
from morlrun.algos.rollout import play
from morlrun.envs.base import Task
from morlrun.errors import NotApplicableError, UserError
from morlrun.limits import require_memory
from morlrun.protocols.base import Evaluation, Protocol


class Rollouts(Protocol):
    """Independent episodes from the task's own starts."""

    episodes: Annotated[int, Field(ge=1, le=1_000_000)] | None
    split: Literal["test", "validation"]
    learn: bool
    tallies: bool

    def labels(self) -> list[str]:
        learning = ["learning on during evaluation"] if self.learn else []
        return learning + (["validation users"] if self.split == "validation" else [])

    def check(self, task: Task, algorithm: Algorithm) -> None:
        if self.learn and not algorithm.learns_while_acting:
            raise NotApplicableError("it cannot learn during evaluation; set protocol.learn=false")
        if task.population(self.split) is None:
            if self.episodes is None:
                raise UserError("this task has no held-out users; give protocol.episodes a number")
            if self.split != "test":
                raise UserError("this task has no validation split; tune with seed=1000 instead")
        per_episode = 64 * len(task.objectives) + 16 * task.n_actions
        require_memory(self._count(task) * per_episode, "evaluation", "lower protocol.episodes")

    def evaluate(
        self,
        task: Task,
        policy: Policy,
        fresh_copy: Callable[..., Policy],
        rng: np.random.Generator,
    ) -> Evaluation:
        if not self.learn:
            return self._play(task, policy, self._count(task), rng)
        # Each episode starts from the trained policy, so that the episodes stay independent.
        played = [self._play(task, fresh_copy(), 1, rng) for _ in range(self._count(task))]
        return Evaluation(
            np.concatenate([one.returns for one in played]),
            {
                name: float(np.mean([one.metrics[name] for one in played]))
                for name in played[0].metrics
            },
        )

    def _count(self, task: Task) -> int:
        return self.episodes or task.population(self.split) or 0

    def _play(self, task: Task, policy: Policy, count: int, rng: np.random.Generator) -> Evaluation:
        # Separate streams give every policy the same starts, which pairs comparisons by seed.
        task_rng, policy_rng = rng.spawn(2)
        episodes = task.start(count, task_rng, self.split)
        payments = np.zeros((count, len(task.objectives)))
        for step in play(policy, task, episodes, policy_rng):
            if self.learn and isinstance(policy, LearningPolicy):
                policy.learn(step, policy_rng)
            if self.tallies:
                payments += step.reward > 0
        metrics = dict(episodes.metrics())
        if self.tallies:
            for prefix, tally in (("total", step.total - task.shift), ("count", payments)):
                for objective, mean in zip(task.objectives, tally.mean(axis=0), strict=True):
                    metrics[f"{prefix}_{objective}"] = float(mean)
        return Evaluation(step.accrued, metrics)
