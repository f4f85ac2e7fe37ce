"""A sensor's laboratory: its results as events, the check on its meter, and estimates without one."""
