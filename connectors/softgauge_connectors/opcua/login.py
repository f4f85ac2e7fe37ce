"""Opening and closing a session, step by step, so that trust is checked before any secret is sent.

`Client.connect` is not used: it accepts any certificate, and starts watchdogs that rebuild subscriptions
behind our back.
"""

import asyncio
from contextlib import suppress
from urllib.parse import urlsplit

from asyncua import Client, ua
from asyncua.crypto import security_policies
from cryptography import x509

from softgauge_connectors.opcua.certificates import (
    Certificates,
    load_certificate,
    load_key,
)
from softgauge_connectors.opcua.faults import LinkFault, LoginRefused
from softgauge_connectors.opcua.lenient import first_certificate
from softgauge_connectors.opcua.settings import ClientSettings, Security

SESSION_TIMEOUT = 60_000
"""A PLC has few sessions, so one that we could not close must lapse soon."""

MODES: dict[Security, ua.MessageSecurityMode] = {
    "sign-and-encrypt": ua.MessageSecurityMode.SignAndEncrypt,
    "sign": ua.MessageSecurityMode.Sign,
    "none": ua.MessageSecurityMode.None_,
}
_POLICIES = (
    security_policies.SecurityPolicyAes256Sha256RsaPss,
    security_policies.SecurityPolicyAes128Sha256RsaOaep,
    security_policies.SecurityPolicyBasic256Sha256,
)
_NO_POLICY = security_policies.SecurityPolicyNone
_DISCOVERY = "/discovery"
_CLOSING_SECONDS = 1
_BROKEN = (OSError, ua.UaError, RuntimeError)  # uvloop raises the last for a write to a closed socket


async def discover(url: str, timeout_ms: int) -> list[ua.EndpointDescription]:
    """Ask a server for its endpoints. One that takes no open channel may take it at `/discovery`."""
    try:
        return await _endpoints(url, timeout_ms)
    except (ua.UaError, ConnectionError) as error:
        if not isinstance(error, ConnectionRefusedError):
            with suppress(*_BROKEN):
                return await _endpoints(url.rstrip("/") + _DISCOVERY, timeout_ms)
        raise


async def _endpoints(url: str, timeout_ms: int) -> list[ua.EndpointDescription]:
    client = Client(url, timeout=timeout_ms / 1000)
    try:
        await _open_channel(client)
        return [each for each in await client.get_endpoints() if _is_tcp(each)]
    finally:
        await _close_channel(client)


async def server_certificates(url: str, timeout_ms: int) -> set[x509.Certificate]:
    """Give the certificates that a server shows, or none if it cannot be reached or understood."""
    try:
        endpoints = await discover(url, timeout_ms)
        return {first_certificate(each.ServerCertificate) for each in endpoints if each.ServerCertificate}
    except (*_BROKEN, ValueError):
        return set()


class Login:
    """One session on one new client."""

    def __init__(self, url: str, settings: ClientSettings, certificates: Certificates) -> None:
        self.client = Client(url, timeout=settings.timeout / 1000)
        self.client.name = self.client.description = "softgauge"
        self.client.application_uri, self.client.product_uri = "urn:softgauge:client", "urn:softgauge"
        self.client.session_timeout = SESSION_TIMEOUT
        self._settings, self._certificates = settings, certificates
        self._token: ua.NodeId | None = None

    @property
    def is_open(self) -> bool:
        """Say whether the server may still hold the session."""
        return self._token is not None

    async def open(self, endpoints: list[ua.EndpointDescription]) -> None:
        await self._secure(endpoints)
        try:
            await _open_channel(self.client)
            await self.client.create_session()
        except (ua.UaStatusCodeError, ConnectionError) as error:
            if self._settings.security != "none" and _refuses_our_certificate(error):
                raise LinkFault(
                    f"the server refuses our certificate; add {self._certificates.own} to its trust list"
                ) from None
            raise
        self._token = self.client.uaclient.session.authentication_token
        await self._activate()

    async def close(self) -> None:
        """Close the session if the server can be reached, and the socket in any case. It does not raise."""
        protocol = self.client.uaclient.protocol
        reachable = protocol is not None and not protocol.is_closed
        try:
            with suppress(*_BROKEN):
                async with asyncio.timeout(_CLOSING_SECONDS):
                    await self.client.uaclient.close_session(True)
                if reachable:
                    self._token = None
        finally:
            await _close_channel(self.client)

    async def reclaim(self) -> None:
        """Close a session whose connection broke, by taking it over on a new one (OPC UA Part 4, 6.7)."""
        self.client.uaclient.session.restore_authentication_token(self._token)
        try:
            with suppress(*_BROKEN, LinkFault):  # a server that restarted has forgotten it
                await _open_channel(self.client)
                await self._activate()
        finally:
            await self.close()

    async def _secure(self, endpoints: list[ua.EndpointDescription]) -> None:
        wanted = self._settings.security
        ours = self.client.server_url
        nearest_last = sorted(endpoints, key=lambda each: _path(each) == ours.path.removesuffix(_DISCOVERY))
        offered = {(each.SecurityMode, each.SecurityPolicyUri): each for each in nearest_last}
        usable = {
            security: (policy, offered[mode, policy.URI])
            for security, mode in MODES.items()
            for policy in (_NO_POLICY, *reversed(_POLICIES))
            if (mode, policy.URI) in offered and (policy is _NO_POLICY) == (security == "none")
        }
        if wanted not in usable:
            others = " or ".join(f'"{security}"' for security in usable)
            raise LinkFault(
                f'the server does not offer security "{wanted}"; turn on Basic256Sha256 or a newer policy '
                f"there{f', or set security to {others}' if others else ''}"
                if wanted != "none"
                else f'the server does not offer security "none"; set security to {others or "the default"}'
            )
        policy, endpoint = usable[wanted]
        # The host that a server names is often one that only it can resolve, so ours stays.
        self.client._server_url = ours._replace(path=_path(endpoint))
        if wanted != "none":
            identity = await asyncio.to_thread(self._certificates.identity)
            theirs = first_certificate(endpoint.ServerCertificate)
            self._certificates.servers.require(theirs)
            self.client.application_uri = identity.uri
            self.client.security_policy = policy(theirs, identity.certificate, identity.key, MODES[wanted])
            self.client.uaclient.set_security(self.client.security_policy)

    async def _activate(self) -> None:
        settings, certificate, password = self._settings, None, None
        if settings.user_certificate and settings.user_key:
            certificate = load_certificate(settings.user_certificate)
            self.client.user_private_key = load_key(settings.user_key)
        elif settings.password:
            self._require_privacy()
            password = settings.password.reveal()
        try:
            await self.client.activate_session(settings.user, password, certificate)
        except ua.UaStatusCodeError as error:
            status = ua.StatusCode(error.code).name
            if not status.startswith(("BadUser", "BadIdentityToken")):
                raise
            if certificate or password:
                raise LoginRefused(status) from None
            raise LinkFault("the server lets nobody in without a login; set user and password") from None

    def _require_privacy(self) -> None:
        """Let a password go only encrypted, and only to a server that is trusted."""
        if self._settings.security == "sign-and-encrypt":
            return
        theirs = self.client.security_policy.peer_certificate
        if (
            not theirs
            or self.client.server_policy(ua.UserTokenType.UserName).SecurityPolicyUri == _NO_POLICY.URI
        ):
            raise LinkFault('the password would cross the network in clear; use security "sign-and-encrypt"')
        self._certificates.servers.require(first_certificate(theirs))


def _is_tcp(endpoint: ua.EndpointDescription) -> bool:
    return str(endpoint.EndpointUrl).startswith("opc.tcp:")


def _path(endpoint: ua.EndpointDescription) -> str:
    return urlsplit(str(endpoint.EndpointUrl)).path


def _refuses_our_certificate(error: Exception) -> bool:
    """Servers keep the reason vague on purpose, and some just hang up."""
    if isinstance(error, ua.UaStatusCodeError):
        return ua.StatusCode(error.code).name in ("BadSecurityChecksFailed", "BadCertificateUntrusted")
    return not isinstance(error, ConnectionRefusedError)


async def _open_channel(client: Client) -> None:
    await client.connect_socket()
    if (task := asyncio.current_task()) and task.cancelling():  # Python 3.11's wait_for can swallow that
        raise asyncio.CancelledError
    await client.send_hello()
    try:
        await client.open_secure_channel()
    except AssertionError:  # how asyncua takes a refusal that comes as an ordinary answer
        raise ua.uaerrors.BadSecurityChecksFailed from None


async def _close_channel(client: Client) -> None:
    with suppress(*_BROKEN):
        await client.close_secure_channel()
    if protocol := client.uaclient.protocol:
        protocol.disconnect_socket()
    client.disconnect_socket()
