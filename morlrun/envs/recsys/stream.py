"""A stream of users, each given a slate. Every group is an objective, paid 1 for an acceptance.

An observation is that of the present user's own episode (see `task.py`), and then its shortlist:
the actions, their chances and their deviations, the last two in millionths. So it holds all that
the stock means for the next choice.
"""

import numpy as np

from morlrun.arrays import AnyArray, FloatArray, IntArray
from morlrun.envs.base import Episodes, Split
from morlrun.envs.recsys.scoring import Progress
from morlrun.envs.recsys.task import Likeliest, RecsysTask, require_legal
from morlrun.limits import require_memory
from morlrun.recommender.shortlist import Shortlister

_ORDERS = {"train": 16, "validation": 4, "test": 16}
_MILLION = 1_000_000


class StreamTask(RecsysTask):
    """It shares the users, the model and the groups of `each`, which is one user's task."""

    is_stream = True

    def __init__(self, each: RecsysTask, arrivals: int, stock: int | None) -> None:
        vars(self).update(vars(each))
        self.each, self.arrivals, self.stock = each, arrivals, stock
        self.horizon, self.is_catalogue = arrivals * each.horizon, each.is_catalogue
        self.reward_scale = np.ones(len(self.objectives))
        needed = 30 * _ORDERS["test"] * self.horizon
        require_memory(needed, f"a stream of {arrivals:,} users", "lower env.users or slate")

    def population(self, split: Split) -> int:
        """The same users arrive in each episode, so a few orders of them are enough."""
        return _ORDERS[split]

    def start(
        self, count: int, rng: np.random.Generator, split: Split = "train"
    ) -> "StreamEpisodes":
        if self.is_catalogue:
            everyone = np.arange(self.each.population(split))
            return StreamEpisodes(self, np.resize(everyone, (count, self.arrivals)))
        players = self.cohort.players[split]
        rounds = range(-(-self.arrivals // len(players)))
        orders = [np.concatenate([rng.permutation(players) for _ in rounds]) for _ in range(count)]
        return StreamEpisodes(self, np.array(orders)[:, : self.arrivals])

    def gains(self, progress: Progress, items: IntArray) -> FloatArray:
        return np.asarray(np.eye(len(self.objectives))[self.scoring.groups.of_item[items]])

    def item_vectors(self, users: IntArray, items: IntArray) -> FloatArray:
        return self.each.item_vectors(users, items)

    def likeliest(self, observation: AnyArray, among: Shortlister | None = None) -> Likeliest:
        actions, *numbers = np.hsplit(observation[:, 1 + 2 * self.each.horizon :], 3)
        chance, posterior_std = (part.astype(np.float32) / _MILLION for part in numbers)
        return actions, chance, posterior_std


class StreamEpisodes(Episodes):
    """A user for whom nothing is in stock gets action 0, which shows nothing."""

    def __init__(self, task: StreamTask, order: IntArray) -> None:
        self._task, self._order, self._t = task, order, 0
        self._episode = np.arange(len(order))
        self._actions = np.full((len(order), task.horizon), -1, np.int32)
        self._accepted = np.zeros(self._actions.shape, np.bool_)
        self._sold = np.zeros((len(order), len(task.popularity) if task.stock else 0), np.int32)
        self.terminated = self.finished = np.zeros(len(order), np.bool_)
        self._arrive()
        self._offer()

    def _arrive(self) -> None:
        task, slate = self._task, self._task.each.horizon
        self._users = users = self._order[:, self._t // slate]
        self._own = np.full((len(users), 1 + 2 * slate), -1, np.int32)
        self._own[:, 0] = users
        self._legal, self._among = task.users().legal(users, task.n_actions), None
        if task.stock:
            width = task.users().offer.size[users].max()
            items = task.users().items(users[:, None], np.arange(width))
            self._legal[:, :width] &= np.take_along_axis(self._sold, items, axis=1) < task.stock
            self._among = task.shortlister().narrowed(users, self._legal)

    def _offer(self) -> None:
        actions, *numbers = self._task.each.likeliest(self._own, self._among)
        millionths = [np.rint(_MILLION * part).astype(np.int32) for part in numbers]
        self.observation = np.hstack([self._own, actions, *millionths])
        self.mask = self._legal.copy()
        self.mask[:, 0] |= ~self._legal.any(axis=1)

    def step(self, actions: IntArray) -> FloatArray:
        task, episode, slate = self._task, self._episode, self._task.each.horizon
        rewards = np.zeros((len(episode), len(task.objectives)))
        if self._t == task.horizon:
            return rewards
        require_legal(actions, self.mask)
        shown, items = self._legal[episode, actions], task.users().items(self._users, actions)
        accepted = shown & task.each.respond(self._users, actions)
        rewards[episode, task.scoring.groups.of_item[items]] = accepted
        if task.stock:
            self._sold[episode, items] += accepted

        place = 1 + self._t % slate
        self._own[:, place] = self._actions[:, self._t] = np.where(shown, actions, -1)
        self._own[:, place + slate] = self._accepted[:, self._t] = accepted
        self._legal[episode, actions] = False
        self._t += 1
        if self._t == task.horizon:
            self.terminated = self.finished = np.ones(len(episode), np.bool_)
        elif place == slate:
            self._arrive()
        self._offer()
        return rewards

    def slates(self) -> IntArray:
        """The actions `[episodes * arrivals, slate]` so far; -1 where nothing was shown."""
        return self._actions.reshape(-1, self._task.each.horizon)

    def metrics(self) -> dict[str, float]:
        task = self._task
        users = np.repeat(self._order, task.each.horizon, axis=1)
        items = task.users().items(users, self._actions)
        return task.scoring.metrics(
            task.scoring.progress(items, self._actions >= 0, self._accepted)
        )
