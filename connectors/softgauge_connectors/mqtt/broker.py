"""A client for the broker in the config, and its failures in words that say what to fix."""

import asyncio
import logging
import socket
import ssl
from collections.abc import Awaitable
from functools import partial
from typing import Any, Literal, NamedTuple, Self
from urllib.parse import urlsplit

import aiomqtt
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from softgauge_connectors.errors import InputError
from softgauge_connectors.finding import Finding
from softgauge_connectors.mqtt.settings import BrokerSettings

Version = Literal["5", "3.1.1"]

UNREACHABLE = "the broker cannot be reached; check that it is running, and the address, port and scheme"

_TIMEOUT_SECONDS = 5
_KEEP_ALIVE_SECONDS = 10
_ROOMY = 65536  # bytes that hold any forecast's message
_HEADERS = 64  # the most bytes that we put in a packet beside its topic and body
_silent = logging.Logger(__name__, logging.CRITICAL + 1)  # every failure is raised too, and logged once


class Abilities(NamedTuple):
    """What a broker can do. In MQTT 5 it says so when it lets a client in."""

    version: Version
    qos: int = 1
    retain: bool = True
    packet: int = 2**28
    """The most bytes in one."""


class _HungUp(aiomqtt.MqttError):
    """The broker closed the connection without answering the login."""


class Client(aiomqtt.Client):
    """Keeps within a broker's abilities. aiomqtt drops both them and the refusal of a message."""

    def __init__(
        self,
        settings: BrokerSettings,
        abilities: Abilities,
        identifier: str,
        will: aiomqtt.Will | None = None,
    ) -> None:
        address, modern = urlsplit(settings.url), abilities.version == "5"
        session: dict[str, Any] = {"clean_start": True} if modern else {"clean_session": True}
        super().__init__(
            address.hostname or "",
            address.port or (8883 if settings.tls else 1883),
            identifier=identifier,
            username=settings.user,
            password=settings.password.reveal() if settings.password else None,
            protocol=aiomqtt.ProtocolVersion.V5 if modern else aiomqtt.ProtocolVersion.V311,
            will=will,
            tls_context=tls_context(settings),
            timeout=_TIMEOUT_SECONDS,
            keepalive=_KEEP_ALIVE_SECONDS,
            max_queued_incoming_messages=100,
            socket_options=[(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)],
            logger=_silent,
            **session,
        )
        self.abilities = abilities
        self._refusal: str | None = None
        if will and modern:
            goodbye = ReasonCode(PacketTypes.DISCONNECT, "Disconnect with will message")
            self._client.disconnect = partial(self._client.disconnect, goodbye)  # type: ignore[method-assign]

    async def __aenter__(self) -> Self:
        """aiomqtt leaves the socket open after a failed login, and after a cancelled one."""
        entering = asyncio.ensure_future(super().__aenter__())
        try:
            return await asyncio.shield(entering)
        except BaseException:
            if not entering.done():
                self._connected.cancel()
                await asyncio.gather(entering, return_exceptions=True)
            self._client._sock_close()
            raise

    async def __aexit__(self, *error: Any) -> None:
        try:
            await super().__aexit__(*error)
        finally:
            self._client._sock_close()  # which a frozen broker would otherwise keep

    async def send(
        self, topic: str, body: bytes, retain: bool = False, properties: Properties | None = None
    ) -> str | None:
        """Publish, with QoS 1 if it is to be retained. Give the reason if the broker does not take it."""
        able = self.abilities
        if len(topic.encode()) + len(body) + _HEADERS > able.packet:
            return f"its message is over the broker's {able.packet} bytes; allow {_ROOMY} there"
        qos, self._refusal = min(int(retain), able.qos), None
        await self.publish(
            topic, body, qos, retain and able.retain, properties if able.version == "5" else None
        )
        return self._refusal and f"the broker refused it ({self._refusal}); let our user publish to {topic}"

    async def _wait_for(self, fut: Awaitable[Any], timeout: float | None, **_: Any) -> Any:  # noqa: ASYNC109
        """aiomqtt's own loses a cancellation that comes with the answer, so the output would never stop."""
        try:
            async with asyncio.timeout(timeout or _TIMEOUT_SECONDS):
                return await fut
        except TimeoutError:
            raise aiomqtt.MqttError("no answer in time") from None

    def _on_connect(
        self, client: Any, userdata: Any, flags: Any, reason_code: Any, properties: Any = None
    ) -> None:
        self.abilities = Abilities(
            self.abilities.version,
            getattr(properties, "MaximumQoS", 1),
            bool(getattr(properties, "RetainAvailable", True)),
            getattr(properties, "MaximumPacketSize", self.abilities.packet),
        )
        super()._on_connect(client, userdata, flags, reason_code, properties)

    def _on_disconnect(self, *event: Any) -> None:
        if self._lock.locked() and not self._connected.done():
            self._connected.set_exception(_HungUp())
        super()._on_disconnect(*event)

    def _on_publish(self, client: Any, userdata: Any, mid: int, reason_code: Any, properties: Any) -> None:
        self._refusal = str(reason_code) if reason_code.is_failure else None
        super()._on_publish(client, userdata, mid, reason_code, properties)


async def find_abilities(settings: BrokerSettings, identifier: str = "") -> Abilities:
    """Log in and out with no will, since a broker answers a will that is beyond it with a bare refusal."""

    async def log_in(version: Version) -> Abilities:
        async with Client(settings, Abilities(version), identifier) as client:
            return client.abilities

    async def modern() -> Abilities | None:
        try:
            return await log_in("5")
        except (aiomqtt.exceptions.MqttConnectError, _HungUp) as error:
            if isinstance(error, _HungUp) or str(error.rc) == "Unsupported protocol version":
                return None
            raise

    if abilities := await modern():
        return abilities
    old = await log_in("3.1.1")
    return await modern() or old  # one that was only restarting must not cost the messages their expiry


def tls_context(settings: BrokerSettings) -> ssl.SSLContext | None:
    if not settings.tls:
        return None
    try:
        context = ssl.create_default_context(cafile=settings.ca)
        if settings.certificate:
            context.load_cert_chain(settings.certificate, settings.key, password="")
    except OSError as error:
        files = ", ".join(str(path) for path in (settings.ca, settings.certificate, settings.key) if path)
        raise InputError(
            f"cannot load {files}: {error.strerror}; give PEM files with no passphrase"
        ) from None
    return context


def explain(error: Exception) -> str:
    if isinstance(error, aiomqtt.exceptions.MqttConnectError):
        return f"the broker refused us ({error}); check the user and password"
    if isinstance(cause := error.__context__, ssl.SSLCertVerificationError):
        return (
            f"the broker's certificate is not trusted ({cause.verify_message}); "
            "set ca to the file of whoever signed it, and use the host name that it was made for"
        )
    return UNREACHABLE if isinstance(error, aiomqtt.MqttError | OSError) else str(error)


async def check_broker(settings: BrokerSettings, retained: bool) -> list[Finding]:
    """Nothing is published, so the right to publish is not tested. `retained` is whether ours are."""
    try:
        able = await find_abilities(settings)
    except (aiomqtt.MqttError, OSError, InputError) as error:
        return [Finding("fail", settings.url, explain(error))]
    lacks = {
        "a retained value cannot expire there; each subscriber must heed expires_at": retained
        and able.version != "5",
        "it retains nothing, so a new subscriber waits for the next forecast": retained and not able.retain,
        "it has no QoS 1, so a message may be lost without notice": not able.qos,
        f"it takes only {able.packet} bytes in a message; allow {_ROOMY} there": able.packet < _ROOMY,
    }
    warnings = [Finding("warn", settings.url, lack) for lack, holds in lacks.items() if holds]
    return [Finding("ok", settings.url, f"connected, with MQTT {able.version}"), *warnings]
