"""Run by morl-baselines' own Python: Pareto Q-learning, until it has a task's whole front."""

import json
import sys
import time

import mo_gymnasium
import numpy as np
from morl_baselines.common.performance_indicators import hypervolume
from morl_baselines.multi_policy.pareto_q_learning.pql import PQL

REFERENCE = np.array([0.0, -25.0])
STEPS_BETWEEN_CHECKS, MOST_STEPS = 1000, 200_000


def learn(name, gamma, target, seed):
    env = mo_gymnasium.make(name)
    agent = PQL(env, REFERENCE, gamma, seed=seed, log=False)
    seconds = volume = 0.0
    while volume < target * (1 - 1e-5) and agent.global_step < MOST_STEPS:
        started = time.perf_counter()
        front = agent.train(agent.global_step + STEPS_BETWEEN_CHECKS, env)
        seconds += time.perf_counter() - started
        volume = hypervolume(REFERENCE, list(front))
    return {"seconds": seconds, "hypervolume": volume}


if __name__ == "__main__":
    name, gamma, target, seeds = sys.argv[1:]
    print(json.dumps([learn(name, float(gamma), float(target), s) for s in range(int(seeds))]))
