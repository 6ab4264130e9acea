"""PPO's actor, for discrete or continuous actions, and the policy that stores it."""

import numpy as np
import torch
from torch import Tensor, nn

from morlrun.algos.base import Policy
from morlrun.algos.deep.encoder import Inputs, ObservationEncoder, States, actions_of, choose_device
from morlrun.algos.deep.experience import choose_candidates, require_no_nan
from morlrun.algos.deep.networks import (
    FORBIDDEN,
    OUTPUT_GAIN,
    CandidateHead,
    Linear,
    NetworkSpec,
    Trunk,
    arrays_of,
    restore,
)
from morlrun.arrays import AnyArray, BoolArray, FloatArray, NamedArrays
from morlrun.envs.base import ActionBox, Task

FIRST_LOG_STD = -0.5
CENTRE_COST = 0.1
SMALLEST_STD = 0.02  # of an input, so that a nearly constant one is not blown up
LARGEST_INPUT = 5.0  # in standard deviations
LARGEST_RAW_ACTION = 10.0  # e^20 in an unbounded box


def into_box(raw: FloatArray, box: ActionBox) -> FloatArray:
    """Actions from numbers of about unit size. -1 and 1 are the limits where there are two.

    An open side has no scale to go by, so it is searched on a logarithmic one.
    """
    below, above = np.isfinite(box.low), np.isfinite(box.high)
    low, high = np.where(below, box.low, 0), np.where(above, box.high, 0)
    between = low + (high - low) * (raw.clip(-1, 1) + 1) / 2
    if below.all() and above.all():
        return np.asarray(between)
    size = np.exp(2 * raw.clip(-LARGEST_RAW_ACTION, LARGEST_RAW_ACTION))
    sides = [between, low + size, high - size]
    return np.asarray(np.select([below & above, below, above], sides, (size - 1 / size) / 2))


class PpoActor(nn.Module):
    """A softmax over the candidates, or a Gaussian over raw continuous actions."""

    open_sided: Tensor
    seen: Tensor
    mean: Tensor
    std: Tensor

    def __init__(
        self, task: Task, hidden: int, sees_accrued: bool, rng: np.random.Generator, device: str
    ) -> None:
        super().__init__()
        self.encoder = encoder = ObservationEncoder(task, task.horizon, choose_device(device))
        self._sees_accrued, self._box = sees_accrued, task.action_box
        self.spec = spec = NetworkSpec(encoder, hidden, hidden, rng)
        self.trunk = Trunk(1, spec)
        if self._box is None:
            self.head = CandidateHead(1, 1, spec)
        else:
            self.centre = Linear(1, hidden, len(self._box.low), rng, OUTPUT_GAIN)
            self.log_std = nn.Parameter(torch.full((len(self._box.low),), FIRST_LOG_STD))
            self.register_buffer("open_sided", torch.tensor(np.isinf(self._box).any(axis=0)))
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
        context = ((inputs.context - self.mean) / self.std).clamp(-LARGEST_INPUT, LARGEST_INPUT)
        return Inputs(inputs.codes, context, inputs.mask, inputs.candidates)

    def track(self, context: Tensor) -> None:
        """Take a batch of inputs into the running mean and deviation."""
        self.seen += len(context)
        share, mean = len(context) / self.seen, context.mean(dim=0)
        variance = (self.std**2).lerp((context - mean).square().mean(dim=0), share)
        variance += share * (1 - share) * (mean - self.mean) ** 2
        self.mean, self.std = self.mean.lerp(mean, share), variance.sqrt().clamp(min=SMALLEST_STD)

    def forward(self, inputs: Inputs) -> Tensor:
        """Logits `[states, candidates]`, or the Gaussian's centre `[states, width]`."""
        hidden = self.trunk(inputs)
        if self._box is None:
            logits: Tensor = self.head(hidden, inputs)[0, :, 0]
            return logits.where(inputs.mask, FORBIDDEN)
        centre: Tensor = self.centre(hidden)[0]
        return centre

    def act(
        self, states: States, rng: np.random.Generator | None
    ) -> tuple[Inputs, AnyArray, AnyArray]:
        """The inputs, the network's choices and the task's actions; the best ones without `rng`."""
        inputs, shortlist = self.encode(states)
        output = self.forward(self.standardised(inputs))
        if self._box is None:
            chosen = choose_candidates(output, rng)
            return inputs, chosen, actions_of(chosen, shortlist)
        raw = require_no_nan(output)
        if rng is not None:
            raw = raw + self.log_std.exp().cpu().numpy() * rng.standard_normal(
                raw.shape, np.float32
            )
        return inputs, raw, into_box(raw, self._box)

    def log_probability(self, inputs: Inputs, chosen: Tensor) -> tuple[Tensor, Tensor]:
        """Of each choice `[states]`, up to a constant, and a bonus that keeps the policy trying.

        That is the entropy, which lets an open side of a box find its scale. Between two limits it
        would only blur the actions, so there the centre is drawn back from where all are clipped.
        """
        output = self.forward(inputs)
        if self._box is None:
            # torch's softmax is several times slower along a short last axis.
            log_policy = output.T.contiguous().log_softmax(dim=0)
            entropy = -(log_policy.exp() * log_policy).sum() / len(chosen)
            return log_policy.gather(0, chosen[None])[0], entropy
        deviations = (chosen - output) * (-self.log_std).exp()
        log_density = -deviations.square().sum(dim=1) / 2 - self.log_std.sum()
        bonus = self.log_std.where(self.open_sided, -CENTRE_COST * output.square().mean(dim=0))
        return log_density, bonus.mean()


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
