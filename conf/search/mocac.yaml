# What `morlrun tune algo=mocac` searches when it is given no range.
learning_rate: tag(log,interval(1e-4,2e-2))
discount: [null, 0.8, 0.9, 0.97]
temperature: tag(log,interval(0.002,0.5))
n_steps: tag(log,int(interval(1,30)))
greedy: [true, false]
