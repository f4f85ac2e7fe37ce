"""A laboratory result, as an event with the time at which it became known."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from softgauge_connectors.reading import Series

Span = tuple[int, int]
"""A sample's start and end, by which it is known. A spot sample ends as it starts."""


@dataclass(frozen=True)
class LabResult:
    """A later event for the same span corrects this one."""

    sampled_at: int
    sampled_until: int
    known_at: int
    value: float | None
    """None withdraws the result."""
    confirmed: bool = False
    """Whether a person has vouched for it, so that it is never held aside."""
    meter: float | None = None
    """The meter's mean over the sample, which state format 1 stored."""

    @property
    def span(self) -> Span:
        return self.sampled_at, self.sampled_until


def standing(events: Iterable[LabResult]) -> list[LabResult]:
    """Give the results that are left after every correction and withdrawal, in order of sampling."""
    newest = {event.span: event for event in sorted(events, key=lambda event: event.known_at)}
    left = (result for result in newest.values() if result.value is not None)
    return sorted(left, key=lambda result: result.span[::-1])


def unseen(results: Iterable[LabResult], events: Sequence[LabResult]) -> list[LabResult]:
    """Keep what is news, dated after what it corrects. An export that is read again undoes no correction."""
    seen = {(event.span, event.value) for event in events}
    known = {event.span: event.known_at for event in sorted(events, key=lambda event: event.known_at)}
    news = (result for result in results if (result.span, result.value) not in seen)
    return [replace(each, known_at=max(each.known_at, known.get(each.span, 0))) for each in news]


def from_tag(series: Series, delay: int, bounds: tuple[float, float]) -> list[LabResult]:
    """Each change in a tag is the result of a spot sample that was taken `delay` before.

    Its first value is of unknown age. A result that equals the one before cannot be seen.
    """
    good = series.good & (series.value >= bounds[0]) & (series.value <= bounds[1])
    times, values = series.time[good], series.value[good]
    changes = 1 + np.flatnonzero(~np.isclose(values[1:], values[:-1], rtol=1e-6, atol=0))
    pairs = zip(times[changes].tolist(), values[changes].tolist(), strict=True)
    return [LabResult(time - delay, time - delay, time, value) for time, value in pairs]
