"""Hold a config against the plant and the stored history. Nothing is written to either."""
