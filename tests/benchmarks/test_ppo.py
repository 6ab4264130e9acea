"""PPO's speed on a compiled task."""

import numpy as np
import pytest

from morlrun.algos.base import Training
from morlrun.algos.rollout import returns_of
from tests.components import component

NASH = component("welfare", "nash")
SPECIES_BY_RULE = 3361  # introduce otters if there are none, and else enforce the ban


@pytest.mark.parametrize("steps", [1_000_000, 4_000_000])
def test_on_a_compiled_task(record, steps):
    """A larger budget has larger batches, and passes over each fewer times."""
    task = component("env", "species").build(0)
    component("algo", "ppo", steps=100).train(task, NASH, Training(0))
    training, rng = Training(0), np.random.default_rng(1)
    policy = component("algo", "ppo", steps=steps).train(task, NASH, training)
    name = f"species: ppo with steps={steps}"
    record(name, training.env_steps / training.seconds, "steps/s", at_least=200_000)
    welfare = NASH.value(returns_of(policy, task, task.start(20, rng), rng)).mean()
    record(name, welfare, "Nash welfare", at_least=0.98 * SPECIES_BY_RULE)
