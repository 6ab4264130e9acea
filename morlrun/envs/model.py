"""The array model that every tabular task shares."""

import json
from collections.abc import Sequence
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from morlrun.arrays import AnyArray, BoolArray, FloatArray, IntArray, NamedArrays
from morlrun.envs.base import Capability, Environment, Episodes, Features, Split, Task
from morlrun.envs.transitions import Transitions
from morlrun.errors import UserError
from morlrun.limits import MAX_OBJECTIVES, MAX_OUTCOMES, require_memory
from morlrun.welfare.base import Welfare

PROBABILITY_TOLERANCE = 1e-6
_TABULAR = frozenset({Capability.MODEL, Capability.FINITE_STATES})


class Menu(NamedTuple):
    """A task that amounts to choosing `picks` rows of `rewards`, with repetition."""

    rewards: FloatArray  # [options, objectives]
    picks: int


def require_model_fits(outcomes: int, objectives: int, mend: str) -> None:
    """Refuse a model past the stated limits, before its arrays are built."""
    if objectives > MAX_OBJECTIVES:
        raise UserError(f"{objectives} objectives is past the limit of {MAX_OBJECTIVES}; {mend}")
    if outcomes > MAX_OUTCOMES:
        raise UserError(f"{outcomes:,} transitions is past the limit of {MAX_OUTCOMES:,}; {mend}")
    require_memory(outcomes * (24 * objectives + 100), f"a task of {outcomes:,} transitions", mend)


class TabularTask(Task):
    """A finite task, from one entry for each outcome of each legal (state, action), in any order.

    A state without outcomes is terminal. `factors` `[states, parts]` optionally describes each
    state by small integers (a row, a column, ...), which networks generalise over.
    `n_states` is needed only where the last states appear in no outcome.
    """

    offers = _TABULAR
    menu: Menu | None = None

    def __init__(
        self,
        *,
        objectives: Sequence[str],
        state: ArrayLike,
        action: ArrayLike,
        next_state: ArrayLike,
        reward: ArrayLike,
        starts: ArrayLike,
        horizon: int,
        gamma: float,
        probability: ArrayLike = 1.0,
        terminal: ArrayLike = False,
        start_probability: ArrayLike | None = None,
        factors: ArrayLike | None = None,
        n_states: int = 0,
    ) -> None:
        source, action, target = (np.asarray(a, np.int64) for a in (state, action, next_state))
        self.objectives, self.horizon, self.gamma = tuple(objectives), horizon, gamma
        self.starts: IntArray = np.atleast_1d(np.asarray(starts, np.int64))
        given = np.ones(len(self.starts)) if start_probability is None else start_probability
        odds = np.asarray(given, np.float64)
        self.start_probability: FloatArray = odds / odds.sum()
        self.n_states: int = max(
            n_states, *(int(a.max()) + 1 for a in (source, target, self.starts))
        )
        self.n_actions = int(action.max()) + 1
        n_pairs = self.n_states * self.n_actions
        require_model_fits(max(n_pairs, len(source)), len(objectives), "use a smaller task")

        chance = np.broadcast_to(np.asarray(probability, np.float64), source.shape)
        pair = source * self.n_actions + action
        order = np.argsort(pair, kind="stable")
        order = order[chance[order] != 0]
        pair, chance, target = pair[order], chance[order], target[order]
        counts = np.bincount(pair, minlength=n_pairs)
        totals = np.bincount(pair, chance, minlength=n_pairs).astype(np.float64)
        self.mask: BoolArray = (counts > 0).reshape(self.n_states, self.n_actions)
        acting = self.mask.sum(axis=1) > 0
        ends = np.broadcast_to(np.asarray(terminal, np.bool_), source.shape)[order]
        self.transitions = Transitions(
            offsets=np.concatenate(([0], np.cumsum(counts))),
            next_state=target.astype(np.int32),
            probability=chance / totals[pair],
            reward=np.asarray(reward, np.float64).reshape(len(source), len(objectives))[order],
            terminal=ends | ~acting[target],
        )
        self._validate(totals, acting)

        largest = np.abs(self.transitions.reward).max(axis=0)
        self.reward_scale = np.where(largest > 0, largest, 1.0)
        parts = np.arange(self.n_states)[:, None] if factors is None else np.asarray(factors)
        sizes = parts.max(axis=0) + 1
        self._codes: IntArray = parts + (np.cumsum(sizes) - sizes)
        self.n_codes = int(sizes.sum())

    def _validate(self, totals: FloatArray, acting: BoolArray) -> None:
        """Compiled loops trust these arrays, so a user's own task is checked here."""
        transitions = self.transitions
        wrong = self.mask.ravel() & ~(np.abs(totals - 1) <= PROBABILITY_TOLERANCE)
        if wrong.any():
            state, action = divmod(int(wrong.argmax()), self.n_actions)
            raise UserError(
                f"the probabilities of state {state}, action {action} sum to "
                f"{totals[wrong.argmax()]:g}; they must sum to 1"
            )
        if min(transitions.next_state.min(), transitions.probability.min(), self.starts.min()) < 0:
            raise UserError("a state number or a probability is negative; use values from 0")
        if not np.isfinite(transitions.reward).all():
            raise UserError("a reward is NaN or infinite; every reward must be a finite number")
        if not acting[self.starts].all():
            raise UserError("a start state has no actions; start where the agent can act")

    @cached_property
    def deterministic(self) -> bool:
        """Whether every action has one outcome. The start may still be random."""
        return len(self.transitions.next_state) == int(self.mask.sum())

    @property
    def certain(self) -> bool:
        """Whether no chance is involved at all."""
        return self.deterministic and len(self.starts) == 1

    def start(self, count: int, rng: np.random.Generator, split: Split = "train") -> Episodes:
        from morlrun.envs.stepping import TabularEpisodes

        def draw_starts(count: int) -> IntArray:
            return rng.choice(self.starts, count, p=self.start_probability)

        return TabularEpisodes(self.transitions, self.mask, draw_starts, count, rng)

    def features(self, observation: AnyArray, mask: BoolArray) -> Features:
        return Features(self._codes[observation], np.empty((len(mask), 0), np.float32), mask)

    def check(self, welfare: Welfare) -> None:
        unpaid = self.transitions.reward.max(axis=0) <= 0
        if welfare.clips and unpaid.any() and welfare.value(~unpaid) == 0:
            raise UserError(
                f"objective '{self.objectives[unpaid.argmax()]}' never pays a positive reward, so "
                "this welfare is 0 for every policy; make its rewards positive or use welfare=ggf"
            )


class TabularEnvironment(Environment):
    """An environment whose `build` returns a `TabularTask`."""

    offers: ClassVar[frozenset[Capability]] = _TABULAR

    def model_arrays(self, task: TabularTask) -> NamedArrays | None:
        """What a run stores so that it loads without its input file; None if it needs none."""
        return None

    def restore(self, arrays: NamedArrays) -> TabularTask:
        """The task that `model_arrays` came from."""
        raise NotImplementedError


def text_array(value: Any) -> AnyArray:
    """Names or notes as JSON, which can be stored among arrays."""
    return np.frombuffer(json.dumps(value).encode(), np.uint8)


def text_of(array: AnyArray) -> Any:
    return json.loads(array.tobytes())
