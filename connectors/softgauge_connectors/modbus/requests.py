"""The reads of one poll: neighbours in one request, and apart where the device refuses them together."""

import time
from collections.abc import Collection, Iterable

from softgauge_connectors.modbus.connection import Connection, ReadFailed, Span
from softgauge_connectors.modbus.frames import MOST_BITS, MOST_REGISTERS
from softgauge_connectors.modbus.settings import BIT_TABLES
from softgauge_connectors.times import wall_clock

_ABOUT_THE_ADDRESSES = (2, 3, 4)  # the exceptions that one address of a request can cause
_REGROUP_SECONDS = 600  # a refusal may have been a passing one


Answer = tuple[int, bytes | ReadFailed]
"""When a span was read, and its registers."""


def group(spans: Iterable[Span], max_gap: int) -> list[list[Span]]:
    """Put spans into requests. None is divided, since its halves could then be of different moments."""
    groups: list[list[Span]] = []
    reach = Span(-1, "holding", 0, 0)
    for span in sorted(set(spans)):
        most = MOST_BITS if span.table in BIT_TABLES else MOST_REGISTERS
        if span[:2] == reach[:2] and span.start - reach.end <= max_gap and span.end - reach.start <= most:
            groups[-1].append(span)
            reach = cover([reach, span])
        else:
            groups.append([span])
            reach = span
    return groups


def cover(spans: list[Span]) -> Span:
    return spans[0]._replace(end=max(span.end for span in spans))


class Requests:
    def __init__(self, values: Collection[Span], vouchers: Collection[Span], max_gap: int) -> None:
        """`vouchers` are read last, so that they speak for what was read before them."""
        groups = group((*values, *vouchers), max_gap)
        self._planned = sorted(groups, key=lambda spans: any(span in vouchers for span in spans))
        self._groups, self._grouped_at = list(self._planned), time.monotonic()

    def next_knock(self) -> Span:
        """Give each request in turn, since some devices answer a wrong address with silence."""
        self._groups.append(self._groups.pop(0))
        return cover(self._groups[0])

    async def read(self, connection: Connection) -> dict[Span, Answer]:
        """Answer for every span. A silence ends the poll, and its request goes last in the next."""
        if time.monotonic() - self._grouped_at > _REGROUP_SECONDS:
            self._groups, self._grouped_at = list(self._planned), time.monotonic()
        answers: dict[Span, Answer] = {}
        at = 0
        while at < len(self._groups):
            whole = cover(spans := self._groups[at])
            try:
                raw, now = await connection.read(whole), wall_clock()
                for span in spans:
                    answers[span] = now, raw[2 * (span.start - whole.start) : 2 * (span.end - whole.start)]
            except ReadFailed as failure:
                answer = wall_clock(), failure
                if failure.is_silence:
                    self._groups.append(self._groups.pop(at))
                    return answers | {span: answer for spans in self._groups[at:] for span in spans}
                if failure.code in _ABOUT_THE_ADDRESSES and len(spans) > 1:
                    self._groups[at : at + 1] = spans[: len(spans) // 2], spans[len(spans) // 2 :]
                    continue
                answers |= dict.fromkeys(spans, answer)
            at += 1
        return answers
