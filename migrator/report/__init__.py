"""Shows the result of a run to people and to machines."""
