# What `morlrun tune algo=eupg` searches when it is given no range.
learning_rate: tag(log,interval(1e-4,2e-2))
temperature: tag(log,interval(0.002,0.5))
