"""Policies that take no gradient step, to read the learners against."""

from abc import abstractmethod
from typing import TYPE_CHECKING, Annotated, ClassVar, cast

import numpy as np
from pydantic import Field

from morlrun.algos.base import Algorithm, Policy, Training
from morlrun.algos.greedy import (
    RETURN_FLOOR,
    PricedPolicy,
    ShortlistPolicy,
    StreamOraclePolicy,
    fit_prices,
)
from morlrun.algos.rollout import returns_of
from morlrun.algos.selection import smoothed_best
from morlrun.arrays import AnyArray, BoolArray, FloatArray, IntArray, NamedArrays
from morlrun.envs.base import Capability, Task
from morlrun.envs.recsys.features import Shortlist, marginal_gain
from morlrun.envs.recsys.scoring import fairness_gains
from morlrun.welfare.base import Welfare

if TYPE_CHECKING:
    from morlrun.envs.recsys.task import RecsysTask

STRENGTHS = np.append(0, np.geomspace(0.005, 1.28, 25))
SMOOTHING = 3.0  # in steps of the grid
MAX_TUNING_USERS = 4000
_CHUNK_SCORES = 1 << 20
_TOP_ITEMS = 300


class RankingPolicy(Policy):
    """Takes the legal action of the highest score."""

    makes_lists = True

    @abstractmethod
    def scores(self, observation: AnyArray, n_actions: int, rng: np.random.Generator) -> AnyArray:
        """`[episodes, actions]`; any value will do for an illegal action."""

    def guess(self, mask: BoolArray, rng: np.random.Generator) -> IntArray | None:
        """Actions that are right wherever they are legal, which spares scoring a catalogue."""
        return None

    def act(
        self,
        observation: AnyArray,
        accrued: FloatArray,
        t: int,
        mask: BoolArray,
        rng: np.random.Generator,
    ) -> IntArray:
        actions, unsure = self.guess(mask, rng), np.arange(len(mask))
        if actions is None:
            actions = np.empty(len(mask), np.int64)
        else:
            unsure = unsure[~mask[unsure, actions]]
        chunk = max(_CHUNK_SCORES // mask.shape[1], 1)
        for first in range(0, len(unsure), chunk):
            part = unsure[first : first + chunk]
            scores = self.scores(observation[part], mask.shape[1], rng)
            actions[part] = np.where(mask[part], scores, -np.inf).argmax(axis=1)
        return actions

    def arrays(self) -> NamedArrays:
        return {}


class RandomPolicy(RankingPolicy):
    def scores(self, observation: AnyArray, n_actions: int, rng: np.random.Generator) -> AnyArray:
        return rng.random((len(observation), n_actions))


class RandomListPolicy(RandomPolicy):
    def guess(self, mask: BoolArray, rng: np.random.Generator) -> IntArray:
        return rng.integers(mask.shape[1], size=len(mask))


class RandomBoxPolicy(Policy):
    def __init__(self, task: Task) -> None:
        assert task.action_box is not None
        self._box = task.action_box

    def act(
        self,
        observation: AnyArray,
        accrued: FloatArray,
        t: int,
        mask: BoolArray,
        rng: np.random.Generator,
    ) -> AnyArray:
        return self._box.sample(len(mask), rng)

    def arrays(self) -> NamedArrays:
        return {}


class PopularPolicy(RankingPolicy):
    def __init__(self, task: "RecsysTask") -> None:
        self._task, self._top = task, np.argsort(-task.popularity, kind="stable")[:_TOP_ITEMS]

    def guess(self, mask: BoolArray, rng: np.random.Generator) -> IntArray | None:
        return self._top[mask[:, self._top].argmax(axis=1)] if self._task.is_catalogue else None

    def scores(self, observation: AnyArray, n_actions: int, rng: np.random.Generator) -> AnyArray:
        items = self._task.users().items(observation[:, :1], np.arange(n_actions))
        return self._task.popularity[items]


class OraclePolicy(RankingPolicy):
    def __init__(self, task: "RecsysTask") -> None:
        self._task = task

    def scores(self, observation: AnyArray, n_actions: int, rng: np.random.Generator) -> AnyArray:
        users, scoring = self._task.users(), self._task.scoring
        offered = observation[:, :1], np.arange(n_actions)
        gains = fairness_gains(self._task.progress(observation).counts, scoring.weights)
        gain = np.take_along_axis(gains, scoring.groups.of_item[users.items(*offered)], axis=1)
        return np.where(users.answers(*offered), gain, gains.min() - 1)


class RerankPolicy(ShortlistPolicy):
    """An item is worth `1 + sum over objectives of strength * marginal gain`."""

    def __init__(self, task: "RecsysTask", strengths: dict[str, float]) -> None:
        super().__init__(task)
        self._strengths = strengths

    def worth(self, shortlist: Shortlist, accrued: FloatArray, t: int) -> FloatArray | float:
        return 1 + sum(
            strength * marginal_gain(self.task.scoring, objective, shortlist)
            for objective, strength in self._strengths.items()
        )

    def arrays(self) -> NamedArrays:
        return {name: np.array([strength]) for name, strength in self._strengths.items()}


def tune_strengths(
    task: "RecsysTask", objectives: list[str], welfare: Welfare, training: Training
) -> dict[str, float]:
    """Search each objective's strength in turn for the best welfare of the validation users."""
    count = min(task.population("validation"), MAX_TUNING_USERS)
    users_seed = training.rng.integers(2**63)

    def score(strengths: dict[str, float], share_done: float) -> float:
        rng = np.random.default_rng(users_seed)
        episodes = task.start(count, rng, "validation")
        returns = returns_of(RerankPolicy(task, strengths), task, episodes, rng)
        training.advance(count * task.horizon, share_done)
        # In a stream a group may get nothing at any strength, and the welfare would then be flat.
        floor = RETURN_FLOOR * task.reward_scale * task.is_stream
        return float(welfare.value(welfare.floored(returns, floor)).mean())

    strengths = dict.fromkeys(objectives, 0.0)
    turns = objectives * min(len(objectives), 2)
    for turn, objective in enumerate(turns):
        scores = [score({**strengths, objective: each}, turn / len(turns)) for each in STRENGTHS]
        strengths[objective] = float(STRENGTHS[smoothed_best(np.array(scores), SMOOTHING)])
    return strengths


class Random(Algorithm):
    """A legal action at random, on any task."""

    takes_continuous_actions: ClassVar[bool] = True

    def train(self, task: Task, welfare: Welfare, training: Training) -> Policy:
        return self.load(task, welfare, {})

    def load(self, task: Task, welfare: Welfare, arrays: NamedArrays) -> Policy:
        if task.action_box is not None:
            return RandomBoxPolicy(task)
        return RandomListPolicy() if getattr(task, "is_catalogue", False) else RandomPolicy()


class Ranker(Algorithm):
    """A fixed rule over what the recommendation task has already fitted."""

    needs: ClassVar[frozenset[Capability]] = frozenset({Capability.RECOMMENDATION})

    def train(self, task: Task, welfare: Welfare, training: Training) -> Policy:
        return self.load(task, welfare, {})


class Popular(Ranker):
    """The candidate that most training users accepted."""

    def load(self, task: Task, welfare: Welfare, arrays: NamedArrays) -> Policy:
        return PopularPolicy(cast("RecsysTask", task))


class Mf(Ranker):
    """The candidate likeliest to be accepted."""

    def load(self, task: Task, welfare: Welfare, arrays: NamedArrays) -> Policy:
        return RerankPolicy(cast("RecsysTask", task), {})


class Oracle(Ranker):
    """An item that will be accepted, from the group where it adds most to PropFair."""

    def labels(self) -> list[str]:
        return ["oracle: a ceiling that sees the answers"]

    def load(self, task: Task, welfare: Welfare, arrays: NamedArrays) -> Policy:
        recsys = cast("RecsysTask", task)
        return StreamOraclePolicy(recsys, welfare) if recsys.is_stream else OraclePolicy(recsys)


class MfRerank(Ranker):
    """The chance of acceptance, scaled by what the item would add to the other objectives."""

    strength: Annotated[float, Field(ge=0, le=1000)] | None

    def train(self, task: Task, welfare: Welfare, training: Training) -> Policy:
        recsys = cast("RecsysTask", task)
        by_group = "per_group" in recsys.settings.objectives and not recsys.is_stream
        if by_group and self.strength is None:
            return PricedPolicy(recsys, fit_prices(recsys, welfare, training))
        named = ["propfair" if each == "per_group" else each for each in recsys.settings.objectives]
        others: list[str] = sorted(set(named) - {"accuracy"})
        if self.strength is None:
            return RerankPolicy(recsys, tune_strengths(recsys, others, welfare, training))
        return RerankPolicy(recsys, dict.fromkeys(others, self.strength))

    def load(self, task: Task, welfare: Welfare, arrays: NamedArrays) -> Policy:
        if "prices" in arrays:
            return PricedPolicy(cast("RecsysTask", task), arrays["prices"])
        strengths = {name: float(np.squeeze(array)) for name, array in sorted(arrays.items())}
        return RerankPolicy(cast("RecsysTask", task), strengths)
