# Protect sea otters, and the abalone that they eat.
_target_: morlrun.envs.species.Species
horizon: 5000  # years in an episode
gamma: 1.0  # discount
