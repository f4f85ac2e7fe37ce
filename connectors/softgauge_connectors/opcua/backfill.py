"""Backfill: what the server recorded while we were away, fetched beside the live readings."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from itertools import compress

import numpy as np
from asyncua import ua
from numpy.typing import NDArray

from softgauge_connectors.fault_log import FaultLog
from softgauge_connectors.opcua.faults import explain
from softgauge_connectors.opcua.history import HistoryRefused, Point, has_history, read_history
from softgauge_connectors.opcua.session import Session
from softgauge_connectors.opcua.settings import SourceSettings
from softgauge_connectors.opcua.tags import SourceTag
from softgauge_connectors.reading import Series
from softgauge_connectors.sampling import sampling_interval
from softgauge_connectors.times import iso

Newest = Callable[[str], int | None]
Store = Callable[[dict[str, Series]], Awaitable[None]]

_WINDOW = 6 * 3_600_000  # what is held in memory at once
_RETRY_SECONDS = 60
_MOST_GAPS = 100


@dataclass
class _Gap:
    after: dict[str, int]
    """How far each tag has been filled."""
    until: int
    last: dict[str, Point] = field(default_factory=dict)


class Backfill:
    """Remembers each gap until it is filled, so one that a second outage interrupts is taken up again."""

    def __init__(
        self,
        tags: Mapping[str, SourceTag],
        period: int,
        settings: SourceSettings,
        newest: Newest,
        store: Store,
        fault_log: FaultLog,
    ) -> None:
        self.delivered_at = 0
        """When the source last gave a live reading."""
        self._tags, self._period, self._reach, self._clock = tags, period, settings.backfill, settings.time
        self._newest, self._store, self._fault_log = newest, store, fault_log
        self._gaps: deque[_Gap] = deque(maxlen=_MOST_GAPS)

    def note_gap(self, now: int) -> None:
        """Call this on each new session, before its first reading hides the gap."""
        if self._reach:
            after = {tag: max(self._last_reading(tag, now), now - self._reach) for tag in self._tags}
            if missed := {tag: time for tag, time in after.items() if now - time > self._period}:
                self._gaps.append(_Gap(missed, now))

    def _last_reading(self, tag: str, now: int) -> int:
        """A time in the future was stored while the clock was wrong, and says nothing of what is missing."""
        return next((time for time in (self._newest(tag) or 0, self.delivered_at) if time <= now), 0)

    async def run(self, session: Session) -> None:
        while self._gaps:
            try:
                await self._fill(session, self._gaps[0])
            except Exception as error:  # neither a slow historian nor a full disk may end the live session
                await asyncio.sleep(_RETRY_SECONDS)  # if the session is to blame, this is cancelled
                self._fault_log.failed("history", f"{explain(error)}; still trying")
            else:
                self._gaps.popleft()
                self._fault_log.cleared("history")

    async def _fill(self, session: Session, gap: _Gap) -> None:
        nodes = [session.resolve(self._tags[tag].node) for tag in gap.after]
        flags = await session.read(nodes, ua.AttributeIds.Historizing)
        recording = {tag for tag, flag in zip(gap.after, flags, strict=True) if flag.Value.Value}
        gap.after = dict(compress(gap.after.items(), await has_history(session, nodes)))
        count = 0
        while (after := min(gap.after.values(), default=gap.until)) < gap.until:
            until = min(after + _WINDOW, gap.until)
            due = {tag: time for tag, time in gap.after.items() if time < until}
            found = {tag: await self._read(session, gap, tag, until) for tag in due}
            found = {tag: points for tag, points in found.items() if points}
            times = [time for tag in found for time, _, _ in found[tag] if time > due[tag]]
            rows = np.unique(-(-np.array(times, np.int64) // self._period))
            history = {}
            for tag, points in found.items():
                series = hold(_series(points), rows, self._period) if tag in recording else _series(points)
                if len(series := series.between(due[tag], until)):
                    history[tag] = series
            if history:
                await self._store(history)
                count += sum(map(len, history.values()))
            gap.last |= {tag: points[-1] for tag, points in found.items()}
            gap.after |= dict.fromkeys(due, until)
        if count:
            self._fault_log.up("history", f"fetched {count} readings from before {iso(gap.until)}")

    async def _read(self, session: Session, gap: _Gap, tag: str, until: int) -> list[Point]:
        """Give a tag's next stretch, led by the value that it had at the start if that is known."""
        after, interval = gap.after[tag], sampling_interval(self._period)
        try:
            points = await read_history(session, self._tags[tag], after, until, interval, self._clock)
        except HistoryRefused as refusal:
            self._fault_log.failed(f"history of {tag}", str(refusal))
            gap.last.pop(tag, None)
            return []
        led = points and points[0][0] <= after
        return points if led or tag not in gap.last else [gap.last[tag], *points]


def hold(series: Series, rows: NDArray[np.int64], period: int) -> Series:
    """Repeat each good value at the end of every one of `rows` that has none, as a live session would.

    Servers record only changes. The rows are those in which some tag changed, which shows that the server
    was recording; holding through any others would invent readings for the time that it was down.
    """
    ends = np.setdiff1d(rows, -(-series.time // period)) * period
    latest = np.searchsorted(series.time, ends) - 1
    held = (latest >= 0) & series.good[latest]
    at, latest = latest[held] + 1, latest[held]
    return Series(
        np.insert(series.time, at, ends[held]),
        np.insert(series.value, at, series.value[latest]),
        np.insert(series.good, at, True),
    )


def _series(points: list[Point]) -> Series:
    time, value, good = zip(*points, strict=True)
    return Series(np.array(time, np.int64), np.array(value, np.float64), np.array(good, np.bool_))
