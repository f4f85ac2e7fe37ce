"""The error for data that cannot give an answer."""


class DataError(ValueError):
    """The data cannot give an answer. The message is one line for the user: the cause, and what to do."""
