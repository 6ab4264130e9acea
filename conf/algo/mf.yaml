# The candidate likeliest to be accepted, by matrix factorisation.
_target_: morlrun.algos.baselines.Mf
