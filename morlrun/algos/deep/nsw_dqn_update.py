"""Double Q-learning of a vector of returns, acting on the welfare of accrued plus expected."""

import numpy as np
import torch
from torch import Tensor, nn

from morlrun.algos.deep.encoder import Inputs, States
from morlrun.algos.deep.experience import EzGreedy, Rollout, choose_candidates
from morlrun.algos.deep.learner import Learner
from morlrun.algos.deep.networks import CandidateHead, NetworkSpec, Trunk
from morlrun.algos.deep.optimiser import Adam, frozen_copy, polyak_update
from morlrun.algos.deep.replay import StepReplay
from morlrun.algos.deep.train import OffPolicy
from morlrun.arrays import FloatArray, IntArray
from morlrun.welfare.base import Welfare

DITHER, DITHER_STEPS = 0.2, 8


def _dithered(states: States, scale: FloatArray) -> States:
    """The accrued reward, blurred anew every few steps, for play beyond the trained length.

    There the inputs change only with a reward, so one misjudged state could hold the policy in a
    loop for good. A nearby accrued reward, which is never 0, usually leads out of it.
    """
    rng = np.random.default_rng(states.t[0] // DITHER_STEPS)
    blur = np.exp(rng.normal(0, DITHER, states.accrued.shape[1]))
    return states._replace(accrued=(states.accrued + scale) * blur)


class QNetwork(nn.Module):
    """Future returns `[states, candidates, objectives]`, as multiples of `unit`."""

    unit: Tensor

    def __init__(self, spec: NetworkSpec) -> None:
        super().__init__()
        self.trunk = Trunk(1, spec)
        self.head = CandidateHead(1, spec.encoder.n_objectives, spec)
        # In largest rewards, so that float32 holds it whatever the task pays.
        self.register_buffer("unit", torch.ones(spec.encoder.n_objectives))

    def forward(self, inputs: Inputs) -> Tensor:
        values: Tensor = self.head(self.trunk(inputs), inputs)
        return values[0].transpose(1, 2)


class NswDqnLearner(Learner):
    actor: QNetwork
    replay: StepReplay
    epsilon: Tensor

    def __init__(
        self,
        settings: OffPolicy,
        spec: NetworkSpec,
        welfare: Welfare,
        exploration: float,
        floor: float,
    ) -> None:
        encoder = spec.encoder
        super().__init__(encoder, settings.critic_discount(encoder.task))
        self._exploring_share, self._floor = exploration, floor
        self._settings, self._welfare = settings, welfare
        self.actor = QNetwork(spec)
        self.target = frozen_copy(self.actor)
        self.optimiser = Adam(self.actor.parameters())
        self.replay = StepReplay(settings.capacity, encoder, self.discount, settings.rehearsal, 0.5)
        self.register_buffer("epsilon", torch.ones(()))

    def logits(self, states: States, inputs: Inputs) -> Tensor:
        """W(accrued + gamma^t Q) for each candidate."""
        task = self.encoder.task
        if states.t.min() > self.encoder.steps:
            states = _dithered(states, task.reward_scale)
            inputs = self.encoder(states)[0]
        future = (self.actor(inputs) * self.actor.unit).detach().cpu().numpy()
        weight = (task.gamma**states.t)[:, None] * task.reward_scale
        returns = states.accrued[:, None] + weight[:, None] * future
        scores = self._welfare.smoothed(returns, self._floor * task.reward_scale)
        return torch.from_numpy(np.where(inputs.mask.cpu().numpy(), scores, -np.inf))

    def explore(self, states: States, inputs: Inputs, rng: np.random.Generator) -> IntArray:
        if not states.t.any():
            self._exploration = EzGreedy(len(states.t), float(self.epsilon))
        best = choose_candidates(self.logits(states, inputs), None)
        return self._exploration(best, inputs.mask.cpu().numpy(), rng)

    def observe(self, rollout: Rollout, progress: float, rng: np.random.Generator) -> None:
        settings, scale = self._settings, self.encoder.task.reward_scale
        if progress == 0:
            # The first, random episodes show the size of returns, so no objective rules the loss.
            to_go = rollout.n_step_returns(len(rollout.candidate), self.discount)[0] / scale
            self.actor.unit.copy_(self.encoder.tensor(np.sqrt(np.mean(to_go**2, axis=0)).clip(1)))
        left = max(1 - progress / self._exploring_share, 0)
        self.epsilon.fill_(settings.epsilon + (1 - settings.epsilon) * left)
        self.replay.record(rollout, rollout.reward[rollout.steps()] / scale)

    def update(self, learning_rate: float, rng: np.random.Generator) -> None:
        count = self._settings.batch_size
        batch = self.replay.batch(count, rng)
        before, after = batch.inputs.rows(slice(count)), batch.inputs.rows(slice(count, None))
        rows = torch.arange(count, device=self.encoder.device)
        with torch.no_grad():
            reached = States._make(part[count:] for part in batch.states)
            next_value = self.target(after)[
                rows, choose_candidates(self.logits(reached, after), None)
            ]
            target = batch.reward / self.actor.unit + batch.bootstrap_discount[:, None] * next_value
        loss = nn.functional.mse_loss(self.actor(before)[rows, batch.candidate], target)
        self.optimiser.step(loss, learning_rate)
        polyak_update(self.target, self.actor, self._settings.target_rate)
