"""The error for a request that cannot be met just now."""

from softgauge_connectors.errors import InputError


class Conflict(InputError):
    """The request is well formed, but does not fit the present state."""
