"""Maintenance events: outages, recalibrations and exclusions."""

from dataclasses import dataclass
from typing import Literal

OPEN = 2**62
"""The end of an event that has not ended."""


@dataclass(frozen=True)
class MaintenanceEvent:
    """A span `[start, until]`.

    An *outage* masks a tag. A *recalibration* of a tag is a moment that no training window may span.
    An *exclusion* keeps a sensor from learning from the span. An *acceptance* is the moment at which a person
    confirms the level that a sensor doubts.
    """

    kind: Literal["outage", "recalibration", "exclusion", "acceptance"]
    subject: str
    start: int
    until: int = OPEN

    def stamps(self, period: int) -> tuple[int, int]:
        """Give the first and last rows that hold readings from the span."""
        return -(-self.start // period), -(-self.until // period)
