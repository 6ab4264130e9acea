"""Small random tasks, drawn by the run's seed, to try defaults on tasks that nobody tuned for."""

from collections.abc import Iterator, Sequence
from typing import Annotated, ClassVar, Literal, NamedTuple

import numpy as np
from pydantic import Field

from morlrun.arrays import IntArray
from morlrun.envs.model import TabularEnvironment, TabularTask, require_model_fits
from morlrun.settings import Discount, Horizon
from morlrun.streams import Stream, random_stream

Family = Literal["loops", "deterministic", "costs", "random_starts", "endings", "forks", "gambles"]

_LARGEST_REWARD = 4
_LARGEST_COST = 2
_PAYING_SHARE = 0.4
_ENDING_SHARE = 0.3
_CHANCES = (0.6, 0.7, 0.8, 0.9)


class _Outcome(NamedTuple):
    state: int
    action: int
    next_state: int
    probability: float
    reward: IntArray
    terminal: bool = False


class Generated(TabularEnvironment):
    """Small random tasks of several families; each seed draws another."""

    seeded: ClassVar[bool] = True

    family: Family
    states: Annotated[int, Field(ge=2, le=100_000)]
    actions: Annotated[int, Field(ge=2, le=100)]
    objectives: Annotated[int, Field(ge=2, le=16)]
    horizon: Horizon
    gamma: Discount

    def labels(self) -> list[str]:
        return ["synthetic tasks"]

    def build(self, seed: int) -> TabularTask:
        most = 2 * self.states * self.actions * (self.objectives + 1)
        require_model_fits(most, self.objectives, "lower states or actions")
        rng = random_stream(seed, Stream.TASK)
        if self.family in ("forks", "gambles"):
            outcomes = list(self._branches(rng))
        else:
            outcomes = list(self._region(range(self.states), range(self.objectives), 1, rng))
        state, action, next_state, probability, reward, terminal = zip(*outcomes, strict=True)
        return TabularTask(
            objectives=[f"group_{number + 1}" for number in range(self.objectives)],
            state=state,
            action=action,
            next_state=next_state,
            probability=probability,
            reward=reward,
            terminal=terminal,
            starts=np.arange(self.states) if self.family == "random_starts" else 0,
            horizon=self.horizon,
            gamma=self.gamma,
        )

    def _region(
        self, states: range, served: Sequence[int], scale: int, rng: np.random.Generator
    ) -> Iterator[_Outcome]:
        """States that lead only to each other, and pay only the `served` objectives.

        One action in each state follows a round trip that pays them all in turn, so a fair
        policy exists. The others lead anywhere and may pay more, which often makes a better one.
        """
        trip = rng.permutation(states).tolist()
        for place, state in enumerate(trip):
            onward = rng.integers(self.actions)
            for action in range(self.actions):
                chance = 1.0 if self.family == "deterministic" else float(rng.choice(_CHANCES))
                reward = np.zeros(self.objectives, np.int64)
                likely, unlikely = rng.choice(trip, 2).tolist()
                if action == onward:
                    likely = trip[(place + 1) % len(trip)]
                    turn = served[place % len(served) :: len(trip)]
                    reward[turn] = rng.integers(2, _LARGEST_REWARD, len(turn))
                elif rng.random() < _PAYING_SHARE:
                    reward[rng.choice(served)] = rng.integers(1, _LARGEST_REWARD + 1)
                if self.family == "costs" and action != onward:
                    reward[rng.choice(served)] -= rng.integers(1, _LARGEST_COST + 1)
                ends = self.family == "endings" and rng.random() < _ENDING_SHARE
                yield _Outcome(state, action, likely, chance, scale * reward)
                yield _Outcome(state, action, unlikely, 1 - chance, 0 * reward, ends)

    def _branches(self, rng: np.random.Generator) -> Iterator[_Outcome]:
        """State 0 chooses a region for good. One serves every objective; each other serves a
        single objective so well that every weighted sum prefers one of those.
        """
        count = self.objectives + 1
        size = max(1, (self.states - 1) // count)
        regions = [range(1 + size * branch, 1 + size * (branch + 1)) for branch in range(count)]
        nothing = np.zeros(self.objectives, np.int64)
        choices = rng.permutation(count).tolist()
        yield _Outcome(0, choices[-1], regions[-1][0], 1.0, nothing)
        yield from self._region(regions[-1], range(self.objectives), 1, rng)
        for objective, region in enumerate(regions[:-1]):
            if self.family == "forks":
                yield _Outcome(0, choices[objective], region[0], 1.0, nothing)
            else:
                # A gamble is fair on average, and unfair in every episode.
                for choice in choices[:-1]:
                    yield _Outcome(0, choice, region[0], 1 / self.objectives, nothing)
            yield from self._region(region, [objective], 2 * self.objectives, rng)
