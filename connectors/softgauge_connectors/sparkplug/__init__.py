"""Forecasts published as a Sparkplug B edge node."""
