# Tabular Q-learning on the welfare of the return, with a vector Q
_target_: morlrun.algos.tabular.nsw_q.WelfareQ
update: null  # myopic, immediate or pseudo_sarsa; null is pseudo_sarsa with replay, mostly myopic online
floor: 1.0e-4  # added to each return when ranking actions, in units of its largest reward
temperature: null  # above 0, egalitarian and ggf rank by a soft minimum; replay tries several
ensemble_size: null  # tables, each for another reward so far; null is up to 12 with replay
keep_best: true  # return the table that did best in the checks during training, not the last
steps: null  # environment steps, checks included; null grows with the states, actions and horizon
episodes: null  # of training, in place of steps or beside it
replay: null  # true learns from all steps so far; null is true unless a setting below is given
time_aware: true  # false bootstraps through the horizon, as published
alpha: null  # step size of online learning; null is 1
alpha_decay: null  # share of alpha that is left at the end of training; null is 0.1
epsilon: null  # chance of a random action; null is 0.3
epsilon_decay: null  # multiplies a state's epsilon at each visit; null is 1
initial_q: null  # in units of each objective's largest reward; null grows with the horizon
stationary: false  # true acts without regard to the reward so far or the step
accrual: discounted  # how the reward so far adds up; plain is the published Algorithm 1
