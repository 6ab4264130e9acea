title: A fair taxi
description: >-
  Online welfare Q-learning with the myopic update against its stationary form and linear baselines,
  each evaluated for 10,000 steps with learning off. The publication gives figures and no numbers.
seeds: 50
# The online rows have the authors' budget and exploration. Most take a larger step and initial Q.
runs:
  - label: Nash
    with: >-
      algo=nsw_q env=taxi update=myopic
      algo.episodes=5000 alpha_decay=1 epsilon=0.1 epsilon_decay=0.9 alpha=0.25 initial_q=30
  - label: Stationary Nash
    with: >-
      algo=nsw_q env=taxi update=myopic stationary=true
      algo.episodes=5000 alpha_decay=1 epsilon=0.1 epsilon_decay=0.9 alpha=0.25 initial_q=30
  - {label: Best linear, with: "algo=linear_q env=taxi steps=55000000 seeds=10"}
  - {label: Mixture, with: "algo=mixture env=taxi steps=55000000 seeds=10"}
  - label: Algorithm 1 to the letter
    with: >-
      algo=nsw_q env=taxi update=immediate accrual=plain keep_best=false seeds=10
      algo.episodes=5000 alpha_decay=1 epsilon=0.1 epsilon_decay=0.9 alpha=0.25 initial_q=30
  - label: "Nash, last table"
    with: >-
      algo=nsw_q env=taxi update=myopic keep_best=false seeds=10
      algo.episodes=5000 alpha_decay=1 epsilon=0.1 epsilon_decay=0.9 alpha=0.25 initial_q=30
  - label: The authors' settings
    with: >-
      algo=nsw_q env=taxi update=myopic keep_best=false seeds=10
      algo.episodes=5000 alpha_decay=1 epsilon=0.1 epsilon_decay=0.9 alpha=0.1 initial_q=1
  - label: &default Nash with replay
    with: "algo=nsw_q env=taxi layout=small,large2,large3,large4,large5 seeds=5"
tables:
  - title: Nash welfare on the small layout
    note: >-
      Nash and Stationary Nash keep the table that did best during training. The other online rows
      keep the final table, which can fall into a loop that pays nothing. The two linear baselines
      have the same steps, and the help of replay. The last row has default settings.
    where: {layout: small}
    rows: [label]
    metrics: [welfare, welfare_of_mean, share_of_bound, scored_zero, env_steps]
    bound: true
  - title: Reward by location, over 10,000 steps
    where: {layout: small}
    rows: [label]
    metrics: [total_location_*]
  - title: Every layout, with default settings
    where: {label: *default}
    rows: [layout]
    metrics: [welfare, bound, share_of_bound, scored_zero]
figures:
  - {title: Welfare by algorithm, kind: bars, x: label, y: welfare, where: {layout: small}}
  - title: Reward by location
    kind: bars
    y: total_location_*
    series: label
    where: {layout: small, label: [Nash, Stationary Nash, Best linear, Mixture]}
  - title: Convergence of the Q-table
    kind: curves
    y: q_change
    series: label
    log_y: true
    where: {layout: small, label: [Nash, Stationary Nash, Algorithm 1 to the letter]}
  - title: Welfare during training
    kind: curves
    y: welfare
    series: label
    where: {layout: small, label: [Nash, Stationary Nash, Algorithm 1 to the letter]}
  - {title: Share of the bound by layout, kind: bars, x: layout, y: share_of_bound, where: {label: *default}}
claims:
  - says: Non-stationary Nash beats stationary Nash
    value: {metric: welfare, where: {label: Nash, layout: small}}
    above: {metric: welfare, where: {label: Stationary Nash}}
    significant: true
  - says: Non-stationary Nash beats the best linear weights
    value: {metric: welfare, where: {label: Nash, layout: small}}
    above: {metric: welfare, where: {label: Best linear}}
    significant: true
  - says: Nash reaches 90% of the certified bound
    value: {metric: share_of_bound, where: {label: Nash, layout: small}}
    at_least: 0.9
  - says: No seed of Nash is stuck in a loop; the worst has over half of the bound
    value: {metric: share_of_bound, where: {label: Nash, layout: small}, statistic: min}
    above: 0.5
  - says: With default settings, every seed reaches 95% of the certified bound on every layout
    value: {metric: share_of_bound, where: {label: *default}, statistic: min}
    each: [layout]
    at_least: 0.95
