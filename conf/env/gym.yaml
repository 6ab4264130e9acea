# Any Gymnasium environment with vector rewards.
_target_: morlrun.envs.gym.environment.Gym
id: fruit-tree-v0  # a registered environment with vector rewards; MODULE:ID imports your own first
kwargs: {}  # passed to its constructor, as in kwargs={depth:5}
objectives: null  # which parts of the reward count, by index from 0; null is all
shift: null  # added once to the return, one number for each chosen objective; null is zeros
horizon: null  # steps in an episode, at most; null is the environment's own limit, or 1000
gamma: 1.0  # the discount
