"""An open session: node ids resolved for it, calls cut to the server's limits, and proof that it is alive."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from datetime import datetime
from typing import Any, Literal

from asyncua import Client, ua
from cryptography import x509

from softgauge_connectors.errors import InputError
from softgauge_connectors.opcua.certificates import Certificates
from softgauge_connectors.opcua.faults import LinkFault, explain, explain_status
from softgauge_connectors.opcua.lenient import first_certificate
from softgauge_connectors.opcua.login import Login, discover
from softgauge_connectors.opcua.node_id import OWN_NAMESPACE, format_node, parse_node
from softgauge_connectors.opcua.pins import Pins
from softgauge_connectors.opcua.settings import ClientSettings
from softgauge_connectors.times import to_millis, wall_clock

Limit = Literal["MaxNodesPerRead", "MaxNodesPerBrowse", "MaxMonitoredItemsPerCall"]

HEALTHY = 200
"""The lowest `ServiceLevel` of a server that lacks nothing (OPC UA Part 4, 6.6.2.4)."""

_LARGEST_BATCH = 500  # decoding one answer must not hold up the event loop
_PROBE_SECONDS = 1
_LEAST_SKEW = 2000  # some servers move their clock node only once a second
_VITAL_SIGNS = [
    ua.NodeId(ua.ObjectIds.Server_ServerStatus_CurrentTime),
    ua.NodeId(ua.ObjectIds.Server_ServerStatus_State),
    ua.NodeId(ua.ObjectIds.Server_ServiceLevel),
    ua.NodeId(ua.ObjectIds.Server_NamespaceArray),
]
# A communication fault may be with only some of a server's devices, and their tags then say so.
_SERVING = (None, ua.ServerState.Running, ua.ServerState.CommunicationFault)


class Session:
    def __init__(self, client: Client, pins: Pins, min_service_level: int) -> None:
        self.services = client.uaclient.session
        self.namespaces: list[str] = []
        self.skew: int | None = None
        """How far the server's clock is ahead of ours, in milliseconds."""
        self.service_level = HEALTHY
        self._client, self._pins, self._min_service_level = client, pins, min_service_level
        self._limits: dict[Limit, int] = {}

    async def start(self) -> None:
        self.namespaces = await self._probe()

    async def watch(self) -> None:
        """Renew the secure channel, and raise as soon as the server is silent, halted or rearranged."""
        renewed = time.monotonic()
        while True:
            await asyncio.sleep(_PROBE_SECONDS)
            if await self._probe() != self.namespaces:
                raise LinkFault("the server's namespaces changed, so every node is being looked up again")
            if time.monotonic() - renewed > 0.75 * self._client.secure_channel_timeout / 1000:
                renewed = time.monotonic()
                await self._client.open_secure_channel(renew=True)

    @property
    def clock_offset(self) -> int:
        """Give what to subtract from the server's timestamps: the skew, where it is more than noise."""
        return self.skew if self.skew and abs(self.skew) >= _LEAST_SKEW else 0

    @property
    def certificate(self) -> x509.Certificate | None:
        """Give the server's certificate, if the channel depends on it."""
        policy = self._client.security_policy
        return (
            None
            if policy.Mode == ua.MessageSecurityMode.None_
            else first_certificate(policy.peer_certificate)
        )

    def resolve(self, text: str) -> ua.NodeId | None:
        """Give the id on this session, or None if the server lacks the namespace."""
        uri = self._pins.uri(text, self.namespaces)
        return (
            ua.NodeId(parse_node(text).identifier, self.namespaces.index(uri))
            if uri in self.namespaces
            else None
        )

    def format(self, node: ua.NodeId) -> str:
        """Give the id in the form that stays right when the server renumbers, and on its standby."""
        index = node.NamespaceIndex
        return format_node(index if index == OWN_NAMESPACE else self.namespaces[index], node.Identifier)

    def explain(self, text: str, status: ua.StatusCode) -> str:
        """Say what is wrong with a node that answered with this status."""
        if self.resolve(text) is not None:
            return explain_status(status)
        uri, others = self._pins.uri(text, self.namespaces), ", ".join(self.namespaces[1:])
        return f"the server has no namespace {uri}; after nsu=, put one of {others}, or write ns=1"

    async def read(
        self,
        nodes: Sequence[ua.NodeId | None],
        attribute: ua.AttributeIds = ua.AttributeIds.Value,
        max_age: int = 0,
    ) -> list[ua.DataValue]:
        """Read an attribute of each node, with its status. None reads as an unknown node."""

        async def call(batch: Sequence[ua.NodeId]) -> Any:
            wanted = [ua.ReadValueId(NodeId=node, AttributeId=attribute) for node in batch]
            stamps = ua.TimestampsToReturn.Both
            return await self.services.read(ua.ReadParameters(max_age, stamps, wanted))

        answers = iter(
            await self.batched("MaxNodesPerRead", call, [node for node in nodes if node is not None])
        )
        unknown = ua.DataValue(StatusCode=ua.StatusCode(ua.StatusCodes.BadNodeIdUnknown))
        return [unknown if node is None else next(answers) for node in nodes]

    async def batched(
        self, limit: Limit, call: Callable[[Sequence[Any]], Awaitable[Sequence[Any]]], items: Sequence[Any]
    ) -> list[Any]:
        """Call in batches within the server's stated limit, and in smaller ones if it still refuses."""
        if limit not in self._limits:
            node = ua.NodeId(getattr(ua.ObjectIds, f"Server_ServerCapabilities_OperationLimits_{limit}"))
            (stated,) = await self.services.read_attributes([node], ua.AttributeIds.Value)
            self._limits[limit] = min(stated.Value.Value or _LARGEST_BATCH, _LARGEST_BATCH)
        results: list[Any] = []
        while batch := items[len(results) : len(results) + self._limits[limit]]:
            try:
                answers = await call(batch)
            except (ua.uaerrors.BadTooManyOperations, ua.uaerrors.BadResponseTooLarge):
                if len(batch) == 1:
                    raise
                self._limits[limit] = len(batch) // 2
                continue
            if len(answers) != len(batch):
                raise LinkFault(f"the server gave {len(answers)} answers to {len(batch)} questions")
            results += answers
        return results

    async def _probe(self) -> list[str]:
        asked = wall_clock()
        clock, state, level, namespaces = (answer.Value.Value for answer in await self.read(_VITAL_SIGNS))
        if isinstance(clock, datetime):
            self.skew = to_millis(clock) - (asked + wall_clock()) // 2
        if state not in _SERVING:
            raise LinkFault(f"the server's state is {ua.ServerState(state).name}; set it running")
        self.service_level = level if isinstance(level, int) else HEALTHY
        if self.service_level < self._min_service_level:
            raise LinkFault(
                f"the server's ServiceLevel is {level}, so it is not in service; "
                "if it shows that when it is well, lower min_service_level"
            )
        return list(namespaces or [])


@asynccontextmanager
async def visit(url: str, settings: ClientSettings, certificates: Certificates) -> AsyncIterator[Session]:
    """Open one session for a command. A failure becomes an `InputError` that names the URL."""
    login = Login(url, settings, certificates)
    try:
        await login.open(await discover(url, settings.timeout))
        session = Session(login.client, Pins(certificates.pins, url), settings.min_service_level)
        await session.start()
        yield session
    except (OSError, ua.UaError, LinkFault, ValueError) as error:
        raise InputError(f"{url}: {explain(error)}") from None
    finally:
        await login.close()
