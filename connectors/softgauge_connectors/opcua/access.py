"""Who may use our server, and for what. asyncua by itself lets anyone in and lets `admin` write."""

import secrets
from collections.abc import Mapping
from typing import Any

from asyncua import ua
from asyncua.common.utils import ServiceError
from asyncua.crypto.permission_rules import USER_TYPES, User, UserRole
from asyncua.server.internal_server import InternalServer
from asyncua.server.internal_session import InternalSession

from softgauge_connectors.errors import InputError
from softgauge_connectors.fault_log import FaultLog
from softgauge_connectors.opcua.certificates import TrustList, fingerprint
from softgauge_connectors.opcua.lenient import first_certificate
from softgauge_connectors.opcua.monitoring import MonitoredItems

_REFUSED = (
    ua.ObjectIds.WriteRequest_Encoding_DefaultBinary,
    ua.ObjectIds.CallRequest_Encoding_DefaultBinary,
    ua.ObjectIds.TransferSubscriptionsRequest_Encoding_DefaultBinary,
)
_READS = frozenset(ua.NodeId(request) for request in USER_TYPES if request not in _REFUSED)
_MOST_STRANGERS = 100


class ReadOnly:
    """asyncua's permission ruleset: the same for every user."""

    def check_validity(self, user: User, request: ua.NodeId, body: object) -> bool:
        return request in _READS


class _Session(InternalSession):  # type: ignore[misc]
    """Ends with its connection, as a session that is not `external` does, and takes its subscriptions along.

    asyncua would let anyone resume it with a token that counts up from 1000, and a subscription that
    outlives its connection can fall silent, leaving SCADA with an old value marked Good.
    """

    async def create_session(self, params: ua.CreateSessionParameters, sockname: Any = None) -> Any:
        """Refuse a stranger early, with the status that makes its own screen say why."""
        if params.ClientCertificate and not self.iserver.trusts(params.ClientCertificate):
            raise ServiceError(ua.StatusCodes.BadCertificateUntrusted)
        return await super().create_session(params, sockname)

    async def create_subscription(self, *args: Any, **options: Any) -> Any:
        result = await super().create_subscription(*args, **options)
        subscription = self.subscription_service.subscriptions[result.SubscriptionId]
        subscription.monitored_item_srv = MonitoredItems(subscription, self.aspace)
        return result

    async def close_session(self, delete_subs: bool = True) -> None:
        await super().close_session(delete_subs=True)


class GuardedServer(InternalServer):  # type: ignore[misc]
    """Admits trusted clients with a listed login, and bounds what each one can make us hold."""

    def __init__(self, clients: TrustList | None, passwords: Mapping[str, str], fault_log: FaultLog) -> None:
        """With no trust list, certificates are not checked; with no passwords, no login is needed."""
        super().__init__(user_manager=self)
        self._clients, self._passwords, self._fault_log = clients, passwords, fault_log
        self.allow_remote_admin = False
        self.supported_tokens = (ua.UserNameIdentityToken,) if passwords else (ua.AnonymousIdentityToken,)
        self.max_connections = 100
        self.max_subscriptions = 500
        self.max_monitored_item_queue_size = 10
        self.max_unacked_messages_per_subscription = 10

    def create_session(self, name: str, external: bool) -> InternalSession:
        return _Session(self, self.aspace, self.subscription_service, name, external=False)

    def register_server(self, *args: object) -> None:
        raise ServiceError(ua.StatusCodes.BadServiceUnsupported)

    def get_user(
        self, server: object, username: str | None, password: str | None, certificate: bytes | None
    ) -> User | None:
        """Admit a session. `certificate` is the channel's, the only one whose key the client has proved."""
        if self._clients and not (certificate and self.trusts(certificate)):
            return None
        if self._passwords:
            expected = self._passwords.get(username or "")
            part = f"user {username}" if expected else "an unlisted user"
            if not (expected and secrets.compare_digest(expected.encode(), (password or "").encode())):
                self._fault_log.failed(part, "login refused; check the name and password in that client")
                return None
            self._fault_log.cleared(part, "logged in")
        return User(UserRole.User, username)

    def trusts(self, chain: bytes) -> bool:
        """Judge a client's certificate, which may be followed by those of its authorities."""
        if not self._clients:
            return True
        try:
            certificate = first_certificate(chain)
        except ValueError as error:
            self._fault_log.failed("a client", str(error))
            return False
        part = f"client {fingerprint(certificate)[:8]}"
        try:
            self._clients.require(certificate)
        except (InputError, OSError) as error:
            if len(self._fault_log.current) < _MOST_STRANGERS:
                self._fault_log.failed(part, f"{certificate.subject.rfc4514_string()[:100]!r}: {error}")
            return False
        self._fault_log.cleared(part, "is trusted now")
        return True
