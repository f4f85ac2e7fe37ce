"""Holding a meter against the inputs that explain it."""
