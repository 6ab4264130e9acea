# Welfare Q-learning with a network that sees accrued reward and time.
_target_: morlrun.algos.deep.nsw_dqn.NswDqn
steps: null  # the budget of environment steps, checks included; it replaces epochs
epochs: 75  # rounds of playing and then learning
epoch_steps: 3000  # environment steps an epoch, in whole episodes and at least 16 of them
updates: 60  # gradient steps an epoch
batch_size: 128  # replayed steps in each
embedding: 128  # width of the first layer
hidden: 128  # width of the second
learning_rate: 0.003  # Adam's, at the start; it falls to a tenth
discount: null  # how far Q looks ahead; null is gamma, and at most 0.95 if max_steps cuts
max_steps: null  # training episodes are cut here; null is the horizon, or 200 if that is past 1000
keep_best: true  # return the network that did best in validation episodes, not the last
capacity: 200000  # steps in the replay
target_rate: 0.05  # how fast the target network follows
epsilon: 0.15  # the chance of a random action, once it has fallen from 1
exploration: 0.7  # the share of training over which it falls
rehearsal: 0.0  # the share of a batch taken from steps that led to a reward; for rare rewards
floor: 0.01  # added to each return when ranking actions, as a share of its largest reward
