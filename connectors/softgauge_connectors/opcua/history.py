"""Backfill: what the server recorded while we were away, fetched beside the live readings."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field

import numpy as np
from asyncua import ua
from numpy.typing import NDArray

from softgauge_connectors.complaints import Complaints
from softgauge_connectors.opcua.faults import explain, explain_status
from softgauge_connectors.opcua.session import Session
from softgauge_connectors.opcua.tags import SourceTag
from softgauge_connectors.reading import Series
from softgauge_connectors.times import iso, to_datetime, to_millis

Newest = Callable[[str], int | None]
Store = Callable[[dict[str, Series]], Awaitable[None]]
_Point = tuple[int, float, bool]

_WINDOW = 6 * 3_600_000  # what is held in memory at once
_PAGE = 1000
_RETRY_SECONDS = 60
_MOST_GAPS = 100


@dataclass
class _Gap:
    after: dict[str, int]
    """How far each tag has been filled."""
    until: int
    last: dict[str, _Point] = field(default_factory=dict)


class Backfill:
    """Remembers each gap until it is filled, so one that a second outage interrupts is taken up again."""

    def __init__(
        self,
        tags: Mapping[str, SourceTag],
        period: int,
        interval: int,
        reach: int,
        newest: Newest,
        store: Store,
        complaints: Complaints,
    ) -> None:
        """History is thinned to one value for each `interval`, as live values are."""
        self._tags, self._period, self._interval, self._reach = tags, period, interval, reach
        self._newest, self._store, self._complaints = newest, store, complaints
        self._gaps: deque[_Gap] = deque(maxlen=_MOST_GAPS)

    def note_gap(self, now: int) -> None:
        """Call this on each new session, before its first reading hides the gap."""
        if self._reach:
            after = {tag: max(self._newest(tag) or 0, now - self._reach) for tag in self._tags}
            if missed := {tag: time for tag, time in after.items() if now - time > self._period}:
                self._gaps.append(_Gap(missed, now))

    async def run(self, session: Session) -> None:
        while self._gaps:
            try:
                await self._fill(session, self._gaps[0])
            except Exception as error:  # neither a slow historian nor a full disk may end the live session
                await asyncio.sleep(_RETRY_SECONDS)  # if the session is to blame, this is cancelled
                self._complaints.failed("history", f"{explain(error)}; still trying")
            else:
                self._gaps.popleft()
                self._complaints.mended("history")

    async def _fill(self, session: Session, gap: _Gap) -> None:
        nodes = {tag: session.resolve(self._tags[tag].node) for tag in gap.after}
        flags = await session.read(list(nodes.values()), ua.AttributeIds.Historizing)
        recording = {tag for tag, flag in zip(nodes, flags, strict=True) if flag.Value.Value}
        for tag, kept in zip(nodes, await has_history(session, list(nodes.values())), strict=True):
            if not kept:
                del gap.after[tag]
        count = 0
        while (after := min(gap.after.values(), default=gap.until)) < gap.until:
            until = min(after + _WINDOW, gap.until)
            due = {tag: time for tag, time in gap.after.items() if time < until}
            found = {
                tag: await self._fetch(session, tag, nodes[tag], time, until) for tag, time in due.items()
            }
            times = [point[0] for tag in due for point in found[tag] if point[0] > due[tag]]
            rows = np.unique(-(-np.array(times, np.int64) // self._period))
            history = {}
            for tag, points in found.items():
                if tag in gap.last and not (points and points[0][0] <= due[tag]):
                    points.insert(0, gap.last[tag])
                if points:
                    series = _series(points)
                    series = hold(series, rows, self._period) if tag in recording else series
                    history[tag] = series.between(due[tag], until)
            if history := {tag: series for tag, series in history.items() if len(series)}:
                await self._store(history)
                count += sum(map(len, history.values()))
            gap.last |= {tag: points[-1] for tag, points in found.items() if points}
            gap.after |= dict.fromkeys(due, until)
        if count:
            self._complaints.up("history", f"fetched {count} readings from before {iso(gap.until)}")

    async def _fetch(
        self, session: Session, tag: str, node: ua.NodeId, after: int, until: int
    ) -> list[_Point]:
        """Give the values in `(after, until]` on our clock, after the one before them if the server has it.

        When the continuation points end, the rest is asked for afresh: some servers cut an answer short
        without giving a point, and some give the same point for ever.
        """
        offset, bounds = session.clock_offset, True
        slots: dict[int, _Point] = {}
        before: list[_Point] = []
        reached = asked = after
        point, tried = None, set()
        while True:
            page = await _page(session, node, asked + offset, until + offset, bounds, point)
            if page.StatusCode.is_bad() and bounds and not point:
                bounds = False
                continue
            if page.StatusCode.is_bad() and not point:
                if page.StatusCode.name != "BadNoData":
                    self._complaints.failed(f"history of {tag}", explain_status(page.StatusCode))
                break
            was = reached
            for sample in getattr(page.HistoryData, "DataValues", None) or []:
                stamp = sample.SourceTimestamp or sample.ServerTimestamp
                if stamp is None or (sample.StatusCode and sample.StatusCode.name.startswith("BadBound")):
                    continue
                time, (value, fault) = to_millis(stamp) - offset, self._tags[tag].convert(sample)
                if time <= after:
                    before = [max([*before, (time, value, fault is None)])]
                elif time <= until:
                    slots[-(-time // self._interval)] = (time, value, fault is None)
                    reached = max(reached, time)
            point = page.ContinuationPoint
            if point and (reached > was or point not in tried):
                tried.add(point)
            elif reached > asked and reached < until:
                asked, point, bounds = reached, None, False
            else:
                break
        return before + sorted(slots.values())


async def has_history(session: Session, nodes: list[ua.NodeId | None]) -> list[bool]:
    levels = await session.read(nodes, ua.AttributeIds.AccessLevel)
    return [bool((level.Value.Value or 0) & ua.AccessLevel.HistoryRead.mask) for level in levels]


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


def _series(points: list[_Point]) -> Series:
    time, value, good = zip(*points, strict=True)
    return Series(np.array(time, np.int64), np.array(value, np.float64), np.array(good, np.bool_))


async def _page(
    session: Session, node: ua.NodeId, start: int, end: int, bounds: bool, point: bytes | None
) -> ua.HistoryReadResult:
    details = ua.ReadRawModifiedDetails(False, to_datetime(start), to_datetime(end), _PAGE, bounds)
    wanted = ua.HistoryReadParameters(
        HistoryReadDetails=details,
        TimestampsToReturn=ua.TimestampsToReturn.Source,
        ReleaseContinuationPoints=False,
        NodesToRead=[ua.HistoryReadValueId(NodeId=node, ContinuationPoint=point)],
    )
    (page,) = await session.services.history_read(wanted)
    return page
