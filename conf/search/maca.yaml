# What `morlrun tune algo=maca` searches when it is given no range.
learning_rate: tag(log,interval(1e-4,2e-2))
discount: [null, 0.8, 0.9, 0.97]
temperature: tag(log,interval(0.002,0.5))
target_rate: tag(log,interval(0.01,0.5))
epsilon: interval(0,0.4)
greedy: [true, false]
