"""MACA: an actor-critic block for each objective, compared by a global attention layer.

Every network holds one copy of its weights for each block, so tensors start with `[blocks, ...]`.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from morlrun.algos.deep.encoder import Inputs, States
from morlrun.algos.deep.experience import EzGreedy, Rollout, choose_candidates
from morlrun.algos.deep.learner import Learner
from morlrun.algos.deep.networks import (
    OUTPUT_GAIN,
    Actor,
    CandidateHead,
    Linear,
    NetworkSpec,
    Trunk,
    log_policy,
)
from morlrun.algos.deep.optimiser import Adam, frozen_copy, polyak_update
from morlrun.algos.deep.replay import SeparateReplays, StepReplay
from morlrun.algos.deep.train import MIN_DECAY, RETURN_FLOOR, OffPolicy
from morlrun.arrays import IntArray
from morlrun.welfare.base import Welfare

ATTENTION_WIDTH = 16
OWN_LOG_ODDS = 3.0  # of a block's first attention to itself, against all the others together
WORST_LOG_ODDS = 8.0  # the actor spends no effort on telling hopeless actions apart
MIN_TEMPERATURE = 0.01  # in that limit, so that a temperature of 0 still learns
CURVE_STATES = 256
MEASURING_RATE = 0.2  # how quickly the blocks' measured returns follow those of an epoch
MOST_BATCHES = 2  # more blocks than this share as many batches, so that an update costs no more


class MacaSettings(NamedTuple):
    temperature: float
    attention: bool
    merge: float | None
    shared_replay: bool
    single_block: bool
    criterion: str


class Attention(nn.Module):
    """The global layer. Each block's state is its query, and each block's performance a key."""

    own: Tensor

    def __init__(self, blocks: int, context_width: int, rng: np.random.Generator) -> None:
        super().__init__()
        self.query = Linear(blocks, context_width, ATTENTION_WIDTH, rng, OUTPUT_GAIN)
        self.key = Linear(blocks, blocks + 1, ATTENTION_WIDTH, rng)
        self.register_buffer(
            "own", torch.eye(blocks)[:, None] * (OWN_LOG_ODDS + np.log(blocks - 1))
        )

    def forward(self, context: Tensor, returns: Tensor) -> Tensor:
        """Weights `[blocks, states, blocks]`, given their `returns` `[blocks, objectives]`."""
        lead = (returns - returns.mean(dim=0)) / (returns.abs().mean(dim=0) + 1e-12)
        keys = self.key(nn.functional.pad(lead, (0, 1), value=1.0)[:, None])[:, 0]
        match: Tensor = self.query(context) @ keys.T
        return (self.own + match).softmax(dim=-1)


class Critic(nn.Module):
    """Q `[blocks, states, objectives, candidates]`, in units of each objective's largest reward."""

    def __init__(self, blocks: int, spec: NetworkSpec) -> None:
        super().__init__()
        self.trunk = Trunk(blocks, spec)
        self.head = CandidateHead(blocks, spec.encoder.n_objectives, spec)

    def forward(self, inputs: Inputs) -> Tensor:
        values: Tensor = self.head(self.trunk(inputs), inputs)
        return values


def standardised(scores: Tensor, mask: Tensor) -> Tensor:
    """Scores `[blocks, states, candidates]` less each state's mean, at unit size in each block."""
    mean = (scores * mask).sum(dim=-1, keepdim=True) / mask.sum(dim=-1, keepdim=True)
    centred = (scores - mean) * mask
    variance = centred.square().sum(dim=(1, 2), keepdim=True) / mask.sum(dim=(-2, -1), keepdim=True)
    return centred / (variance + 1e-24).sqrt()


def td_loss(values: Tensor, chosen: Tensor, target: Tensor) -> Tensor:
    """The squared error of Q at the `chosen` candidates, against `[blocks, states, objectives]`."""
    index = chosen[..., None, None].expand(*target.shape, 1)
    return nn.functional.mse_loss(values.gather(3, index).squeeze(3), target)


def soft_policy_loss(
    log_policies: Tensor, advantage: Tensor, mask: Tensor, temperature: float, epsilon: float
) -> Tensor:
    """A loss whose descent follows E[grad log pi * (advantage - temperature * log pi - baseline)].

    The expectation is exact, over the actions as they are explored. Through `epsilon`, an action
    that the policy has all but dropped can still come back.
    """
    with torch.no_grad():
        explored = log_policies.exp().lerp(mask / mask.sum(dim=-1, keepdim=True), epsilon)
        best = advantage.masked_fill(~mask, -torch.inf).amax(dim=-1, keepdim=True)
        regret = (best - advantage).clamp(max=WORST_LOG_ODDS * max(temperature, MIN_TEMPERATURE))
        soft = -regret - temperature * log_policies
        pull = explored * (soft - (explored * soft).sum(dim=-1, keepdim=True))
    return -(pull * log_policies).sum(dim=-1).mean()


def attention_loss(feedback: Tensor, welfare: Tensor, mask: Tensor) -> Tensor:
    """How far the blocks' feedback `[blocks, states, candidates]` is from the welfare's scores."""
    return (feedback - welfare).square().sum() / mask.sum()


def divergence(log_policies: Tensor) -> Tensor:
    """The Jensen-Shannon divergence of the blocks' policies in nats, averaged over states."""
    policies = log_policies.exp()
    log_mixture = policies.mean(dim=0).clamp(min=1e-30).log()
    return (policies * (log_policies - log_mixture)).sum(dim=-1).mean()


class MacaLearner(Learner):
    replay: StepReplay
    returns: Tensor

    def __init__(
        self, settings: OffPolicy, own: MacaSettings, spec: NetworkSpec, welfare: Welfare
    ) -> None:
        encoder = spec.encoder
        super().__init__(encoder, settings.critic_discount(encoder.task))
        self.settings, self.own, self.welfare = settings, own, welfare
        self.blocks = settings.ensemble_size(encoder.task)
        count = 1 if own.shared_replay else self.blocks
        each = max(settings.capacity // count, 1), encoder, self.discount
        self._replays = [StepReplay(*each, settings.rehearsal) for _ in range(count)]
        self.replay = SeparateReplays(self._replays, encoder)
        self.actor = Actor(self.blocks, spec)
        self.critic = Critic(self.blocks, spec)
        self.attention = None
        if own.attention and own.merge is None and self.blocks > 1:
            self.attention = Attention(self.blocks, encoder.context_width, spec.rng)
        self.optimiser = Adam(self.parameters())
        self.target = frozen_copy(self.critic)
        self.register_buffer("returns", torch.zeros(self.blocks, encoder.n_objectives))
        self._progress = 0.0

    def logits(self, states: States, inputs: Inputs) -> Tensor:
        return log_policy(self.actor(inputs).mean(dim=0), inputs.mask)

    def _block_of(self, episodes: int) -> IntArray:
        # In pairs, so that each block has episodes with both kinds of random action.
        return np.arange(episodes) // 2 % self.blocks

    def explore(self, states: States, inputs: Inputs, rng: np.random.Generator) -> IntArray:
        count = len(states.t)
        if not states.t.any():
            self._exploration = EzGreedy(count, self.settings.epsilon)
        block, episode = map(self.encoder.indices, (self._block_of(count), np.arange(count)))
        chosen = choose_candidates(self.actor(inputs)[block, episode], rng)
        return self._exploration(chosen, inputs.mask.cpu().numpy(), rng)

    def observe(self, rollout: Rollout, progress: float, rng: np.random.Generator) -> None:
        scale, block = self.encoder.task.reward_scale, self._block_of(len(rollout.length))
        reward, self._progress = rollout.reward[rollout.steps()] / scale, progress
        for index, replay in enumerate(self._replays):
            replay.record(rollout, reward, block % len(self._replays) == index)
        for index in np.unique(block):
            measured = self.encoder.tensor(rollout.returns[block == index].mean(axis=0))
            self.returns[index].lerp_(measured, MEASURING_RATE if progress else 1.0)

    def _welfare_scores(self, values: Tensor, states: States) -> Tensor:
        """Each candidate's welfare `[replays, states, candidates]`, as the critics judge it."""
        task, floor = self.encoder.task, RETURN_FLOOR * self.encoder.task.reward_scale
        if self.own.shared_replay:
            values = values.mean(dim=0, keepdim=True)
        if self.own.criterion == "mean":
            measured = self.welfare.floored(self.returns.mean(dim=0).cpu().numpy(), floor)
            weights = self.encoder.tensor(self.welfare.gradient(measured) * task.reward_scale)
            return (values * weights[:, None]).sum(dim=2)
        shape, count = (*values.shape[:2], 1, -1), values.shape[0] * values.shape[1]
        decay = np.maximum(task.gamma ** states.t[:count], MIN_DECAY).reshape(shape)
        future = values.transpose(2, 3).cpu().numpy() * task.reward_scale
        scores = self.welfare.smoothed(
            states.accrued[:count].reshape(shape) + decay * future, floor
        )
        return self.encoder.tensor((scores - scores.mean(axis=-1, keepdims=True)) / decay[..., 0])

    def _feedback(self, values: Tensor, welfare: Tensor, inputs: Inputs) -> Tensor:
        """The score `[blocks, states, candidates]` that each block's actor is to follow."""
        if self.blocks == 1:
            return welfare
        own = standardised(values.diagonal(dim1=0, dim2=2).permute(2, 0, 1), inputs.mask)
        if self.attention is not None:
            to_self = self.attention(inputs.context, self.returns).diagonal(dim1=0, dim2=2).T
            return own.lerp(welfare, 1 - to_self[:, :, None])
        if self.own.merge is None:
            return own
        merged = min(self._progress / self.own.merge, 1.0) if self.own.merge else 1.0
        # Flat at first, so that the blocks have time to explore apart.
        return own.lerp(welfare, merged**2)

    def update(self, learning_rate: float, rng: np.random.Generator) -> None:
        replays, temperature = len(self._replays), self.own.temperature
        count = -(-self.settings.batch_size * min(replays, MOST_BATCHES) // replays) * replays
        batch = self.replay.batch(count, rng)

        def by_block(steps: Tensor) -> Tensor:
            return torch.unflatten(steps, 0, (replays, -1)) if replays > 1 else steps

        now, after = (
            Inputs._make(None if part is None else by_block(part[half]) for part in batch.inputs)
            for half in (slice(count), slice(count, None))
        )
        chosen, reward, discount = map(by_block, batch[2:])
        with torch.no_grad():
            expected = (self.target(after) * self.actor(after).exp()[:, :, None]).sum(dim=-1)
        values = self.critic(now)
        loss = td_loss(values, chosen, reward + discount[..., None] * expected)

        values = values.detach()
        welfare = standardised(self._welfare_scores(values, batch.states), now.mask)
        feedback = self._feedback(values, welfare, now)
        if self.attention is not None:
            loss = loss + attention_loss(feedback, welfare, now.mask)
        loss = loss + soft_policy_loss(
            self.actor(now), feedback.detach(), now.mask, temperature, self.settings.epsilon
        )
        self.optimiser.step(loss, learning_rate)
        polyak_update(self.target, self.critic, self.settings.target_rate)

    @torch.no_grad()
    def curves(self, rollout: Rollout) -> dict[str, float]:
        rows = rollout.row(*rollout.steps())
        rows = rows[:: max(len(rows) // CURVE_STATES, 1)]
        inputs = rollout.inputs.rows(self.encoder.indices(rows))
        curves = {"divergence": float(divergence(self.actor(inputs)))}
        if self.attention is not None:
            weights = self.attention(inputs.context, self.returns).mean(dim=1)
            curves["attention_to_self"] = float(weights.diagonal().mean())
            for name, weight in zip(self.encoder.task.objectives, weights.mean(0), strict=True):
                curves[f"attention_on_{name}"] = float(weight)
        return curves
