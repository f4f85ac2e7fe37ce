"""One line of what `softgauge check` reports."""

from typing import Literal, NamedTuple


class Finding(NamedTuple):
    """Unless the verdict is `ok`, the message ends with the mend."""

    verdict: Literal["ok", "warn", "fail"]
    subject: str
    message: str
