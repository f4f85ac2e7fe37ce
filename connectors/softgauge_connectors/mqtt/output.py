"""Each forecast's JSON as a retained message that expires with it, and a last will on the status topic."""

import asyncio
import hashlib
import socket
from collections.abc import Callable
from contextlib import suppress

import aiomqtt
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties

from softgauge_connectors.contexts import LiveOutputContext, OutputContext
from softgauge_connectors.fault_log import FaultLog
from softgauge_connectors.finding import Finding
from softgauge_connectors.mailbox import Mailbox
from softgauge_connectors.mqtt.broker import Client, check_broker, explain, new_client, tls_context
from softgauge_connectors.mqtt.settings import MqttSettings
from softgauge_connectors.record import Record
from softgauge_connectors.tasks import together

_RETRY_SECONDS = 2


class MqttOutput:
    def __init__(self, name: str, settings: MqttSettings, now: Callable[[], int]) -> None:
        tls_context(settings)  # a missing file or secret stops the start, where someone is watching
        if settings.password:
            settings.password.reveal()
        self.connected = False
        self._settings, self._now = settings, now
        self._status = f"{settings.topic}/status"
        # With a steady id the broker ends our old connection, and sends its will, before we say "online".
        seed = f"{socket.gethostname()} {name} {settings.topic}"
        self._identifier = "softgauge" + hashlib.sha256(seed.encode()).hexdigest()[:14]
        self._fault_log = FaultLog(f"output {name}")
        self._mailbox = Mailbox()

    def publish(self, record: Record) -> None:
        self._mailbox.put(record)

    async def run(self) -> None:
        task = asyncio.current_task()
        while True:
            try:
                await self._attempt()
            except Exception as error:  # paho raises whatever its socket does
                if task and task.cancelling():  # a failed goodbye took the cancellation's place
                    raise asyncio.CancelledError from None
                self._fault_log.failed(self._settings.url, explain(error))
            await asyncio.sleep(_RETRY_SECONDS)

    async def _attempt(self) -> None:
        will = aiomqtt.Will(self._status, b"offline", qos=1, retain=True)
        async with new_client(self._settings, self._identifier, will) as client:
            try:
                await self._send(client, self._status, b"online")
                self.connected = True
                self._fault_log.up(self._settings.url, "connected")
                self._mailbox.resend()
                await together(self._forward(client), _until_lost(client))
            finally:
                self.connected = False
                with suppress(aiomqtt.MqttError):  # a clean goodbye cancels the will
                    await client.publish(self._status, b"offline", qos=1, retain=True, timeout=1)

    async def _forward(self, client: Client) -> None:
        while True:
            record = await self._mailbox.take()
            properties = Properties(PacketTypes.PUBLISH)  # type: ignore[no-untyped-call]
            properties.ContentType = "application/json"
            if record.quality != "bad":  # a bad record misleads nobody, and stays to say why
                if (left := record.expires_at - self._now()) <= 0:
                    continue
                properties.MessageExpiryInterval = max(left // 1000, 1)
            await self._send(
                client, f"{self._settings.topic}/sensors/{record.sensor}", record.body, properties
            )

    async def _send(
        self, client: Client, topic: str, body: bytes, properties: Properties | None = None
    ) -> None:
        await client.publish(topic, body, qos=1, retain=True, properties=properties)
        if client.refusal:
            self._fault_log.failed(
                topic, f"the broker refused it ({client.refusal}); let our user publish there"
            )
        else:
            self._fault_log.cleared(topic, "is accepted again")


async def _until_lost(client: Client) -> None:
    """Raise when the connection ends. Nothing is subscribed to, so no message ever comes."""
    async for _ in client.messages:
        pass


def build(name: str, settings: MqttSettings, context: LiveOutputContext) -> MqttOutput:
    return MqttOutput(name, settings, context.now)


async def check(settings: MqttSettings, context: OutputContext) -> list[Finding]:
    return await check_broker(settings)
