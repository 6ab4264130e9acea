title: Nash welfare on the fruit tree
description: >-
  The three updates of online welfare Q-learning on the published tree of depth 7, for one to five
  picks, beside the published values and the exact optimum.
seeds: 10
# The poster gives no settings. Optimistic values explore the tree, and the last table is kept.
runs:
  - label: Myopic
    with: >-
      algo=nsw_q env=ftn depth=7 update=myopic
      alpha=1 alpha_decay=0.3 epsilon=0.05 initial_q=50 keep_best=false
  - label: Immediate
    with: >-
      algo=nsw_q env=ftn depth=7 update=immediate
      alpha=1 alpha_decay=0.3 epsilon=0.05 initial_q=50 keep_best=false
  - label: Pseudo-SARSA
    with: >-
      algo=nsw_q env=ftn depth=7 update=pseudo_sarsa
      alpha=1 alpha_decay=0.3 epsilon=0.05 initial_q=50 keep_best=false
published:
  source: The poster that introduced multi-objective Q-learning with Nash welfare.
  note: The poster does not give the depth. Its optima are those of depth 7, cut to three decimals.
  columns: [label, picks, welfare, bound]
  rows:
    - [Myopic, 1, 3.903, 3.903]
    - [Myopic, 2, 7.806, 7.848]
    - [Myopic, 3, 11.750, 11.841]
    - [Myopic, 4, 15.729, 15.796]
    - [Myopic, 5, 19.627, 19.731]
    - [Immediate, 1, 3.903, 3.903]
    - [Immediate, 2, 7.810, 7.848]
    - [Immediate, 3, 11.740, 11.841]
    - [Immediate, 4, 15.703, 15.796]
    - [Immediate, 5, 19.626, 19.731]
    - [Pseudo-SARSA, 1, 3.903, 3.903]
    - [Pseudo-SARSA, 2, 7.809, 7.848]
    - [Pseudo-SARSA, 3, 11.814, 11.841]
    - [Pseudo-SARSA, 4, 15.792, 15.796]
    - [Pseudo-SARSA, 5, 19.714, 19.731]
tables:
  - title: Nash welfare by the number of picks
    rows: [label]
    columns: picks
    metrics: [welfare]
    published: true
    bound: true
figures:
  - {title: Share of the optimum, kind: lines, x: picks, y: share_of_bound, series: label}
  - title: Welfare during training, with five picks
    kind: curves
    y: welfare
    series: label
    where: {picks: 5}
claims:
  - says: Every update is within 1% of the optimum, for one to five picks
    value: {metric: share_of_bound}
    each: [label, picks]
    at_least: 0.99
  - says: Every cell meets or beats its published value
    value: {metric: welfare}
    each: [label, picks]
    at_least: {metric: welfare, published: true}
  - says: The exact optima, cut to three decimals, are the published ones
    value: {metric: bound}
    each: [label, picks]
    at_least: {metric: bound, published: true}
    below: {metric: bound, published: true, plus: 0.001}
