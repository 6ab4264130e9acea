# What `morlrun tune algo=nsw_q` searches when it is given no range.
floor: tag(log,interval(1e-5,1))
replay: [true, false]
when replay=false:
  alpha: tag(log,interval(0.02,1))
  alpha_decay: tag(log,interval(0.01,1))
  epsilon: interval(0,1)
  initial_q: tag(log,interval(0.02,50))
  update: [myopic, pseudo_sarsa]
