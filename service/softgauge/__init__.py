"""Soft sensors for mineral plants."""
