"""Terahertz scans to optical constants and gangue content. Units are ps, THz, mm and percent by mass."""
