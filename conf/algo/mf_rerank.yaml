# Matrix factorisation, re-ranked for the other objectives.
_target_: morlrun.algos.baselines.MfRerank
strength: null  # of the re-ranking; null searches for it on the validation users
