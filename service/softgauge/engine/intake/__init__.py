"""From readings to checked rows: the grid, the running conditions and the checks on each tag."""
