"""The OPC UA source: a subscription for the changes, and a read of every tag just before each row closes.

The read is what vouches for a steady value. It cannot be answered by a dead session, and it also shows a
tag that was removed, or one that the subscription has quietly dropped.
"""

from collections.abc import Mapping

from asyncua import ua

from softgauge_connectors.contexts import LiveSourceContext, SourceContext
from softgauge_connectors.fault_log import FaultLog
from softgauge_connectors.finding import Finding
from softgauge_connectors.opcua.backfill import Backfill, Newest, Store
from softgauge_connectors.opcua.certificates import Certificates
from softgauge_connectors.opcua.check import check_source
from softgauge_connectors.opcua.faults import LinkFault, explain, is_missing
from softgauge_connectors.opcua.feed import Feed
from softgauge_connectors.opcua.link import Link
from softgauge_connectors.opcua.polling import Polling
from softgauge_connectors.opcua.session import Session
from softgauge_connectors.opcua.settings import SourceSettings
from softgauge_connectors.opcua.subscription import Samples, Subscription
from softgauge_connectors.opcua.tags import SourceTag
from softgauge_connectors.reading import Deliver
from softgauge_connectors.sampling import next_read, sampling_interval
from softgauge_connectors.tasks import together
from softgauge_connectors.times import wall_clock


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
        self._interval = sampling_interval(period)
        self._polling = Polling(self._interval, max_age=0 if settings.poll else self._interval)
        self._link = Link(f"source {name}", settings, certificates, [tag.node for tag in tags.values()])
        self._tag_faults, self._fault_log = FaultLog(f"source {name}"), FaultLog(f"source {name}")
        self._backfill = Backfill(tags, period, settings, newest, store, self._fault_log)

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
        feed, polling = Feed(self._tags, self._period, self._settings.time, self._fault_log), self._polling
        heard: set[int] = set()

        def deliver(samples: Samples, vouch: bool) -> None:
            if readings := feed.take(samples, now := wall_clock(), session.clock_offset, vouch):
                self._deliver(readings)
                self._backfill.delivered_at = now

        def take(samples: Samples, vouch: bool = False) -> None:
            for position, sample in samples:
                if is_missing(sample.StatusCode):
                    subscription.lose(position)
                heard.add(position)
                polling.note(position, sample)
                self._judge(session, self._names[position], sample)
            deliver(samples, vouch)

        def notified(samples: Samples) -> None:
            take([each for each in samples if not feed.is_outdated(*each)])

        async def read_each(step: int) -> None:
            while True:
                closing = await next_read(self._period, step)
                take(await polling.read_together(session, nodes), closing)
                if closing:
                    deliver([(at, sample) for at, sample in polling.apart.items() if sample], vouch=True)
                    if self._settings.standby and len(heard) == len(self.failing) == len(nodes):
                        raise LinkFault("none of its tags is good, so the other server is being tried")

        async def listen() -> None:
            if self._settings.poll or not await self._subscribe(subscription):
                await read_each(self._interval)
            else:
                listening = subscription.run(self._settings.timeout / 1000, polling.apart, self._fault_log)
                await together(read_each(self._period), listening)

        subscription = Subscription(session, nodes, self._interval, notified)
        self._backfill.note_gap(wall_clock())
        take(await polling.read_together(session, nodes))
        await together(polling.read_apart(session, nodes, take), listen(), self._backfill.run(session))

    async def _subscribe(self, subscription: Subscription) -> bool:
        try:
            await subscription.create()
        except ua.UaStatusCodeError as error:
            self._fault_log.failed("subscription", f"{explain(error)}; polling instead")
            return False
        return True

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
