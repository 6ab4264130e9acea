"""A stored policy with its task, ready to act."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias, overload

import numpy as np
from numpy.typing import ArrayLike

from morlrun.algos.base import Policy, Step
from morlrun.algos.rollout import play
from morlrun.arrays import FloatArray
from morlrun.config.catalog import Catalog
from morlrun.config.job import Job
from morlrun.config.overrides import Override
from morlrun.config.stored import stored_job_list
from morlrun.envs.base import Environment, Task
from morlrun.envs.model import TabularTask
from morlrun.envs.named import NamedTask
from morlrun.errors import UserError
from morlrun.store.run_folder import TrialKey
from morlrun.streams import Stream, random_stream
from morlrun.welfare.base import Welfare

Action: TypeAlias = int | FloatArray  # the second where actions are continuous
Accrued: TypeAlias = ArrayLike | Mapping[str, float] | None

_PASSED_ON = ("seed", "id", "allow_changed_code")


@dataclass(frozen=True)
class Agent:
    policy: Policy
    task: Task
    environment: Environment
    welfare: Welfare
    rng: np.random.Generator

    @overload
    def act(  # type: ignore[overload-overlap]
        self, observation: str, accrued: Accrued = None, t: int = 0, mask: ArrayLike | None = None
    ) -> str: ...

    @overload
    def act(
        self,
        observation: ArrayLike,
        accrued: Accrued = None,
        t: int = 0,
        mask: ArrayLike | None = None,
    ) -> Action: ...

    def act(
        self,
        observation: ArrayLike,
        accrued: Accrued = None,
        t: int = 0,
        mask: ArrayLike | None = None,
    ) -> Action | str:
        """The action for one observation at step `t`; for a state's name, the action's name.

        `accrued` is `task.shift` plus the rewards so far, each discounted by `task.gamma ** t`
        (undiscounted where `policy.discounts_accrued` is False), in order or by objective.
        `mask` marks the legal actions, or lists their names.
        """
        task = self.task
        if isinstance(accrued, Mapping):
            if accrued.keys() != set(task.objectives):
                raise UserError(
                    f"accrued needs one number for each of {', '.join(task.objectives)}"
                )
            accrued = [accrued[objective] for objective in task.objectives]
        if not isinstance(observation, str):
            return self._act(observation, accrued, t, mask)
        if not isinstance(task, NamedTask):
            raise UserError(f"this task's states have no names; give a number, not {observation!r}")
        state = task.state_number(observation)
        actions = task.actions_of(state)
        if not actions:
            raise UserError(f"the episode is over in {observation!r}; ask about another state")
        if mask is not None and np.asarray(mask).dtype.kind == "U":
            allowed = set(np.ravel(mask).tolist())
            if not allowed & set(actions.values()):
                offered = ", ".join(map(repr, actions.values()))
                raise UserError(f"the mask allows no action of {observation!r}; it has {offered}")
            mask = [actions.get(action) in allowed for action in range(task.n_actions)]
        return actions[int(self._act(state, accrued, t, mask))]

    def _act(
        self, observation: ArrayLike, accrued: ArrayLike | None, t: int, mask: ArrayLike | None
    ) -> Action:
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
        action = self.policy.act(seen, total, int(t), (allowed & legal)[None], self.rng)[0]
        if task.action_box is not None:
            return np.asarray(action, np.float64)
        if not allowed[action]:
            raise UserError("this policy has no answer without the action that the mask forbids")
        return int(action)

    def play(self, episodes: int = 1) -> Iterator[Step]:
        """Each step of a batch of test episodes."""
        return play(self.policy, self.task, self.task.start(episodes, self.rng, "test"), self.rng)


def stored_trials(
    catalog: Catalog, roots: Sequence[Path], arguments: Sequence[str]
) -> list[tuple[Job, TrialKey]]:
    """For each stored run, its first seed's last case. Arguments such as `picks=3` narrow that."""
    wanted = dict(argument.partition("=")[::2] for argument in arguments)
    passed_on = [f"{k}={wanted.pop(k)}" for k in list(wanted) if k in _PASSED_ON or "." in k]
    stored, chosen = stored_job_list(catalog, roots, passed_on), []
    for job in stored.jobs:
        keys = [key for key in job.trial_keys if _matches(job, key, wanted)]
        chosen += [(job, min(keys, key=lambda key: (key.seed, -key.case)))] if keys else []
    if not chosen:
        missing = f"no stored policy in {roots[0]} has {' '.join(arguments)}"
        raise UserError("; ".join([missing, *(stored.notes or ["see its table"])]))
    return chosen


def one_stored_trial(
    catalog: Catalog, roots: Sequence[Path], arguments: Sequence[str]
) -> tuple[Job, TrialKey]:
    """As `stored_trials`, where the arguments must leave a single run."""
    found = stored_trials(catalog, roots, arguments)
    if len(found) > 1:
        runs = "; ".join(f"run='{job.source.record.run}' ({job})" for job, _ in found if job.source)
        raise UserError(f"{roots[0]} holds several runs; choose by a setting or one of: {runs}")
    return found[0]


def _matches(job: Job, key: TrialKey, wanted: dict[str, str]) -> bool:
    known: dict[str, Any] = {"run": job.source.record.run if job.source else job.run}
    for group, component in job.components.items():
        known |= {**component.record.settings, group: component.option}
    known |= job.cases[key.case][0]
    return all(_same(known.get(name), text) for name, text in wanted.items())


def _same(stored: Any, text: str) -> bool:
    """Whether `text` is a way to write the value: 0 is 0.0, and [1,2] is [1.0, 2.0]."""
    if isinstance(stored, str) or text.lower() == str(stored).lower():
        return text.lower() == str(stored).lower()
    return bool(text) and Override("which", text, may_sweep=False).single().values() == [stored]


def load_agent(job: Job, key: TrialKey, task: Task | None = None) -> Agent:
    """`task` spares building it again."""
    assert job.source is not None
    environment = job.cases[key.case][1]
    task = task or job.build_task(key)
    policy = job.algo.load(task, job.acting_welfare, job.source.folders[key].policy(key, task))
    return Agent(policy, task, environment, job.welfare, random_stream(key.seed, Stream.ACTING))
