"""Forecasts published to an MQTT broker."""
