# PPO on any welfare, with discrete or continuous actions.
_target_: morlrun.algos.deep.ppo.Ppo
steps: 1000000  # the budget of environment steps, checks included
criterion: episode  # the welfare of each episode's return (ESR), or of the mean return (mean: SER)
envs: null  # environments that run side by side; null is 8 to 256, from steps
rollout_steps: 128  # steps of each environment in a batch; null is one whole episode
passes: null  # passes over a batch; null is 2 million / steps (4 million if continuous), from 1 to 4
minibatches: 8  # gradient steps in a pass
hidden: 64  # width of the two layers
learning_rate: 0.003  # Adam's, falling linearly to 0
discount: null  # of the critic; null is 0.999 where steps holds 2,000 horizons, and else 0.99
gae_lambda: null  # 0 trusts the critic after one step, and 1 never; null is 0.95 or 0.98, by the task
clip: 0.2  # how far an action's probability may move in a batch, as a share of itself
temperature: 0.2  # the entropy weight, against advantages of unit size; it falls to 0
critic: true  # false uses the returns themselves
paired: true  # environments run in pairs from one seed, so that luck can be told from skill
weight_rate: 0.1  # mirror descent's step, for criterion=mean welfare=egalitarian; 0 is none
greedy: null  # true takes the best action, false samples; null tries both at the end
