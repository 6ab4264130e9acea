"""Run by the peers' own Python: `nlmoppo` or `sb3`, then a task as JSON, steps, step size and seed.

It prints the training's seconds and steps, and the Nash welfare of the better way of acting: the
best action or sampling, between which `algo=ppo` also chooses.
"""

import json
import sys
import time

import gymnasium
import mo_gymnasium
import numpy as np
import torch

FLOOR = 0.01


def nash(returns):
    return returns.clip(0).prod(-1) ** (1 / returns.shape[-1])


class Chosen(gymnasium.Wrapper):
    """The task's objectives and shift. It tracks the accrued reward."""

    def __init__(self, task):
        super().__init__(mo_gymnasium.make(task["id"]))
        self.objectives, self.shift = task["objectives"], np.array(task["shift"], float)
        self.unwrapped.reward_space = gymnasium.spaces.Box(-np.inf, np.inf, self.shift.shape)
        self.reward_space = self.unwrapped.reward_space

    def reset(self, **options):
        self.accrued, self.t = self.shift.copy(), 0
        return super().reset(**options)

    def step(self, action):
        observation, reward, *rest = super().step(action)
        self.accrued, self.t = self.accrued + reward[self.objectives], self.t + 1
        return observation, reward[self.objectives], *rest


class WelfareSteps(Chosen):
    """For a learner of one reward: the inputs and the reward of `algo=ppo`."""

    def __init__(self, task):
        super().__init__(task)
        width = self.env.observation_space.shape[0] + len(self.shift) + 1
        self.observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (width,), np.float64)

    def look(self, observation):
        return np.concatenate([observation, np.arcsinh(self.accrued - self.shift), [self.t / 1000]])

    def smoothed(self):
        return nash(self.accrued.clip(0) + FLOOR) + self.accrued.clip(max=0).mean()

    def reset(self, **options):
        observation, info = super().reset(**options)
        return self.look(observation), info

    def step(self, action):
        before = self.smoothed()
        observation, _, terminated, truncated, info = super().step(action)
        # The horizon is an end of the task.
        return (
            self.look(observation),
            self.smoothed() - before,
            terminated or truncated,
            False,
            info,
        )


def welfare_of(env, act, episodes):
    scores = []
    for episode in range(episodes):
        observation, done = env.reset(seed=episode)[0], False
        while not done:
            observation, _, terminated, truncated, _ = env.step(act(observation))
            done = terminated or truncated
        scores.append(nash(env.accrued))
    return float(np.mean(scores))


def nlmoppo(task, steps, rate, seed):
    from morl_baselines.single_policy.ser.nl_mo_ppo import NLMOPPO

    envs = mo_gymnasium.wrappers.vector.MOSyncVectorEnv([lambda: Chosen(task)] * 32)
    agent = NLMOPPO(0, envs, total_timesteps=steps, learning_rate=rate, device="cpu", seed=seed)
    agent.policy_evaluate = lambda *_, **__: None  # so that only training is timed
    started = time.perf_counter()
    agent.train(None, lambda values: (values.clamp(min=0) + FLOOR).log().mean().exp())
    seconds, env = time.perf_counter() - started, Chosen(task)

    @torch.no_grad()
    def welfare(greedy):
        accrued = torch.zeros(len(env.shift))

        def act(observation):
            nonlocal accrued
            # Its policy reads the accrued reward at its own discount.
            accrued = (accrued + agent.gamma ** (env.t - 1) * (env.accrued - act.before)) * (
                env.t > 0
            )
            act.before, inputs = env.accrued, (torch.as_tensor(observation), accrued)
            if greedy:
                return int(agent.agent.get_greedy_action(*inputs))
            return int(agent.agent.get_action_and_value(*inputs)[0])

        act.before = env.shift
        return welfare_of(env, act, task["episodes"])

    return seconds, agent.num_iterations * agent.batch_size, max(welfare(True), welfare(False))


def sb3(task, steps, rate, seed):
    """At its defaults, with the normalising wrapper that its documentation advises for MuJoCo."""
    from stable_baselines3 import PPO
    from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

    envs = VecNormalize(DummyVecEnv([lambda: WelfareSteps(task)]))
    model = PPO("MlpPolicy", envs, learning_rate=rate, seed=seed, device="cpu")
    started = time.perf_counter()
    model.learn(steps)
    seconds = time.perf_counter() - started

    def welfare(greedy):
        def act(observation):
            return model.predict(envs.normalize_obs(observation), deterministic=greedy)[0]

        return welfare_of(WelfareSteps(task), act, task["episodes"])

    return seconds, model.num_timesteps, max(welfare(True), welfare(False))


if __name__ == "__main__":
    name, task, steps, rate, seed = sys.argv[1:]
    torch.set_num_threads(1)
    torch.manual_seed(int(seed))
    np.random.seed(int(seed))  # noqa: NPY002
    learner = {"nlmoppo": nlmoppo, "sb3": sb3}[name]
    result = learner(json.loads(task), int(steps), float(rate), int(seed))
    print(json.dumps(dict(zip(("seconds", "steps", "welfare"), result, strict=True))))
