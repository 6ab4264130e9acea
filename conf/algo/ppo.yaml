# PPO on any welfare, with discrete or continuous actions.
_target_: morlrun.algos.deep.ppo.Ppo
steps: 1000000  # the budget of environment steps, checks included
criterion: episode  # the welfare of each episode's return (ESR), or of the mean return (mean: SER)
envs: null  # environments that run side by side; null is 8 to 256, from steps
rollout_steps: 64  # steps of each environment in a batch; null is one whole episode
passes: null  # passes over a batch; null is 4, falling to 1 as steps nears 4 million
minibatches: 4  # gradient steps in a pass
hidden: 64  # width of the two layers
learning_rate: 0.002  # Adam's, falling linearly to 0
discount: 0.99  # of the critic, beside the task's own gamma
gae_lambda: 0.95  # 0 trusts the critic after one step, and 1 never
clip: 0.2  # how far an action's probability may move in a batch, as a share of itself
temperature: 0.1  # the entropy weight, against advantages of unit size; it falls to 0
critic: true  # false uses the returns themselves
weight_rate: 0.1  # mirror descent's step, for criterion=mean welfare=egalitarian; 0 is none
greedy: null  # true takes the best action, false samples; null tries both at the end
