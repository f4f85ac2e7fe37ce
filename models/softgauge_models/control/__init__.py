"""Closing a loop: how the target responds to one input, and the input value that brings it to a setpoint."""
