"""Double Q-learning of two networks from one replay, and the policies that they give.

The welfare network learns the vector of future returns, and acts on the welfare of accrued plus
future. The heads learn each objective alone. Acting by the head of the objective that most needs
serving reaches rewards that lie too far apart for the welfare network.
"""

import numpy as np
import torch
from torch import Tensor, nn

from morlrun.algos.deep.encoder import Inputs, States
from morlrun.algos.deep.experience import EzGreedy, Rollout, choose_candidates
from morlrun.algos.deep.learner import Learner
from morlrun.algos.deep.networks import CandidateHead, NetworkSpec, Trunk, arrays_of, restore
from morlrun.algos.deep.novelty import RareFirstReplay
from morlrun.algos.deep.optimiser import Adam, frozen_copy, polyak_update
from morlrun.algos.deep.replay import Batch
from morlrun.algos.deep.train import OffPolicy
from morlrun.arrays import FloatArray, IntArray, NamedArrays, prefixed, section
from morlrun.welfare.base import Welfare

HEAD_DISCOUNT = 0.92
GAP = 0.5  # of advantage learning (Bellemare et al., 2016), which widens gaps between actions
EXPONENTS = (0.0, 0.7)  # on a head's value, against its price; 0 stands for the welfare network
STEEPNESS = 4.0  # of prices where the welfare's gradient has jumps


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


class Heads(nn.Module):
    """`[states, objectives, candidates]`: the Q of each objective, if it alone mattered."""

    def __init__(self, spec: NetworkSpec) -> None:
        super().__init__()
        self.trunk = Trunk(1, spec)
        self.head = CandidateHead(1, spec.encoder.n_objectives, spec)

    def forward(self, inputs: Inputs) -> Tensor:
        hidden = self.trunk(inputs)
        values: Tensor = self.head(nn.functional.layer_norm(hidden, hidden.shape[-1:]), inputs)
        return values[0]


def at(values: Tensor, candidates: Tensor) -> Tensor:
    """Values `[states, heads, candidates]` at `[states, heads]` or `[states, 1]` candidates."""
    return values.gather(2, candidates[..., None].expand(*values.shape[:2], 1)).squeeze(2)


class NswDqnLearner(Learner):
    actor: QNetwork
    replay: RareFirstReplay
    epsilon: Tensor
    _tried: IntArray

    def __init__(
        self,
        settings: OffPolicy,
        spec: NetworkSpec,
        welfare: Welfare,
        exploration: float,
        floor: float,
        stationary: bool,
    ) -> None:
        encoder, task = spec.encoder, spec.encoder.task
        super().__init__(encoder, settings.critic_discount(task))
        self._settings, self._welfare, self._stationary = settings, welfare, stationary
        self._exploring_share, self._floor = exploration, floor * task.reward_scale
        self._head_discount = settings.discount or min(task.gamma, HEAD_DISCOUNT)
        self.actor, self.heads = QNetwork(spec), Heads(spec)
        self.target, self.target_heads = frozen_copy(self.actor), frozen_copy(self.heads)
        self.optimiser = Adam([*self.actor.parameters(), *self.heads.parameters()])
        self.replay = RareFirstReplay(settings.capacity, encoder, self.discount, settings.rehearsal)
        self.register_buffer("epsilon", torch.ones(()))
        self.n_policies, self._exponent = 1 if stationary else len(EXPONENTS), 0.0

    def _returns(self, network: QNetwork, inputs: Inputs) -> Tensor:
        if self._stationary:
            inputs = self.encoder.without_history(inputs, keep_time=False)
        values: Tensor = network(inputs)
        return values

    def _values(self, heads: Heads, inputs: Inputs) -> Tensor:
        """Heads do not see the accrued reward, so they serve at any. Illegal actions get -inf."""
        values: Tensor = heads(self.encoder.without_history(inputs, keep_time=True))
        return values.where(inputs.mask[:, None], -torch.inf)

    def _by_welfare(self, accrued: FloatArray, t: IntArray, inputs: Inputs) -> Tensor:
        """W(accrued + gamma^t Q) for each candidate."""
        task = self.encoder.task
        future = (self._returns(self.actor, inputs) * self.actor.unit).cpu().numpy()
        weight = (task.gamma**t)[:, None] * task.reward_scale
        scores = self._welfare.smoothed(accrued[:, None] + weight[:, None] * future, self._floor)
        return torch.from_numpy(np.where(inputs.mask.cpu().numpy(), scores, -np.inf))

    def _by_heads(self, accrued: FloatArray, values: FloatArray, exponent: float) -> FloatArray:
        """The values `[states, candidates]` of the head with the highest price * V^exponent.

        Prices change only with a reward, and following a head raises its V fastest, so the same
        head stays in charge until it is paid.
        """
        scale, floored = self.encoder.task.reward_scale, accrued.clip(0) + self._floor
        if self._welfare.is_polyhedral and not self._welfare.is_linear:
            prices = (floored / floored.min(axis=1, keepdims=True)) ** -STEEPNESS
        else:
            prices = self._welfare.gradient(floored) * scale
        best = values.max(axis=2)
        head = (prices * np.sign(best) * np.abs(best) ** exponent).argmax(axis=1)
        return np.asarray(values[np.arange(len(head)), head])

    def logits(self, states: States, inputs: Inputs) -> Tensor:
        if self._exponent:
            values = self._values(self.heads, inputs).cpu().numpy()
            return torch.from_numpy(self._by_heads(states.accrued, values, self._exponent))
        if self._stationary:
            shift = self.encoder.task.shift[None]
            return self._by_welfare(shift, np.zeros(1, np.int64), inputs)
        return self._by_welfare(states.accrued, states.t, inputs)

    def explore(self, states: States, inputs: Inputs, rng: np.random.Generator) -> IntArray:
        """Half of the episodes seek novelty. The rest follow one of the policies, drawn by lot."""
        novelty, mask = self.replay.novelty, inputs.mask.cpu().numpy()
        counters, live = novelty.counters(states), states.t == states.t.max()
        if states.t.any():
            novelty.back_up(self._tried[live], counters[live], mask[live])
        else:
            self._exploration = EzGreedy(len(mask), float(self.epsilon))
            self.select(int(rng.integers(self.n_policies)))
        episode = np.arange(len(mask))
        exploiting = self._exploration(self.act(states, inputs, None), mask, rng)
        # In pairs, so that the others have both kinds of random action.
        chosen = np.where(episode // 2 % 2, novelty.most_novel(counters, mask, rng), exploiting)
        self._tried = counters[episode, chosen]
        np.add.at(novelty.counts, self._tried[live], 1)
        return chosen

    def observe(self, rollout: Rollout, progress: float, rng: np.random.Generator) -> None:
        settings, scale = self._settings, self.encoder.task.reward_scale
        if progress == 0:
            # The first, random episodes show the size of returns, so no objective rules the loss.
            to_go = rollout.n_step_returns(len(rollout.candidate), self.discount)[0] / scale
            self.actor.unit.copy_(self.encoder.tensor(np.sqrt(np.mean(to_go**2, axis=0)).clip(1)))
        left = max(1 - progress / self._exploring_share, 0)
        self.epsilon.fill_(settings.epsilon + (1 - settings.epsilon) * left)
        self.replay.record_rare_first(rollout, rollout.reward[rollout.steps()] / scale, rng)

    @torch.no_grad()
    def _welfare_target(self, batch: Batch, reached: States, after: Inputs) -> Tensor:
        """The reward, plus the target network's returns of the action that the welfare prefers."""
        accrued, t = reached.accrued, reached.t
        if self._stationary:  # W(r + gamma Q), as in GGF-DQN
            task = self.encoder.task
            accrued = task.shift + batch.reward.cpu().numpy() * task.reward_scale
            t = np.ones_like(t)
        best = self.encoder.indices(choose_candidates(self._by_welfare(accrued, t, after), None))
        future = at(self._returns(self.target, after).transpose(1, 2), best[:, None])
        return batch.reward / self.actor.unit + batch.bootstrap_discount[:, None] * future

    @torch.no_grad()
    def _heads_target(self, batch: Batch) -> Tensor:
        """Each head's own Q-learning target, less a share of the action's gap to the best."""
        count, values = len(batch.reward), self._values(self.target_heads, batch.inputs)
        best = values.amax(dim=2)
        gap = best[:count] - at(values[:count], batch.candidate[:, None])
        discount = self._head_discount * (batch.bootstrap_discount[:, None] > 0)
        return batch.reward + discount * best[count:] - GAP * gap

    def update(self, learning_rate: float, rng: np.random.Generator) -> None:
        count = self._settings.batch_size
        batch = self.replay.batch(count, rng)
        before, after = batch.inputs.rows(slice(count)), batch.inputs.rows(slice(count, None))
        reached = States._make(part[count:] for part in batch.states)
        taken = batch.candidate[:, None]
        returns = at(self._returns(self.actor, before).transpose(1, 2), taken)
        loss = nn.functional.mse_loss(returns, self._welfare_target(batch, reached, after))
        errors = at(self._values(self.heads, before), taken) - self._heads_target(batch)
        self.replay.note_errors(errors.detach().abs().amax(dim=1).cpu().numpy())
        loss += errors.square().mean()
        self.optimiser.step(loss, learning_rate)
        polyak_update(self.target, self.actor, self._settings.target_rate)
        polyak_update(self.target_heads, self.heads, self._settings.target_rate)

    def select(self, policy: int) -> None:
        self._exponent = EXPONENTS[policy]

    def policy_arrays(self) -> NamedArrays:
        if not self._exponent:
            return arrays_of(self.actor)
        return prefixed("heads", arrays_of(self.heads)) | {"exponent": np.array([self._exponent])}

    def load_policy(self, arrays: NamedArrays) -> None:
        self._exponent = arrays["exponent"].item() if "exponent" in arrays else 0.0
        if self._exponent:
            restore(self.heads, section("heads", arrays))
        else:
            restore(self.actor, arrays)
