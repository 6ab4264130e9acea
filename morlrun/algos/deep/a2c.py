"""Advantage actor-critic with a critic for each objective: the update of MCSP.

MoTiAC changes how the objectives' advantages are weighted, and MOCAC the critic.
"""

import numpy as np
import torch
from torch import Tensor, nn

from morlrun.algos.deep.encoder import Inputs, States
from morlrun.algos.deep.experience import Rollout
from morlrun.algos.deep.learner import Learner
from morlrun.algos.deep.networks import Actor, NetworkSpec, StateCritic
from morlrun.algos.deep.optimiser import Adam
from morlrun.algos.deep.train import OnPolicy


def policy_gradient_loss(
    log_policy: Tensor, chosen: Tensor, advantage: Tensor, temperature: float
) -> Tensor:
    """-E[A log pi(a) + temperature * entropy], for `log_policy` `[steps, candidates]`."""
    log_chosen = log_policy.gather(1, chosen[:, None]).squeeze(1)
    entropy = -(log_policy.exp() * log_policy).sum(dim=1)
    return -(log_chosen * advantage + temperature * entropy).mean()


class A2cLearner(Learner):
    """Passes over the epoch's steps in a random order, one batch an update."""

    weights: Tensor

    def __init__(
        self,
        settings: OnPolicy,
        spec: NetworkSpec,
        weights: list[float] | None = None,
        critic: StateCritic | None = None,
    ) -> None:
        encoder = spec.encoder
        super().__init__(encoder, settings.critic_discount(encoder.task))
        self.settings = settings
        self.critic = critic or StateCritic(encoder.n_objectives, 1, spec)
        self.actor = Actor(1, spec)
        self.optimiser = Adam([*self.actor.parameters(), *self.critic.parameters()])
        given = np.asarray(weights or np.ones(encoder.n_objectives))
        self.register_buffer("weights", encoder.tensor(given / given.sum()))

    def logits(self, states: States, inputs: Inputs) -> Tensor:
        log_probabilities: Tensor = self.actor(inputs)[0]
        return log_probabilities

    def priorities(self, rollout: Rollout) -> Tensor:
        """The weight of each objective's advantage: `[objectives]` or `[steps, objectives]`."""
        return self.weights

    def advantages(self, rollout: Rollout, rows: Tensor) -> tuple[Tensor, Tensor]:
        """The advantage `[steps]` and the critic's target of `rollout.steps()`, from `rows`."""
        tensor, scale = self.encoder.tensor, self.encoder.task.reward_scale
        values = self.critic(rollout.inputs).squeeze(2).T
        gained, reached, discount = rollout.n_step_returns(self.settings.n_steps, self.discount)
        next_values = values[self.encoder.indices(reached)]
        target = tensor(gained / scale) + tensor(discount)[:, None] * next_values
        advantages = (target - values[rows]) * tensor(scale / scale.max())
        return (advantages * self.priorities(rollout)).sum(dim=1), target

    def critic_loss(self, output: Tensor, target: Tensor) -> Tensor:
        return nn.functional.mse_loss(output.squeeze(2).T, target)

    @torch.no_grad()
    def observe(self, rollout: Rollout, progress: float, rng: np.random.Generator) -> None:
        steps, indices = rollout.steps(), self.encoder.indices
        rows = indices(rollout.row(*steps))
        advantage, self._target = self.advantages(rollout, rows)
        spread = advantage.std() if len(advantage) > 1 else 1
        self._advantage = (advantage - advantage.mean()) / (spread + 1e-12)
        self._inputs = rollout.inputs.rows(rows)
        self._chosen = indices(rollout.candidate[steps])
        self._order = indices(rng.permutation(len(rows)))

    def update(self, learning_rate: float, rng: np.random.Generator) -> None:
        size, temperature = self.settings.batch_size, self.settings.temperature
        batch, self._order = self._order[:size], self._order.roll(-size)
        inputs = self._inputs.rows(batch)
        actor_loss = policy_gradient_loss(
            self.actor(inputs)[0], self._chosen[batch], self._advantage[batch], temperature
        )
        critic_loss = self.critic_loss(self.critic(inputs), self._target[batch])
        self.optimiser.step(actor_loss + critic_loss, learning_rate)
