"""A policy's score on a logged task, estimated from the episodes that did not fit its model.

The policy is played on the held-out frequencies. The interval is a Bayesian bootstrap: it is
played on many redrawn models, whose counts get one more try of each action, since few tries can
hide an outcome. In half the models that try goes as any held-out step from the state did, and in
half as the fitted model expects. The interval spans the middle 95% of both halves.
"""

from collections.abc import Callable
from typing import Annotated, Literal, NamedTuple

import numpy as np
from pydantic import Field

from morlrun.algos.base import Algorithm, Policy
from morlrun.algos.rollout import play, returns_of
from morlrun.arrays import BoolArray, FloatArray, IntArray
from morlrun.envs.base import Episodes, Task
from morlrun.envs.logged_task import LoggedTask
from morlrun.errors import UserError
from morlrun.protocols.base import Evaluation, Protocol
from morlrun.statistics import mean
from morlrun.welfare.base import Welfare

_MODELS = 100
_STEPS = 1_000_000
_EPISODES_A_MODEL = (4, 200)
_WEIGHTS_AT_ONCE = 4_000_000
_TAIL = 0.025

_Prior = Literal["none", "typical", "fitted"]


class HeldOut(Protocol):
    episodes: Annotated[int, Field(ge=1, le=1_000_000)] | None

    def labels(self) -> list[str]:
        return ["estimated from held-out episodes; low to high is a 95% interval"]

    def check(self, task: Task, algorithm: Algorithm) -> None:
        if not isinstance(task, LoggedTask):
            raise UserError("only env=log has held-out episodes; use protocol=default")

    def evaluate(
        self, task: Task, policy: Policy, fresh_copy: Callable[[], Policy], rng: np.random.Generator
    ) -> Evaluation:
        assert isinstance(task, LoggedTask)
        each = int(np.clip(_STEPS // (_MODELS * task.horizon), *_EPISODES_A_MODEL))
        each = -(-self.episodes // _MODELS) if self.episodes else each
        outcomes, plain = _outcomes(task), task.without_caution()
        estimate, uncovered = _simulate(task, outcomes, policy, "none", each, None, rng)
        # With the same luck in every model, what differs between them is the log's doubt alone.
        luck = int(rng.integers(2**63))
        priors: tuple[_Prior, ...] = ("none", "typical", "fitted")
        redrawn = [_simulate(task, outcomes, policy, p, each, luck, rng)[0] for p in priors]
        promised = returns_of(policy, plain, plain.start(_MODELS * each, rng), rng)

        def estimates(welfare: Welfare) -> dict[str, float]:
            scores = welfare.value(estimate).ravel()
            centre, *halves = (welfare.value(returns).mean(axis=1) for returns in redrawn)
            ends = np.quantile(halves, [_TAIL, 1 - _TAIL], axis=1) - centre.mean()
            simulation = mean(scores).margin
            low = scores.mean() - np.hypot(ends.min(initial=0), simulation)
            logged = welfare.value(task.summary.behaviour)
            floor = 0.0 if welfare.clips else -np.inf
            return {
                "welfare_low": max(low, floor),
                "welfare_high": scores.mean() + np.hypot(ends.max(initial=0), simulation),
                "behaviour": logged.mean(),
                "behaviour_low": max(mean(logged).low, floor),
                "behaviour_high": mean(logged).high,
                "fitted_welfare": welfare.value(promised).mean(),
            }

        returns = estimate.reshape(-1, len(task.objectives))
        return Evaluation(returns, {"uncovered": uncovered}, estimates)


class _Outcomes(NamedTuple):
    """The held-out outcomes and then the fitted ones, and the slots that a pair draws among.

    A pair has the slots `offsets[pair]:offsets[pair + 1]`. Its last stands for a typical step.
    """

    next_state: IntArray
    terminal: BoolArray
    reward: FloatArray
    offsets: IntArray
    outcome: IntArray  # [slots]
    seen: FloatArray  # [slots]: the count of a held-out outcome
    expected: FloatArray  # [slots]: the probability of a fitted outcome
    tries: FloatArray  # [pairs], in the held-out episodes


def _outcomes(task: LoggedTask) -> _Outcomes:
    held, fitted = task.summary.held_out, task.without_caution().transitions
    offered = np.flatnonzero(held.action < task.n_actions)
    pairs = (held.state * task.n_actions + held.action)[offered]
    every = np.arange(task.mask.size)
    pair = np.concatenate([pairs, fitted.pairs(), every])
    outcome = np.concatenate([offered, len(held.seen) + np.arange(len(fitted.reward)), 0 * every])
    order = np.argsort(pair, kind="stable")
    return _Outcomes(
        np.append(held.next_state, fitted.next_state),
        np.append(held.terminal, fitted.terminal),
        np.vstack([held.reward, fitted.reward]),
        np.append(0, np.cumsum(np.bincount(pair))),
        outcome[order],
        np.pad(held.seen[offered], (0, len(pair) - len(pairs)))[order].astype(np.float64),
        np.pad(fitted.probability, (len(pairs), len(every)))[order],
        np.bincount(pairs, held.seen[offered], len(every)).astype(np.float64),
    )


def _simulate(
    task: LoggedTask,
    outcomes: _Outcomes,
    policy: Policy,
    prior: _Prior,
    each: int,
    luck: int | None,
    rng: np.random.Generator,
) -> tuple[FloatArray, float]:
    """Returns `[models, each, objectives]`, and the share of steps that no held-out step covers."""
    at_once = max(1, _WEIGHTS_AT_ONCE // len(outcomes.seen))
    returns, steps, uncovered = [], 0, 0
    for first in range(0, _MODELS, at_once):
        models = min(at_once, _MODELS - first)
        episodes = _RedrawnEpisodes(task, outcomes, prior, models, each, luck, rng)
        for step in play(policy, task, episodes, rng):
            pair = (step.observation * task.n_actions + step.action)[step.live]
            steps += len(pair)
            uncovered += int(np.count_nonzero(outcomes.tries[pair] == 0))
        returns.append(step.accrued.reshape(models, each, -1))
    return np.concatenate(returns), uncovered / steps


def _drawn(cumulative: FloatArray, first: IntArray, end: IntArray, draws: FloatArray) -> IntArray:
    """An index in each `first:end`, by the weights whose running sums from 0 are `cumulative`."""
    target = cumulative[first] + draws * (cumulative[end] - cumulative[first])
    index: IntArray = (np.searchsorted(cumulative, target, side="right") - 1).clip(first, end - 1)
    return index


def _running_sums(weights: FloatArray) -> FloatArray:
    return np.append(0.0, np.cumsum(weights))


class _RedrawnEpisodes(Episodes):
    """`each` episodes in each of `models` models. Given `luck`, the models share their draws."""

    def __init__(
        self,
        task: LoggedTask,
        outcomes: _Outcomes,
        prior: _Prior,
        models: int,
        each: int,
        luck: int | None,
        rng: np.random.Generator,
    ) -> None:
        self._task, self._outcomes, self._shape = task, outcomes, (models, each)
        self._rng = rng if luck is None else np.random.default_rng(luck)
        self._shared, self._model = luck is not None, np.repeat(np.arange(models), each)
        held, typical = task.summary.held_out, outcomes.offsets[1:] - 1
        counts, starts = outcomes.seen.copy(), held.starts.astype(np.float64)
        if prior == "fitted":
            counts += outcomes.expected
        else:
            counts[typical] = (outcomes.tries == 0) | (prior == "typical")
        counts, starts = np.tile(counts, models), np.tile(starts, models)
        if prior != "none":
            fitted_starts = np.bincount(task.starts, task.start_probability, task.n_states)
            counts, starts = rng.gamma(counts), rng.gamma(starts + np.tile(fitted_starts, models))
        self._cumulative = _running_sums(counts)

        # A typical step is one from the same state, or any at all where that state has none.
        state = np.arange(task.mask.size) // task.n_actions
        first, end = (np.searchsorted(held.state, state, side) for side in ("left", "right"))
        first, end = np.where(first < end, [first, end], [[0], [len(held.seen)]])
        self._outcome = np.tile(outcomes.outcome, (models, 1))
        draws = rng.random((models, len(state)))
        self._outcome[:, typical] = _drawn(_running_sums(held.seen * 1.0), first, end, draws)

        base = self._model * task.n_states
        start = _drawn(_running_sums(starts), base, base + task.n_states, self._draws()) - base
        self.observation, self.mask = start, task.mask[start]
        self.terminated = self.finished = np.zeros(len(start), np.bool_)

    def _draws(self) -> FloatArray:
        models, each = self._shape
        if self._shared:
            return np.tile(self._rng.random(each), models)
        return self._rng.random(models * each)

    def step(self, actions: IntArray) -> FloatArray:
        outcomes, live = self._outcomes, ~self.finished
        pair = self.observation * self._task.n_actions + actions
        base = self._model * len(outcomes.seen)
        first, end = base + outcomes.offsets[pair], base + outcomes.offsets[pair + 1]
        outcome = self._outcome.ravel()[_drawn(self._cumulative, first, end, self._draws())]
        self.observation = np.where(live, outcomes.next_state[outcome], self.observation)
        self.mask = self._task.mask[self.observation]
        self.terminated = self.finished = self.finished | outcomes.terminal[outcome]
        return np.where(live[:, None], outcomes.reward[outcome], 0.0)
