"""What the training loop asks of a method, and the policy that it returns."""

from abc import ABC, abstractmethod

import numpy as np
import torch
from torch import Tensor, nn

from morlrun.algos.base import Policy
from morlrun.algos.deep.encoder import Inputs, ObservationEncoder, States, actions_of
from morlrun.algos.deep.experience import Rollout, choose_candidates
from morlrun.algos.deep.networks import arrays_of, restore
from morlrun.algos.deep.replay import StepReplay
from morlrun.arrays import AnyArray, BoolArray, FloatArray, IntArray, NamedArrays, prefixed, section


class Learner(nn.Module, ABC):
    """One method's networks and update. It remembers only weights, buffers and its replay."""

    actor: nn.Module
    """The part that `logits` uses, and so the part that a policy stores."""
    replay: StepReplay | None = None
    n_policies = 1
    """How many ways to act it offers to validation."""

    def __init__(self, encoder: ObservationEncoder, discount: float) -> None:
        super().__init__()
        self.encoder, self.discount = encoder, discount

    @abstractmethod
    def logits(self, states: States, inputs: Inputs) -> Tensor:
        """The global policy's scores `[states, candidates]`."""

    def act(self, states: States, inputs: Inputs, rng: np.random.Generator | None) -> IntArray:
        """The global policy's candidates: sampled, or the best ones without `rng`."""
        return choose_candidates(self.logits(states, inputs), rng)

    def explore(self, states: States, inputs: Inputs, rng: np.random.Generator) -> IntArray:
        """The candidate that each training episode takes."""
        return self.act(states, inputs, rng)

    @abstractmethod
    def observe(self, rollout: Rollout, progress: float, rng: np.random.Generator) -> None:
        """Take in an epoch's episodes. `progress` runs from 0 to 1 over the training."""

    @abstractmethod
    def update(self, learning_rate: float, rng: np.random.Generator) -> None:
        """Take one gradient step."""

    def curves(self, rollout: Rollout) -> dict[str, float]:
        """The method's own learning curves, given the validation episodes."""
        return {}

    def select(self, policy: int) -> None:
        """Let `act` and `policy_arrays` stand for one of the `n_policies`."""

    def policy_arrays(self) -> NamedArrays:
        return arrays_of(self.actor)

    def load_policy(self, arrays: NamedArrays) -> None:
        restore(self.actor, arrays)

    def checkpoint(self) -> NamedArrays:
        replay = {} if self.replay is None else self.replay.arrays()
        return prefixed("learner", arrays_of(self)) | prefixed("replay", replay)

    def resume(self, checkpoint: NamedArrays) -> None:
        restore(self, section("learner", checkpoint))
        if self.replay is not None:
            self.replay.restore(section("replay", checkpoint))


class ActorPolicy(Policy):
    """A trained actor, on the CPU."""

    makes_lists = True

    def __init__(self, learner: Learner, arrays: NamedArrays, greedy: bool) -> None:
        self._learner, self._greedy = learner, greedy
        learner.load_policy(arrays)

    @torch.no_grad()
    def act(
        self,
        observation: AnyArray,
        accrued: FloatArray,
        t: int,
        mask: BoolArray,
        rng: np.random.Generator,
    ) -> IntArray:
        states = States(observation, mask, accrued, np.full(len(mask), t))
        actions = []
        for some in self._learner.encoder.chunks(states):
            inputs, shortlist = self._learner.encoder(some)
            chosen = self._learner.act(some, inputs, None if self._greedy else rng)
            actions.append(actions_of(chosen, shortlist))
        return np.concatenate(actions)

    def arrays(self) -> NamedArrays:
        return self._learner.policy_arrays()
