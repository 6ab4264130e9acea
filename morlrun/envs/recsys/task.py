"""Episodes of recommendations, one user each.

An observation is int32 `[1 + 2 * horizon]`: the user, the action of each step, and each answer
(1 for accepted), with -1 for the steps still to come. An action is a position among the user's
candidates; with simulated feedback, that is the item's number. With `inputs=embeddings` one more
number ends the observation: where the sample of candidates starts, or -1 for all of them.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import numpy as np

from morlrun.arrays import AnyArray, BoolArray, FloatArray, IntArray
from morlrun.envs.base import Episodes, Features, Split, Task
from morlrun.envs.recsys.cohort import Rules, shared_cohort
from morlrun.envs.recsys.embeddings import (
    EMBEDDING,
    SAMPLED_CANDIDATES,
    Embeddings,
    sampled_actions,
)
from morlrun.envs.recsys.features import Centres, Shortlist, features_of
from morlrun.envs.recsys.groups import group_items
from morlrun.envs.recsys.ratings import are_amounts
from morlrun.envs.recsys.scoring import Progress, Scoring
from morlrun.envs.recsys.settings import RecsysSettings
from morlrun.envs.recsys.users import LoggedUsers, SimulatedUsers, Users
from morlrun.errors import UserError
from morlrun.limits import require_memory
from morlrun.recommender.posterior import fit_probit
from morlrun.recommender.shortlist import Shortlister
from morlrun.sharing import Lazy
from morlrun.streams import Stream, random_stream

NOVELTY_BIAS = 2.0  # standard deviations of rating that a wholly unknown item is worth
_CALIBRATION_ANSWERS = 30_000
_ENCODED_NUMBERS = 1 << 23

# Actions, chances of acceptance and posterior deviations, each `[episodes, candidates]`.
Likeliest: TypeAlias = tuple[IntArray, FloatArray, FloatArray]


class RecsysTask(Task):
    offers = RecsysSettings.offers
    gamma = 1.0
    is_stream = False
    is_catalogue = False
    """Whether its episodes are lists: every unseen item is legal, under its own number."""

    def __init__(self, settings: RecsysSettings, seed: int) -> None:
        self.settings, self.horizon = settings, settings.horizon
        if settings.max_candidates < settings.fewest_candidates:
            raise UserError(
                f"max_candidates={settings.max_candidates} is below min_candidates or horizon; "
                f"raise it to {settings.fewest_candidates} or more"
            )
        data = settings.dataset.load()
        if "diversity" in settings.objectives and not data.groupings:
            raise UserError("diversity needs the items' categories; give dataset.items, or drop it")
        self.thresholds = settings.thresholds()
        transform = settings.rating_transform
        rules = Rules(
            settings.history,
            settings.fewest_candidates,
            settings.max_candidates,
            settings.negatives,
            settings.negatives_by == "popularity",
            are_amounts(data) if transform == "auto" else transform == "ranks",
            settings.factors,
        )
        self.cohort = cohort = shared_cohort(data, rules, seed)
        self.notes = cohort.notes
        if rules.ranks_ratings and transform == "auto":
            self.notes += (
                "the ratings have a long tail, like plays or hours, so the model reads their ranks",
            )

        met = cohort.data.item[cohort.is_training_row]
        liked = cohort.rating[cohort.is_training_row] >= self.thresholds.accept_from
        self.popularity: IntArray = np.bincount(met[liked], minlength=data.n_items)
        """`[items]`: how many training users accepted each."""
        raters = np.bincount(met, minlength=data.n_items)
        self._rng = random_stream(seed, Stream.TASK)
        real = raters if cohort.has_ratings else self.popularity
        groups = group_items(data, settings.groups, settings.n_groups, real, self._rng)
        weights = np.asarray(settings.group_weights or [1.0] * len(groups.names))
        if len(weights) != len(groups.names):
            raise UserError(
                f"group_weights has {len(weights)} entries; give one for each of the "
                f"{len(groups.names)} groups: {', '.join(groups.names)}"
            )
        self.scoring = Scoring(groups, weights, cohort.traits, raters, self.horizon)
        self.objectives, self.reward_scale = self.scoring.named_and_scaled(settings.objectives)

        simulated = settings.feedback == "simulated"
        self.n_actions = data.n_items if simulated else int(cohort.n_candidates.max())
        require_memory(
            4 * data.n_users * math.prod(self.pool_shape)
            + 4 * self.population("test") * self.n_actions,
            f"offering {self.n_actions:,} items to each of {data.n_users:,} users",
            "use feedback=logged, or lower max_candidates or horizon",
        )
        kind = SimulatedUsers if simulated else LoggedUsers
        self.users: Callable[[], Users] = Lazy(lambda: kind(cohort, self.thresholds))
        self.shortlister = Lazy(self._fit_shortlister)
        derived = Centres.derived(float(liked.mean()), weights)
        self.centres = Centres._make(settings.feature_centres or derived)
        self.embeddings = Lazy(partial(Embeddings, cohort, groups))
        if settings.inputs == "embeddings":
            self.encoded_at_once = max(_ENCODED_NUMBERS // (EMBEDDING * self.n_actions), 1)

    @property
    def biases(self) -> FloatArray:
        """`[rankings of a group, items]`. With novelty, a second ranking leans to novel items."""
        leans = np.arange(1 + ("novelty" in self.settings.objectives))
        return np.asarray(NOVELTY_BIAS * leans[:, None] * self.scoring.novelty)

    @property
    def pool_shape(self) -> tuple[int, int]:
        """A user's rankings, and a depth of each that no episode can use up."""
        leans = len(self.biases)
        return len(self.scoring.weights) * leans, self.horizon + leans * self.settings.shortlist - 1

    def _fit_shortlister(self) -> Shortlister:
        """The model's chances are calibrated on a sample of the training users' answers."""
        users, taste = self.users(), self.cohort.taste()
        user = self._rng.choice(self.cohort.players["train"], _CALIBRATION_ANSWERS)
        action = self._rng.integers(users.offer.size[user])
        predicted = taste.predict(user, users.items(user, action))
        calibration = fit_probit(*predicted, users.answers(user, action))
        ranked = self.scoring.groups.of_item, self.biases, self.pool_shape
        return Shortlister(taste, calibration, users.offer, users.history, *ranked)

    def item_vectors(self, users: IntArray, items: IntArray) -> FloatArray:
        """`[..., 1 + factors]`: each item's bias and loadings, in its user's fold."""
        return np.asarray(self.cohort.taste().items[self._folds(users), items])

    def _folds(self, users: IntArray) -> IntArray:
        return np.asarray(self.cohort.taste().fold[users])

    def population(self, split: Split) -> int:
        return len(self.cohort.players[split])

    def start(self, count: int, rng: np.random.Generator, split: Split = "train") -> Episodes:
        players = self.cohort.players[split]
        rounds, rest = divmod(count, len(players))
        users = np.append(np.tile(players, rounds), rng.choice(players, rest, replace=False))
        episodes = RecsysEpisodes(self, users)
        if self.settings.inputs == "embeddings":
            size = self.users().offer.size[users]
            offset = np.full(count, -1) if split == "test" else rng.integers(size)
            episodes.observation = np.column_stack([episodes.observation, offset.astype(np.int32)])
        return episodes

    def respond(self, users: IntArray, actions: IntArray) -> BoolArray:
        """Whether each user accepts, as the episode is told."""
        return self.users().answers(users, actions)

    def gains(self, progress: Progress, items: IntArray) -> FloatArray:
        """The reward `[episodes, candidates, objectives]` if each of `items` were accepted next."""
        parts = [self.scoring.gains(name, progress, items) for name in self.settings.objectives]
        return np.concatenate(parts, axis=2)

    def progress(self, observation: AnyArray) -> Progress:
        slate = self.scoring.horizon
        shown, answers = observation[:, 1 : 1 + slate], observation[:, 1 + slate : 1 + 2 * slate]
        items = self.users().items(observation[:, :1], shown)
        return self.scoring.progress(items, shown >= 0, answers == 1)

    def shortlist(self, observation: AnyArray) -> Shortlist:
        observation = observation.astype(np.int32, copy=False)
        progress = self.progress(observation)
        actions, chance, posterior_std = self.likeliest(observation)
        mask = actions >= 0
        # A finished episode may have used every candidate, and still needs one.
        mask[:, 0] |= ~mask.any(axis=1)
        actions = np.maximum(actions, 0)
        items = self.users().items(observation[:, :1], actions)
        return Shortlist(progress, actions, items, mask, chance, posterior_std)

    def likeliest(self, observation: AnyArray, among: Shortlister | None = None) -> Likeliest:
        """`among` is a shortlister that is narrowed to these episodes."""
        users = np.arange(len(observation), dtype=np.int32) if among else observation[:, 0]
        shown, answers = np.hsplit(observation[:, 1 : 1 + 2 * self.horizon], 2)
        choose, settings = among or self.shortlister(), self.settings
        return choose(users, shown, answers == 1, settings.revise, settings.shortlist)

    def features(self, observation: AnyArray, mask: BoolArray) -> Features:
        if self.settings.inputs == "features":
            shortlist = self.shortlist(observation)
            return features_of(self.scoring, self.settings.objectives, self.centres, shortlist)
        user, users, progress = observation[:, 0], self.users(), self.progress(observation)
        actions = self._embedded_actions(observation)
        items = users.items(user[:, None], np.maximum(actions, 0))
        met = np.hstack([users.history[user], np.where(progress.shown, progress.items, -1)])
        liked = np.hstack([users.liked[user], progress.accepted])
        return self.embeddings().features(self._folds(user), met, liked, progress, actions, items)

    def _embedded_actions(self, observation: AnyArray) -> IntArray:
        """The actions `[episodes, candidates]` that a learner scores; -1 pads."""
        size, settings = self.users().offer.size[observation[:, 0]], self.settings
        illegal = self.horizon + settings.history * (settings.feedback == "simulated")
        sample = min(SAMPLED_CANDIDATES + illegal, self.n_actions)
        return sampled_actions(size, observation[:, -1], sample, self.n_actions)


def require_legal(actions: IntArray, mask: BoolArray) -> None:
    in_range = 0 <= actions.min() <= actions.max() < mask.shape[1]
    if not (in_range and mask[np.arange(len(mask)), actions].all()):
        raise ValueError("the policy chose an action that its mask forbids")


class RecsysEpisodes(Episodes):
    def __init__(self, task: RecsysTask, users: IntArray) -> None:
        self._task, self._users, self._t = task, users, 0
        self.observation = np.full((len(users), 1 + 2 * task.horizon), -1, np.int32)
        self.observation[:, 0] = users
        self.mask = task.users().legal(users, task.n_actions)
        self.terminated = self.finished = np.zeros(len(users), np.bool_)

    def step(self, actions: IntArray) -> FloatArray:
        task, episode = self._task, np.arange(len(self._users))
        if self._t == task.horizon:
            return np.zeros((len(episode), len(task.objectives)))
        require_legal(actions, self.mask)
        accepted = task.respond(self._users, actions)
        items = task.users().items(self._users, actions)[:, None]
        gains = task.gains(task.progress(self.observation), items)[:, 0]

        self.observation, self.mask = self.observation.copy(), self.mask.copy()
        self.observation[:, 1 + self._t] = actions
        self.observation[:, 1 + task.horizon + self._t] = accepted
        self.mask[episode, actions] = False
        self._t += 1
        if self._t == task.horizon:
            self.terminated = self.finished = np.ones(len(episode), np.bool_)
            self.mask[:, 0] = True
        return np.asarray(gains * accepted[:, None])

    def slates(self) -> IntArray:
        """The actions `[users, horizon]` so far; -1 for those to come."""
        return self.observation[:, 1 : 1 + self._task.horizon]

    def metrics(self) -> dict[str, float]:
        return self._task.scoring.metrics(self._task.progress(self.observation))
