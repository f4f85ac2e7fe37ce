"""What people tell a sensor: orders for its model, spans of maintenance, and laboratory results."""

from dataclasses import dataclass
from typing import Literal

ModelAction = Literal["pin", "unpin", "rollback", "pause", "resume", "rebuild"]

OPEN = 2**62
"""The end of a mark that has not ended."""


@dataclass(frozen=True)
class MaintenanceEvent:
    """A span `[start, until]`.

    An *outage* masks a tag. A *recalibration* of a tag is a moment that no training window may span.
    An *exclusion* keeps a sensor from learning from the span.
    """

    kind: Literal["outage", "recalibration", "exclusion"]
    subject: str
    start: int
    until: int = OPEN

    def stamps(self, period: int) -> tuple[int, int]:
        """Give the first and last rows that hold readings from the span."""
        return -(-self.start // period), -(-self.until // period)


@dataclass(frozen=True)
class LabResult:
    """A sample's value, beside the meter's mean while it was taken. A spot sample ends as it starts."""

    sampled_at: int
    sampled_until: int
    value: float
    meter: float
