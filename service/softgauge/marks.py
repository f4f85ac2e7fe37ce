"""What people tell a sensor: spans of maintenance, and laboratory results."""

from dataclasses import dataclass
from typing import Literal

OPEN = 2**62
"""The end of a mark that has not ended."""


@dataclass(frozen=True)
class Mark:
    """A span `[start, until]`.

    An *outage* masks a tag. A *recalibration* of a tag is a moment that no training window may span.
    An *exclusion* keeps a sensor from learning from the span.
    """

    kind: Literal["outage", "recalibration", "exclusion"]
    subject: str
    start: int
    until: int = OPEN


@dataclass(frozen=True)
class LabResult:
    """A sample's value, beside the meter's mean while it was taken. A spot sample ends as it starts."""

    sampled_at: int
    sampled_until: int
    value: float
    meter: float
