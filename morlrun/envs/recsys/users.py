"""What users are offered, and how they answer."""

from abc import ABC, abstractmethod

import numpy as np

from morlrun.arrays import BoolArray, IntArray
from morlrun.envs.recsys.cohort import Cohort
from morlrun.envs.recsys.ratings import Thresholds
from morlrun.recommender.shortlist import Offer


class Users(ABC):
    """One kind of feedback. `answers` is the only way to a hidden rating."""

    offer: Offer
    history: IntArray
    """`[users, history]`: the items known from the start, oldest first; -1 pads."""
    liked: BoolArray
    """`[users, history]`: which of them were accepted."""

    def legal(self, users: IntArray, n_actions: int) -> BoolArray:
        """The actions `[episodes, actions]` at the start."""
        return np.asarray(np.arange(n_actions) < self.offer.size[users, None])

    def items(self, users: IntArray, actions: IntArray) -> IntArray:
        """The item behind each action. An illegal action gives an arbitrary item."""
        return self.offer.item.take(self.offer.first[users] + actions, mode="clip")

    @abstractmethod
    def answers(self, users: IntArray, actions: IntArray) -> BoolArray:
        """Whether each user would accept each action's item."""


def whole_catalogue(offered: BoolArray, n_items: int) -> Offer:
    """An action is an item's number, for the users that are `offered` anything."""
    count = offered * n_items
    return Offer(np.zeros_like(count), count, np.arange(n_items, dtype=np.int32))


class LoggedUsers(Users):
    """They are offered the items that they went on to rate, and answer with those ratings."""

    def __init__(self, cohort: Cohort, thresholds: Thresholds) -> None:
        self._cohort, self._thresholds = cohort, thresholds
        lists = cohort.lists()
        rows = lists.recent
        self.history = np.where(rows >= 0, cohort.data.item[rows], -1)
        self.liked = (rows >= 0) & (cohort.rating[rows] >= thresholds.accept_from)
        self.offer = Offer(lists.first[:-1], cohort.n_candidates, lists.item)

    def answers(self, users: IntArray, actions: IntArray) -> BoolArray:
        ratings = self._cohort.lists().rating.take(self.offer.first[users] + actions, mode="clip")
        return np.asarray(ratings >= self._thresholds.accept_from)


class SimulatedUsers(LoggedUsers):
    """They are offered all but their history, and a factorisation answers for them."""

    def __init__(self, cohort: Cohort, thresholds: Thresholds) -> None:
        super().__init__(cohort, thresholds)
        self.offer = whole_catalogue(cohort.n_candidates > 0, cohort.data.n_items)
        self._above = cohort.standardised(thresholds.simulated_above)

    def legal(self, users: IntArray, n_actions: int) -> BoolArray:
        mask = super().legal(users, n_actions)
        episode, place = np.nonzero(self.history[users] >= 0)
        mask[episode, self.history[users[episode], place]] = False
        return mask

    def answers(self, users: IntArray, actions: IntArray) -> BoolArray:
        tastes, items = self._cohort.simulator()
        return np.asarray(np.einsum("...k,...k->...", tastes[users], items[actions]) > self._above)
