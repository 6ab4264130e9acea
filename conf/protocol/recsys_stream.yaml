# @package _global_
defaults:
  - recsys
  - _self_
protocol:
  shown: [welfare, accuracy, pooled_propfair, ndcg]
