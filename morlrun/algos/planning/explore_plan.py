"""`algo=explore_plan`: count what the environment does, and plan on the counts.

`explorer` chooses the actions while counting, and `planner.Planner` does the rest.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, ClassVar

import numpy as np
from pydantic import Field

from morlrun.algos.base import Algorithm, Policy, Training
from morlrun.algos.planning.plan import Effort, Plan
from morlrun.algos.rollout import Decision, run_episodes
from morlrun.arrays import AnyArray, BoolArray, FloatArray, IntArray, NamedArrays, prefixed, section
from morlrun.envs.base import Capability, Task
from morlrun.envs.state_index import UNSEEN, StateIndex
from morlrun.welfare.base import Welfare

if TYPE_CHECKING:
    from morlrun.algos.planning.explorer import Explorer
    from morlrun.envs.count_model import CountModel

_START_SAMPLING_EPISODES = 8
_START_SAMPLING_SHARE = 0.1
_OUTGROWN = 4  # a batch gives way to one so many times as large
_THREADED_STEPS = 200_000
_EXPLORING_SHARE = 0.9  # of the progress bar
_CURVE_POINTS = 100


class ExplorePlan(Algorithm):
    needs: ClassVar[frozenset[Capability]] = frozenset({Capability.FINITE_STATES})

    steps: Annotated[int, Field(ge=1, le=1_000_000_000)] | None
    effort: Effort

    def holds_gil(self, task: Task) -> bool:
        is_long = self.steps is None or self.steps > _THREADED_STEPS
        return is_long or Capability.MODEL not in task.offers

    def train(self, task: Task, welfare: Welfare, training: Training) -> Policy:
        from morlrun.algos.planning.base_policies import require_policies_fit
        from morlrun.algos.planning.planner import Planner
        from morlrun.envs.count_model import CountedTask

        explorer = self.explore(task, training)
        model = CountedTask(explorer.counts)
        require_policies_fit(model)
        planner = Planner(
            model, welfare, self.effort, training.rng, lambda: training.advance(0, _EXPLORING_SHARE)
        )
        return LearnedPolicy(explorer.index, explorer.counts, planner.plan())

    def load(self, task: Task, welfare: Welfare, arrays: NamedArrays) -> Policy:
        from morlrun.envs.count_model import CountedTask, CountModel, spec_of

        counts = CountModel(spec_of(task))
        counts.restore(section("counts", arrays))
        plan = Plan(effort=self.effort).load(CountedTask(counts), welfare, section("plan", arrays))
        return LearnedPolicy(StateIndex(arrays["observations"]), counts, plan)

    def explore(
        self,
        task: Task,
        training: Training,
        enough: Callable[["CountModel"], bool] = lambda counts: False,
    ) -> "Explorer":
        """Spend the steps, or stop after a batch of episodes once the counts are `enough`."""
        from morlrun.algos.planning.explorer import Explorer
        from morlrun.envs.count_model import spec_of

        explorer = Explorer(spec_of(task), training.rng)
        if training.restored is not None:
            explorer.restore(training.restored)
        while training.env_steps < self._budget(explorer):
            # Episodes of one step show where the task starts, which a few long ones would not.
            early = training.env_steps < _START_SAMPLING_SHARE * self._budget(explorer)
            if early and not explorer.knows_the_starts():
                self._play(task, explorer, _START_SAMPLING_EPISODES, 1, training)
            else:
                self._play(task, explorer, explorer.episodes_wanted(), task.horizon, training)
            training.checkpoint(explorer.state)
            if enough(explorer.counts):
                break
        return explorer

    def _budget(self, explorer: "Explorer") -> int:
        return self.steps or explorer.steps_wanted()

    def _play(
        self, task: Task, explorer: "Explorer", count: int, length: int, training: Training
    ) -> None:
        """One batch of `count` episodes, of at most `length` steps."""
        episodes = task.start(min(count, self._budget(explorer) - training.env_steps), training.rng)
        explorer.begin(episodes.observation.copy(), episodes.mask.copy())

        def act(now: Decision) -> IntArray | None:
            observations = now.observation[now.live]
            if len(observations) > self._budget(explorer) - training.env_steps:
                return None
            if now.t and explorer.would_restart(observations):
                return None
            if now.t and explorer.episodes_wanted() > _OUTGROWN * count:
                return None
            return now.padded(explorer.act(observations, now.mask[now.live], now.t))

        for step in run_episodes(task, episodes, act, length):
            live, goes_on = step.live, ~episodes.finished & (step.t + 1 < task.horizon)
            explorer.observe(
                step.observation[live],
                step.action[live],
                step.reward[live].astype(np.float64),
                step.next_observation[live],
                (step.next_mask & goes_on[:, None])[live],
                step.terminated[live],
                step.t,
            )
            budget, curve = self._budget(explorer), training.curves.get("actions_tried")
            training.advance(int(live.sum()), _EXPLORING_SHARE * training.env_steps / budget)
            if training.env_steps >= (curve[-1][0] if curve else 0) + budget / _CURVE_POINTS:
                training.log(actions_tried=explorer.actions_tried)


class LearnedPolicy(Policy):
    """The plan, and a random legal action wherever the explorer never acted."""

    def __init__(self, index: StateIndex, counts: "CountModel", plan: Policy) -> None:
        self._index, self._counts, self._plan = index, counts, plan
        self._tried = counts.states.tries.sum(axis=1) > 0

    def act(
        self,
        observation: AnyArray,
        accrued: FloatArray,
        t: int,
        mask: BoolArray,
        rng: np.random.Generator,
    ) -> IntArray:
        states = self._index.rows(observation, add=False)
        states[~self._tried[states]] = UNSEEN
        actions = self._plan.act(states, accrued, t, mask, rng)
        lost = (states == UNSEEN) | ~mask[np.arange(len(states)), actions]
        if lost.any():
            actions[lost] = np.where(mask[lost], rng.random(mask[lost].shape), -1).argmax(axis=1)
        return actions

    def arrays(self) -> NamedArrays:
        return {
            "observations": self._index.observations(),
            **prefixed("counts", self._counts.arrays()),
            **prefixed("plan", self._plan.arrays()),
        }
