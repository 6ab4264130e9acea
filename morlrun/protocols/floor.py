"""What random play scores: the floor that every method must clear."""

import threading
from weakref import WeakKeyDictionary

import numpy as np

from morlrun.algos.baselines import Random
from morlrun.arrays import FloatArray
from morlrun.envs.base import Capability, Task
from morlrun.protocols.base import Floor, Protocol
from morlrun.protocols.rollouts import Rollouts
from morlrun.sharing import Lazy
from morlrun.streams import Stream, random_stream
from morlrun.welfare.base import Welfare

_MOST_EPISODES = 256
_STANDARD_ERRORS = 2
_SUITED = {
    Capability.MODEL: ["plan", "ravi"],
    Capability.FINITE_STATES: ["explore_plan", "nsw_q"],
    Capability.RECOMMENDATION: ["mf_rerank", "maca"],
}
_SUITED_OTHERWISE = ["ppo", "nsw_dqn"]

_played: WeakKeyDictionary[Task, dict[str, Lazy[FloatArray]]] = WeakKeyDictionary()
_lock = threading.Lock()


def random_floor(task: Task, welfare: Welfare, protocol: Protocol) -> Floor | None:
    """Played once for all seeds and jobs on a task. None where a protocol plays no episodes."""
    if not isinstance(protocol, Rollouts):
        return None
    episodes = protocol.episodes and min(protocol.episodes, _MOST_EPISODES)
    plain = Rollouts(episodes=episodes, split=protocol.split, learn=False, tallies=False, shown=[])

    def play() -> FloatArray:
        rng = random_stream(0, Stream.EVALUATION)
        policy = Random().load(task, welfare, {})
        return plain.evaluate(task, policy, lambda: policy, rng).returns

    with _lock:
        returns = _played.setdefault(task, {}).setdefault(repr(plain), Lazy(play))
    scores = welfare.value(returns())
    if not np.isfinite(scores).all():
        return None
    suited = next((_SUITED[need] for need in _SUITED if need in task.offers), _SUITED_OTHERWISE)
    margin = _STANDARD_ERRORS * float(scores.std()) / len(scores) ** 0.5
    return Floor(float(scores.mean()), margin, suited)
