"""CPU time of our OPC UA server with 500 sensors, beside the same nodes on asyncua's usual calls.

python -m benchmarks.opcua_server
"""

import asyncio
import time
from contextlib import asynccontextmanager, suppress
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path

from asyncua import Server, ua

from softgauge_connectors.fields import FIELDS
from softgauge_connectors.opcua.certificates import Certificates
from softgauge_connectors.opcua.nodes import field_sample
from softgauge_connectors.opcua.server import OpcUaServer
from softgauge_connectors.opcua.settings import ServerSettings
from tests.peers.running import record
from tests.support import free_port

SENSORS = [f"sensor{number}" for number in range(500)]
RECORDS = [record(sensor=sensor, path=(10.9,) * 16, skill=0.2) for sensor in SENSORS]


@asynccontextmanager
async def timed(results):
    """Add the CPU seconds of the block, and the most that passed without the event loop turning."""
    events = [time.process_time()]

    async def tick():
        while True:
            await asyncio.sleep(0.002)
            events.append(time.process_time())

    ticking = asyncio.create_task(tick())
    yield
    ticking.cancel()
    events.append(time.process_time())
    results += [events[-1] - events[0], max(after - before for before, after in pairwise(events))]


async def ours():
    results = []
    settings = ServerSettings(url=f"opc.tcp://127.0.0.1:{free_port()}", security="none")
    server = OpcUaServer("scada", settings, dict.fromkeys(SENSORS, "%"), Certificates(Path()))
    async with timed(results):
        serving = asyncio.create_task(server.run())
        while not server.connected:  # noqa: ASYNC110
            await asyncio.sleep(0.01)
    async with timed(results):
        for each in RECORDS:
            server.publish(each)
        for _ in range(len(RECORDS) + 2):  # it shows one record at each turn of the loop
            await asyncio.sleep(0)
    serving.cancel()
    with suppress(asyncio.CancelledError):
        await serving
    return results


async def plain():
    results, nodes, now = [], {}, datetime.now(UTC)
    async with timed(results):
        server = Server()
        await server.init()
        server.set_endpoint(f"opc.tcp://127.0.0.1:{free_port()}")
        index = await server.register_namespace("urn:softgauge")
        for each in RECORDS:
            parent = await server.nodes.objects.add_object(ua.NodeId(each.sensor, index), each.sensor)
            for field in FIELDS:
                name = ua.NodeId(f"{each.sensor}.{field.name}", index)
                node = await parent.add_variable(name, field.name, field_sample(field, each, now).Value)
                nodes[each.sensor, field.name] = node
                if field.unit:
                    await node.add_property(index, "EngineeringUnits", ua.EUInformation())
        await server.start()
    async with timed(results):
        for each in RECORDS:
            for field in FIELDS:
                await nodes[each.sensor, field.name].write_value(field_sample(field, each, now))
    await server.stop()
    return results


def main():
    names = ("start", "  longest stall", "500 records", "  longest stall")
    print(f"{'CPU ms':18}{'softgauge':>12}{'plain':>12}{'ratio':>8}")
    for name, mine, theirs in zip(names, asyncio.run(ours()), asyncio.run(plain()), strict=True):
        print(f"{name:18}{1000 * mine:12.0f}{1000 * theirs:12.0f}{theirs / mine:8.1f}")


if __name__ == "__main__":
    main()
