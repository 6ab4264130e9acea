# Your own task, from a CSV file of logged episodes.
defaults:
  - override /algo@_global_.algo: plan
_target_: morlrun.envs.log.Log
path: null  # a CSV of episode, state, action, next_state, reward_<name>...; null is an example
horizon: null  # steps in an episode, at most; null is the longest logged episode
gamma: 1.0  # the discount
held_out: 0.3  # the share of episodes kept from the model, to score the policy
caution: 1.0  # imagined failures added to each action's logged tries; 0 trusts the frequencies
encoding: null  # of the file, such as cp1250; null is UTF-8, UTF-16 or Windows-1252
episode_column: episode
state_column: state
action_column: action
next_state_column: next_state
reward_columns: null  # a column or a list, one for each objective; null is every reward_<name>
step_column: null  # orders an episode's rows; null is t or step, or else the file's order
terminal_column: null  # true where the task ended; null is terminal or terminated, if there is one
