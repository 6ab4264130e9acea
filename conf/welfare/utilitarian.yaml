# The mean.
_target_: morlrun.welfare.builtin.Utilitarian
weights: null  # one for each objective, scaled to sum to 1; null is equal
