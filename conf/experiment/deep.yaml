title: Learning beyond tables
description: >-
  The neural learners at equal steps, with their defaults. The budget is small so that this runs in
  minutes; steps=1000000 seeds=5 on the command line shows what they reach in the end.
seeds: 4
parameters:
  algos: ppo,eupg,nsw_dqn,random
  budget: 100000
runs:
  - {label: taxi, with: "algo={algos} steps={budget} env=taxi"}
  - {label: resources, with: "algo={algos} steps={budget} env=rg"}
  - {label: species, with: "algo={algos} steps={budget} env=species horizon=200"}
  - {label: minecart, with: "algo={algos} steps={budget} env=gym id=minecart-v0 objectives=[0,1]"}
  - {label: four-room, with: "algo={algos} steps={budget} env=gym id=four-room-v0"}
  - {label: dam, with: "algo={algos} steps={budget} env=gym id=water-reservoir-v0 horizon=100 welfare=egalitarian"}
tables:
  - title: Welfare
    note: >-
      Nash welfare, but the minimum on the dam. The most possible is 0.75 on minecart, 5 on four-room,
      and at most -964 on the dam, by dynamic programming on a grid. The species task is cut to 200 years.
    rows: [label]
    columns: algo
    metrics: [welfare]
  - title: Share of the bound
    where: {label: [taxi, resources]}
    rows: [label]
    columns: algo
    metrics: [share_of_bound]
  - {title: Seconds of training, rows: [label], columns: algo, metrics: [train_seconds]}
figures:
  - {title: Welfare during training, kind: curves, y: welfare, series: algo, panels: label}
claims:
  - says: nsw_dqn reaches 85% of the bound on taxi and on resource gathering
    value: {metric: share_of_bound, where: {label: [taxi, resources], algo: nsw_dqn}}
    each: [label]
    at_least: 0.85
  - says: ppo earns twice the welfare of random play on species, minecart and four-room
    value: {metric: welfare, where: {label: [species, minecart, four-room], algo: ppo}}
    each: [label]
    at_least: {metric: welfare, where: {algo: random}, times: 2}
  - says: ppo loses less than a quarter of what random play does on the dam
    value: {metric: welfare, where: {label: dam, algo: ppo}}
    at_least: {metric: welfare, where: {label: dam, algo: random}, times: 0.25}
