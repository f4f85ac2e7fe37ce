"""The running service: clocks, threads and connections around the engine."""
