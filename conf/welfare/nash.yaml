# The geometric mean, with negative returns counted as 0.
_target_: morlrun.welfare.builtin.Nash
weights: null  # one exponent for each objective, scaled to sum to 1; null is equal
