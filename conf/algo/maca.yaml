# An actor-critic block for each objective, under global attention.
_target_: morlrun.algos.deep.maca.Maca
steps: null  # the budget of environment steps, checks included; it replaces epochs
epochs: 100  # each plays a batch of episodes, then updates
epoch_steps: 1280  # environment steps in an epoch, roughly
updates: 10  # gradient steps in an epoch
batch_size: 128  # steps in a block's update; more than two blocks share two batches
embedding: 100  # width of a state's encoding
hidden: 128  # width of the hidden layer
learning_rate: 0.001  # Adam's, falling linearly to a tenth
discount: null  # of the critic; null is the task's gamma
max_steps: null  # training episodes are cut here; null is the horizon, or 200 if that is past 1000
greedy: true  # the trained policy takes its best action; false samples
keep_best: true  # return the policy that scored best in validation, not the last
temperature: 0.2  # the entropy weight, against advantages of unit size
capacity: 1000000  # steps in the replay, allocated as it fills
target_rate: 0.05  # how quickly the target networks follow
epsilon: 0.1  # share of training steps that take a random action
rehearsal: 0.0  # share of a batch from steps that led to a reward; for rare rewards
attention: true  # the attention layer learns each block's feedback; false leaves each on its own objective
merge: null  # a schedule in place of attention: the share of training before all serve the welfare
shared_replay: false  # true gives all blocks one replay
single_block: false  # true trains one block, on the welfare, for an ablation
criterion: episode  # the welfare of each episode's return, or of the mean return (mean)
