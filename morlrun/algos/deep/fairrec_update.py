"""FairRec: DDPG whose action is a vector that scores the candidates, on one fairness-aware reward.

Away from recommendation there are no items or groups, so the objectives stand in for the groups.
"""

from typing import TYPE_CHECKING, NamedTuple, cast

import numpy as np
import torch
from torch import Tensor, nn

from morlrun.algos.deep.encoder import Inputs, States
from morlrun.algos.deep.experience import EzGreedy, Rollout, choose_candidates
from morlrun.algos.deep.learner import Learner
from morlrun.algos.deep.networks import (
    FORBIDDEN,
    OUTPUT_GAIN,
    InputLayer,
    Linear,
    NetworkSpec,
    expected_candidate,
    random_weights,
)
from morlrun.algos.deep.optimiser import Adam, frozen_copy, polyak_update
from morlrun.algos.deep.replay import StepReplay
from morlrun.algos.deep.train import OffPolicy
from morlrun.arrays import BoolArray, FloatArray, IntArray
from morlrun.envs.base import Capability

if TYPE_CHECKING:
    from morlrun.envs.recsys.task import RecsysTask

STATUS_WIDTH = 16
GROUP_BOUND, QUERY_BOUND = 0.1, 0.3  # of their first weights
SCORE_SCALE = 2.0
ACTION_COST = 0.003  # bounds the actor's vector; a tanh would stick at its flat ends


class View(NamedTuple):
    """FairRec's state. Without items, `recent` and `groups` have no entries."""

    inputs: Inputs
    shares: Tensor  # [states, groups]
    recent: Tensor  # [states, recent, width]: the factors of the last accepted items
    groups: Tensor  # [states, recent]: theirs, from 1; 0 where there is no item

    def rows(self, index: slice) -> "View":
        return View(self.inputs.rows(index), *(part[index] for part in self[1:]))


def shares_of(served: FloatArray) -> FloatArray:
    """Each group's share of `[states, groups]`; all 0 where nothing is served yet."""
    served = np.maximum(served, 0)
    return np.asarray(served / np.maximum(served.sum(axis=1, keepdims=True), 1e-12))


def fair_reward(
    served: FloatArray, gained: FloatArray, target: FloatArray, bonus: float
) -> FloatArray:
    """What each group `gained`, at 1 plus `bonus` times its share's shortfall from the target."""
    return np.asarray((gained * (1 + bonus * (target - shares_of(served)))).sum(axis=1))


def last_true(flags: BoolArray, count: int) -> tuple[IntArray, BoolArray]:
    """The places of each row's last `count` true flags, in order, and which of them exist."""
    padded = np.pad(flags, ((0, 0), (count, 0)))
    places = np.argsort(padded, axis=1, kind="stable")[:, -count:] - count
    return np.maximum(places, 0), np.sort(padded, axis=1)[:, -count:]


class StateNetwork(nn.Module):
    """The user's preference, attended over recent items, joined with the fairness status."""

    def __init__(self, spec: NetworkSpec, sizes: View) -> None:
        super().__init__()
        n_groups, (recent, item_width) = sizes.shares.shape[1], sizes.recent.shape[1:]
        self.encoder, rng = InputLayer(1, spec), spec.rng
        self.status = Linear(1, n_groups, STATUS_WIDTH, rng)
        self.width = spec.embedding + STATUS_WIDTH + item_width
        self.attends = recent > 0
        if self.attends:
            self.group_embedding = random_weights(rng, GROUP_BOUND, 1 + n_groups, item_width)
            self.keys = Linear(1, item_width, STATUS_WIDTH, rng)
            self.query = random_weights(rng, QUERY_BOUND, STATUS_WIDTH)

    def forward(self, view: View) -> Tensor:
        parts = [self.encoder(view.inputs)[0].relu(), self.status(view.shares)[0].relu()]
        if self.attends:
            present = view.groups > 0
            items = view.recent + nn.functional.embedding(view.groups, self.group_embedding)
            match = (self.keys(items.flatten(0, 1)).relu() @ self.query).view(present.shape)
            weights = match.masked_fill(~present, FORBIDDEN).softmax(dim=1) * present
            parts.append((weights[:, :, None] * items).sum(dim=1))
        return torch.cat(parts, dim=1)


class Head(nn.Module):
    """A vector from the state. The actor's scores the candidates; the critic's values them."""

    def __init__(self, spec: NetworkSpec, sizes: View, outputs: int) -> None:
        super().__init__()
        self.state = StateNetwork(spec, sizes)
        self.hidden = Linear(1, self.state.width, spec.hidden, spec.rng)
        self.output = Linear(1, spec.hidden, outputs, spec.rng, OUTPUT_GAIN)

    def forward(self, view: View) -> Tensor:
        vector: Tensor = self.output(self.hidden(self.state(view)).relu())[0]
        return vector


def _scores(action: Tensor, inputs: Inputs) -> Tensor:
    """Each candidate's score under the actor's vector."""
    scores = SCORE_SCALE * action
    if inputs.candidates is not None:
        scores = (inputs.candidates * scores[:, None]).sum(dim=2)
    return scores.masked_fill(~inputs.mask, FORBIDDEN)


def _value(emitted: Tensor, choice: Tensor, inputs: Inputs) -> Tensor:
    """Q of a choice `[states, candidates]`, given the critic's vector."""
    return emitted[:, 0] + (emitted[:, 1:] * expected_candidate(choice[None], inputs)[0]).sum(dim=1)


def softened_ddpg_loss(action: Tensor, emitted: Tensor, inputs: Inputs) -> Tensor:
    """-Q of a softmax over the candidates, as the best one has no gradient in `action`."""
    choice = _scores(action, inputs).softmax(dim=1)
    return -_value(emitted, choice, inputs).mean() + ACTION_COST * action.square().mean()


class FairRecLearner(Learner):
    replay: StepReplay

    def __init__(
        self, settings: OffPolicy, spec: NetworkSpec, noise: float, recent: int, bonus: float
    ) -> None:
        encoder = spec.encoder
        super().__init__(encoder, settings.critic_discount(encoder.task))
        self.replay = StepReplay(settings.capacity, encoder, self.discount, settings.rehearsal)
        self.settings, task = settings, encoder.task
        self._noise, self._recent, self._bonus = noise, recent, bonus
        self._recsys = (
            cast("RecsysTask", task) if Capability.RECOMMENDATION in task.offers else None
        )
        weights = self._recsys.scoring.weights if self._recsys else np.ones(encoder.n_objectives)
        self._target_shares = weights / weights.sum()

        sizes = self._view(encoder.example, encoder(encoder.example)[0])
        self.actor = Head(spec, sizes, encoder.choice_width)
        self.critic = Head(spec, sizes, 1 + encoder.choice_width)
        self.target_actor, self.target_critic = frozen_copy(self.actor), frozen_copy(self.critic)
        self.optimiser = Adam([*self.actor.parameters(), *self.critic.parameters()])

    def _served(self, states: States) -> FloatArray:
        """`[states, groups]`: the user's accepted items, or else each objective's reward so far."""
        if self._recsys and not self._recsys.is_stream:
            return self._recsys.progress(states.observation).counts.astype(np.float64)
        task = self.encoder.task
        return (states.accrued - task.shift) / task.reward_scale

    def _view(self, states: States, inputs: Inputs) -> View:
        factors: FloatArray = np.empty((len(states.t), 0, 0))
        groups = np.empty((len(states.t), 0), np.int64)
        if task := self._recsys:
            user, users = states.observation[:, 0], task.users()
            progress = task.progress(states.observation)
            liked = np.hstack([users.liked[user], progress.accepted])
            places, present = last_true(liked, self._recent)
            items = np.take_along_axis(np.hstack([users.history[user], progress.items]), places, 1)
            factors = task.item_vectors(user[:, None], items)
            groups = (1 + task.scoring.groups.of_item[items].astype(np.int64)) * present
        tensor, device = self.encoder.tensor, self.encoder.device
        shares = shares_of(self._served(states))
        return View(inputs, tensor(shares), tensor(factors), torch.as_tensor(groups, device=device))

    def logits(self, states: States, inputs: Inputs) -> Tensor:
        return _scores(self.actor(self._view(states, inputs)), inputs)

    def explore(self, states: States, inputs: Inputs, rng: np.random.Generator) -> IntArray:
        if not states.t.any():
            self._exploration = EzGreedy(len(states.t), self.settings.epsilon)
        action = self.actor(self._view(states, inputs))
        noise = self.encoder.tensor(rng.normal(0, self._noise, action.shape))
        chosen = choose_candidates(_scores(action + noise, inputs), None)
        return self._exploration(chosen, inputs.mask.cpu().numpy(), rng)

    def observe(self, rollout: Rollout, progress: float, rng: np.random.Generator) -> None:
        t, episode = rollout.steps()
        served = self._served(rollout.states)
        before = served[rollout.row(t, episode)]
        if self._recsys:
            gained = served[rollout.row(t + 1, episode)] - before
            refused = 1 - gained.sum(axis=1)
        else:
            gained = rollout.reward[t, episode] / self.encoder.task.reward_scale
            refused = np.zeros(len(gained), gained.dtype)
        reward = fair_reward(before, gained, self._target_shares, self._bonus)
        self.replay.record(rollout, reward - refused)

    def update(self, learning_rate: float, rng: np.random.Generator) -> None:
        count = self.settings.batch_size
        batch = self.replay.batch(count, rng)
        view = self._view(batch.states, batch.inputs)
        now, after = view.rows(slice(count)), view.rows(slice(count, None))
        as_choice = torch.eye(self.encoder.n_candidates, device=self.encoder.device)
        with torch.no_grad():
            best = _scores(self.target_actor(after), after.inputs).argmax(dim=1)
            next_value = _value(self.target_critic(after), as_choice[best], after.inputs)
        emitted = self.critic(now)
        value = _value(emitted, as_choice[batch.candidate], now.inputs)
        critic_loss = nn.functional.mse_loss(
            value, batch.reward + batch.bootstrap_discount * next_value
        )

        actor_loss = softened_ddpg_loss(self.actor(now), emitted.detach(), now.inputs)

        self.optimiser.step(critic_loss + actor_loss, learning_rate)
        polyak_update(self.target_actor, self.actor, self.settings.target_rate)
        polyak_update(self.target_critic, self.critic, self.settings.target_rate)
