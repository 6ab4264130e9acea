"""Gradient steps and target networks."""

import copy
import math
from collections.abc import Iterable
from typing import TypeVar, cast

import torch
from torch import Tensor, nn
from torch.optim.adam import adam

from morlrun.errors import DivergedError

Network = TypeVar("Network", bound=nn.Module)


class Adam(nn.Module):
    """torch's fused Adam with its moments as buffers, so they are saved like any weight.

    `torch.optim.Adam` would also import torch's compiler, which takes over a second.
    """

    def __init__(self, parameters: Iterable[Tensor]) -> None:
        super().__init__()
        self._trained = list(parameters)
        for index, weight in enumerate(self._trained):
            self.register_buffer(f"mean{index}", torch.zeros_like(weight))
            self.register_buffer(f"square{index}", torch.zeros_like(weight))
            self.register_buffer(f"steps{index}", weight.new_zeros(()))

    def step(self, loss: Tensor, learning_rate: float) -> None:
        """Descend `loss`, which must depend on every parameter."""
        if not math.isfinite(loss.item()):
            raise DivergedError(f"training diverged: the loss is {loss:g}; lower learning_rate")
        gradients = torch.autograd.grad(loss, self._trained)
        state = cast("list[Tensor]", list(self._buffers.values()))
        with torch.no_grad():
            adam(
                self._trained,
                [gradient.contiguous() for gradient in gradients],
                exp_avgs=state[0::3],
                exp_avg_sqs=state[1::3],
                max_exp_avg_sqs=[],
                state_steps=state[2::3],
                fused=True,
                amsgrad=False,
                beta1=0.9,
                beta2=0.99,
                lr=learning_rate,
                weight_decay=0.0,
                eps=1e-8,
                maximize=False,
            )


def frozen_copy(network: Network) -> Network:
    return copy.deepcopy(network).requires_grad_(False)


@torch.no_grad()
def polyak_update(target: nn.Module, network: nn.Module, rate: float) -> None:
    """Move a target network's weights a share `rate` of the way to the network's."""
    for old, new in zip(target.parameters(), network.parameters(), strict=True):
        old.lerp_(new, rate)
