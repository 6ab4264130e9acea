"""Layers that hold an ensemble of independent weights, and run all its members in one product.

Activations are `[members, states, width]`. Weights are drawn from a numpy generator, so torch's
global one is never touched and every device starts from the same numbers. Inputs that also start
with `[members, ...]` give each member its own states.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from morlrun.algos.deep.encoder import Inputs, ObservationEncoder
from morlrun.arrays import NamedArrays

# Finite, so that a forbidden candidate's zero probability times its logarithm is 0, not NaN.
FORBIDDEN = -1e9
OUTPUT_GAIN = 0.05  # so that a new policy is nearly uniform
EMBEDDING_BOUND = 0.7


class NetworkSpec(NamedTuple):
    """What every network of a learner is built from."""

    encoder: ObservationEncoder
    embedding: int
    hidden: int
    rng: np.random.Generator


def random_weights(rng: np.random.Generator, bound: float, *shape: int) -> nn.Parameter:
    return nn.Parameter(torch.from_numpy(rng.uniform(-bound, bound, shape).astype(np.float32)))


def log_policy(logits: Tensor, mask: Tensor) -> Tensor:
    """Log-probabilities `[..., candidates]` over the legal candidates."""
    return logits.masked_fill(~mask, FORBIDDEN).log_softmax(dim=-1)


class Linear(nn.Module):
    def __init__(
        self, members: int, inputs: int, outputs: int, rng: np.random.Generator, gain: float = 1.0
    ) -> None:
        super().__init__()
        self.weight = random_weights(rng, gain * (3 / inputs) ** 0.5, members, inputs, outputs)
        self.bias = nn.Parameter(torch.zeros(members, 1, outputs))

    def forward(self, values: Tensor) -> Tensor:
        bias = self.bias
        return torch.baddbmm(bias, values.expand(bias.shape[0], -1, -1), self.weight)


class InputLayer(nn.Module):
    """The first layer, before its activation: the context, plus an embedding of each code."""

    def __init__(self, members: int, spec: NetworkSpec) -> None:
        super().__init__()
        encoder, width, _, rng = spec
        self.context = Linear(members, encoder.context_width, width, rng)
        n_codes = encoder.task.n_codes
        self.codes = (
            random_weights(rng, EMBEDDING_BOUND, n_codes, members * width) if n_codes else None
        )

    def forward(self, inputs: Inputs) -> Tensor:
        encoded: Tensor = self.context(inputs.context)
        if self.codes is not None:
            members, count, width = encoded.shape
            if inputs.codes.ndim == 3:
                member = torch.arange(members, device=encoded.device)[:, None, None]
                own = inputs.codes * members + member
                encoded = encoded + nn.functional.embedding(own, self.codes.view(-1, width)).sum(2)
            else:
                embedded = nn.functional.embedding_bag(inputs.codes, self.codes, mode="sum")
                encoded = encoded + embedded.view(count, members, width).transpose(0, 1)
        return encoded


class Trunk(nn.Module):
    """The encoder and one hidden layer."""

    def __init__(
        self, members: int, spec: NetworkSpec, activation: Callable[[Tensor], Tensor] = torch.relu_
    ) -> None:
        super().__init__()
        self._activation = activation
        self.encoder = InputLayer(members, spec)
        self.hidden = Linear(members, spec.embedding, spec.hidden, spec.rng)

    def forward(self, inputs: Inputs) -> Tensor:
        return self._activation(self.hidden(self._activation(self.encoder(inputs))))


class CandidateHead(nn.Module):
    """`outputs` numbers for each candidate: `[members, states, outputs, candidates]`.

    Each is a value of the state plus a term of the candidate. Where candidates have features, that
    term is a small weight vector applied to them, so no network runs for each candidate.
    """

    def __init__(self, members: int, outputs: int, spec: NetworkSpec) -> None:
        super().__init__()
        self.shape = (outputs, 1 + spec.encoder.choice_width)
        self.linear = Linear(members, spec.hidden, outputs * self.shape[1], spec.rng, OUTPUT_GAIN)

    def forward(self, hidden: Tensor, inputs: Inputs) -> Tensor:
        emitted: Tensor = self.linear(hidden).unflatten(-1, self.shape)
        of_state, of_candidate = torch.split(emitted, [1, self.shape[1] - 1], dim=-1)
        if inputs.candidates is not None:
            shape = "csaw"[-inputs.candidates.ndim :]
            of_candidate = torch.einsum(f"csow,{shape}->csoa", of_candidate, inputs.candidates)
        return torch.add(of_state, of_candidate)


class Actor(nn.Module):
    """Policies, as log-probabilities `[members, states, candidates]`."""

    def __init__(self, members: int, spec: NetworkSpec) -> None:
        super().__init__()
        self.trunk = Trunk(members, spec)
        self.head = CandidateHead(members, 1, spec)

    def forward(self, inputs: Inputs) -> Tensor:
        return log_policy(self.head(self.trunk(inputs), inputs).squeeze(2), inputs.mask)


class StateCritic(nn.Module):
    """`outputs` numbers for each state: `[members, states, outputs]`."""

    def __init__(self, members: int, outputs: int, spec: NetworkSpec) -> None:
        super().__init__()
        self.trunk = Trunk(members, spec)
        self.head = Linear(members, spec.hidden, outputs, spec.rng, OUTPUT_GAIN)

    def forward(self, inputs: Inputs) -> Tensor:
        values: Tensor = self.head(self.trunk(inputs))
        return values


def expected_candidate(probabilities: Tensor, inputs: Inputs) -> Tensor:
    """What policies `[members, states, candidates]` would do: the mean features of their choice."""
    if inputs.candidates is None:
        return probabilities
    return torch.einsum("csa,saw->csw", probabilities, inputs.candidates)


def arrays_of(network: nn.Module) -> NamedArrays:
    """A copy of every weight and buffer."""
    return {name: tensor.cpu().numpy().copy() for name, tensor in network.state_dict().items()}


def restore(network: nn.Module, arrays: NamedArrays) -> None:
    network.load_state_dict({name: torch.tensor(array) for name, array in arrays.items()})
