# What `morlrun tune algo=ppo` searches when it is given no range.
learning_rate: tag(log,interval(1e-4,2e-2))
temperature: tag(log,interval(0.002,0.5))
discount: [null, 0.9, 0.97, 0.99, 0.999]
gae_lambda: interval(0.7,1)
clip: interval(0.05,0.4)
