"""`morlrun export`: a stored policy as two tables that a person can read."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from morlrun.algos.base import Step
from morlrun.algos.rollout import play
from morlrun.arrays import AnyArray
from morlrun.config.catalog import Catalog
from morlrun.envs.base import Capability, Task
from morlrun.envs.logged_task import LoggedTask
from morlrun.envs.model import TabularTask
from morlrun.envs.named import NamedTask
from morlrun.errors import UserError
from morlrun.report.markup import csv_text
from morlrun.report.rows import Row
from morlrun.runner.agents import Agent, load_agent, stored_trials
from morlrun.settings import Settings
from morlrun.store.out_files import prepare_out, write_files
from morlrun.studies.study import own_settings

_MODEL_STEPS, _MOST_MODEL_EPISODES = 1_000_000, 10_000
_OTHER_STEPS, _MOST_OTHER_EPISODES = 50_000, 100
_ANY = -1  # in place of a continuous action, as no two are alike
_MOST_ROWS = 1_000_000  # about what a spreadsheet holds


class ExportSettings(Settings):
    episodes: Annotated[int, Field(ge=1, le=10_000)] = 5


def export(
    catalog: Catalog, roots: Sequence[Path], arguments: Sequence[str], out: Path | None
) -> dict[Path, list[Row]]:
    """Write the tables of each chosen run, and return their rows by file.

    With several runs, a first column `run` tells them apart.
    """
    settings, arguments = own_settings("export", ExportSettings, arguments)
    chosen = stored_trials(catalog, roots, arguments)
    out = prepare_out(out or roots[0], ["episodes.csv", "policy.csv"])
    tables: dict[str, list[Row]] = {"episodes.csv": [], "policy.csv": []}
    for job, key in chosen:
        assert job.source is not None
        agent = load_agent(job, key)
        if Capability.RECOMMENDATION in agent.task.offers:
            raise UserError(f"{job} has users in place of states; use `morlrun recommend`")
        if settings.episodes * agent.task.horizon > max(_MOST_ROWS, 5 * agent.task.horizon):
            raise UserError(f"episodes={settings.episodes} may pass {_MOST_ROWS:,} rows; lower it")
        run = {"run": job.source.record.run} if len(chosen) > 1 else {}
        tables["episodes.csv"] += [run | row for row in _episode_rows(agent, settings.episodes)]
        tables["policy.csv"] += [run | row for row in _policy_rows(agent)]
    write_files(out, {name: csv_text(rows) for name, rows in tables.items()})
    return {out / name: rows for name, rows in tables.items()}


def _steps(agent: Agent, episodes: int) -> Iterator[Step]:
    """A log's imagined failures guide the planner, but are not what happens."""
    task = agent.task.without_caution() if isinstance(agent.task, LoggedTask) else agent.task
    return play(agent.policy, task, task.start(episodes, agent.rng, "test"), agent.rng)


def _plain(value: AnyArray) -> Any:
    return value.item() if value.size == 1 else str(value.tolist())


def _state(task: Task, observation: AnyArray) -> Any:
    if isinstance(task, NamedTask):
        return task.state_names[observation.item()]
    return _plain(observation)


def _action(task: Task, observation: AnyArray, action: AnyArray) -> Any:
    if isinstance(task, NamedTask):
        return task.names.actions[task.names.action_codes[observation.item(), action]]
    return "any" if action.dtype.kind == "i" and action == _ANY else _plain(action)


def _by_objective(prefix: str, task: Task, values: AnyArray) -> Row:
    return {f"{prefix}_{name}": v for name, v in zip(task.objectives, values.tolist(), strict=True)}


def _episode_rows(agent: Agent, episodes: int) -> list[Row]:
    """In the columns of a log. `accrued` includes the row's own reward."""
    task = agent.task
    rows = [
        {
            "episode": int(episode),
            "t": step.t,
            "state": _state(task, step.observation[episode]),
            "action": _action(task, step.observation[episode], step.action[episode]),
            "next_state": _state(task, step.next_observation[episode]),
            **_by_objective("reward", task, step.reward[episode]),
            **_by_objective("accrued", task, step.accrued[episode]),
            "terminal": bool(step.terminated[episode]),
        }
        for step in _steps(agent, episodes)
        for episode in np.flatnonzero(step.live)
    ]
    return sorted(rows, key=lambda row: row["episode"])


def _policy_rows(agent: Agent) -> list[Row]:
    """A row for each action taken in each state, with the mean circumstances of that choice."""
    task = agent.task
    steps, most = (
        (_MODEL_STEPS, _MOST_MODEL_EPISODES)
        if isinstance(task, TabularTask)
        else (_OTHER_STEPS, _MOST_OTHER_EPISODES)
    )
    episodes = int(np.clip(steps // task.horizon, 1, most))
    choices, circumstances, before = [], [], np.tile(task.shift, (episodes, 1))
    for step in _steps(agent, episodes):
        seen = step.observation.reshape(episodes, -1)
        if Capability.FINITE_STATES not in task.offers:
            seen = seen[:, :0].astype(np.int64)  # No two are alike, so all count as one.
        action = step.action if task.action_box is None else np.full(episodes, _ANY)
        choices.append(np.column_stack([seen, action])[step.live])
        circumstances.append(np.column_stack([np.full(episodes, step.t), before])[step.live])
        before = step.accrued
    pairs, pair, counts = np.unique(
        np.concatenate(choices), axis=0, return_inverse=True, return_counts=True
    )
    sums = [np.bincount(pair.ravel(), column) for column in np.concatenate(circumstances).T]
    means = np.transpose(sums) / counts[:, None]
    state = np.append(0, np.diff(pairs[:, :-1], axis=0).any(axis=1).cumsum())
    visits = np.bincount(state, counts)
    rows = [
        {
            "state": _state(task, pairs[at, :-1]) if pairs.shape[1] > 1 else "any",
            "action": _action(task, pairs[at, :-1], pairs[at, -1]),
            "share": round(float(counts[at] / visits[state[at]]), 6),
            "per_episode": round(float(counts[at] / episodes), 6),
            "mean_t": round(float(means[at, 0]), 6),
            **_by_objective("accrued", task, means[at, 1:].round(6)),
        }
        for at in np.lexsort((-counts, state, -visits[state]))
    ]
    return rows + (_unreached_rows(agent, task, pairs[:, 0]) if isinstance(task, NamedTask) else [])


def _unreached_rows(agent: Agent, task: NamedTask, reached: AnyArray) -> list[Row]:
    """Each other state, with the action that the policy would start with there."""
    states = np.setdiff1d(np.flatnonzero(task.mask.any(axis=1)), reached)
    if not len(states):
        return []
    accrued = np.tile(task.shift, (len(states), 1))
    actions = agent.policy.act(states, accrued, 0, task.mask[states], agent.rng)
    never = {"share": 1.0, "per_episode": 0.0}
    return [
        {
            "state": _state(task, states[at]),
            "action": _action(task, states[at], actions[at]),
            **never,
        }
        for at in range(len(states))
    ]
