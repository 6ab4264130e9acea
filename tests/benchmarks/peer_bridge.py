"""Run by the peers' Python: `q ID`, `eupg SECONDS RATE`, or `taxi` or `ours` on our tasks."""

import json
import site
import sys
import time

import mo_gymnasium
import numpy as np
import torch


def q_learning(env, steps):
    from morl_baselines.single_policy.ser.mo_q_learning import MOQLearning

    weights = np.ones(env.unwrapped.reward_dim) / env.unwrapped.reward_dim
    agent = MOQLearning(env, weights=weights, gamma=0.99, log=False, seed=0)
    started = time.perf_counter()
    agent.train(time.time(), total_timesteps=steps)
    return {"steps_a_second": steps / (time.perf_counter() - started), "states": len(agent.q_table)}


def nash(returns, weights=None):
    return returns.clip(0).prod(-1) ** (1 / returns.shape[-1])


def eupg(seconds, learning_rate):
    """Points of (seconds of training, welfare of the best actions), as our curves are."""
    from morl_baselines.single_policy.esr.eupg import EUPG

    torch.manual_seed(0)
    env = mo_gymnasium.make("fruit-tree-v0", depth=6)
    agent = EUPG(env, nash, gamma=1.0, learning_rate=learning_rate, log=False, seed=0)
    spent, curve = 0.0, []
    while spent < seconds:
        started = time.perf_counter()
        agent.train(total_timesteps=600)
        spent += time.perf_counter() - started
        observation, done = env.reset()[0], False
        while not done:
            chances = agent.net(torch.as_tensor(observation).float(), torch.zeros(6))
            observation, fruit, done, _, _ = env.step(int(chances.argmax()))
        curve.append((spent, float(nash(fruit))))
    return curve


def our_taxi(site_packages, checkout):
    borrow(site_packages, checkout)
    env = mo_gymnasium.make("morlrun.envs.registration:morlrun/Taxi-v0")
    q_learning(env, 100)  # compiles
    return q_learning(env, 60_000)


def borrow(site_packages, checkout):
    """This environment lacks morlrun and some of what it needs."""
    sys.path.append(checkout)
    site.addsitedir(site_packages)


def ours(site_packages, checkout):
    borrow(site_packages, checkout)
    names = ("Taxi", "FruitTree", "ResourceGathering", "Recsys")
    envs = {
        name: mo_gymnasium.make(f"morlrun.envs.registration:morlrun/{name}-v0") for name in names
    }
    return {name: q_learning(env, 2000)["states"] for name, env in envs.items()}


if __name__ == "__main__":
    job, *arguments = sys.argv[1:]
    if job == "q":
        result = q_learning(mo_gymnasium.make(arguments[0]), 60_000)
    elif job == "eupg":
        result = eupg(*map(float, arguments))
    else:
        result = {"taxi": our_taxi, "ours": ours}[job](*arguments)
    print(json.dumps(result))
