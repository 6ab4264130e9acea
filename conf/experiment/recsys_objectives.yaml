title: MACA with 2, 4 and 11 objectives, and without each of its parts
description: >-
  MovieLens-100K with logged feedback. To accuracy and PropFair, 4 adds novelty and diversity; 11 is
  accuracy and one objective for each group. Ten steps rarely reach all ten groups, so quality is
  the welfare of the mean return. It compares methods, not numbers of objectives. All learners have
  the same budget.
seeds: 3
parameters:
  two: "[accuracy,propfair]"
  four: "[accuracy,propfair,novelty,diversity]"
  eleven: "[accuracy,per_group]"
  budget: 100000  # environment steps of each learner
runs:
  - {label: MACA, with: "algo=maca env=recsys dataset=ml_100k objectives={two},{four},{eleven} steps={budget}"}
  - {label: MCSP, with: "algo=mcsp env=recsys dataset=ml_100k objectives={two},{four},{eleven} steps={budget}"}
  - {label: MOCAC, with: "algo=mocac env=recsys dataset=ml_100k objectives={two},{four},{eleven} steps={budget} atoms=5"}
  - {label: no attention, with: "algo=maca env=recsys dataset=ml_100k objectives={two},{eleven} steps={budget} attention=false"}
  - {label: schedule, with: "algo=maca env=recsys dataset=ml_100k objectives={two},{eleven} steps={budget} merge=0.5"}
  - {label: one replay, with: "algo=maca env=recsys dataset=ml_100k objectives={two},{eleven} steps={budget} shared_replay=true"}
  - {label: one block, with: "algo=maca env=recsys dataset=ml_100k objectives={two},{eleven} steps={budget} single_block=true"}
  - {label: untrained, with: "algo=mcsp env=recsys dataset=ml_100k objectives={two},{four},{eleven} epochs=1 updates=1 learning_rate=1e-9 greedy=false"}
  - {label: greedy, with: "algo=greedy env=recsys dataset=ml_100k objectives={two},{four},{eleven}"}
  - {label: mf_rerank, with: "algo=mf_rerank env=recsys dataset=ml_100k objectives={two},{four},{eleven}"}
tables:
  - title: Nash welfare of the mean return
    note: >-
      MOCAC's critic grows as atoms ^ objectives, so it has 5 atoms, and cannot run on 11 objectives.
      There mf_rerank has a price for each group.
    where: {label: [MACA, MCSP, MOCAC, untrained, greedy, mf_rerank]}
    rows: [label]
    columns: objectives
    metrics: [welfare_of_mean]
  - title: MACA's parts
    note: Each row changes one setting of MACA.
    where: {algo: maca}
    rows: [label]
    columns: objectives
    metrics: [welfare_of_mean]
  - title: Seconds to train a seed
    where: {label: [MACA, MCSP, MOCAC, one block]}
    rows: [label]
    columns: objectives
    metrics: [train_seconds]
  - title: Peak memory
    where: {label: [MACA, MCSP, MOCAC]}
    rows: [label]
    columns: objectives
    metrics: [peak_memory_mb]
figures:
  - {title: Quality, kind: bars, x: label, y: welfare_of_mean, panels: objectives}
  - {title: Training time, kind: bars, x: objectives, y: train_seconds, series: label,
     where: {label: [MACA, MCSP, MOCAC]}}
claims:
  - says: "The abstract: MACA scales, staying within 2% of the tuned re-ranker at every size"
    finding: true
    value: {metric: welfare_of_mean, where: {label: MACA}}
    each: [objectives]
    at_least: {metric: welfare_of_mean, where: {label: mf_rerank}, times: 0.98}
  - says: "The abstract: MACA scales, staying within 2% of the one-line rule at every size"
    finding: true
    value: {metric: welfare_of_mean, where: {label: MACA}}
    each: [objectives]
    at_least: {metric: welfare_of_mean, where: {label: greedy}, times: 0.98}
  - says: Attention beats giving the blocks no feedback
    finding: true
    value: {metric: welfare_of_mean, where: {label: no attention}}
    each: [objectives]
    below: {metric: welfare_of_mean, where: {label: MACA}}
  - says: Attention beats a fixed schedule
    finding: true
    value: {metric: welfare_of_mean, where: {label: schedule}}
    each: [objectives]
    below: {metric: welfare_of_mean, where: {label: MACA}}
  - says: A replay for each block beats a shared one
    finding: true
    value: {metric: welfare_of_mean, where: {label: one replay}}
    each: [objectives]
    below: {metric: welfare_of_mean, where: {label: MACA}}
  - says: A block for each objective beats a single block
    finding: true
    value: {metric: welfare_of_mean, where: {label: one block}}
    each: [objectives]
    below: {metric: welfare_of_mean, where: {label: MACA}}
  - says: MACA beats the untrained network at every number of objectives
    value: {metric: welfare_of_mean, where: {label: MACA}}
    each: [objectives]
    above: {metric: welfare_of_mean, where: {label: untrained}, times: 1.03}
