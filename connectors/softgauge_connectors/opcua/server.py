"""Our own OPC UA server, for SCADA to browse and subscribe to. It is read-only to everyone."""

import asyncio
import importlib
from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, datetime
from importlib.metadata import version

from asyncua import Server, ua

from softgauge_connectors.contexts import LiveOutputContext, OutputContext
from softgauge_connectors.fault_log import FaultLog
from softgauge_connectors.fields import FIELDS
from softgauge_connectors.finding import Finding
from softgauge_connectors.mailbox import Mailbox
from softgauge_connectors.opcua.access import GuardedServer, ReadOnly
from softgauge_connectors.opcua.certificates import Certificates
from softgauge_connectors.opcua.check import check_server
from softgauge_connectors.opcua.faults import explain
from softgauge_connectors.opcua.nodes import NAMESPACE, describe_sensor, field_node, field_sample
from softgauge_connectors.opcua.settings import ServerSettings
from softgauge_connectors.ports import require_free
from softgauge_connectors.record import Record
from softgauge_connectors.tasks import together

_POLICIES = ("Basic256Sha256", "Aes128Sha256RsaOaep", "Aes256Sha256RsaPss")
_MODES = {"sign-and-encrypt": ("SignAndEncrypt",), "sign": ("SignAndEncrypt", "Sign"), "none": ()}
_MOST_UNSENT = 8 << 20
_RETRY_SECONDS = 2


class OpcUaServer:
    def __init__(
        self, name: str, settings: ServerSettings, units: Mapping[str, str], certificates: Certificates
    ) -> None:
        """`units` names each sensor to serve, with its unit."""
        self.connected = False
        self.failing: dict[str, str] = {}
        self._settings, self._units, self._certificates = settings, units, certificates
        self._passwords = {user: secret.reveal() for user, secret in settings.users.items()}
        self._fault_log = FaultLog(f"output {name}")
        self._mailbox = Mailbox()
        self._shown: dict[str, tuple[str, list[ua.NodeId]]] = {}

    def publish(self, record: Record) -> None:
        if record.sensor in self._units:
            self._mailbox.put(record)

    async def run(self) -> None:
        while True:
            try:
                await self._serve()
            except Exception as error:  # the forecasts must go on through the other outputs
                self._fault_log.failed(self._settings.url, explain(error))
            await asyncio.sleep(_RETRY_SECONDS)

    async def _serve(self) -> None:
        await require_free(self._settings.url)
        server = await self._configure()
        namespace = await server.register_namespace(NAMESPACE)
        self._shown = {}
        for sensor in list(self._units):
            await self._nodes(server, namespace, sensor)
        await server.start()
        try:
            self.connected = True
            self._fault_log.up(self._settings.url, "serving")
            self._mailbox.resend()
            await together(self._show(server, namespace), _drop_deaf_clients(server))
        finally:
            self.connected = False
            await server.stop()

    async def _configure(self) -> Server:
        modes = _MODES[self._settings.security]
        guarded = GuardedServer(
            self._certificates.clients if modes else None, self._passwords, self._fault_log
        )
        server = Server(guarded)
        server.name, server.application_type = "softgauge", ua.ApplicationType.Server
        server.product_uri = NAMESPACE
        server.limits = replace(server.limits, max_message_size=4 << 20, max_chunk_count=512)
        server.set_endpoint(self._settings.url)
        policies = [ua.SecurityPolicyType[f"{policy}_{mode}"] for policy in _POLICIES for mode in modes]
        server.set_security_policy(policies or [ua.SecurityPolicyType.NoSecurity], ReadOnly())
        uri = f"{NAMESPACE}:server"
        if modes:
            identity = await asyncio.to_thread(self._certificates.identity)
            guarded.certificate, guarded.private_key, uri = identity.certificate, identity.key, identity.uri
        await asyncio.to_thread(
            importlib.import_module, "asyncua.server.standard_address_space.standard_address_space"
        )
        await server.init()
        await server.set_application_uri(uri)
        await server.set_build_info(
            NAMESPACE, "softgauge", "softgauge", version("softgauge"), "0", datetime.now(UTC)
        )
        return server

    async def _show(self, server: Server, namespace: int) -> None:
        """Nothing here really waits between a sensor's fields, so a read never sees two forecasts mixed."""
        while True:
            record = await self._mailbox.take()
            nodes, now = await self._nodes(server, namespace, record.sensor), datetime.now(UTC)
            for node, field in zip(nodes, FIELDS, strict=False):
                await _set(server, node, field_sample(field, record, now))

    async def _nodes(self, server: Server, namespace: int, sensor: str) -> list[ua.NodeId]:
        """A reload may add a sensor or change its unit, and every client stays connected."""
        unit = self._units.get(sensor)
        if unit is not None and (sensor not in self._shown or self._shown[sensor][0] != unit):
            self._shown[sensor] = (unit, await _add_sensor(server, namespace, sensor, unit))
        return self._shown[sensor][1] if sensor in self._shown else []


async def _add_sensor(server: Server, namespace: int, sensor: str, unit: str) -> list[ua.NodeId]:
    for item in describe_sensor(namespace, sensor, unit):
        if item.RequestedNewNodeId not in server.iserver.aspace:
            server.iserver.node_mgt_service.add_nodes([item])[0].StatusCode.check()
        elif item.BrowseName.Name == "EngineeringUnits":
            await _set(server, item.RequestedNewNodeId, ua.DataValue(item.NodeAttributes.Value))
    nodes = [field_node(namespace, sensor, field) for field in FIELDS]
    waiting = ua.DataValue(StatusCode=ua.StatusCode(ua.StatusCodes.BadWaitingForInitialData))
    for node in nodes:
        await _set(server, node, waiting)
    await asyncio.sleep(0)
    return nodes


async def _set(server: Server, node: ua.NodeId, sample: ua.DataValue) -> None:
    """`Server.write_attribute_value` hides the status, and would leave the old value up after a refusal."""
    (await server.iserver.aspace.write_attribute_value(node, ua.AttributeIds.Value, sample)).check()


async def _drop_deaf_clients(server: Server) -> None:
    """Cut off a client that asks and does not read, since asyncua buffers its answers without limit."""
    while True:
        await asyncio.sleep(1)
        for transport in list(server.iserver.asyncio_transports):
            if transport.get_write_buffer_size() > _MOST_UNSENT:
                transport.abort()


def build(name: str, settings: ServerSettings, context: LiveOutputContext) -> OpcUaServer:
    return OpcUaServer(name, settings, context.units, Certificates(context.state_dir))


async def check(settings: ServerSettings, context: OutputContext) -> list[Finding]:
    return await check_server(settings, Certificates(context.state_dir))
