"""A client for the broker in the config, and its failures in words that say what to fix."""

import logging
import socket
import ssl
from typing import Any
from urllib.parse import urlsplit

import aiomqtt

from softgauge_connectors.errors import InputError
from softgauge_connectors.finding import Finding
from softgauge_connectors.mqtt.settings import MqttSettings

UNREACHABLE = "the broker cannot be reached; check that it is running, and the address, port and scheme"

_TIMEOUT_SECONDS = 5
_KEEP_ALIVE_SECONDS = 10
_silent = logging.Logger(__name__, logging.CRITICAL + 1)  # every failure is raised too, and logged once


class Client(aiomqtt.Client):
    """aiomqtt drops the reason code of an acknowledgement, which is how a broker says that it refused."""

    refusal: str | None = None

    def _on_publish(self, client: Any, userdata: Any, mid: int, reason_code: Any, properties: Any) -> None:
        self.refusal = str(reason_code) if reason_code.is_failure else None
        super()._on_publish(client, userdata, mid, reason_code, properties)


def new_client(settings: MqttSettings, identifier: str = "", will: aiomqtt.Will | None = None) -> Client:
    address = urlsplit(settings.url)
    return Client(
        address.hostname or "",
        address.port or (8883 if settings.tls else 1883),
        identifier=identifier,
        username=settings.user,
        password=settings.password.reveal() if settings.password else None,
        protocol=aiomqtt.ProtocolVersion.V5,
        clean_start=True,
        will=will,
        tls_context=tls_context(settings),
        timeout=_TIMEOUT_SECONDS,
        keepalive=_KEEP_ALIVE_SECONDS,
        socket_options=[(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)],
        logger=_silent,
    )


def tls_context(settings: MqttSettings) -> ssl.SSLContext | None:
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
        return f"the broker refused us ({error}); check the user and password, and that it speaks MQTT 5"
    if isinstance(cause := error.__context__, ssl.SSLCertVerificationError):
        return (
            f"the broker's certificate is not trusted ({cause.verify_message}); "
            "set ca to the file of whoever signed it, and use the host name that it was made for"
        )
    return UNREACHABLE if isinstance(error, aiomqtt.MqttError | OSError) else str(error)


async def check_broker(settings: MqttSettings) -> list[Finding]:
    """Log in and out. Nothing is published, so the right to publish is not tested."""
    try:
        async with new_client(settings):
            return [Finding("ok", settings.url, "connected")]
    except (aiomqtt.MqttError, OSError, InputError) as error:
        return [Finding("fail", settings.url, explain(error))]
