"""Episodes of recommendations, one user each.

An observation is int32 `[1 + 2 * horizon]`: the user, the action of each step, and each answer
(1 for accepted), with -1 for the steps still to come. An action is a position among the user's
candidates; with simulated feedback, that is the item's number.
"""

import numpy as np

from morlrun.arrays import AnyArray, BoolArray, FloatArray, IntArray
from morlrun.envs.base import Episodes, Features, Split, Task
from morlrun.envs.recsys.cohort import Rules, shared_cohort
from morlrun.envs.recsys.features import Shortlist, features_of
from morlrun.envs.recsys.groups import group_items
from morlrun.envs.recsys.scoring import Progress, Scoring
from morlrun.envs.recsys.settings import RecsysSettings
from morlrun.envs.recsys.users import Users
from morlrun.errors import UserError
from morlrun.limits import require_memory
from morlrun.recommend.shortlist import Shortlister
from morlrun.sharing import Lazy
from morlrun.streams import Stream, random_stream

NOVELTY_BIAS = 2.0  # standard deviations of rating that a wholly unknown item is worth


class RecsysTask(Task):
    offers = RecsysSettings.offers
    gamma = 1.0

    def __init__(self, settings: RecsysSettings, seed: int) -> None:
        self.settings, self.horizon = settings, settings.horizon
        if settings.max_candidates < settings.fewest_candidates:
            raise UserError(
                f"max_candidates={settings.max_candidates} is below min_candidates or horizon; "
                f"raise it to {settings.fewest_candidates} or more"
            )
        data = settings.dataset.load()
        rng = random_stream(seed, Stream.TASK)
        groups = group_items(data, settings.groups, settings.n_groups, rng)
        weights = np.asarray(settings.group_weights or [1.0] * len(groups.names))
        if len(weights) != len(groups.names):
            raise UserError(
                f"group_weights has {len(weights)} entries; give one for each of the "
                f"{len(groups.names)} groups: {', '.join(groups.names)}"
            )
        rules = Rules(
            settings.history,
            settings.fewest_candidates,
            settings.max_candidates,
            settings.negatives,
            settings.factors,
        )
        self.cohort = cohort = shared_cohort(data, rules, seed)
        self.notes = cohort.notes
        simulated = settings.feedback == "simulated"
        self.n_actions = data.n_items if simulated else int(cohort.n_candidates.max())
        # With novelty, each group has a second ranking that leans to novel items.
        leans = 1 + ("novelty" in settings.objectives)
        rankings, depth = len(weights) * leans, settings.horizon + leans * settings.shortlist - 1
        require_memory(
            4 * data.n_users * rankings * depth + 4 * self.population("test") * self.n_actions,
            f"offering {self.n_actions:,} items to each of {data.n_users:,} users",
            "use feedback=logged, or lower max_candidates or horizon",
        )

        liked_from, above = self._thresholds()
        met = cohort.data.item[cohort.is_training_row]
        liked = cohort.rating[cohort.is_training_row] >= liked_from
        self.popularity: IntArray = np.bincount(met[liked], minlength=data.n_items)
        """`[items]`: how many training users accepted each."""
        raters = np.bincount(met, minlength=data.n_items)
        self.scoring = Scoring(groups, weights, cohort.traits, raters, self.horizon)
        self.users = Lazy(lambda: Users(cohort, simulated, liked_from, above))

        def shortlister() -> Shortlister:
            users, biases = (
                self.users(),
                NOVELTY_BIAS * np.arange(leans)[:, None] * self.scoring.novelty,
            )
            model, shape = (cohort.taste(), users.calibrate(rng)), (rankings, depth)
            return Shortlister(*model, users.offer, users.history, groups.of_item, biases, shape)

        self.shortlister = Lazy(shortlister)

        largest = {"propfair": np.log(2) * weights.max(), "diversity": 2 / self.horizon}
        names, scales = [], []
        for objective in settings.objectives:
            by_group = [f"group_{name}" for name in groups.names]
            for name in by_group if objective == "per_group" else [objective]:
                names.append(name)
                scales.append(largest.get(objective, 1 / self.horizon))
        self.objectives, self.reward_scale = tuple(names), np.array(scales)

    def _thresholds(self) -> tuple[float, float]:
        """The least accepted rating, and the predicted rating that a simulated user must pass."""
        if not self.cohort.has_ratings:
            return 0.5, 0.5
        settings, ratings = self.settings, self.cohort.rating
        low, high = float(ratings.min()), float(ratings.max())
        # In the ratings' own precision, so that accept_from=3.7 accepts a rating of 3.7.
        liked_from = float(np.clip(settings.accept_from, -1e30, 1e30).astype(np.float32))
        if low == high:
            raise UserError(
                f"every rating is {low:g}; remove the rating column, so that negatives are drawn"
            )
        wrong = "" if low < liked_from <= high else "accept_from"
        if settings.feedback == "simulated" and not low < settings.simulated_above < high:
            wrong = "simulated_above"
        if wrong:
            raise UserError(
                f"{wrong}={getattr(settings, wrong):g} gives every item the same answer, as the "
                f"ratings run from {low:g} to {high:g}; choose a value between them"
            )
        return liked_from, settings.simulated_above

    def population(self, split: Split) -> int:
        return len(self.cohort.players[split])

    def start(self, count: int, rng: np.random.Generator, split: Split = "train") -> Episodes:
        players = self.cohort.players[split]
        rounds, rest = divmod(count, len(players))
        users = np.append(np.tile(players, rounds), rng.choice(players, rest, replace=False))
        return RecsysEpisodes(self, users)

    def progress(self, observation: AnyArray) -> Progress:
        shown, answers = observation[:, 1 : 1 + self.horizon], observation[:, 1 + self.horizon :]
        items = self.users().items(observation[:, :1], shown)
        return self.scoring.progress(items, shown >= 0, answers == 1)

    def shortlist(self, observation: AnyArray) -> Shortlist:
        observation = observation.astype(np.int32, copy=False)
        users, shown = observation[:, 0], observation[:, 1 : 1 + self.horizon]
        progress = self.progress(observation)
        actions, chance, posterior_std = self.shortlister()(
            users, shown, progress.accepted, self.settings.revise, self.settings.shortlist
        )
        mask = actions >= 0
        # A finished episode may have used every candidate, and still needs one.
        mask[:, 0] |= ~mask.any(axis=1)
        actions = np.maximum(actions, 0)
        items = self.users().items(users[:, None], actions)
        return Shortlist(progress, actions, items, mask, chance, posterior_std)

    def features(self, observation: AnyArray, mask: BoolArray) -> Features:
        return features_of(self.scoring, self.settings.objectives, self.shortlist(observation))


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
        in_range = 0 <= actions.min() <= actions.max() < task.n_actions
        if not (in_range and self.mask[episode, actions].all()):
            raise ValueError("the policy chose an action that its mask forbids")
        accepted = task.users().answers(self._users, actions)
        items = task.users().items(self._users, actions)[:, None]
        progress = task.progress(self.observation)
        gains = [task.scoring.gains(name, progress, items) for name in task.settings.objectives]

        self.observation, self.mask = self.observation.copy(), self.mask.copy()
        self.observation[:, 1 + self._t] = actions
        self.observation[:, 1 + task.horizon + self._t] = accepted
        self.mask[episode, actions] = False
        self._t += 1
        if self._t == task.horizon:
            self.terminated = self.finished = np.ones(len(episode), np.bool_)
            self.mask[:, 0] = True
        return np.concatenate(gains, axis=2)[:, 0] * accepted[:, None]

    def metrics(self) -> dict[str, float]:
        return self._task.scoring.metrics(self._task.progress(self.observation))
