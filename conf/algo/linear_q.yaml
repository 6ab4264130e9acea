# Tabular Q-learning on a weighted sum of the objectives.
_target_: morlrun.algos.tabular.linear_q.LinearQ
weights: null  # one for each objective; null searches for those with the best welfare
candidates: null  # how many weights the search tries; null is 24
steps: null  # environment steps, checks included; null grows with the states, actions and horizon
episodes: null  # of training, in place of steps or beside it
replay: null  # true learns from all steps so far; null is true unless a setting below is given
time_aware: true  # false bootstraps through the horizon, as published
alpha: null  # step size of online learning; null is 1
alpha_decay: null  # share of alpha that is left at the end of training; null is 0.1
epsilon: null  # chance of a random action; null is 0.3
epsilon_decay: null  # multiplies a state's epsilon at each visit; null is 1
initial_q: null  # in units of each objective's largest reward; null grows with the horizon
