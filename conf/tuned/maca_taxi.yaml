# @package _global_
algo:
  epoch_steps: 38400  # a first delivery is found only by chance, so play much
  max_steps: 100
  epsilon: 0.25
  rehearsal: 0.4  # the task is deterministic, so this biases nothing
  updates: 25
  embedding: 64
  hidden: 64
  learning_rate: 0.005
  target_rate: 0.2
  discount: 0.9
  temperature: 0.05
  greedy: false  # the best action alone can circle for ever in a state that training never met
  merge: 0.7
  shared_replay: true  # tuned with one replay and the schedule
