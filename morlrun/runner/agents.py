"""A stored policy with its task, ready to act."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from morlrun.algos.base import Policy, Step
from morlrun.algos.rollout import play
from morlrun.config.catalog import Catalog
from morlrun.config.job import Job
from morlrun.config.stored import stored_job_list
from morlrun.envs.base import Environment, Task
from morlrun.envs.model import TabularTask
from morlrun.errors import UserError
from morlrun.store.run_folder import TrialKey
from morlrun.streams import Stream, random_stream
from morlrun.welfare.base import Welfare


@dataclass(frozen=True)
class Agent:
    policy: Policy
    task: Task
    environment: Environment
    welfare: Welfare
    rng: np.random.Generator

    def act(
        self,
        observation: ArrayLike,
        accrued: ArrayLike | None = None,
        t: int = 0,
        mask: ArrayLike | None = None,
    ) -> int:
        """The action for one observation at step `t`.

        `accrued` is `task.shift` plus the rewards so far, each discounted by `task.gamma ** t`
        (undiscounted where `policy.discounts_accrued` is False). `mask` marks the legal actions.
        """
        task, seen = self.task, np.array([observation])
        total = np.array([task.shift if accrued is None else accrued], np.float64)
        legal = np.ones(task.n_actions, np.bool_)
        # Compiled policies do not check their indices.
        if isinstance(task, TabularTask):
            if (
                seen.shape != (1,)
                or seen.dtype.kind not in "iu"
                or not 0 <= seen[0] < task.n_states
            ):
                raise UserError(f"{observation!r} is not a state; give 0 to {task.n_states - 1}")
            seen, legal = seen.astype(np.int64), task.mask[seen[0]]
        allowed = legal if mask is None else np.asarray(mask, np.bool_)
        if total.shape != (1, len(task.objectives)):
            raise UserError(f"accrued needs one number for each of {', '.join(task.objectives)}")
        if allowed.shape != legal.shape or not (allowed & legal).any():
            raise UserError(f"no action is legal; the mask needs {task.n_actions} values, one true")
        if not 0 <= t < task.horizon:
            raise UserError(f"t={t} is outside the episode; give 0 to {task.horizon - 1}")
        return int(self.policy.act(seen, total, int(t), (allowed & legal)[None], self.rng)[0])

    def play(self, episodes: int = 1) -> Iterator[Step]:
        """Each step of a batch of test episodes."""
        return play(self.policy, self.task, self.task.start(episodes, self.rng, "test"), self.rng)


def stored_trials(
    catalog: Catalog, roots: Sequence[Path], arguments: Sequence[str]
) -> list[tuple[Job, TrialKey]]:
    """For each stored run, its first seed's last case. Arguments such as `picks=3` narrow that."""
    wanted = dict(argument.partition("=")[::2] for argument in arguments)
    passed_on = [f"{k}={wanted.pop(k)}" for k in list(wanted) if k == "seed" or "." in k]
    chosen = []
    for job in stored_job_list(catalog, roots, passed_on).jobs:
        keys = [key for key in job.trial_keys if _matches(job, key, wanted)]
        chosen += [(job, min(keys, key=lambda key: (key.seed, -key.case)))] if keys else []
    if not chosen:
        raise UserError(f"no stored policy in {roots[0]} has {' '.join(arguments)}; see its table")
    return chosen


def _matches(job: Job, key: TrialKey, wanted: dict[str, str]) -> bool:
    known: dict[str, Any] = {"run": job.source.record.run if job.source else job.run}
    for group, component in job.components.items():
        known |= {**component.record.settings, group: component.option}
    known |= job.cases[key.case][0]
    return all(str(known.get(name)).lower() == value.lower() for name, value in wanted.items())


def load_agent(job: Job, key: TrialKey) -> Agent:
    assert job.source is not None
    environment = job.cases[key.case][1]
    task = job.build_task(key)
    policy = job.algo.load(task, job.acting_welfare, job.source.folders[key].policy(key, task))
    return Agent(policy, task, environment, job.welfare, random_stream(key.seed, Stream.ACTING))
