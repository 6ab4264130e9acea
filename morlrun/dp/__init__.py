"""Dynamic programming on a task's model, for the bound and the planners alike."""
