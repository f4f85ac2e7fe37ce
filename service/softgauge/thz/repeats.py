"""Gather a gauge's scans of one pellet, so that each result is the mean of those so far."""

import re
from dataclasses import dataclass, field

from softgauge.thz.measure import Observation

MOST_REPEATS = 25


def pellet_in(file: str, mark: str | None) -> str | None:
    """Give a file's name less the mark and the number after it, or None if it has no such number."""
    found = mark and re.fullmatch(rf"(.*){re.escape(mark)}\d+(?![.,p]?\d| ?mm)(.*)", file)
    return found[1] + found[2] if found else None


@dataclass(frozen=True)
class Repeats:
    """The latest unbroken run of scans of one pellet."""

    pellet: str | None = None
    seen: dict[str, tuple[int, Observation]] = field(default_factory=dict)
    """Each scan's time and what it showed, by the digest of its file, so that one sent twice counts once."""

    def then(self, pellet: str | None, digest: str, at: int, found: Observation, span: int) -> "Repeats":
        """Add a scan. Those of another pellet, or more than `span` ms from it, are forgotten."""
        same = self.seen if pellet is not None and pellet == self.pellet else {}
        kept = [(key, each) for key, each in same.items() if abs(at - each[0]) < span]
        return Repeats(pellet, dict(kept[1 - MOST_REPEATS :]) | {digest: (at, found)})

    @property
    def observations(self) -> list[Observation]:
        return [found for _, found in self.seen.values()]
