"""The reconnect loop that plain MQTT and Sparkplug share."""

import asyncio
import hashlib
import socket
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any

import aiomqtt

from softgauge_connectors.fault_log import FaultLog
from softgauge_connectors.mqtt.broker import Client, explain, find_abilities, tls_context
from softgauge_connectors.mqtt.settings import BrokerSettings

_RETRY_SECONDS = 2


class BrokerLink:
    def __init__(self, name: str, settings: BrokerSettings, identity: str) -> None:
        """`identity` tells this output from the others of this machine."""
        tls_context(settings)  # a missing file or secret stops the start, where someone is watching
        if settings.password:
            settings.password.reveal()
        self.connected = False
        self.fault_log = FaultLog(f"output {name}")
        self._settings = settings
        # With a steady id the broker ends our old connection, and sends its will, before we say anything new.
        seed = f"{socket.gethostname()} {identity}"
        self._identifier = "softgauge" + hashlib.sha256(seed.encode()).hexdigest()[:14]

    async def run(
        self, will: Callable[[], aiomqtt.Will], work: Callable[[Client], Coroutine[Any, Any, None]]
    ) -> None:
        """Give each new connection to `work`, until cancelled. The will is sent however one ends."""
        task = asyncio.current_task()
        while True:
            try:
                await self._attempt(will, work)
            except Exception as error:  # paho raises whatever its socket does
                if task and task.cancelling():  # a failed goodbye took the cancellation's place
                    raise asyncio.CancelledError from None
                self.fault_log.failed(self._settings.url, explain(error))
            await asyncio.sleep(_RETRY_SECONDS)

    async def _attempt(
        self, new_will: Callable[[], aiomqtt.Will], work: Callable[[Client], Coroutine[Any, Any, None]]
    ) -> None:
        abilities = await find_abilities(self._settings, self._identifier)
        will = new_will()
        will = aiomqtt.Will(
            will.topic, will.payload, min(will.qos, abilities.qos), will.retain and abilities.retain
        )
        async with Client(self._settings, abilities, self._identifier, will) as client:
            try:
                self.connected = True
                self.fault_log.up(self._settings.url, f"connected, with MQTT {abilities.version}")
                await work(client)
            finally:
                self.connected = False
                with suppress(aiomqtt.MqttError):  # in MQTT 3.1.1 a clean goodbye cancels the will
                    await client.publish(will.topic, will.payload, will.qos, will.retain, timeout=1)
