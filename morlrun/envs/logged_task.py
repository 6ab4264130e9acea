"""The task that a log's counts describe."""

from typing import NamedTuple, Self

import numpy as np

from morlrun.arrays import BoolArray, FloatArray, IntArray, NamedArrays, prefixed, section
from morlrun.envs.model import text_array, text_of
from morlrun.envs.named import UNNAMED, NamedTask, Names


class Counts(NamedTuple):
    """The distinct outcomes of some episodes, in order of state and action."""

    state: IntArray
    action: IntArray
    next_state: IntArray
    terminal: BoolArray
    reward: FloatArray  # [outcomes, objectives]
    seen: IntArray
    starts: IntArray  # [states]: the episodes that began there

    def tries(self, n_actions: int) -> FloatArray:
        """`[states, actions]`."""
        pair, size = self.state * n_actions + self.action, len(self.starts) * n_actions
        return np.bincount(pair, self.seen, size).reshape(-1, n_actions).astype(np.float64)


class LogSummary(NamedTuple):
    """All that is kept of a log. Its rows, their order and the episodes' ids are not here."""

    names: Names
    fitted: Counts
    held_out: Counts
    behaviour: FloatArray  # [episodes, objectives]: the logged returns, sorted
    horizon: int
    notes: tuple[str, ...]

    def arrays(self) -> NamedArrays:
        return {
            **self.names.arrays(),
            **prefixed("fitted", self.fitted._asdict()),
            **prefixed("held_out", self.held_out._asdict()),
            "behaviour": self.behaviour,
            "horizon": np.array([self.horizon]),
            "notes": text_array(self.notes),
        }

    @classmethod
    def load(cls, arrays: NamedArrays) -> Self:
        return cls(
            Names.load(arrays),
            Counts(**section("fitted", arrays)),
            Counts(**section("held_out", arrays)),
            arrays["behaviour"],
            int(arrays["horizon"][0]),
            tuple(text_of(arrays["notes"])),
        )


class LoggedTask(NamedTask):
    """The frequencies of the fitted episodes, with `caution` more tries of each action that failed.

    A failed try stays in its state and pays each objective's worst reward. It hardly changes an
    action that was tried often, and halves what one lucky try promises. An action that was never
    tried is not offered. A state without tries offers one, its most logged, which always fails.
    """

    def __init__(self, summary: LogSummary, gamma: float, caution: float) -> None:
        self.summary, fitted = summary, summary.fitted
        codes = summary.names.action_codes.copy()
        tries, held_out = (part.tries(codes.shape[1]) for part in (fitted, summary.held_out))
        failures = caution * (tries > 0)
        untried = np.flatnonzero(~tries.any(axis=1))
        failures[untried, held_out[untried].argmax(axis=1)] = 1
        named = codes != UNNAMED
        codes[~named.any(axis=1), 0] = np.bincount(codes[named], (tries + held_out)[named]).argmax()

        failing_state, failing_action = failures.nonzero()
        state = np.append(fitted.state, failing_state)
        action = np.append(fitted.action, failing_action)
        weight = np.append(fitted.seen, failures[failures > 0])
        worst = np.tile(fitted.reward.min(axis=0, initial=0), (len(failing_state), 1))
        super().__init__(
            summary.names._replace(action_codes=codes),
            state=state,
            action=action,
            next_state=np.append(fitted.next_state, failing_state),
            probability=weight / (tries + failures)[state, action],
            reward=np.vstack([fitted.reward, worst]),
            terminal=np.append(fitted.terminal, np.zeros(len(worst), np.bool_)),
            starts=np.flatnonzero(fitted.starts),
            start_probability=fitted.starts[fitted.starts > 0],
            horizon=summary.horizon,
            gamma=gamma,
        )
        self.notes = summary.notes

    def without_caution(self) -> "LoggedTask":
        """The plain frequencies. The same policies can act in it."""
        return LoggedTask(self.summary, self.gamma, 0.0)
