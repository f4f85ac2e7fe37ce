"""Setting a sensor up: a first look at a history, the config that it suggests, and `check`."""
