title: Fair recommendation, MACA and its rivals
description: >-
  Each seed is a new split of MovieLens-100K's users, and each test user gets ten recommendations.
  The learners read either features of a shortlist or embeddings of every candidate. All have the
  same budget, and the same settings on both. The untrained network picks evenly among what a
  learner is offered, and greedy is a one-line rule.
seeds: 5
parameters:
  budget: 150000  # environment steps of each learner
  kiva: null  # the path of Kiva's snapshot; without it, the Kiva runs are skipped
runs:
  - {label: MACA, with: "algo=maca env=recsys dataset=ml_100k inputs=features,embeddings steps={budget}"}
  - {label: FairRec, with: "algo=fairrec env=recsys dataset=ml_100k inputs=features,embeddings steps={budget}"}
  - {label: MCSP, with: "algo=mcsp env=recsys dataset=ml_100k inputs=features,embeddings steps={budget}"}
  - {label: MOCAC, with: "algo=mocac env=recsys dataset=ml_100k inputs=features,embeddings steps={budget}"}
  - {label: MoTiAC, with: "algo=motiac env=recsys dataset=ml_100k inputs=features,embeddings steps={budget}"}
  - {label: untrained, with: "algo=mcsp epochs=1 updates=1 learning_rate=1e-9 greedy=false env=recsys dataset=ml_100k inputs=features,embeddings"}
  - {label: greedy, with: "algo=greedy env=recsys dataset=ml_100k inputs=features,embeddings"}
  - {label: mf_rerank, with: "algo=mf_rerank env=recsys dataset=ml_100k inputs=features,embeddings"}
  - {label: mf, with: "algo=mf env=recsys dataset=ml_100k inputs=features,embeddings"}
  - {label: popular, with: "algo=popular env=recsys dataset=ml_100k inputs=features,embeddings"}
  - {label: random, with: "algo=random env=recsys dataset=ml_100k inputs=features,embeddings"}
  - {label: oracle (ceiling), with: "algo=oracle env=recsys dataset=ml_100k inputs=features,embeddings"}
  - {label: MACA, with: "algo=maca env=recsys dataset=ml_100k feedback=simulated steps={budget}"}
  - {label: untrained, with: "algo=mcsp epochs=1 updates=1 learning_rate=1e-9 greedy=false env=recsys dataset=ml_100k feedback=simulated"}
  - {label: greedy, with: "algo=greedy env=recsys dataset=ml_100k feedback=simulated"}
  - {label: popular, with: "algo=popular env=recsys dataset=ml_100k feedback=simulated"}
  - {label: random, with: "algo=random env=recsys dataset=ml_100k feedback=simulated"}
  - {label: MACA, with: "algo=maca env=recsys dataset=kiva dataset.path={kiva}"}
  - {label: FairRec, with: "algo=fairrec env=recsys dataset=kiva dataset.path={kiva}"}
  - {label: MCSP, with: "algo=mcsp env=recsys dataset=kiva dataset.path={kiva}"}
  - {label: MOCAC, with: "algo=mocac env=recsys dataset=kiva dataset.path={kiva}"}
  - {label: MoTiAC, with: "algo=motiac env=recsys dataset=kiva dataset.path={kiva}"}
  - {label: mf_rerank, with: "algo=mf_rerank env=recsys dataset=kiva dataset.path={kiva}"}
  - {label: popular, with: "algo=popular env=recsys dataset=kiva dataset.path={kiva}"}
  - {label: random, with: "algo=random env=recsys dataset=kiva dataset.path={kiva}"}
published:
  source: >-
    The extended abstract of "An Actor-Critic Deep Reinforcement Learning Framework for
    Multi-objective Sequential Decision-making", Tabriz Journal of Electrical Engineering.
  note: >-
    These are not comparable with ours. The abstract states neither its split, its groups, nor
    where the answers come from. With 10 groups PropFair cannot pass 0.953, so its 0.976 and 0.965
    are on another scale; they stand beside our normalised pooled PropFair, on which even random
    scores over 0.97. It gives an accuracy only for MACA.
  columns: [label, dataset, accuracy, pooled_propfair_norm]
  rows:
    - [MACA, ml_100k, 0.931, 0.976]
    - [FairRec, ml_100k, null, 0.799]
    - [MCSP, ml_100k, null, 0.710]
    - [MOCAC, ml_100k, null, 0.653]
    - [MoTiAC, ml_100k, null, 0.709]
    - [MACA, kiva, 0.925, 0.965]
    - [FairRec, kiva, null, 0.866]
    - [MCSP, kiva, null, 0.790]
    - [MOCAC, kiva, null, 0.710]
    - [MoTiAC, kiva, null, 0.770]
tables:
  - title: Features of a shortlist
    note: Users answer with their own ratings. Welfare is that of each user's accuracy and PropFair.
    where: {dataset: ml_100k, feedback: logged, inputs: features}
    rows: [label]
    metrics: [welfare, accuracy, propfair, pooled_propfair, ufg, ndcg, group_gini]
  - title: Embeddings of every candidate
    note: The baselines do not read the learners' inputs, and score as above.
    where: {dataset: ml_100k, feedback: logged, inputs: embeddings}
    rows: [label]
    metrics: [welfare, accuracy, propfair, pooled_propfair]
  - title: Simulated feedback
    note: >-
      The easy protocol: a factorisation of all ratings answers, and accepts most of the catalogue.
      Even the untrained network passes the published figures here.
    where: {dataset: ml_100k, feedback: simulated}
    rows: [label]
    metrics: [accuracy, propfair, pooled_propfair_norm]
    published: true
  - title: Logged feedback beside the published figures
    where: {feedback: logged, inputs: features}
    rows: [label]
    columns: dataset
    metrics: [accuracy, pooled_propfair_norm]
    published: true
  - title: Convergence, time and memory
    note: Memory is that of one seed, trained alone in a new process.
    where: {dataset: ml_100k, feedback: logged, label: [MACA, FairRec, MCSP, MOCAC, MoTiAC]}
    rows: [inputs, label]
    metrics: [steps_to_converge, train_seconds, peak_memory_mb]
figures:
  - {title: Accuracy and fairness, kind: scatter, x: propfair, y: accuracy, series: label,
     panels: inputs, where: {dataset: ml_100k, feedback: logged}}
  - {title: Exposure by group, kind: bars, y: exposure_*, series: label,
     where: {dataset: ml_100k, feedback: logged, inputs: features, label: [MACA, mf_rerank, mf, popular, random]}}
  - {title: Welfare of the validation users, kind: curves, y: welfare, series: label, panels: inputs,
     where: {dataset: ml_100k, feedback: logged, label: [MACA, FairRec, MCSP, MOCAC, MoTiAC]}}
  - {title: Divergence between MACA's blocks, kind: curves, y: divergence, series: inputs,
     where: {dataset: ml_100k, feedback: logged, label: MACA}}
claims:
  - says: "The abstract: each rival is less accurate than MACA"
    finding: true
    value: {metric: accuracy, where: {label: [FairRec, MCSP, MOCAC, MoTiAC], dataset: ml_100k, feedback: logged}}
    each: [label, inputs]
    below: {metric: accuracy, where: {label: MACA, dataset: ml_100k, feedback: logged}}
  - says: "The abstract: each rival is less fair than MACA"
    finding: true
    value: {metric: propfair, where: {label: [FairRec, MCSP, MOCAC, MoTiAC], dataset: ml_100k, feedback: logged}}
    each: [label, inputs]
    below: {metric: propfair, where: {label: MACA, dataset: ml_100k, feedback: logged}}
  - says: "The abstract: each rival converges later than MACA"
    finding: true
    value: {metric: steps_to_converge, where: {label: [FairRec, MCSP, MOCAC, MoTiAC], dataset: ml_100k, feedback: logged}}
    each: [label, inputs]
    above: {metric: steps_to_converge, where: {label: MACA, dataset: ml_100k, feedback: logged}}
  - says: "The abstract: each rival needs more memory than MACA"
    finding: true
    value: {metric: peak_memory_mb, where: {label: [FairRec, MCSP, MOCAC, MoTiAC], dataset: ml_100k, feedback: logged}}
    each: [label, inputs]
    above: {metric: peak_memory_mb, where: {label: MACA, dataset: ml_100k, feedback: logged}}
  - says: With features, MACA's welfare is at most 0.005 below the tuned re-ranker's
    value: {metric: welfare, where: {label: MACA, dataset: ml_100k, feedback: logged, inputs: features}}
    at_least: {metric: welfare, where: {label: mf_rerank, dataset: ml_100k, feedback: logged, inputs: features}, plus: -0.005}
  - says: With embeddings, MACA beats popular by 0.02 or more
    value: {metric: welfare, where: {label: MACA, dataset: ml_100k, feedback: logged, inputs: embeddings}}
    at_least: {metric: welfare, where: {label: popular, dataset: ml_100k, feedback: logged, inputs: embeddings}, plus: 0.02}
  - says: That lead is more than chance
    value: {metric: welfare, where: {label: MACA, dataset: ml_100k, feedback: logged, inputs: embeddings}}
    above: {metric: welfare, where: {label: popular, dataset: ml_100k, feedback: logged, inputs: embeddings}}
    significant: true
  - says: Every learner beats the untrained network clearly
    value: {metric: welfare, where: {label: [MACA, FairRec, MCSP, MOCAC, MoTiAC], dataset: ml_100k}}
    each: [label, inputs, feedback]
    above: {metric: welfare, where: {label: untrained, dataset: ml_100k}, plus: 0.01}
    significant: true
  - says: Over the whole catalogue, mf's lists beat popular's
    value: {metric: ndcg, where: {label: mf, dataset: ml_100k, feedback: logged, inputs: features}}
    above: {metric: ndcg, where: {label: popular, dataset: ml_100k, feedback: logged, inputs: features}}
    significant: true
  - says: No method but the oracle passes accuracy 0.86 on logged ratings, which would suggest a leak
    value:
      metric: accuracy
      where:
        algo: [maca, fairrec, mcsp, mocac, motiac, greedy, mf_rerank, mf, popular]
        dataset: ml_100k
        feedback: logged
    each: [label, inputs]
    at_most: 0.86
