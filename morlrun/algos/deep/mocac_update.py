"""MOCAC: a critic of the joint distribution of the return, and the expected welfare under it.

The gradient step is that of `a2c.py`.
"""

import numpy as np
import torch
from torch import Tensor, nn

from morlrun.algos.deep.a2c import A2cLearner
from morlrun.algos.deep.experience import Rollout
from morlrun.algos.deep.networks import NetworkSpec, StateCritic
from morlrun.algos.deep.train import MIN_DECAY, RETURN_FLOOR, OnPolicy
from morlrun.arrays import FloatArray
from morlrun.limits import require_memory
from morlrun.welfare.base import Welfare

_FIRST_SPAN_DIVISOR = 100  # before any return is seen, the atoms span a reward over this
_CHUNK_ATOMS = 1 << 18
_BYTES_AN_ATOM = 24  # float32 in six arrays at once


def project(joint: Tensor, support: Tensor, gained: Tensor, discount: Tensor) -> Tensor:
    """The distribution of `gained + discount * Z` on the atoms of Z.

    `joint` is `[steps, atoms ** objectives]` and `support` `[objectives, atoms]`, evenly spaced.
    Each moved atom is shared between its two neighbours, one objective at a time.
    """
    steps, atoms = len(joint), support.shape[1]
    moved = gained[:, :, None] + discount[:, None, None] * support
    place = ((moved - support[:, :1]) / (support[:, 1:2] - support[:, :1])).clamp(0, atoms - 1)
    shares = (1 - (place[..., None] - torch.arange(atoms, device=joint.device)).abs()).relu()
    for objective in range(len(support)):
        # The leading axis is projected and moved last, so one round restores the order.
        joint = joint.reshape(steps, atoms, -1).transpose(1, 2) @ shares[:, objective]
    return joint.reshape(steps, -1)


class MocacLearner(A2cLearner):
    low: Tensor
    high: Tensor

    def __init__(self, settings: OnPolicy, spec: NetworkSpec, welfare: Welfare, atoms: int) -> None:
        self._atoms, self._welfare, encoder = atoms, welfare, spec.encoder
        self._joint_atoms = atoms**encoder.n_objectives
        super().__init__(settings, spec, critic=StateCritic(1, self._joint_atoms, spec))
        self.register_buffer("low", torch.zeros(encoder.n_objectives))
        self.register_buffer(
            "high", encoder.tensor(encoder.task.reward_scale / _FIRST_SPAN_DIVISOR).cpu()
        )

    def _support(self, rollout: Rollout) -> Tensor:
        """Atoms `[objectives, atoms]` that span every return seen so far, from any step on."""
        to_go = self.encoder.tensor(rollout.n_step_returns(self.encoder.steps, self.discount)[0])
        self.low = self.low.minimum(to_go.amin(dim=0))
        self.high = self.high.maximum(to_go.amax(dim=0))
        steps = torch.linspace(0, 1, self._atoms, device=self.encoder.device)
        return self.low[:, None] + (self.high - self.low)[:, None] * steps

    def _welfare_of_atoms(self, accrued: FloatArray, decay: FloatArray, grid: FloatArray) -> Tensor:
        """The welfare `[steps, joint atoms]` of the accrued reward plus each atom, centred."""
        chunk = max(_CHUNK_ATOMS // len(grid), 1)
        scores = np.empty((len(accrued), len(grid)), np.float32)
        for first in range(0, len(accrued), chunk):
            part = slice(first, first + chunk)
            returns = accrued[part, None] + decay[part, None, None] * grid
            values = self._welfare.smoothed(returns, RETURN_FLOOR * self.encoder.task.reward_scale)
            scores[part] = (values - values[:, :1]) / decay[part, None]
        return self.encoder.tensor(scores)

    def advantages(self, rollout: Rollout, rows: Tensor) -> tuple[Tensor, Tensor]:
        tensor = self.encoder.tensor
        needed = _BYTES_AN_ATOM * len(rollout.states.t) * self._joint_atoms
        require_memory(needed, "an epoch of mocac's targets", "lower atoms or epoch_steps")
        support = self._support(rollout)
        joint = self.critic(rollout.inputs)[0].softmax(dim=1)
        gained, reached, discount = rollout.n_step_returns(self.settings.n_steps, self.discount)
        target = project(
            joint[self.encoder.indices(reached)], support, tensor(gained), tensor(discount)
        )

        t, episode = rollout.steps()
        grid = torch.cartesian_prod(*support).reshape(self._joint_atoms, -1).cpu().numpy()
        decay = np.maximum(self.encoder.task.gamma**t, MIN_DECAY)
        accrued = rollout.states.accrued[rollout.row(t, episode)]
        scores = self._welfare_of_atoms(accrued, decay, grid)
        return ((target - joint[rows]) * scores).sum(dim=1), target

    def critic_loss(self, output: Tensor, target: Tensor) -> Tensor:
        return nn.functional.cross_entropy(output[0], target)
