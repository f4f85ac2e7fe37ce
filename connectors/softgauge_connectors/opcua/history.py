"""Paged HistoryRead of one tag."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from asyncua import ua

from softgauge_connectors.opcua.faults import explain_status, status_name
from softgauge_connectors.opcua.feed import MOST_LAG, stamp_millis
from softgauge_connectors.opcua.session import Session
from softgauge_connectors.opcua.settings import Clock
from softgauge_connectors.opcua.tags import SourceTag
from softgauge_connectors.times import to_datetime

Point = tuple[int, float, bool]
"""A time on our clock, a value, and whether it is good."""

_STAMPS = ua.TimestampsToReturn
_PAGE = 1000
_MOST_IDLE_PAGES = 3  # a busy historian may send a page with nothing in it


class HistoryRefused(Exception):
    """The server will not give this tag's history, for the reason in the message."""


async def has_history(session: Session, nodes: list[ua.NodeId | None]) -> list[bool]:
    levels = await session.read(nodes, ua.AttributeIds.AccessLevel)
    return [bool((level.Value.Value or 0) & ua.AccessLevel.HistoryRead.mask) for level in levels]


async def read_history(
    session: Session, tag: SourceTag, after: int, until: int, interval: int, clock: Clock
) -> list[Point]:
    """Give the last value of each `interval` in `(after, until]`, led by any value before it.

    They are timed as live values are, by the server's stamps unless `clock` is the source's. Many servers
    keep only the source's.
    """
    read = partial(_read, session, tag, after, until, interval)
    with suppress(HistoryRefused, ua.UaStatusCodeError):
        if (points := await read(_STAMPS.Both if clock == "source" else _STAMPS.Server)) is not None:
            return points
    return await read(_STAMPS.Source) or []


async def _read(
    session: Session, tag: SourceTag, after: int, until: int, interval: int, stamps: ua.TimestampsToReturn
) -> list[Point] | None:
    """Give None if the server has no value at all with those stamps.

    When the continuation points end or lead nowhere, the rest is asked for afresh: some servers cut an
    answer short without giving a point, and some give the same page for ever.
    """
    node, offset = session.resolve(tag.node), session.clock_offset
    slots: dict[int, Point] = {}
    before: list[Point] = []
    reached = asked = after
    bounds, continuation, idle, stamped = True, None, 0, False
    while True:
        page = await _page(session, node, asked + offset, until + offset, stamps, bounds, continuation)
        if page.StatusCode.is_bad() and status_name(page.StatusCode) != "BadNoData" and not continuation:
            if not bounds:
                raise HistoryRefused(explain_status(page.StatusCode))
            bounds = False  # not every server can give them
            continue
        idle += 1
        for point in _points(page, tag, offset, stamps):
            stamped = True
            if (time := point[0]) <= after:
                before = [max([*before, point])]
            elif time <= until:
                slots[-(-time // interval)] = point
                reached, idle = (time, 0) if time > reached else (reached, idle)
        continuation = page.ContinuationPoint if idle < _MOST_IDLE_PAGES else None
        if not continuation:
            if not asked < reached < until:
                return before + sorted(slots.values()) if stamped else None
            asked, bounds, idle = reached, False, 0


def _points(
    page: ua.HistoryReadResult, tag: SourceTag, offset: int, stamps: ua.TimestampsToReturn
) -> Iterator[Point]:
    for sample in getattr(page.HistoryData, "DataValues", None) or []:
        source, server = stamp_millis(sample.SourceTimestamp), stamp_millis(sample.ServerTimestamp)
        doubted = stamps == _STAMPS.Server or not source or abs(source - (server or source)) > MOST_LAG
        stamp = (server or source) if doubted else source
        if stamp and not status_name(sample.StatusCode).startswith("BadBound"):
            value, fault = tag.convert(sample)
            yield stamp - offset, value, fault is None


async def _page(
    session: Session,
    node: ua.NodeId,
    start: int,
    end: int,
    stamps: ua.TimestampsToReturn,
    bounds: bool,
    continuation: bytes | None,
) -> ua.HistoryReadResult:
    details = ua.ReadRawModifiedDetails(False, to_datetime(start), to_datetime(end), _PAGE, bounds)
    wanted = ua.HistoryReadParameters(
        HistoryReadDetails=details,
        TimestampsToReturn=stamps,
        ReleaseContinuationPoints=False,
        NodesToRead=[ua.HistoryReadValueId(NodeId=node, ContinuationPoint=continuation)],
    )
    (page,) = await session.services.history_read(wanted)
    return page
