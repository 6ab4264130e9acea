"""MACA: an actor-critic block for each objective, compared by a global attention layer.

Every network holds one copy of its weights for each block, so tensors start with `[blocks, ...]`.
"""

import numpy as np
import torch
from torch import Tensor, nn

from morlrun.algos.deep.encoder import Inputs, States
from morlrun.algos.deep.experience import EzGreedy, Rollout, choose_candidates
from morlrun.algos.deep.learner import Learner
from morlrun.algos.deep.networks import (
    Actor,
    CandidateHead,
    InputLayer,
    Linear,
    NetworkSpec,
    expected_candidate,
    log_policy,
)
from morlrun.algos.deep.optimiser import Adam, frozen_copy, polyak_update
from morlrun.algos.deep.replay import StepReplay
from morlrun.algos.deep.train import MIN_DECAY, RETURN_FLOOR, OffPolicy
from morlrun.arrays import IntArray
from morlrun.welfare.base import Welfare

ATTENTION_WIDTH = 16
WORST_LOG_ODDS = 8.0  # the actor spends no effort on telling hopeless actions apart
MIN_TEMPERATURE = 0.01  # in that limit, so that a temperature of 0 still learns
CURVE_STATES = 256
FEEDBACK_RATE = 0.2  # how quickly the shared weights follow the measured returns


class Attention(nn.Module):
    """Each block's encoding of a state asks what every block, itself included, would do there."""

    def __init__(self, blocks: int, encoding: int, choice: int, rng: np.random.Generator) -> None:
        super().__init__()
        self.query = Linear(blocks, encoding, ATTENTION_WIDTH, rng)
        self.key_and_value = Linear(blocks, choice, 2 * ATTENTION_WIDTH, rng)

    def forward(self, encoded: Tensor, choices: Tensor) -> tuple[Tensor, Tensor]:
        """The feedback `[blocks, states, width]` and the weights `[states, blocks, blocks]`."""
        key, value = self.key_and_value(choices).transpose(0, 1).chunk(2, dim=-1)
        match = self.query(encoded).transpose(0, 1) @ key.transpose(1, 2)
        weights = (match * ATTENTION_WIDTH**-0.5).softmax(dim=-1)
        return (weights @ value).transpose(0, 1), weights


class Critic(nn.Module):
    """Q `[blocks, states, objectives, candidates]`, in units of each objective's largest reward."""

    def __init__(self, spec: NetworkSpec, attention: bool) -> None:
        super().__init__()
        encoder, width, hidden, rng = spec
        blocks, choice = encoder.n_objectives, encoder.choice_width
        self.input = InputLayer(blocks, spec)
        self.attention = Attention(blocks, width, choice, rng) if attention else None
        width += ATTENTION_WIDTH * attention
        self.hidden = Linear(blocks, width, hidden, rng)
        self.head = CandidateHead(blocks, blocks, spec)

    def forward(self, inputs: Inputs, policies: Tensor) -> Tensor:
        encoded = self.input(inputs)
        if self.attention is not None:
            feedback, _ = self.attention(encoded, expected_candidate(policies, inputs))
            encoded = torch.cat([encoded, feedback], dim=-1)
        values: Tensor = self.head(self.hidden(encoded).relu(), inputs)
        return values


def standardised(scores: Tensor, mask: Tensor) -> Tensor:
    """Scores `[blocks, states, candidates]` less each state's mean, at unit size in each block."""
    mean = (scores * mask).sum(dim=-1, keepdim=True) / mask.sum(dim=-1, keepdim=True)
    centred = (scores - mean) * mask
    variance = centred.square().sum(dim=(1, 2), keepdim=True) / mask.sum()
    return centred / (variance.sqrt() + 1e-12)


def td_loss(values: Tensor, chosen: Tensor, target: Tensor) -> Tensor:
    """The squared error of Q at the `chosen` candidates, against `[blocks, states, objectives]`."""
    index = chosen[None, :, None, None].expand(*target.shape, 1)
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


def divergence(log_policies: Tensor) -> Tensor:
    """The Jensen-Shannon divergence of the blocks' policies in nats, averaged over states."""
    policies = log_policies.exp()
    log_mixture = policies.mean(dim=0).clamp(min=1e-30).log()
    return (policies * (log_policies - log_mixture)).sum(dim=-1).mean()


class MacaLearner(Learner):
    replay: StepReplay
    shared_weights: Tensor

    def __init__(
        self,
        settings: OffPolicy,
        spec: NetworkSpec,
        welfare: Welfare,
        temperature: float,
        merge: float,
        attention: bool,
        criterion: str,
        relabel: float,
    ) -> None:
        encoder = spec.encoder
        super().__init__(encoder, settings.critic_discount(encoder.task))
        self.replay = StepReplay(
            settings.capacity, encoder, self.discount, settings.rehearsal, relabel
        )
        self.settings, self.welfare = settings, welfare
        self.temperature, self.merge, self.criterion = temperature, merge, criterion
        self.blocks = encoder.n_objectives
        self.actor = Actor(self.blocks, spec)
        self.critic = Critic(spec, attention)
        self.target = frozen_copy(self.critic)
        self.optimiser = Adam([*self.actor.parameters(), *self.critic.parameters()])
        self.register_buffer("shared_weights", torch.full((self.blocks,), 1 / self.blocks))
        self.agreement = 0.0
        """How far each block has moved from its own objective to the welfare, from 0 to 1."""

    def logits(self, states: States, inputs: Inputs) -> Tensor:
        return log_policy(self.actor(inputs).mean(dim=0), inputs.mask)

    def explore(self, states: States, inputs: Inputs, rng: np.random.Generator) -> IntArray:
        if not states.t.any():
            self._exploration = EzGreedy(len(states.t), self.settings.epsilon)
        episode = torch.arange(len(inputs.mask), device=self.encoder.device)
        # In pairs, so that each block has episodes with both kinds of random action.
        chosen = choose_candidates(self.actor(inputs)[episode // 2 % self.blocks, episode], rng)
        return self._exploration(chosen, inputs.mask.cpu().numpy(), rng)

    def observe(self, rollout: Rollout, progress: float, rng: np.random.Generator) -> None:
        scale = self.encoder.task.reward_scale
        self.replay.record(rollout, rollout.reward[rollout.steps()] / scale)
        # Flat at first, so that the blocks have time to explore apart.
        self.agreement = min(progress / self.merge, 1.0) ** 2 if self.merge else 1.0
        measured = self.welfare.floored(rollout.returns.mean(axis=0), RETURN_FLOOR * scale)
        gradient = self.welfare.gradient(measured) * scale
        if size := np.abs(gradient).sum():
            self.shared_weights.lerp_(self.encoder.tensor(gradient / size), FEEDBACK_RATE)

    def _welfare_scores(self, values: Tensor, states: States) -> Tensor:
        """Each candidate's welfare, by the mean of the critics: `[1, states, candidates]`."""
        values = values.mean(dim=0, keepdim=True)
        if self.criterion == "mean":
            return (values * self.shared_weights[:, None]).sum(dim=2)
        task, count = self.encoder.task, values.shape[1]
        decay = np.maximum(task.gamma ** states.t[:count, None, None], MIN_DECAY)
        future = values.transpose(2, 3).cpu().numpy() * task.reward_scale
        returns = states.accrued[:count, None] + decay * future
        scores = self.welfare.smoothed(returns, RETURN_FLOOR * task.reward_scale)
        return self.encoder.tensor((scores - scores.mean(axis=-1, keepdims=True)) / decay[..., 0])

    def update(self, learning_rate: float, rng: np.random.Generator) -> None:
        count = self.settings.batch_size
        batch = self.replay.batch(count, rng)
        now, after = batch.inputs.rows(slice(count)), batch.inputs.rows(slice(count, None))
        with torch.no_grad():
            next_policies = self.actor(after).exp()
            expected = (self.target(after, next_policies) * next_policies[:, :, None]).sum(dim=-1)
            target = batch.reward + batch.bootstrap_discount[:, None] * expected

        log_policies = self.actor(now)
        values = self.critic(now, log_policies.detach().exp())
        critic_loss = td_loss(values, batch.candidate, target)

        values = values.detach()
        advantage = standardised(self._welfare_scores(values, batch.states), now.mask)
        if self.agreement < 1:
            own = standardised(values.diagonal(dim1=0, dim2=2).permute(2, 0, 1), now.mask)
            advantage = own.lerp(advantage, self.agreement)
        actor_loss = soft_policy_loss(
            log_policies, advantage, now.mask, self.temperature, self.settings.epsilon
        )

        self.optimiser.step(critic_loss + actor_loss, learning_rate)
        polyak_update(self.target, self.critic, self.settings.target_rate)

    @torch.no_grad()
    def curves(self, rollout: Rollout) -> dict[str, float]:
        rows = rollout.row(*rollout.steps())
        rows = rows[:: max(len(rows) // CURVE_STATES, 1)]
        inputs = rollout.inputs.rows(self.encoder.indices(rows))
        log_policies = self.actor(inputs)
        curves = {"divergence": float(divergence(log_policies))}
        if self.critic.attention is not None:
            choices = expected_candidate(log_policies.exp(), inputs)
            weights = self.critic.attention(self.critic.input(inputs), choices)[1].mean(dim=0)
            curves["attention_to_self"] = float(weights.diagonal().mean())
            for name, weight in zip(self.encoder.task.objectives, weights.mean(0), strict=True):
                curves[f"attention_on_{name}"] = float(weight)
        return curves
