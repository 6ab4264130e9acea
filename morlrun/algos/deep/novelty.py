"""How often each action was tried in each state, counted by hashing (Tang et al., 2017)."""

import numpy as np

from morlrun.algos.deep.encoder import ObservationEncoder, States
from morlrun.algos.deep.experience import Rollout
from morlrun.algos.deep.replay import Replay, StepReplay
from morlrun.arrays import BoolArray, FloatArray, IntArray, NamedArrays, prefixed, section

RARE_SHARE = 0.75  # of a batch
POOL = 16
LEAST_ERROR, NEW_ERROR = 0.003, 0.03  # in largest rewards
ALWAYS_KEPT = 3  # tries of an action in a state; try n is then kept with chance 3 / n
COUNTER_BITS = 21
NOVELTY_DISCOUNT = 0.95
JITTER = 0.04  # less than a step of that discount
CELLS_A_UNIT = 4  # continuous features, which are of about unit size, are rounded to this grid


class Novelty:
    """An action tried n times has the bonus 1 / sqrt(1 + n).

    A table also learns the best discounted bonus that lies beyond each action. It starts from 1 and
    is updated at every step, so that following it leads to the nearest little-tried action.
    """

    def __init__(self, encoder: ObservationEncoder) -> None:
        self._task = encoder.task
        self.counts = np.zeros(1 << COUNTER_BITS, np.int32)
        self.depleted = np.zeros(1 << COUNTER_BITS, np.float32)
        """1 less that value, so that untouched memory stands for "unexplored"."""
        width = self._cells(encoder.example).shape[1]
        odd = np.random.default_rng(0).integers(2**63, size=width + 1, dtype=np.uint64) * 2 + 1
        self._multipliers, self._mixer = odd[:-1], odd[-1]
        self._candidates = np.arange(encoder.n_candidates)

    def _cells(self, states: States) -> IntArray:
        if states.observation.dtype.kind != "f":
            return states.observation.reshape(len(states.t), -1)
        features = self._task.features(states.observation, states.mask)
        return np.hstack(
            [features.codes, np.rint(CELLS_A_UNIT * features.context).astype(np.int64)]
        )

    def counters(self, states: States) -> IntArray:
        """Where the counts `[states, candidates]` lie."""
        hashed = self._cells(states).astype(np.uint64) @ self._multipliers * self._mixer
        first = (hashed >> np.uint64(64 - COUNTER_BITS)).astype(np.int64)
        return np.asarray((first[:, None] + self._candidates) % len(self.counts))

    def _worth(self, counters: IntArray) -> FloatArray:
        """An action's own bonus, or what lies beyond it. Neither ever rises with more tries."""
        return np.maximum(1 / np.sqrt(1 + self.counts[counters]), 1 - self.depleted[counters])

    def most_novel(self, counters: IntArray, mask: BoolArray, rng: np.random.Generator) -> IntArray:
        # Jittered, so that episodes in the same state do not all take the same action.
        worth = self._worth(counters) * rng.uniform(1, 1 + JITTER, counters.shape)
        return np.asarray((worth * mask).argmax(axis=1))

    def back_up(self, tried: IntArray, reached: IntArray, mask: BoolArray) -> None:
        """The counters `tried` led to the counters `reached`, whose mask is empty at an end."""
        self.depleted[tried] = 1 - NOVELTY_DISCOUNT * (self._worth(reached) * mask).max(axis=1)

    def sweep(self, rollout: Rollout) -> IntArray:
        """Back up whole episodes from their ends. Returns the counters of `rollout.steps()`."""
        shape = (-1, len(rollout.length), len(self._candidates))
        counters = self.counters(rollout.states).reshape(shape)
        masks = rollout.inputs.mask.cpu().numpy().reshape(shape).copy()
        masks[rollout.length[rollout.ended], rollout.ended] = False
        tried = np.take_along_axis(counters[:-1], rollout.candidate[..., None], axis=2)[..., 0]
        for t in reversed(range(len(tried))):
            live = t < rollout.length
            self.back_up(tried[t, live], counters[t + 1, live], masks[t + 1, live])
        return tried[rollout.steps()]


class _PrioritisedReplay(Replay):
    """Draws by the last TD error of each step's state and action (Schaul et al., 2016).

    The error is not the step's own, which would make lucky outcomes look too likely.
    """

    def __init__(self, capacity: int) -> None:
        super().__init__(capacity)
        self.errors = np.zeros(1 << COUNTER_BITS, np.float32)

    def sample(self, count: int, rng: np.random.Generator) -> NamedArrays:
        # A weighted draw from an even one costs the same however large the replay is.
        pool = rng.integers(len(self), size=POOL * count)
        odds = np.cumsum(self.errors[self._columns["counter"][pool]] + LEAST_ERROR)
        places = pool[np.searchsorted(odds, odds[-1] * rng.random(count))]
        return {name: column.take(places, axis=0) for name, column in self._columns.items()}


class RareFirstReplay(StepReplay):
    """Draws most of a batch from a second replay, which keeps few steps of a well-tried action."""

    def __init__(
        self, capacity: int, encoder: ObservationEncoder, discount: float, rehearsal: float
    ) -> None:
        super().__init__(capacity, encoder, discount, rehearsal)
        self.novelty, self._rare = Novelty(encoder), _PrioritisedReplay(capacity)

    def record_rare_first(
        self, rollout: Rollout, reward: FloatArray, rng: np.random.Generator
    ) -> None:
        self._tried = self.novelty.sweep(rollout)
        self._kept = rng.random(len(reward)) * self.novelty.counts[self._tried] < ALWAYS_KEPT
        # Until it is replayed, a new step's error is taken to be about its reward.
        new = self._tried[self._kept]
        np.maximum.at(self._rare.errors, new, NEW_ERROR + np.abs(reward[self._kept]).max(axis=1))
        self.record(rollout, reward)

    def add(self, rows: NamedArrays) -> None:
        super().add(rows)
        rows = rows | {"counter": self._tried}
        self._rare.add({name: column[self._kept] for name, column in rows.items()})

    def sample(self, count: int, rng: np.random.Generator) -> NamedArrays:
        rare = self._rare.sample(int(RARE_SHARE * count), rng) if len(self._rare) else None
        self._drawn = np.empty(0, np.int64) if rare is None else rare["counter"]
        rest = super().sample(count - len(self._drawn), rng)
        return {name: np.concatenate([rare[name], rest[name]]) for name in rest} if rare else rest

    def note_errors(self, errors: FloatArray) -> None:
        """The TD errors of the last batch."""
        self._rare.errors[self._drawn] = errors[: len(self._drawn)]

    def _tables(self) -> NamedArrays:
        counts, depleted = self.novelty.counts, self.novelty.depleted
        return {"counts": counts, "depleted": depleted, "errors": self._rare.errors}

    def arrays(self) -> NamedArrays:
        tables = {name: table.copy() for name, table in self._tables().items()}
        return super().arrays() | prefixed("rare", self._rare.arrays()) | tables

    def restore(self, arrays: NamedArrays) -> None:
        super().restore(arrays)
        self._rare.restore(section("rare", arrays))
        for name, table in self._tables().items():
            table[:] = arrays[name]
