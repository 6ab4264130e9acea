title: Leaderboard
description: >-
  Every tabular algorithm on every tabular task, against the most that any policy can reach.
  plan and ravi are given the model; the others learn from environment steps.
seeds: 5
parameters:
  welfares: nash,egalitarian
runs:
  - {label: fruit tree, with: "algo=linear_q,mixture,nsw_q,explore_plan,plan,ravi welfare={welfares} env=ftn depth=7 picks=5"}
  - {label: taxi, with: "algo=linear_q,mixture,nsw_q,explore_plan,plan,ravi welfare={welfares} env=taxi layout=small,large2,large3,large4,large5"}
  - {label: resources, with: "algo=linear_q,mixture,nsw_q,explore_plan,plan,ravi welfare={welfares} env=rg"}
  - {label: districts, with: "algo=linear_q,mixture,nsw_q,explore_plan,plan,ravi welfare={welfares} env=momdp protocol.episodes=5000"}
  - {label: budgets, with: "algo=nsw_q,explore_plan env=taxi layout=small,large5 steps=1000,3000,10000,30000,100000"}
tables:
  - title: Share of the bound, Nash welfare
    where: &nash {label: &tasks [fruit tree, taxi, resources, districts], welfare_fn: nash}
    rows: &task [label, layout]
    columns: algo
    metrics: [share_of_bound]
  - title: Share of the bound, egalitarian welfare
    where: {label: *tasks, welfare_fn: egalitarian}
    rows: *task
    columns: algo
    metrics: [share_of_bound]
  - {title: Environment steps (Nash), where: *nash, rows: *task, columns: algo, metrics: [env_steps]}
  - {title: Seconds of training (Nash), where: *nash, rows: *task, columns: algo, metrics: [train_seconds]}
figures:
  - title: Sample efficiency on taxi
    kind: lines
    where: {label: budgets}
    x: env_steps
    y: share_of_bound
    series: algo
    panels: layout
    log_x: true
  - title: Share of the bound on taxi
    kind: bars
    where: {label: taxi}
    x: layout
    y: share_of_bound
    series: algo
    panels: welfare_fn
claims:
  - says: plan finds the fruit tree's optimum with every seed
    value: {metric: share_of_bound, statistic: min, where: {label: fruit tree, algo: plan}}
    each: [welfare_fn]
    at_least: 0.999999999
  - says: plan reaches 98% of the Nash bound on every taxi layout and on resource gathering
    value: {metric: share_of_bound, where: {label: [taxi, resources], algo: plan, welfare_fn: nash}}
    each: [label, layout]
    at_least: 0.98
  - says: explore_plan reaches 97% of the Nash bound on those and on the fruit tree
    value:
      metric: share_of_bound
      where: {label: [fruit tree, taxi, resources], algo: explore_plan, welfare_fn: nash}
    each: [label, layout]
    at_least: 0.97
  - says: plan is within 2% of ravi's optimum on the districts
    value: {metric: welfare, where: {label: districts, algo: plan}}
    each: [welfare_fn]
    at_least: {metric: welfare, where: {label: districts, algo: ravi}, times: 0.98}
  - says: With its defaults, nsw_q reaches 90% of the bound on every taxi layout and on resource gathering
    value: {metric: share_of_bound, where: {label: [taxi, resources], algo: nsw_q}}
    each: [label, layout, welfare_fn]
    at_least: 0.9
