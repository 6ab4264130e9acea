"""PPO (Schulman et al., 2017) on a welfare: collect a batch, estimate advantages, clip the step.

Arrays of a batch are `[steps, envs, ...]`.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from morlrun.algos.deep.auto_reset import AutoReset, Outcome
from morlrun.algos.deep.encoder import Inputs, States
from morlrun.algos.deep.networks import OUTPUT_GAIN, Linear
from morlrun.algos.deep.optimiser import Adam
from morlrun.algos.deep.ppo_actor import PpoActor
from morlrun.algos.deep.ppo_settings import PpoSettings
from morlrun.algos.deep.train import RETURN_FLOOR
from morlrun.arrays import AnyArray, BoolArray, FloatArray
from morlrun.envs.base import Task
from morlrun.welfare.base import Welfare
from morlrun.welfare.builtin import Egalitarian

UNIT_RATE = 0.05  # how quickly the critic's unit follows the size of the returns
MEAN_RATE = 0.3  # how quickly the estimates of the mean return and length follow a batch
WEIGHT_ENTROPY = 0.02  # pulls max-min weights towards equal, in units of the mean return
LOOK_AHEAD = 10  # steps of those weights; without it, they and the policy chase each other
CRITIC_WEIGHT = 0.5  # of its loss, in the layers that it shares with the actor
TINY = 1e-30


def gae(errors: FloatArray, stopped: BoolArray, decay: float) -> FloatArray:
    """Sums of TD `errors` `[steps, envs, k]` to each episode's end, decayed by gamma * lambda."""
    sums, carried = errors.copy(), decay * ~stopped[..., None]
    for step in reversed(range(len(errors) - 1)):
        sums[step] += carried[step] * sums[step + 1]
    return sums


def clipped_loss(log_ratio: Tensor, advantage: Tensor, clip: float) -> Tensor:
    ratio = log_ratio.exp()
    return -torch.minimum(ratio * advantage, ratio.clamp(1 - clip, 1 + clip) * advantage).mean()


def less_partners(advantages: FloatArray) -> FloatArray:
    """Advantages `[steps, envs]`, less what those of their `PairedEpisodes` partners explain.

    A partner shares the luck but not the action, so this removes noise and adds no bias (Mao et
    al., 2019). Where the two have drifted apart, the fitted slope is 0.
    """
    partners = np.roll(advantages, advantages.shape[1] // 2, axis=1)
    slope = np.vdot(advantages, partners) / (np.vdot(partners, partners) + TINY)
    return np.asarray(advantages - max(slope, 0) * partners)


def mirror_descent(weights: FloatArray, returns: FloatArray, rate: float) -> FloatArray:
    """One entropy-regularised step of the weights towards the worst-off objective."""
    relative = returns / max(np.abs(returns).mean(), TINY)
    logits = (np.log(weights.clip(TINY)) - rate * relative) / (1 + rate * WEIGHT_ENTROPY)
    odds = np.exp(logits - logits.max())
    return np.asarray(odds / odds.sum())


class Batch(NamedTuple):
    inputs: Inputs
    """Rows for every step, then the states after the last step, then those reached by a cut."""
    chosen: AnyArray
    accrued: FloatArray  # before each step
    outcomes: Outcome
    lengths: AnyArray  # of the complete episodes


class PpoLearner(nn.Module):
    """All that it must remember is a weight or a buffer."""

    unit: Tensor
    length: Tensor
    mean_return: Tensor
    weights: Tensor

    def __init__(
        self,
        settings: PpoSettings,
        task: Task,
        welfare: Welfare,
        rng: np.random.Generator,
        device: str,
    ) -> None:
        super().__init__()
        self.settings, self.task, self.welfare = settings, task, welfare
        self.by_episode, objectives = settings.criterion == "episode", len(task.objectives)
        self.actor = PpoActor(task, settings.hidden, self.by_episode, rng, device)
        outputs = 1 if self.by_episode else objectives
        self.critic = (
            Linear(1, settings.hidden, outputs, rng, OUTPUT_GAIN) if settings.critic else None
        )
        self.optimiser = Adam(self.parameters())
        self.to(self.actor.encoder.device)
        # These stay on the CPU, where numpy changes them in place. 0 is "not yet measured".
        for name, size in {"unit": outputs, "length": 1, "mean_return": objectives}.items():
            self.register_buffer(name, torch.zeros(size, dtype=torch.float64))
        self.register_buffer("weights", torch.ones(objectives, dtype=torch.float64) / objectives)

    @property
    def mean_length(self) -> float:
        """Of an episode."""
        return self.length.item() or self.task.horizon

    @torch.no_grad()
    def collect(
        self, envs: AutoReset, budget: int, rng: np.random.Generator, tick: Callable[[], None]
    ) -> Batch:
        """`rollout_steps` steps of every environment, or else one whole episode of each."""
        inputs, at_cuts, choices, accrued, outcomes, lengths = [], [], [], [], [], []
        for _ in range(
            min(self.settings.rollout_steps or self.task.horizon, budget // len(envs.live))
        ):
            encoded, chosen, actions = self.actor.act(envs.states, rng)
            inputs.append(encoded)
            choices.append(chosen)
            accrued.append(envs.states.accrued)
            outcome, reached = envs.step(actions)
            outcomes.append(outcome)
            lengths.append(reached.t)
            if np.count_nonzero(outcome.cut):
                at_cuts.append(self.actor.encode(States._make(a[outcome.cut] for a in reached))[0])
            tick()
            if self.settings.rollout_steps is None and not envs.states.t.any():
                break
        joined = Inputs.joined([*inputs, self.actor.encode(envs.states)[0], *at_cuts])
        stacked = Outcome._make(map(np.array, zip(*outcomes, strict=True)))
        complete = np.array(lengths)[stacked.complete]
        return Batch(joined, np.array(choices), np.array(accrued), stacked, complete)

    def rewards(self, batch: Batch) -> FloatArray:
        """`[steps, envs, k]`: each objective's, or the step's change in the episode's welfare.

        Those changes add up to the welfare, which makes ESR an ordinary problem of reinforcement
        learning in a state that includes the accrued reward.
        """
        before, after = batch.accrued, batch.outcomes.accrued
        if not self.by_episode:
            return after - before
        floor = RETURN_FLOOR * self.task.reward_scale
        return (self.welfare.smoothed(after, floor) - self.welfare.smoothed(before, floor))[
            ..., None
        ]

    def objective_weights(self, rewards: FloatArray) -> FloatArray:
        """For SER: the welfare's gradient at the mean return, from rewards `[steps, objectives]`.

        The return is estimated from this batch, as finished episodes may be many updates old.
        """
        mean, weights = self.mean_return.numpy(), self.weights.numpy()
        measured = self.task.shift + rewards.mean(axis=0) * self.mean_length
        mean += (measured - mean) * (MEAN_RATE if mean.any() else 1)
        if isinstance(self.welfare, Egalitarian) and self.settings.weight_rate:
            # The minimum's gradient would flip between objectives from one batch to the next.
            weights[:] = mirror_descent(weights, mean, self.settings.weight_rate)
            return mirror_descent(weights, mean, LOOK_AHEAD * self.settings.weight_rate)
        return self.welfare.gradient(
            self.welfare.floored(mean, RETURN_FLOOR * self.task.reward_scale)
        )

    @torch.no_grad()
    def advantages(self, batch: Batch, hidden: Tensor) -> tuple[FloatArray, FloatArray]:
        """The advantage `[live steps]`, and the critic's target `[live steps, k]` in its unit."""
        settings, outcomes, rewards = self.settings, batch.outcomes, self.rewards(batch)
        live, stopped, unit = outcomes.live, outcomes.ended | outcomes.cut, self.unit.numpy()
        discount = settings.critic_discount(self.task)
        size = np.sqrt(np.mean(gae(rewards, stopped, discount)[live] ** 2, axis=0))
        unit += (size - unit) * np.where(unit > 0, UNIT_RATE, 1)

        values = np.zeros((len(batch.inputs.mask), len(unit)))
        if self.critic is not None:
            values += self.critic(hidden)[0].cpu().numpy() * unit
        steps, envs = live.shape
        now = values[: steps * envs].reshape(rewards.shape)
        after = values[envs : (steps + 1) * envs].reshape(rewards.shape).copy()
        after[outcomes.cut], after[outcomes.ended] = values[(steps + 1) * envs :], 0
        errors = rewards + discount * after - now
        advantages = gae(errors, stopped, discount * settings.critic_lambda(self.task))

        weights = np.ones(1) if self.by_episode else self.objective_weights(rewards[live])
        advantage: FloatArray = advantages @ weights
        advantage = (advantage - advantage[live].mean()) * live
        advantage = (less_partners(advantage) if settings.pairs_envs() else advantage)[live]
        return advantage / (advantage.std() + TINY), (advantages + now)[live] / unit.clip(TINY)

    def update(self, batch: Batch, progress: float, rng: np.random.Generator) -> None:
        settings, encoder = self.settings, self.actor.encoder
        if len(batch.lengths):
            rate = MEAN_RATE if self.length else 1
            self.length += rate * (batch.lengths.mean() - self.length)
        inputs = self.actor.standardised(batch.inputs)
        rows = encoder.indices(np.flatnonzero(batch.outcomes.live))
        chosen = encoder.indices(batch.chosen[batch.outcomes.live])
        with torch.no_grad():
            hidden, output = self.actor(inputs)
            old_log_probability, _ = self.actor.log_probability(output[rows], chosen)
        advantage, target = map(encoder.tensor, self.advantages(batch, hidden))
        inputs = inputs.rows(rows)

        left = 1 - progress  # the step size and the entropy bonus both fall to 0
        for _ in range(settings.n_passes(self.task)):
            for part in encoder.indices(rng.permutation(len(rows))).chunk(settings.minibatches):
                hidden, output = self.actor(inputs.rows(part))
                log_probability, bonus = self.actor.log_probability(output, chosen[part])
                log_ratio = log_probability - old_log_probability[part]
                loss = clipped_loss(log_ratio, advantage[part], settings.clip)
                loss = loss - settings.temperature * left * bonus
                if self.critic is not None:
                    error = nn.functional.mse_loss(self.critic(hidden).squeeze(0), target[part])
                    loss = loss + CRITIC_WEIGHT * error
                self.optimiser.step(loss, settings.learning_rate * left)
        self.actor.track(batch.inputs.context[rows])
