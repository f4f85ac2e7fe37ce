"""The error for input that a user can mend."""


class InputError(ValueError):
    """A file, setting or request is wrong. The message is one line: where, the cause, and what to do."""
