# The candidate that most training users accepted.
_target_: morlrun.algos.baselines.Popular
