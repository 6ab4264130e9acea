# Recommend items that users accept, from every group of items.
_target_: morlrun.envs.recsys.environment.Recsys
objectives: [accuracy, propfair]  # any of these, novelty, diversity and per_group
feedback: logged  # logged (users' own ratings) or simulated (a model answers for any item)
horizon: 10  # recommendations in an episode
groups: null  # genre, sector, country, group, popularity or geometric; null is the data set's own
n_groups: 10  # at most; the smallest categories are merged into "other"
group_weights: null  # one for each group in PropFair, largest group first; null is all 1
accept_from: null  # the least accepted rating; null is 4 of 5, 8 of 10, or the median of plays or hours
simulated_above: null  # simulated feedback accepts a predicted rating over this; null is 3 of 5
rating_transform: auto  # for the model of taste: none or ranks; auto ranks plays and hours
negatives: 1  # refusals drawn for each acceptance, where the data has no ratings
negatives_by: popularity  # how they are drawn: in proportion to popularity, or uniform
history: 10  # a user's first interactions, known from the start
min_candidates: 20  # users with fewer further items get no episodes
max_candidates: 2500  # users with more keep a random sample
factors: 8  # of the model of taste
revise: true  # whether each answer revises the model of the user's taste
shortlist: 1  # the likeliest items of each group that learners and mf_rerank choose from
inputs: features  # what learners read: features of a shortlist, or embeddings of every candidate
feature_centres: null  # subtracted from four features; null derives them from the data
