# What `morlrun tune algo=ppo` searches when it is given no range.
learning_rate: tag(log,interval(3e-4,3e-2))
temperature: tag(log,interval(0.02,1))
discount: [null, 0.9, 0.97, 0.99, 0.999]
gae_lambda: interval(0.7,1)
clip: interval(0.05,0.4)
