# A worker for each objective updates one policy, with adaptive weights.
_target_: morlrun.algos.deep.motiac.Motiac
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
temperature: 0.02  # the entropy weight, against advantages of unit size
n_steps: 10  # rewards summed before the critic takes over
sharpness: 4.0  # how strongly the weights favour the objective that lags most
