# @package _global_
algo:
  keep_best: false  # the validation users are too few to choose by
  epochs: 10  # an episode is a whole stream, so each epoch plays many steps
  updates: 60
  discount: 0.5  # an acceptance matters at once, and later ones only add noise
  n_steps: 2
