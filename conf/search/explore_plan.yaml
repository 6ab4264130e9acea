# What `morlrun tune algo=explore_plan` searches when it is given no range.
effort: [1.0, 2.0, 4.0]
