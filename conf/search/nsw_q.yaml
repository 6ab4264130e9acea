# What `morlrun tune algo=nsw_q` searches when it is given no range.
alpha: tag(log,interval(0.02,1))
alpha_decay: tag(log,interval(0.01,1))
epsilon: interval(0,0.8)
initial_q: tag(log,interval(0.02,20))
