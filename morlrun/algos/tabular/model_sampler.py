"""Whole episodes in compiled code, on a task's array model, which is only ever sampled."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from morlrun.algos.tabular.argmax import new_stream, packed, uniform
from morlrun.algos.tabular.exploration import (
    NO_PAIR,
    RESTART,
    Explorer,
    begin,
    explore,
    finish,
    new_explorer,
)
from morlrun.algos.tabular.memory import NEVER, SEVERAL, Memory, Outcomes, memory_of
from morlrun.algos.tabular.policy import TablePolicy
from morlrun.algos.tabular.sampler import Check, Sampler
from morlrun.algos.tabular.sizing import Budget
from morlrun.algos.tabular.table import QTable
from morlrun.algos.tabular.update import (
    Agent,
    Model,
    accrue,
    choose,
    draw_outcome,
    flush_denormal,
    start_episode,
    train_episodes,
)
from morlrun.arrays import FloatArray, IntArray, NamedArrays
from morlrun.compiled import compiled
from morlrun.envs.model import TabularTask
from morlrun.envs.transitions import ENDED
from morlrun.simd.f64x8 import aligned_zeros

_VALUES_PER_CALL = 20_000_000  # Q-values read in some tens of milliseconds
_STEPS_WORTH_A_COMPILATION = 100_000


class _Record(NamedTuple):
    """What a sampler remembers. Its arrays are empty if it does not."""

    seen: IntArray  # [outcomes of the model]
    step: IntArray  # [states]
    explorer: Explorer


class _Behaviour(NamedTuple):
    period: int
    """Where `agent.q` stacks several tables, they take turns of so many steps."""
    rows_of_a_table: int
    greedy_steps: int
    checks: bool
    may_restart: bool


@compiled(_nrt=False, no_cfunc_wrapper=True)
def _play_episodes(
    agent: Agent,
    model: Model,
    record: _Record,
    behaviour: _Behaviour,
    budget: Budget,
    check: Check,
    accrued: FloatArray,
    stream: IntArray,
) -> tuple[int, int]:
    """Act greedily and then explore, or fill a check; and return the episodes and steps taken."""
    transitions, legal, objectives = model.transitions, model.legal, agent.scalariser.objectives
    episodes = steps = 0
    needed = model.horizon if behaviour.checks else 1
    while episodes < budget.episodes and steps + needed <= budget.steps:
        state, discount = start_episode(agent, model, accrued, stream), 1.0
        turn, turn_ends, last_pair, greedy_steps = 0, behaviour.period, NO_PAIR, model.horizon
        if not behaviour.checks:
            greedy_steps = int(uniform(stream) * behaviour.greedy_steps)
            begin(record.explorer, state, legal[state], stream)
        for t in range(min(model.horizon, budget.steps - steps)):
            if t < greedy_steps:
                if t == turn_ends:
                    turn = (turn + behaviour.rows_of_a_table) % len(agent.q)
                    turn_ends += behaviour.period
                action = choose(
                    agent, turn + state, legal[state], accrued, t, discount, False, stream
                )
            else:
                restarts = behaviour.may_restart
                action = explore(record.explorer, last_pair, state, legal[state], restarts, stream)
                if action == RESTART:
                    break
                last_pair = state * agent.q.shape[2] + action
            outcome = draw_outcome(transitions, state * agent.q.shape[2] + action, stream)
            steps += 1
            weight = discount if agent.discounted else 1.0
            accrue(accrued, weight, model.scaled_reward[outcome], objectives)
            if len(record.seen):
                record.seen[outcome] += 1
                record.step[state] = t if record.step[state] in (NEVER, t) else SEVERAL
            if behaviour.checks:
                accrue(check.returns[episodes], discount, transitions.reward[outcome], objectives)
            if t < len(check.paid):
                accrue(check.paid[t], 1.0, transitions.reward[outcome], objectives)
                check.paid[t, -1] += 1
            terminal, state = transitions.terminal[outcome], transitions.next_state[outcome]
            if terminal or t + 1 == model.horizon:
                if last_pair != NO_PAIR:
                    finish(record.explorer, last_pair, ENDED if terminal else int(state))
                break
            discount = flush_denormal(discount * agent.gamma)
        episodes += 1
    return episodes, steps


class ModelSampler(Sampler):
    def __init__(self, task: TabularTask, budget: Budget, remembers: bool) -> None:
        self._task, self.horizon, transitions = task, task.horizon, task.transitions
        # Unsigned indices spare compiled code the check for negative ones.
        unsigned = transitions._replace(
            offsets=transitions.offsets.astype(np.uint32),
            next_state=transitions.next_state.view(np.uint32),
        )
        self._model = Model(
            transitions=unsigned,
            scaled_reward=transitions.reward,
            legal=packed(task.mask),
            starts=task.starts.astype(np.uint32),
            start_probability=task.start_probability,
            horizon=task.horizon,
        )
        self._units: FloatArray = np.ones(len(task.objectives))
        self._remembers = remembers
        self._record = _Record(
            seen=np.zeros(len(transitions.next_state) * remembers, np.int64),
            step=np.full(task.n_states * remembers, NEVER, np.int32),
            explorer=new_explorer(task.n_states * remembers, task.n_actions),
        )
        values_per_episode = task.horizon * len(task.objectives) * task.n_actions
        self._burst = max(1, _VALUES_PER_CALL // values_per_episode)
        steps = min(budget.episodes * task.horizon, budget.steps)
        self._specialises = steps >= _STEPS_WORTH_A_COMPILATION

    def _seen_by(self, table: QTable) -> Model:
        if self._units is not table.units:
            self._units = table.units
            scaled = self._task.transitions.reward / table.units
            self._model = self._model._replace(scaled_reward=scaled)
        return self._model

    def _bursts(
        self, budget: Budget, run: Callable[[Budget], tuple[int, int]]
    ) -> Iterator[tuple[int, int]]:
        while not budget.spent:
            taken = run(Budget(min(self._burst, budget.episodes), budget.steps))
            budget = budget.less(*taken)
            yield taken

    def train(
        self, table: QTable, budget: Budget, rng: np.random.Generator
    ) -> Iterator[tuple[int, int]]:
        model, stream = self._seen_by(table), new_stream(rng)
        agent, accrued = table.agent, aligned_zeros(len(table.units))
        if self._specialises:
            agent = agent._replace(scalariser=agent.scalariser.specialised())
        return self._bursts(
            budget, lambda part: train_episodes(agent, model, part, accrued, stream)
        )

    def _player(
        self, policy: TablePolicy, behaviour: _Behaviour, check: Check, rng: np.random.Generator
    ) -> Callable[[Budget], tuple[int, int]]:
        agent, model = policy.stacked(), self._seen_by(policy.tables[-1])
        accrued, stream = aligned_zeros(len(agent.shift)), new_stream(rng)
        return lambda budget: _play_episodes(
            agent, model, self._record, behaviour, budget, check, accrued, stream
        )

    def explore(
        self,
        policy: TablePolicy,
        greedy_steps: int,
        may_restart: bool,
        budget: Budget,
        rng: np.random.Generator,
    ) -> Iterator[tuple[int, int]]:
        behaviour = _Behaviour(
            policy.period, len(policy.tables[0].agent.q), greedy_steps, False, may_restart
        )
        unused = Check(np.empty((0, 0)), 0, np.empty((0, 0)))
        return self._bursts(budget, self._player(policy, behaviour, unused, rng))

    def check(self, policy: TablePolicy, budget: Budget, rng: np.random.Generator) -> Check:
        paid = np.zeros((self.horizon * self._remembers, len(self._units) + 1))
        check = Check(np.tile(self._task.shift, (budget.episodes, 1)), 0, paid)
        behaviour = _Behaviour(
            policy.period, len(policy.tables[0].agent.q), self.horizon, True, False
        )
        episodes, steps = self._player(policy, behaviour, check, rng)(budget)
        return Check(check.returns[:episodes], steps, paid)

    def memory(self) -> Memory:
        transitions, outcome = self._task.transitions, np.flatnonzero(self._record.seen)
        outcomes = Outcomes(
            pair=np.searchsorted(transitions.offsets, outcome, side="right") - 1,
            next_state=np.where(transitions.terminal, ENDED, transitions.next_state)[outcome],
            seen=self._record.seen[outcome],
            reward=transitions.reward[outcome],
        )
        return memory_of(outcomes, self._record.step, self._task.n_actions)

    def pairs_tried(self) -> int:
        offsets = self._task.transitions.offsets
        return int(np.count_nonzero(np.diff(np.append(0, self._record.seen.cumsum())[offsets])))

    def state(self) -> NamedArrays:
        seen, step, explorer = self._record
        return {"seen": seen, "step": step} | explorer._asdict()

    def restore(self, state: NamedArrays) -> None:
        for name, array in self.state().items():
            array[...] = state[name]
