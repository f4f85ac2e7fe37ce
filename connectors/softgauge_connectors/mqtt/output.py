"""Each forecast's JSON as a retained message that expires with it, and a last will on the status topic."""

from collections.abc import Callable, Mapping

import aiomqtt
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties

from softgauge_connectors.contexts import LiveOutputContext, OutputContext
from softgauge_connectors.fault_log import FaultLog
from softgauge_connectors.finding import Finding
from softgauge_connectors.mailbox import Mailbox
from softgauge_connectors.mqtt.broker import Client, check_broker
from softgauge_connectors.mqtt.link import BrokerLink
from softgauge_connectors.mqtt.settings import MqttSettings
from softgauge_connectors.record import Record
from softgauge_connectors.tasks import together


class MqttOutput:
    def __init__(self, name: str, settings: MqttSettings, now: Callable[[], int]) -> None:
        self._settings, self._now = settings, now
        self._status = f"{settings.topic}/status"
        self._link = BrokerLink(name, settings, f"{name} {settings.topic}")
        self._fault_log = FaultLog(f"output {name}")
        self._mailbox = Mailbox()

    @property
    def connected(self) -> bool:
        return self._link.connected

    @property
    def failing(self) -> Mapping[str, str]:
        return self._fault_log.current

    def publish(self, record: Record) -> None:
        self._mailbox.put(record)

    async def run(self) -> None:
        await self._link.run(lambda: aiomqtt.Will(self._status, b"offline", qos=1, retain=True), self._follow)

    async def _follow(self, client: Client) -> None:
        self._link.fault_log.update({self._status: await client.send(self._status, b"online", retain=True)})
        self._mailbox.resend()
        await together(self._forward(client), _until_lost(client))

    async def _forward(self, client: Client) -> None:
        while True:
            record = await self._mailbox.take()
            properties = Properties(PacketTypes.PUBLISH)  # type: ignore[no-untyped-call]
            properties.ContentType = "application/json"
            if record.quality != "bad":  # a bad record misleads nobody, and stays to say why
                if (left := record.expires_at - self._now()) <= 0:
                    continue
                properties.MessageExpiryInterval = max(left // 1000, 1)
            topic = f"{self._settings.topic}/sensors/{record.sensor}"
            self._fault_log.update({record.sensor: await client.send(topic, record.body, True, properties)})


async def _until_lost(client: Client) -> None:
    """Raise when the connection ends. Nothing is subscribed to, so no message ever comes."""
    async for _ in client.messages:
        pass


def build(name: str, settings: MqttSettings, context: LiveOutputContext) -> MqttOutput:
    return MqttOutput(name, settings, context.now)


async def check(settings: MqttSettings, context: OutputContext) -> list[Finding]:
    return await check_broker(settings, retained=True)
