"""Migrations of the tasks that come from a user's file."""

from morlrun.store.migrations.base import Migration

FROM_1: dict[str, Migration] = {
    "morlrun.envs.fruit_tree.FruitTree": Migration(added={"encoding": None}),
    "morlrun.envs.momdp.Momdp": Migration(
        added={
            "encoding": None,
            "state_column": "state",
            "action_column": "action",
            "next_state_column": "next_state",
            "probability_column": "probability",
            "reward_columns": None,
        }
    ),
}
