# Explores, learns a model from what it saw, and plans on that.
_target_: morlrun.algos.planning.explore_plan.ExplorePlan
steps: null  # environment steps in all; null follows the actions found, and whether chance acts
effort: 1.0  # multiplies the work of the planner's searches
