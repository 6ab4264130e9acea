# A stream of users, whose acceptances should be fair to every group of items.
_target_: morlrun.envs.recsys.environment.RecsysStream
users: null  # who arrive in an episode; null is as many as there are test users
slate: 3  # recommendations for each user
stock: null  # how often an item can be accepted in an episode; null is no limit
groups: null  # genre, sector, country, group, popularity or geometric; null is the data set's own
n_groups: 10  # at most; the smallest categories are merged into "other"
accept_from: null  # the least accepted rating; null is 4 of 5, 8 of 10, or the median of plays or hours
rating_transform: auto  # for the model of taste: none or ranks; auto ranks plays and hours
negatives: 1  # refusals drawn for each acceptance, where the data has no ratings
negatives_by: popularity  # how they are drawn: in proportion to popularity, or uniform
history: 10  # a user's first interactions, known from the start
min_candidates: 20  # users with fewer further items get no episodes
max_candidates: 2500  # users with more keep a random sample
factors: 8  # of the model of taste
revise: true  # whether each answer revises the model of the user's taste
shortlist: 1  # the likeliest items of each group that learners and greedy choose from
