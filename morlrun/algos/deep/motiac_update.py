"""MoTiAC: a worker for each objective, whose gradients one global policy takes by adaptive weights.

Worker k owns every k-th episode, and pushes the policy along objective k's advantage alone.
The gradient step is that of `a2c.py`.
"""

import torch
from torch import Tensor

from morlrun.algos.deep.a2c import A2cLearner
from morlrun.algos.deep.experience import Rollout
from morlrun.algos.deep.networks import NetworkSpec
from morlrun.algos.deep.train import OnPolicy

WEIGHT_RATE = 0.3  # how quickly the weights follow the measured shortfall


def shortfall_weights(mean: Tensor, worst: Tensor, best: Tensor, sharpness: float) -> Tensor:
    """A softmax of how far each mean return lies below the best seen, as a share of the range.

    An objective whose return has never varied has the full shortfall.
    """
    reached = (mean - worst) / (best - worst).clamp(min=1e-12)
    return (sharpness * (1 - reached)).softmax(dim=0)


class MotiacLearner(A2cLearner):
    worst: Tensor
    best: Tensor

    def __init__(self, settings: OnPolicy, spec: NetworkSpec, sharpness: float) -> None:
        super().__init__(settings, spec)
        self._sharpness = sharpness
        workers = spec.encoder.n_objectives
        self.register_buffer("worst", torch.full((workers,), torch.inf))
        self.register_buffer("best", torch.full((workers,), -torch.inf))

    def priorities(self, rollout: Rollout) -> Tensor:
        returns = self.encoder.tensor(rollout.returns)
        self.worst = self.worst.minimum(returns.amin(dim=0))
        self.best = self.best.maximum(returns.amax(dim=0))
        mean = returns.mean(dim=0).clamp(self.worst, self.best)
        measured = shortfall_weights(mean, self.worst, self.best, self._sharpness)
        self.weights.lerp_(measured, WEIGHT_RATE)
        _, episode = rollout.steps()
        return self.weights.diag()[self.encoder.indices(episode % len(self.weights))]

    def curves(self, rollout: Rollout) -> dict[str, float]:
        names = [f"weight_{objective}" for objective in self.encoder.task.objectives]
        return dict(zip(names, self.weights.tolist(), strict=True))
