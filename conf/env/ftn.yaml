# Fruit tree navigation: descend a binary tree to fruits with six nutrients.
_target_: morlrun.envs.fruit_tree.FruitTree
depth: null  # 1 to 20; null is 7, or what the fruits file holds
tree_seed: null  # draws random leaves; null is the published leaves at depths 5 to 7, else seed 0
fruits: null  # your own CSV: 2, 4, 8, ... rows, one named column for each objective
encoding: null  # of that file, such as cp1250; null is UTF-8, UTF-16 or Windows-1252
picks: [1, 2, 3, 4, 5]  # descents in an episode; a policy is trained for each number
