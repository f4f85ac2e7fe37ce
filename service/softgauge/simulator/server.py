"""The simulated plants on an OPC UA server, as their DCS would show them."""

import asyncio
import copy
import logging
import math
from collections.abc import Callable, Sequence

from asyncua import Server, ua

from softgauge.simulator.faults import Fault
from softgauge.simulator.operator import operator_of
from softgauge.simulator.plant import SimulatedPlant
from softgauge_connectors.errors import InputError
from softgauge_connectors.fault_log import FaultLog
from softgauge_connectors.opcua.access import GuardedServer
from softgauge_connectors.ports import require_free
from softgauge_connectors.times import to_datetime, wall_clock

log = logging.getLogger(__name__)

NAMESPACE = "urn:softgauge:simulator"
SWITCHES = ("stopped", "meter_failed", "valve_stuck")
PATIENCE = 20
"""Minutes without a remote setpoint after which the operator takes over again."""


class Station:
    """One plant's nodes: its tags, `<input>_auto`, and what is writable: `<input>_remote`, the switches,
    and each instrument's `<tag>_fault`, which takes text such as `step -1`."""

    def __init__(self, server: Server, namespace: int, plant: SimulatedPlant) -> None:
        self._server, self._namespace, self._plant = server, namespace, plant
        self._operator = operator_of(plant)
        self._remote, self._auto = f"{plant.input}_remote", f"{plant.input}_auto"
        self._shown: ua.DataValue | None = None
        self._quiet = PATIENCE
        self._faults = {tag: str(plant.faults.get(tag, "")) for tag in plant.noise}

    async def add(self) -> None:
        plant = self._plant
        folder = await self._server.nodes.objects.add_object(
            ua.NodeId(plant.name, self._namespace), plant.name
        )
        writable: dict[str, object] = {self._remote: plant.setpoint} | dict.fromkeys(SWITCHES, False)
        writable |= {f"{tag}_fault": text for tag, text in self._faults.items()}
        for name, value in (copy.deepcopy(plant).step() | {self._auto: False} | writable).items():
            node = await folder.add_variable(self._node(name), name, value)
            await node.set_writable(name in writable)
        self._shown = self._read(self._remote)

    async def step(self, time: int) -> None:
        plant = self._plant
        for switch in SWITCHES:
            setattr(plant, switch, bool(self._read(switch).Value.Value))
        self._switch_faults()
        remote = self._read(self._remote)
        self._quiet += 1
        if remote is not self._shown and math.isfinite(remote.Value.Value or math.nan):
            plant.setpoint = min(max(remote.Value.Value, plant.limits[0]), plant.limits[1])
            self._quiet = 0
        readings = plant.step()
        auto = self._quiet < PATIENCE
        if not auto:
            self._operator.watch(readings)
        await self._show(self._remote, plant.setpoint, time)
        self._shown = self._read(self._remote)
        for name, value in (readings | {self._auto: auto}).items():
            await self._show(name, value, time)

    def _switch_faults(self) -> None:
        for tag, before in self._faults.items():
            self._faults[tag] = text = self._read(f"{tag}_fault").Value.Value or ""
            if text != before:
                self._plant.faults.pop(tag, None)
                try:
                    self._plant.faults |= {tag: Fault.parse(text)} if text.strip() else {}
                except InputError as error:
                    log.warning("%s_fault: %s", tag, error)

    def _node(self, name: str) -> ua.NodeId:
        return ua.NodeId(f"{self._plant.name}.{name}", self._namespace)

    def _read(self, name: str) -> ua.DataValue:
        return self._server.read_attribute_value(self._node(name))

    async def _show(self, name: str, value: float, time: int) -> None:
        status = ua.StatusCode(ua.StatusCodes.BadSensorFailure if math.isnan(value) else ua.StatusCodes.Good)
        sample = ua.DataValue(ua.Variant(value), StatusCode=status, SourceTimestamp=to_datetime(time))
        await self._server.write_attribute_value(self._node(name), sample)


async def serve_plants(
    plants: Sequence[SimulatedPlant], url: str, period: int, ready: Callable[[], None]
) -> None:
    """Run a simulated minute in the middle of each `period` of the wall clock, until cancelled."""
    await require_free(url)
    server = Server(GuardedServer(None, {}, FaultLog(__name__)))
    server.name = "softgauge simulator"
    server.set_endpoint(url)
    server.set_security_policy([ua.SecurityPolicyType.NoSecurity])
    await server.init()
    namespace = await server.register_namespace(NAMESPACE)
    stations = [Station(server, namespace, plant) for plant in plants]
    for station in stations:
        await station.add()
    async with server:
        ready()
        while True:
            now = wall_clock()
            time = (now + period // 2) // period * period + period - period // 2
            await asyncio.sleep((time - now + 1) / 1000)
            for station in stations:
                await station.step(time)
