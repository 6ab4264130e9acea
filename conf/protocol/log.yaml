# @package _global_
seeds: 1  # another seed only splits the same log again
protocol:
  _target_: morlrun.protocols.held_out.HeldOut
  episodes: null  # simulated for the estimate; null is 20,000, or fewer where they are long
  shown: [welfare, welfare_low, welfare_high, behaviour, behaviour_low, behaviour_high, return_*]
