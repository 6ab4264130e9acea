# DDPG on one reward that pays more for under-served groups.
_target_: morlrun.algos.deep.fairrec.FairRec
steps: null  # the budget of environment steps, checks included; it replaces epochs
epochs: 100  # each plays a batch of episodes, then updates
epoch_steps: 1280  # environment steps in an epoch, roughly
updates: 10  # gradient steps in an epoch
batch_size: 128  # steps in an update
embedding: 100  # width of a state's encoding
hidden: 128  # width of the hidden layer
learning_rate: 0.001  # Adam's, falling linearly to a tenth
discount: null  # of the critic; null is the task's gamma
max_steps: null  # training episodes are cut here; null is the horizon, or 200 if that is past 1000
greedy: true  # the trained policy takes its best action; false samples
keep_best: true  # return the policy that scored best in validation, not the last
capacity: 1000000  # steps in the replay, allocated as it fills
target_rate: 0.05  # how quickly the target networks follow
epsilon: 0.1  # share of training steps that take a random action
rehearsal: 0.0  # share of a batch from steps that led to a reward; for rare rewards
noise: 0.5  # deviation of the exploration noise on the actor's vector
recent: 5  # accepted items that the state attends over
fairness_bonus: 1.0  # the weight of a group's shortfall in the reward
