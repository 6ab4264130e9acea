title: Resource gathering
description: >-
  What each learner brings home in 5,000 steps, with equal values and with the gem worth five
  times as much. The publication gives figures and no numbers.
seeds: 10
# Small steps average over failed pick-ups, and steady exploring keeps every route fresh.
runs:
  - label: Myopic
    with: >-
      algo=nsw_q env=rg values=[10,10,10] update=myopic
      algo.episodes=1000 alpha=0.1 alpha_decay=1 epsilon=0.3 initial_q=10
  - label: Immediate
    with: >-
      algo=nsw_q env=rg values=[10,10,10] update=immediate
      algo.episodes=1000 alpha=0.1 alpha_decay=1 epsilon=0.3 initial_q=10
  - label: Pseudo-SARSA
    with: >-
      algo=nsw_q env=rg values=[10,10,10] update=pseudo_sarsa
      algo.episodes=1000 alpha=0.1 alpha_decay=1 epsilon=0.3 initial_q=10
  - label: Algorithm 1 to the letter
    with: >-
      algo=nsw_q env=rg values=[10,10,10] update=immediate accrual=plain keep_best=false
      algo.episodes=1000 alpha=0.1 alpha_decay=1 epsilon=0.3 initial_q=10
  - {label: Nash with replay, with: "algo=nsw_q env=rg values=[10,10,10] seeds=5"}
  - {label: Linear, with: "algo=linear_q env=rg values=[10,10,10] weights=[1,1,1]"}
  - label: Myopic
    with: >-
      algo=nsw_q env=rg values=[10,50,10] update=myopic
      algo.episodes=1000 alpha=0.1 alpha_decay=1 epsilon=0.3 initial_q=10
  - label: Immediate
    with: >-
      algo=nsw_q env=rg values=[10,50,10] update=immediate
      algo.episodes=1000 alpha=0.1 alpha_decay=1 epsilon=0.3 initial_q=10
  - label: Pseudo-SARSA
    with: >-
      algo=nsw_q env=rg values=[10,50,10] update=pseudo_sarsa
      algo.episodes=1000 alpha=0.1 alpha_decay=1 epsilon=0.3 initial_q=10
  - label: Algorithm 1 to the letter
    with: >-
      algo=nsw_q env=rg values=[10,50,10] update=immediate accrual=plain keep_best=false
      algo.episodes=1000 alpha=0.1 alpha_decay=1 epsilon=0.3 initial_q=10
  - {label: Linear, with: "algo=linear_q env=rg values=[10,50,10] weights=[1,1,1]"}
tables:
  - title: Resources brought home, with equal values
    note: >-
      The first four rows learn online, as published. The others have default settings, and so
      learn by replay. The first three keep the table that did best during training. Pseudo-SARSA
      needs that: its later tables stop collecting one resource or more.
    where: {values: &equal [[10.0, 10.0, 10.0]]}
    rows: [label]
    metrics: &metrics [count_gold, count_gem, count_sword, welfare, share_of_bound, scored_zero]
  - title: Resources brought home, with the gem worth 50
    where: {values: &unequal [[10.0, 50.0, 10.0]]}
    rows: [label]
    metrics: *metrics
figures:
  - {title: Resources with equal values, kind: bars, y: count_*, series: label, where: {values: *equal}}
  - {title: Resources with the gem worth 50, kind: bars, y: count_*, series: label, where: {values: *unequal}}
  - {title: Welfare during training, kind: curves, y: welfare, series: label, where: {values: *equal}}
  - {title: Convergence of the Q-table, kind: curves, y: q_change, series: label, log_y: true, where: {values: *equal}}
claims:
  - says: Nash brings each far resource over 100 times, and at least a third as often as the nearest
    value: {metric: count_g*, where: {label: &nash [Myopic, Immediate, Pseudo-SARSA, Algorithm 1 to the letter]}}
    each: [label, values]
    at_least: {metric: count_sword, times: 0.3333}
    above: 100
  - says: Nash is blind to scale; a gem worth five times as much moves no count by 2%, and all stay over 100
    value: {metric: count_*, where: {label: *nash, values: *unequal}}
    each: [label]
    at_least: {metric: count_*, where: {values: *equal}, times: 0.98}
    at_most: {metric: count_*, where: {values: *equal}, times: 1.02}
    above: 100
  - says: With equal values, linear goes for the nearest; no other is brought a fifth as often
    value: {metric: count_g*, where: {label: Linear, values: *equal}}
    below: {metric: count_sword, where: {label: Linear, values: *equal}, times: 0.2}
  - says: With the gem worth 50, linear goes for the gem; no other is brought a fifth as often
    value: {metric: "count_[gs][ow]*", where: {label: Linear, values: *unequal}}
    below: {metric: count_gem, where: {label: Linear, values: *unequal}, times: 0.2}
  - says: Nash reaches 90% of the certified bound
    value: {metric: share_of_bound, where: {label: Myopic}}
    each: [values]
    at_least: 0.9
  - says: No seed of Nash is stuck in a loop; the worst has over half of the bound
    value: {metric: share_of_bound, where: {label: Myopic}, statistic: min}
    above: 0.5
