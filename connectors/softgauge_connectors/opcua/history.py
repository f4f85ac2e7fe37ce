"""Paged HistoryRead of one tag."""

from collections.abc import Iterator

from asyncua import ua

from softgauge_connectors.opcua.faults import explain_status
from softgauge_connectors.opcua.session import Session
from softgauge_connectors.opcua.tags import SourceTag
from softgauge_connectors.times import to_datetime, to_millis

Point = tuple[int, float, bool]
"""A time on our clock, a value, and whether it is good."""

_PAGE = 1000
_MOST_IDLE_PAGES = 3  # a busy historian may send a page with nothing in it


class HistoryRefused(Exception):
    """The server will not give this tag's history, for the reason in the message."""


async def has_history(session: Session, nodes: list[ua.NodeId | None]) -> list[bool]:
    levels = await session.read(nodes, ua.AttributeIds.AccessLevel)
    return [bool((level.Value.Value or 0) & ua.AccessLevel.HistoryRead.mask) for level in levels]


async def read_history(
    session: Session, tag: SourceTag, after: int, until: int, interval: int
) -> list[Point]:
    """Give the last value of each `interval` in `(after, until]`, led by any value before it.

    When the continuation points end or lead nowhere, the rest is asked for afresh: some servers cut an
    answer short without giving a point, and some give the same page for ever.
    """
    node, offset = session.resolve(tag.node), session.clock_offset
    slots: dict[int, Point] = {}
    before: list[Point] = []
    reached = asked = after
    bounds, continuation, idle = True, None, 0
    while True:
        page = await _page(session, node, asked + offset, until + offset, bounds, continuation)
        if page.StatusCode.is_bad() and page.StatusCode.name != "BadNoData" and not continuation:
            if not bounds:
                raise HistoryRefused(explain_status(page.StatusCode))
            bounds = False  # not every server can give them
            continue
        idle += 1
        for point in _points(page, tag, offset):
            if (time := point[0]) <= after:
                before = [max([*before, point])]
            elif time <= until:
                slots[-(-time // interval)] = point
                reached, idle = (time, 0) if time > reached else (reached, idle)
        continuation = page.ContinuationPoint if idle < _MOST_IDLE_PAGES else None
        if not continuation:
            if not asked < reached < until:
                return before + sorted(slots.values())
            asked, bounds, idle = reached, False, 0


def _points(page: ua.HistoryReadResult, tag: SourceTag, offset: int) -> Iterator[Point]:
    for sample in getattr(page.HistoryData, "DataValues", None) or []:
        stamp = sample.SourceTimestamp or sample.ServerTimestamp
        if stamp and not (sample.StatusCode and sample.StatusCode.name.startswith("BadBound")):
            value, fault = tag.convert(sample)
            yield to_millis(stamp) - offset, value, fault is None


async def _page(
    session: Session, node: ua.NodeId, start: int, end: int, bounds: bool, continuation: bytes | None
) -> ua.HistoryReadResult:
    details = ua.ReadRawModifiedDetails(False, to_datetime(start), to_datetime(end), _PAGE, bounds)
    wanted = ua.HistoryReadParameters(
        HistoryReadDetails=details,
        TimestampsToReturn=ua.TimestampsToReturn.Source,
        ReleaseContinuationPoints=False,
        NodesToRead=[ua.HistoryReadValueId(NodeId=node, ContinuationPoint=continuation)],
    )
    (page,) = await session.services.history_read(wanted)
    return page
