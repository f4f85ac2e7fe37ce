"""The state folder: a SQLite database, and each sensor's model files."""

from softgauge.store.store import Store

__all__ = ["Store"]
