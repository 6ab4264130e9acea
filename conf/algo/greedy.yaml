# The chance of acceptance times the gain in welfare, given what has accrued.
_target_: morlrun.algos.greedy.Greedy
lookahead: false  # also count what the rest of the episode will bring, as measured on training users
