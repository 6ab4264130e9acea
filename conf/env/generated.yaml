# Small random tasks of several families; each seed draws another.
_target_: morlrun.envs.generated.Generated
family: loops  # loops, deterministic, costs, random_starts, endings, forks or gambles
states: 7  # forks and gambles share these between their branches
actions: 3  # in each state
objectives: 2  # 2 to 16
horizon: 12  # steps in an episode, at most
gamma: 1.0  # the discount
