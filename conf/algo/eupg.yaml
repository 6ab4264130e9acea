# REINFORCE on the welfare of accrued plus future return. It shares the code of ppo.
_target_: morlrun.algos.deep.ppo.Ppo
steps: 1000000  # the budget of environment steps, checks included
criterion: episode  # the welfare of each episode's return (ESR)
envs: null  # episodes in an update; null is 8
rollout_steps: null  # whole episodes
passes: 1  # one gradient step on each batch, so that the clip never acts
minibatches: 1  # gradient steps in a pass
hidden: 64  # width of the two layers
learning_rate: 0.003  # Adam's, falling linearly to 0
discount: 1.0  # beside the task's own gamma
gae_lambda: 1.0  # the whole return
clip: 0.2  # unused with one gradient step
temperature: 0.1  # the entropy weight, against advantages of unit size; it falls to 0
critic: false  # true subtracts a learned baseline
paired: true  # episodes run in pairs from one seed, so that luck can be told from skill
weight_rate: 0.0  # unused under criterion=episode
greedy: null  # true takes the best action, false samples; null tries both at the end
