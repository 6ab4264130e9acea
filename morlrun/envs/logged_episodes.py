"""A CSV file of logged episodes, put in order, checked and counted."""

from pathlib import Path

import numpy as np

from morlrun.arrays import BoolArray, FloatArray, IntArray
from morlrun.envs.count_model import CountModel, Outcomes, TaskSpec
from morlrun.envs.logged_task import Counts, LogSummary
from morlrun.envs.model import require_model_fits
from morlrun.envs.named import TransitionFile
from morlrun.envs.transition_rows import TransitionRows
from morlrun.errors import UserError
from morlrun.readers.csv_layout import loosely
from morlrun.readers.csv_table import shown

_STEP_COLUMNS = ("t", "step")
_TERMINAL_COLUMNS = ("terminal", "terminated")
_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_FEW_TRIES = 5
_LONGEST = 100_000
_MOST_RETURNS = 20_000
_ROWS_AT_ONCE = 1 << 18


class LoggedEpisodes:
    """The rows of each episode lie together, from `first` to `last`, in the order of its steps."""

    def __init__(
        self,
        path: Path,
        settings: TransitionFile,
        episode_column: str,
        step_column: str | None,
        terminal_column: str | None,
    ) -> None:
        named = {"step_column": step_column, "terminal_column": terminal_column}
        further = {"episode_column": episode_column} | {k: v for k, v in named.items() if v}
        usual = (*_STEP_COLUMNS, *_TERMINAL_COLUMNS)
        self._rows = rows = TransitionRows(path, settings, further, optional=usual)
        table, self._path = rows.table, path
        self._check_spelling(settings.action_column)
        episode = table.labels(episode_column).codes
        if episode.max() == 0:
            raise UserError(
                f"{path} holds one episode, and scoring needs others than those that fit the "
                f"model; cut it into episodes, such as days, in the column {shown(episode_column)}"
            )
        step_column = step_column or next((c for c in _STEP_COLUMNS if c in table), None)
        self._order = self._ordered(episode, step_column)
        # Most logs are in order already, and a slice copies nothing.
        order = slice(None) if (self._order[1:] > self._order[:-1]).all() else self._order
        self.state, self.action = rows.state[order], rows.action[order]
        self.next_state, self.reward = rows.next_state[order], rows.reward[order]
        self.length = np.bincount(episode)
        self.last = np.cumsum(self.length) - 1
        self.first = self.last + 1 - self.length
        self._check_continuity(settings.state_column)
        flags = terminal_column or next((c for c in _TERMINAL_COLUMNS if c in table), None)
        self.terminal = self._flagged(flags) if flags else self._entering_final_states()

    def _check_spelling(self, action_column: str) -> None:
        rows = self._rows
        for first, other in rows.states.lookalikes():
            raise rows.misspelt_state(other, first)
        for first, other in rows.actions.lookalikes():
            problem = f"is also written {shown(rows.actions.names[first])}; spell it in one way"
            row = (rows.actions.codes == other).argmax()
            raise rows.table.cell_error(row, action_column, problem)

    def _ordered(self, episode: IntArray, step_column: str | None) -> IntArray:
        order = np.argsort(episode, kind="stable")
        if step_column is None:
            return order
        step = self._rows.table.seconds(step_column)
        within = np.diff(episode[order]) == 0
        if (np.diff(step[order])[within] < 0).any():
            order = np.lexsort((step, episode))
        repeats = within & (np.diff(step[order]) == 0)
        if repeats.any():
            problem = "comes twice in its episode; remove the copy, or give each episode its own id"
            raise self._rows.table.cell_error(order[repeats.argmax() + 1], step_column, problem)
        return order

    def _check_continuity(self, state_column: str) -> None:
        jumps = self.state[1:] != self.next_state[:-1]
        jumps[self.last[:-1]] = False
        if jumps.any():
            reached = self._rows.names.states[self.next_state[jumps.argmax()]]
            raise self._rows.table.cell_error(
                self._order[jumps.argmax() + 1],
                state_column,
                f"follows a step that led to {shown(reached)}; add the missing rows, start a new "
                "episode there, or name the column that orders the rows with step_column",
            )

    def _flagged(self, column: str) -> BoolArray:
        table = self._rows.table
        labels = table.labels(column)
        codes, words = labels.codes, labels.names
        for code, word in enumerate(words):
            if loosely(word) not in _TRUTH:
                raise table.cell_error((codes == code).argmax(), column, "must be true or false")
        terminal: BoolArray = np.array([_TRUTH[loosely(word)] for word in words])[
            codes[self._order]
        ]
        early = terminal.copy()
        early[self.last] = False
        if early.any():
            problem = "ends an episode that has later rows; give those an episode of their own"
            raise table.cell_error(self._order[early.argmax()], column, problem)
        return terminal

    def _entering_final_states(self) -> BoolArray:
        """A state is final if no one acted in it, and an episode stopped there with time left."""
        final = np.zeros(len(self._rows.names.states), np.bool_)
        final[self.next_state[self.last[self.length < self.length.max()]]] = True
        final[: self._rows.n_acting] = False
        return final[self.next_state]

    def summary(
        self, horizon: int | None, gamma: float, held_out: float, rng: np.random.Generator
    ) -> LogSummary:
        """`held_out` is the share of the episodes that do not fit the model."""
        names, count = self._rows.names, len(self.length)
        horizon = horizon or int(self.length.max())
        if horizon > _LONGEST and horizon == self.length.max():
            raise UserError(f"{self._path} has an episode of {horizon:,} steps; give a horizon")
        require_model_fits(names.action_codes.size, len(names.objectives), "merge some states")
        scoring = rng.permutation(count) < min(max(round(held_out * count), 1), count - 1)
        spec = TaskSpec(
            tuple(names.objectives),
            names.action_codes.shape[1],
            horizon,
            gamma,
            np.zeros(len(names.objectives)),
        )
        fitted, scored = (self._count(spec, episodes) for episodes in (~scoring, scoring))
        cut = (self.length < horizon) & ~self.terminal[self.last]
        returns = self._returns(rng.permutation(count)[:_MOST_RETURNS], horizon, gamma, rng)
        notes = self._notes(fitted, int(cut.sum()), horizon)
        return LogSummary(names, fitted, scored, returns[np.lexsort(returns.T)], horizon, notes)

    def _count(self, spec: TaskSpec, episodes: BoolArray) -> Counts:
        n_states = len(self._rows.names.states)
        model = CountModel(spec)
        model.reserve(n_states)
        chosen = np.flatnonzero(np.repeat(episodes, self.length))
        for rows in np.split(chosen, range(_ROWS_AT_ONCE, len(chosen), _ROWS_AT_ONCE)):
            # An end keeps its state's name by being counted as a second copy of that state.
            reached = self.next_state[rows] + n_states * self.terminal[rows]
            state, action = self.state[rows].astype(np.int64), self.action[rows].astype(np.int64)
            model.record(state, action, reached, self.reward.take(rows, axis=0))
        pair, reached, seen, _, reward = Outcomes._make(
            a[1 : model.n_outcomes] for a in model.outcomes
        )
        order = np.lexsort((*reward.T, reached, pair))
        state, action = np.divmod(pair[order], spec.n_actions)
        terminal, next_state = np.divmod(reached[order], n_states)
        starts = np.bincount(self.state[self.first[episodes]], minlength=n_states)
        return Counts(state, action, next_state, terminal > 0, reward[order], seen[order], starts)

    def _returns(
        self, episodes: IntArray, horizon: int, gamma: float, rng: np.random.Generator
    ) -> FloatArray:
        """`[episodes, objectives]`. One that was cut short goes on with steps drawn from those
        logged in its state, so that the behaviour is scored over the same horizon as a policy.
        """
        returns = np.zeros((len(episodes), self.reward.shape[1]))
        live, row = np.arange(len(episodes)), self.first[episodes]
        visits = np.bincount(self.state, minlength=len(self._rows.names.states))
        ends, by_state = np.cumsum(visits), None
        for t in range(horizon):
            returns[live] += gamma**t * self.reward[row]
            goes_on = ~self.terminal[row] & (visits[self.next_state[row]] > 0)
            live, row = live[goes_on], row[goes_on]
            if t + 1 == horizon or not len(live):
                break
            cut = self.length[episodes[live]] <= t + 1
            reached, row = self.next_state[row[cut]], row + 1
            if cut.any():
                by_state = np.argsort(self.state, kind="stable") if by_state is None else by_state
                row[cut] = by_state[ends[reached] - 1 - rng.integers(visits[reached])]
        return returns

    def _notes(self, fitted: Counts, cut: int, horizon: int) -> tuple[str, ...]:
        names, count = self._rows.names, len(self.length)
        tries = fitted.tries(names.action_codes.shape[1])
        logged = np.count_nonzero(names.action_codes >= 0)
        notes = [
            f"the log has {count:,} episodes and {len(self.state):,} steps; "
            f"{fitted.starts.sum():,} episodes fit the model, and the others score the policy",
            "the log says nothing of actions that were never taken, so the policy avoids them",
        ]
        if thin := logged - np.count_nonzero(tries >= _FEW_TRIES):
            notes.append(
                f"of {logged:,} logged pairs of state and action, {thin:,} have under {_FEW_TRIES} "
                f"fitted tries, and {logged - np.count_nonzero(tries):,} of those have none"
            )
        if cut:
            notes.append(
                f"{cut:,} episodes stop before step {horizon:,} and are read as cut short; if the "
                "task ended there, add a column `terminal` that says so, or lower the horizon"
            )
        final = np.bincount(self.next_state[self.terminal], minlength=len(tries)) > 0
        untried = ~tries.any(axis=1)
        listed = {
            "terminal states": untried & final,
            "states where the fitted episodes never acted, so that the policy takes the most "
            "logged action": untried & ~final,
        }
        chosen = {
            what: [names.states[s] for s in np.flatnonzero(at)] for what, at in listed.items()
        }
        return (*notes, *self._rows.notes(chosen))
