title: Fairness to groups across a stream of users
description: >-
  MovieLens-100K's test users arrive in random order, and get three items each. Each of ten groups is
  an objective, paid 1 for an acceptance. With a stock of 1, an item can be accepted only once.
seeds: 3
runs:
  - {label: MACA, with: "algo=maca env=recsys_stream dataset=ml_100k stock=null,1"}
  - {label: untrained, with: "algo=mcsp env=recsys_stream dataset=ml_100k stock=null,1 epochs=1 updates=1 learning_rate=1e-9 greedy=false"}
  - {label: greedy, with: "algo=greedy env=recsys_stream dataset=ml_100k stock=null,1"}
  - {label: greedy with look-ahead, with: "algo=greedy env=recsys_stream dataset=ml_100k stock=null,1 lookahead=true"}
  - {label: mf_rerank, with: "algo=mf_rerank env=recsys_stream dataset=ml_100k stock=null,1"}
  - {label: mf, with: "algo=mf env=recsys_stream dataset=ml_100k stock=null,1"}
  - {label: random, with: "algo=random env=recsys_stream dataset=ml_100k stock=null,1"}
  - {label: oracle (ceiling), with: "algo=oracle env=recsys_stream dataset=ml_100k stock=null,1"}
tables:
  - {title: Nash welfare, rows: [label], columns: stock, metrics: [welfare]}
  - {title: Accuracy, rows: [label], columns: stock, metrics: [accuracy]}
figures:
  - {title: Welfare of a stream, kind: bars, x: label, y: welfare, panels: stock}
claims:
  - says: With no limit on stock, greedy has 1.5 times mf's welfare, and a tenth more than the untrained network
    value: {metric: welfare, where: {label: greedy, stock: [null]}}
    at_least: {metric: welfare, where: {label: mf, stock: [null]}, times: 1.5}
    above: {metric: welfare, where: {label: untrained, stock: [null]}, times: 1.1}
  - says: MACA has 97% of greedy's welfare or more
    value: {metric: welfare, where: {label: MACA}}
    each: [stock]
    at_least: {metric: welfare, where: {label: greedy}, times: 0.97}
  - says: With a stock of 1, MACA beats the prices that look ahead
    finding: true
    value: {metric: welfare, where: {label: MACA, stock: 1}}
    above: {metric: welfare, where: {label: greedy with look-ahead, stock: 1}}
