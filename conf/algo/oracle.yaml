# A ceiling for recsys: it sees the answers.
_target_: morlrun.algos.baselines.Oracle
