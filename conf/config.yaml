defaults:
  - _self_
  - algo: nsw_q
  - env: ftn
  - optional protocol: ${env}
  - welfare: nash
  - dataset: null
  - optional tuned: ${algo}_${env}
  - optional tuned@_global_: ${algo}_${env}_${welfare}
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

seed: 0  # the first seed
seeds: 10  # how many seeds
threads: null  # seeds that train at once; null is one for each core
device: auto  # for neural learners: auto, cpu, cuda, cuda:1, ...
out: null  # null is a new folder in outputs/; an earlier folder resumes
checkpoint_seconds: 15  # the time between two checkpoints of a long training
tensorboard: false  # also write learning curves to OUT/tensorboard
measure_memory: false  # train each job's first seed in a new process, and record its peak memory

hydra:
  output_subdir: null
