"""The recommender: a model of taste, and the shortlist that it offers to a policy."""
