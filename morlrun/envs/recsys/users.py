"""What users are offered, how they answer, and how sure a model can be of it."""

import numpy as np

from morlrun.arrays import BoolArray, IntArray
from morlrun.envs.recsys.cohort import Cohort
from morlrun.recommend.posterior import Calibration, fit_probit
from morlrun.recommend.shortlist import Offer

_CALIBRATION_ANSWERS = 30_000


class Users:
    """One kind of feedback on a cohort. `answers` is the only way to a hidden rating."""

    def __init__(self, cohort: Cohort, simulated: bool, liked_from: float, above: float) -> None:
        self._cohort, self._simulated = cohort, simulated
        self._liked_from, self._above = liked_from, cohort.standardised(above)
        data, lists = cohort.data, cohort.lists()
        rows = lists.recent
        self.history: IntArray = np.where(rows >= 0, data.item[rows], -1)
        """`[users, history]`: the items known from the start, oldest first; -1 pads."""
        self.liked: BoolArray = (rows >= 0) & (cohort.rating[rows] >= liked_from)
        self.offer = Offer(lists.first[:-1], cohort.n_candidates, lists.item)
        if simulated:
            count = (cohort.n_candidates > 0) * data.n_items
            self.offer = Offer(np.zeros_like(count), count, np.arange(data.n_items, dtype=np.int32))

    def legal(self, users: IntArray, n_actions: int) -> BoolArray:
        """The actions `[episodes, actions]` at the start."""
        mask: BoolArray = np.arange(n_actions) < self.offer.size[users, None]
        if self._simulated:
            episode, place = np.nonzero(self.history[users] >= 0)
            mask[episode, self.history[users[episode], place]] = False
        return mask

    def items(self, users: IntArray, actions: IntArray) -> IntArray:
        """The item behind each action. An illegal action gives an arbitrary item."""
        return self.offer.item.take(self.offer.first[users] + actions, mode="clip")

    def answers(self, users: IntArray, actions: IntArray) -> BoolArray:
        if self._simulated:
            tastes, items = self._cohort.simulator()
            return np.asarray(
                np.einsum("...k,...k->...", tastes[users], items[actions]) > self._above
            )
        ratings = self._cohort.lists().rating
        return np.asarray(
            ratings.take(self.offer.first[users] + actions, mode="clip") >= self._liked_from
        )

    def calibrate(self, rng: np.random.Generator) -> Calibration:
        """Fit the model's chances to a sample of the training users' answers."""
        users = rng.choice(self._cohort.players["train"], _CALIBRATION_ANSWERS)
        actions = rng.integers(self.offer.size[users])
        predicted = self._cohort.taste().predict(users, self.items(users, actions))
        return fit_probit(*predicted, self.answers(users, actions))
