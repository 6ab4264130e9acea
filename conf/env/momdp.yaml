# Your own task, from a CSV file of transitions.
_target_: morlrun.envs.momdp.Momdp
path: null  # a CSV of state, action, next_state, probability, reward_<name>...; null is an example
start: null  # a state, or a list to draw from evenly; null is the state of the first row
horizon: 30  # steps in an episode, at most
gamma: 1.0  # the discount
encoding: null  # of the file, such as cp1250; null is UTF-8, UTF-16 or Windows-1252
state_column: state
action_column: action
next_state_column: next_state
probability_column: probability
reward_columns: null  # a column or a list, one for each objective; null is every reward_<name>
