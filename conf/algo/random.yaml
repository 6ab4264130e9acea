# A legal action at random.
_target_: morlrun.algos.baselines.Random
