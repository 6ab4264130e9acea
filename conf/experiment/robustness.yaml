title: Robustness
description: >-
  Default settings on tasks that they were not tuned on: random tasks of seven families, where each
  seed draws another, and towns and maps that differ from the published ones.
seeds: 4
parameters:
  algos: random,nsw_q,explore_plan,plan
  welfares: nash,egalitarian,ggf
  families: loops,deterministic,costs,random_starts,endings,forks,gambles
runs:
  - label: 8 steps
    with: "algo={algos} welfare={welfares} env=generated family={families} horizon=8 protocol.episodes=10000"
  - label: 200 steps
    with: "algo={algos} welfare={welfares} env=generated family={families} horizon=200 protocol.episodes=1000 seeds=1"
  - label: 7 x 7 town, 150 steps
    with: >-
      algo={algos} welfare={welfares} env=taxi size=7 pickups=[[6,1],[0,3],[4,5]]
      dropoffs=[[2,0],[5,6],[1,6]] horizon=150 gamma=1 seeds=2
  - label: 12 x 12 town, 2,000 steps
    with: >-
      algo={algos} welfare={welfares} env=taxi size=12 pickups=[[1,10],[9,2]]
      dropoffs=[[6,6],[11,11]] horizon=2000 gamma=0.995 seeds=2
  - label: 4 x 4 map, 80 steps
    with: >-
      algo={algos} welfare={welfares} env=rg size=4 home=[0,0] gold=[[3,3]] gems=[[0,3]] swords=[[2,0]]
      values=[4,9,2] success=0.7 horizon=80 gamma=1 protocol.episodes=300 seeds=2
  - label: 8 x 8 map, 1,000 steps
    with: >-
      algo={algos} welfare={welfares} env=rg size=8 home=[3,4] gold=[[0,0],[7,6]] gems=[[6,1]] swords=[[1,7]]
      values=[30,5,12] horizon=1000 gamma=0.998 seeds=2
tables:
  - title: Random tasks, by family
    where: {env: generated}
    rows: [label, family]
    columns: algo
    metrics: [share_of_bound]
    average_over: [welfare_fn]
  - title: Random tasks, by welfare
    where: {env: generated}
    rows: [label, welfare_fn]
    columns: algo
    metrics: [share_of_bound]
    average_over: [family]
  - title: Towns and maps
    where: {env: &grids [taxi, rg]}
    rows: [label, welfare_fn]
    columns: algo
    metrics: [share_of_bound]
figures:
  - title: Share of the bound on towns and maps
    kind: bars
    where: {env: *grids, welfare_fn: nash}
    x: label
    y: share_of_bound
    series: algo
claims:
  - says: plan reaches 99% of the optimum on each family of short tasks, under each welfare
    value: {metric: share_of_bound, where: {label: 8 steps, algo: plan}}
    each: [family, welfare_fn]
    at_least: 0.99
  - says: explore_plan reaches 97% of it on each
    value: {metric: share_of_bound, where: {label: 8 steps, algo: explore_plan}}
    each: [family, welfare_fn]
    at_least: 0.97
  - says: nsw_q averages 95% of the Nash optimum on the short tasks, gambles apart
    value:
      metric: share_of_bound
      where:
        label: 8 steps
        algo: nsw_q
        welfare_fn: nash
        family: [loops, deterministic, costs, random_starts, endings, forks]
    average_over: [family]
    at_least: 0.95
  - says: On every long random task, both planners reach 90% of the bound
    value: {metric: share_of_bound, statistic: min, where: {label: 200 steps, algo: [plan, explore_plan]}}
    each: [algo]
    at_least: 0.9
  - says: On each town and map, nsw_q reaches 75% of plan's welfare
    value: {metric: welfare, where: {env: *grids, algo: nsw_q}}
    each: [label, welfare_fn]
    at_least: {metric: welfare, where: {algo: plan}, times: 0.75}
  - says: Random play would pass none of these; it stays under 75% of the bound
    value: {metric: share_of_bound, where: {algo: random}}
    each: [label, family, welfare_fn]
    below: 0.75
