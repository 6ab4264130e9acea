# What `morlrun tune algo=fairrec` searches when it is given no range.
learning_rate: tag(log,interval(1e-4,2e-2))
discount: [null, 0.8, 0.9, 0.97]
target_rate: tag(log,interval(0.01,0.5))
noise: tag(log,interval(0.05,2))
fairness_bonus: tag(log,interval(0.1,5))
