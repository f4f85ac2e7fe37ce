"""A sensor's control loop: its process model, what-if and advice."""
