"""Modbus TCP: tags read from meters, and forecasts served to PLCs."""
