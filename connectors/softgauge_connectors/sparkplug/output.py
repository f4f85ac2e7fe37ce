"""The edge node: its births, data and death. Each sensor and gauge is one of its devices."""

import asyncio
from collections import Counter
from collections.abc import Callable, Iterable, Mapping

import aiomqtt

from softgauge_connectors.contexts import LiveOutputContext, OutputContext
from softgauge_connectors.fault_log import FaultLog
from softgauge_connectors.finding import Finding
from softgauge_connectors.mailbox import Mailbox
from softgauge_connectors.mqtt.broker import Client, check_broker
from softgauge_connectors.mqtt.link import BrokerLink
from softgauge_connectors.mqtt.settings import SparkplugSettings
from softgauge_connectors.record import Record
from softgauge_connectors.sparkplug.metrics import device_metrics
from softgauge_connectors.sparkplug.payload import REBIRTH, Metric, asks_for_rebirth, encode
from softgauge_connectors.tasks import together
from softgauge_connectors.times import wall_clock

_NUMBERS = 256
_REBIRTH_PAUSE_SECONDS = 1

_connections: Counter[str] = Counter()
"""For each node. It outlasts a reload, so that a host can tell the old node's death from the new one's."""


class SparkplugOutput:
    def __init__(
        self, name: str, settings: SparkplugSettings, units: Mapping[str, str], now: Callable[[], int]
    ) -> None:
        self._settings, self._units, self._now = settings, units, now
        self._link = BrokerLink(name, settings, self._topic("NBIRTH"))
        self._fault_log = FaultLog(f"output {name}")
        self._mailbox = Mailbox()
        self._bd_seq = self._seq = 0

    @property
    def connected(self) -> bool:
        return self._link.connected

    @property
    def failing(self) -> Mapping[str, str]:
        return self._fault_log.current

    def publish(self, record: Record) -> None:
        if record.sensor in self._units:
            self._mailbox.put(record)

    async def run(self) -> None:
        await self._link.run(self._death, self._live)

    def _topic(self, message: str, *device: str) -> str:
        return "/".join(("spBv1.0", self._settings.group, message, self._settings.node, *device))

    def _death(self) -> aiomqtt.Will:
        topic, now = self._topic("NDEATH"), wall_clock()
        self._bd_seq = _connections[node := f"{self._settings.url} {topic}"] % _NUMBERS
        _connections[node] += 1
        return aiomqtt.Will(topic, encode([Metric("bdSeq", "Int64", self._bd_seq, now)], now, None), qos=1)

    async def _live(self, client: Client) -> None:
        turn, asked = asyncio.Lock(), asyncio.Event()

        async def hear() -> None:
            async for message in client.messages:
                if not message.retain and asks_for_rebirth(message.payload):
                    asked.set()

        async def be_reborn() -> None:
            """Requests that come in a burst get one answer."""
            while await asked.wait():
                async with turn:
                    asked.clear()
                    await self._births(client)
                await asyncio.sleep(_REBIRTH_PAUSE_SECONDS)

        async def forward() -> None:
            while True:
                sensor = (await self._mailbox.take()).sensor
                async with turn:
                    if sensor not in self.failing:
                        await self._report(client, "DDATA", sensor)

        commands = self._topic("NCMD")
        if all(code.is_failure for code in await client.subscribe(commands, qos=1)):  # type: ignore[union-attr]
            self._link.fault_log.failed(
                commands, "a host cannot ask for a rebirth; let our user read this topic"
            )
        await self._births(client)
        await together(hear(), be_reborn(), forward())

    async def _births(self, client: Client) -> None:
        self._seq, now = 0, wall_clock()
        own = Metric("bdSeq", "Int64", self._bd_seq, now), Metric(REBIRTH, "Boolean", False, now)
        refusal = await self._send(client, self._topic("NBIRTH"), own)
        for sensor, unit in self._units.items():
            self._fault_log.update({sensor: refusal or await self._report(client, "DBIRTH", sensor, unit)})

    async def _report(self, client: Client, message: str, sensor: str, unit: str | None = None) -> str | None:
        record = self._mailbox.newest.get(sensor)
        metrics = device_metrics(record and record.at(self._now()), wall_clock(), unit)
        return await self._send(client, self._topic(message, sensor), metrics)

    async def _send(self, client: Client, topic: str, metrics: Iterable[Metric]) -> str | None:
        if not (refusal := await client.send(topic, encode(metrics, wall_clock(), self._seq))):
            self._seq = (self._seq + 1) % _NUMBERS
        return refusal


def build(name: str, settings: SparkplugSettings, context: LiveOutputContext) -> SparkplugOutput:
    return SparkplugOutput(name, settings, context.units, context.now)


async def check(settings: SparkplugSettings, context: OutputContext) -> list[Finding]:
    return await check_broker(settings, retained=False)
