# @package _global_
defaults:
  - default@protocol
  - _self_
seeds: 5
protocol:
  _target_: morlrun.protocols.lists.RolloutsAndLists
  episodes: null
  k: 10  # the length of the lists behind ndcg, recall and coverage; null makes none
  list_users: 5000  # at most this many of the held-out users get one
  shown: [welfare, accuracy, propfair, pooled_propfair, ndcg]
