"""The OPC UA source: a subscription for the changes, and a read of every tag just before each row closes.

The read is what vouches for a steady value. It cannot be answered by a dead session, and it also shows a
tag that was removed, or one that the subscription has quietly dropped.
"""

import asyncio
from collections.abc import Mapping

from asyncua import ua

from softgauge_connectors.contexts import LiveSourceContext, SourceContext
from softgauge_connectors.fault_log import FaultLog
from softgauge_connectors.finding import Finding
from softgauge_connectors.opcua.backfill import Backfill, Newest, Store
from softgauge_connectors.opcua.certificates import Certificates
from softgauge_connectors.opcua.check import check_source
from softgauge_connectors.opcua.faults import LinkFault, explain, is_missing
from softgauge_connectors.opcua.feed import STAMPS, Feed
from softgauge_connectors.opcua.link import Link
from softgauge_connectors.opcua.session import Session
from softgauge_connectors.opcua.settings import SourceSettings
from softgauge_connectors.opcua.subscription import Samples, Subscription
from softgauge_connectors.opcua.tags import SourceTag
from softgauge_connectors.reading import Deliver
from softgauge_connectors.tasks import together
from softgauge_connectors.times import wall_clock

SAMPLES_PER_PERIOD = 4
_LONGEST_LEAD = 3000  # how long before the row closes its last read is sent


class OpcUaSource:
    def __init__(
        self,
        name: str,
        settings: SourceSettings,
        tags: Mapping[str, SourceTag],
        period: int,
        certificates: Certificates,
        deliver: Deliver,
        newest: Newest,
        store: Store,
    ) -> None:
        """`period` is the shortest among the sensors that use the tags. `store` takes fetched history."""
        self._settings, self._tags, self._period, self._deliver = settings, tags, period, deliver
        self._names = list(tags)
        self._interval = max(period // SAMPLES_PER_PERIOD, 1)
        self._link = Link(f"source {name}", settings, certificates, [tag.node for tag in tags.values()])
        self._tag_faults, self._fault_log = FaultLog(f"source {name}"), FaultLog(f"source {name}")
        self._backfill = Backfill(
            tags, period, self._interval, settings.backfill, newest, store, self._fault_log
        )

    async def run(self) -> None:
        await self._link.run(self._follow)

    @property
    def connected(self) -> bool:
        return self._link.session is not None

    @property
    def skew(self) -> float | None:
        """Give the seconds by which the server's clock is ahead of ours."""
        session = self._link.session
        return None if session is None or session.skew is None else session.skew / 1000

    @property
    def reconnects(self) -> int:
        return max(self._link.sessions - 1, 0)

    @property
    def failing(self) -> Mapping[str, str]:
        """Give each tag whose last value was not good, with the reason."""
        return self._tag_faults.current

    async def _follow(self, session: Session) -> None:
        nodes = [session.resolve(tag.node) for tag in self._tags.values()]
        feed = Feed(self._tags, self._period, STAMPS[self._settings.time])

        def take(samples: Samples, vouch: bool) -> None:
            for position, sample in samples:
                if is_missing(sample.StatusCode):
                    subscription.lose(position)
                self._judge(session, self._names[position], sample)
            if readings := feed.take(samples, wall_clock(), session.clock_offset, vouch):
                self._deliver(readings)

        def notified(samples: Samples) -> None:
            take([each for each in samples if not feed.is_outdated(*each)], vouch=False)

        async def read(vouch: bool) -> None:
            take(list(enumerate(await session.read(nodes))), vouch)

        async def read_each(step: int) -> None:
            lead = min(self._interval, _LONGEST_LEAD)
            while True:
                closing = await self._wait(step, lead)
                await read(vouch=closing)
                if closing and self._settings.standby and len(self.failing) == len(nodes):
                    raise LinkFault("none of its tags is good, so the other server is being tried")

        subscription = Subscription(session, nodes, self._interval, notified)
        self._backfill.note_gap(wall_clock())
        await read(vouch=False)
        if self._settings.poll or not await self._subscribe(subscription):
            await together(read_each(self._interval), self._backfill.run(session))
        else:
            listening = subscription.run(self._settings.timeout / 1000, self._fault_log)
            await together(read_each(self._period), listening, self._backfill.run(session))

    async def _subscribe(self, subscription: Subscription) -> bool:
        try:
            await subscription.create()
        except ua.UaStatusCodeError as error:
            self._fault_log.failed("subscription", f"{explain(error)}; polling instead")
            return False
        return True

    async def _wait(self, step: int, lead: int) -> bool:
        """Sleep until the next read, and say whether it is the last one of its row."""
        now = wall_clock()
        left = self._period - (now + lead) % self._period
        wait = left if left < 2 * step else left % step or step
        await asyncio.sleep((wait + 2) / 1000)  # timers can fire a little early
        return wait == left

    def _judge(self, session: Session, name: str, sample: ua.DataValue) -> None:
        tag = self._tags[name]
        if (fault := tag.convert(sample)[1]) is None:
            self._tag_faults.cleared(name, "is good again")
        else:
            kind = "missing" if is_missing(sample.StatusCode) else fault
            self._tag_faults.failed(name, tag.explain(session, sample), kind)


def build(name: str, settings: SourceSettings, context: LiveSourceContext) -> OpcUaSource:
    return OpcUaSource(
        name,
        settings,
        _tags(context),
        context.period,
        Certificates(context.state_dir),
        context.deliver,
        context.newest,
        context.backfill,
    )


async def check(settings: SourceSettings, context: SourceContext) -> list[Finding]:
    return await check_source(settings, _tags(context), context.judge, Certificates(context.state_dir))


def _tags(context: SourceContext) -> dict[str, SourceTag]:
    return {name: SourceTag(*tag) for name, tag in context.tags.items()}
