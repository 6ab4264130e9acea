# @package _global_
algo:
  max_steps: 50  # the task never ends, so short episodes show all of it
  epoch_steps: 3200
  updates: 20
  embedding: 64
  hidden: 64
  learning_rate: 0.005
  target_rate: 0.2
  discount: 0.9
  temperature: 0.05
  greedy: false  # as on taxi
  merge: 0.5
  shared_replay: true  # tuned with one replay and the schedule
