"""Keeps users' text from running as a formula when a CSV file is opened in a spreadsheet."""

_FORMULA = ("=", "+", "-", "@")


def defuse(text: str) -> str:
    return f"'{text}" if text.lstrip().startswith(_FORMULA) or text.startswith(("\t", "\r")) else text


def restore(text: str) -> str:
    """Undo `defuse`."""
    return text[1:] if text == defuse(text[1:]) else text
