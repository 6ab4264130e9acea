"""PPO's actor, for discrete or continuous actions, and the policy that stores it."""

import numpy as np
import torch
from torch import Tensor, nn

from morlrun.algos.base import Policy
from morlrun.algos.deep.action_scale import into_box
from morlrun.algos.deep.encoder import Inputs, ObservationEncoder, States, actions_of, choose_device
from morlrun.algos.deep.experience import choose_candidates, require_no_nan
from morlrun.algos.deep.networks import (
    FORBIDDEN,
    OUTPUT_GAIN,
    Linear,
    NetworkSpec,
    Trunk,
    arrays_of,
    restore,
)
from morlrun.arrays import AnyArray, BoolArray, FloatArray, NamedArrays
from morlrun.envs.base import Task

BOXED_STD = 0.5  # at the start, between two limits; wider, and a third of actions would be clipped
STD_RATE = 3.0  # how much faster than a weight the Gaussian's log-deviation moves
CENTRE_COST = 0.05
SMALLEST_STD = 0.02  # of an input, so that a nearly constant one is not blown up
LARGEST_INPUT = 5.0  # in standard deviations


class PpoActor(nn.Module):
    """A softmax over the candidates, or a Gaussian over raw continuous actions."""

    scale: Tensor
    seen: Tensor
    mean: Tensor
    std: Tensor

    def __init__(
        self, task: Task, hidden: int, sees_accrued: bool, rng: np.random.Generator, device: str
    ) -> None:
        super().__init__()
        self.encoder = encoder = ObservationEncoder(task, task.horizon, choose_device(device))
        self._sees_accrued, self._box = sees_accrued, task.action_box
        spec = NetworkSpec(encoder, hidden, hidden, rng)
        # Tanh learns continuous control better, and ReLU takes a third less time.
        self.trunk = Trunk(1, spec, torch.relu_ if self._box is None else torch.tanh_)
        width = encoder.choice_width if self._box is None else len(self._box.low)
        self.head = Linear(1, hidden, width, rng, OUTPUT_GAIN)
        if self._box is not None:
            std = np.where(np.isfinite(self._box.high - self._box.low), BOXED_STD, 1)
            self.spread = nn.Parameter(torch.tensor(np.log(std) / STD_RATE, dtype=torch.float32))
            self.register_buffer("scale", torch.ones(width))
        self.register_buffer("seen", torch.zeros(()))
        self.register_buffer("mean", torch.zeros(encoder.context_width))
        self.register_buffer("std", torch.ones(encoder.context_width))

    def encode(self, states: States) -> tuple[Inputs, AnyArray | None]:
        """As the encoder does. The inputs are not yet `standardised`."""
        inputs, shortlist = self.encoder(states)
        if not self._sees_accrued:
            inputs = self.encoder.without_history(inputs, keep_time=True)
        return inputs, shortlist

    def standardised(self, inputs: Inputs) -> Inputs:
        context = (inputs.context - self.mean).div_(self.std).clamp_(-LARGEST_INPUT, LARGEST_INPUT)
        return Inputs(inputs.codes, context, inputs.mask, inputs.candidates)

    def track(self, context: Tensor) -> None:
        """Take a batch of inputs into the running mean and deviation."""
        self.seen += len(context)
        share, mean = len(context) / self.seen, context.mean(dim=0)
        variance = (self.std**2).lerp((context - mean).square().mean(dim=0), share)
        variance += share * (1 - share) * (mean - self.mean) ** 2
        self.mean, self.std = self.mean.lerp(mean, share), variance.sqrt().clamp(min=SMALLEST_STD)

    def forward(self, inputs: Inputs) -> tuple[Tensor, Tensor]:
        """The last hidden layer, which the critic shares, and the distribution of actions.

        That is logits `[states, candidates]`, or the Gaussian's centre `[states, width]`.
        """
        hidden = self.trunk(inputs)
        output: Tensor = self.head(hidden).squeeze(0)
        if inputs.candidates is not None:
            output = torch.einsum("sw,saw->sa", output, inputs.candidates)
        return hidden, output.where(inputs.mask, FORBIDDEN) if self._box is None else output

    def act(
        self, states: States, rng: np.random.Generator | None
    ) -> tuple[Inputs, AnyArray, AnyArray]:
        """The inputs, the network's choices and the task's actions; the best ones without `rng`."""
        inputs, shortlist = self.encode(states)
        _, output = self.forward(self.standardised(inputs))
        if self._box is None:
            chosen = choose_candidates(output, rng)
            return inputs, chosen, actions_of(chosen, shortlist)
        raw = require_no_nan(output)
        if rng is not None:
            std = np.exp(STD_RATE * self.spread.numpy(force=True))
            raw = raw + std * rng.standard_normal(raw.shape, np.float32)
        return inputs, raw, into_box(raw, self._box, self.scale.numpy(force=True))

    def log_probability(self, output: Tensor, chosen: Tensor) -> tuple[Tensor, Tensor]:
        """Of each choice `[states]`, up to a constant, and a bonus that keeps the policy trying.

        That is the entropy. It would only blur continuous actions, so their centre is instead
        drawn back from where all are clipped.
        """
        if self._box is None:
            # torch's softmax is several times slower along a short last axis.
            log_policy = output.T.contiguous().log_softmax(dim=0)
            entropy = -(log_policy.exp() * log_policy).sum() / len(chosen)
            return log_policy.gather(0, chosen[None])[0], entropy
        log_std = STD_RATE * self.spread
        squares = (chosen - output).square() @ (-2 * log_std).exp()
        return -squares / 2 - log_std.sum(), -CENTRE_COST * output.square().mean()


class PpoPolicy(Policy):
    """A trained actor, on the CPU."""

    makes_lists = True

    def __init__(self, task: Task, hidden: int, sees_accrued: bool, arrays: NamedArrays) -> None:
        self._actor = PpoActor(task, hidden, sees_accrued, np.random.default_rng(0), "cpu")
        self._greedy = bool(arrays["greedy"][0])
        restore(self._actor, {name: array for name, array in arrays.items() if name != "greedy"})

    @torch.no_grad()
    def act(
        self,
        observation: AnyArray,
        accrued: FloatArray,
        t: int,
        mask: BoolArray,
        rng: np.random.Generator,
    ) -> AnyArray:
        states = States(observation, mask, accrued, np.full(len(mask), t))
        chunks, sampler = self._actor.encoder.chunks(states), None if self._greedy else rng
        return np.concatenate([self._actor.act(some, sampler)[2] for some in chunks])

    def arrays(self) -> NamedArrays:
        return arrays_of(self._actor) | {"greedy": np.array([self._greedy])}
