# Welfare Q-learning with networks, which explores by novelty.
_target_: morlrun.algos.deep.nsw_dqn.NswDqn
steps: null  # the budget of environment steps, checks included; null follows the task's size
epochs: null  # rounds of playing and then learning; a number is the budget where steps is null
epoch_steps: null  # environment steps an epoch, in 16 or more whole episodes; null is steps / 64
updates: null  # gradient steps an epoch; null is one for every 80 steps played
batch_size: 192  # replayed steps in each
embedding: 128  # width of the first layer
hidden: 128  # width of the second
learning_rate: 0.002  # Adam's, at the start; it falls to a tenth
discount: null  # how far Q looks ahead; null is gamma, but at most 0.95 for heads and cut episodes
max_steps: null  # training episodes are cut here; null is the horizon, or 200 if that is past 1000
keep_best: true  # return the policy that did best in validation episodes, not the last
capacity: 1000000  # steps in the replay, allocated as it fills
target_rate: 0.1  # how fast the target networks follow
epsilon: 0.05  # the chance of a random action, once it has fallen from 1
exploration: 0.2  # the share of training over which it falls
rehearsal: 0.0  # the share of a batch taken from steps that led to a reward; it biases values
floor: 0.01  # added to each return when ranking actions, as a share of its largest reward
stationary: false  # true ignores the accrued reward and the time; with welfare=ggf that is GGF-DQN
