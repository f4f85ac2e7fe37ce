"""Modbus at a large site: a service's missed cycles, and CPU time beside pymodbus's client and server.

python -m benchmarks.modbus

The service reads 1,000 changing floats from libmodbus for 500 new sensors, on a period of 2 s. A PLC reads
every block of its server four times a period, and Mosquitto counts its Sparkplug messages.
"""

import asyncio
import socket
import struct
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, closing
from pathlib import Path

import psutil
from pymodbus.client import AsyncModbusTcpClient
from pymodbus.server import ModbusTcpServer
from pymodbus.simulator import DataType, SimData, SimDevice

from softgauge.store import Store
from softgauge_connectors.contexts import TagAddress
from softgauge_connectors.modbus.connection import Connection
from softgauge_connectors.modbus.server import ModbusServer
from softgauge_connectors.modbus.settings import BLOCK, ModbusServerSettings, ModbusSourceSettings, Register
from softgauge_connectors.modbus.units import Unit
from softgauge_connectors.times import wall_clock
from tests.peers.broker import Broker
from tests.peers.meter import Meter
from tests.peers.running import new_loop, record
from tests.service.harness import Served
from tests.support import free_port, wait_for

SENSORS = [f"s{number}" for number in range(500)]
FLOATS = range(0, 4 * len(SENSORS), 2)
PERIOD, CYCLES, REPEATS = 2000, 20, 20
BLOCKS_A_READ = 5


def write_site(folder, meter, broker, port):
    lines = [
        f'[plant]\ntimezone = "UTC"\n[service]\nlisten = "127.0.0.1:{free_port()}"',
        f'[sources.meter]\nkind = "modbus"\nurl = "{meter.url}"',
        f'[outputs.plc]\nkind = "modbus-server"\nurl = "tcp://127.0.0.1:{port}"',
        f'[outputs.scada]\nkind = "sparkplug"\nurl = "{broker.url}"',
        *(
            f'[tags.t{at}]\nsource = "meter"\nregister = {{ address = {at}, type = "float32" }}'
            for at in FLOATS
        ),
        *(
            f'[sensors.{name}]\nmodel = "emd-lstm"\ntarget = "t{4 * at}"\ninputs = ["t{4 * at + 2}"]\n'
            f'period = "{PERIOD}ms"\nhorizon = "{16 * PERIOD}ms"'
            for at, name in enumerate(SENSORS)
        ),
    ]
    (folder / "plant.toml").write_text("\n".join(lines))
    return folder / "plant.toml"


def read_blocks(plc):
    """Give every sensor's registers."""
    words = []
    for start in range(0, BLOCK * len(SENSORS), BLOCK * BLOCKS_A_READ):
        plc.sendall(struct.pack(">HHHBBHH", 1, 0, 6, 1, 3, start, BLOCK * BLOCKS_A_READ))
        words += struct.iter_unpack(f">{BLOCK}H", plc.recv(300)[9:])
    return words


def run_site(meter):
    with ExitStack() as stack:
        folder, port = Path(stack.enter_context(tempfile.TemporaryDirectory())), free_port()
        broker = stack.enter_context(Broker(folder))
        topics = stack.enter_context(broker.recording("spBv1.0/+/DDATA/#", "-F", "%U %t", parse=str.split))
        with Served(write_site(folder, meter, broker, port)) as served:
            wait_for(lambda: ": serving" in served.log.read_text())
            plc = stack.enter_context(socket.create_connection(("127.0.0.1", port)))
            wait_for(lambda: time.sleep(1) or all(block[8] for block in read_blocks(plc)))
            start = (wall_clock() // PERIOD + 2) * PERIOD
            end, seen = start + CYCLES * PERIOD, set()
            time.sleep((start - wall_clock()) / 1000)
            process, asked = psutil.Process(served.process.pid), len(meter.requests())
            cpu = sum(process.cpu_times()[:2])
            while wall_clock() < end:
                blocks = enumerate(read_blocks(plc))
                seen |= {(at, 1000 * (block[12] << 16 | block[13])) for at, block in blocks if block[8]}
                time.sleep((PERIOD / 4 - wall_clock() % (PERIOD / 4)) / 1000)
            cpu, read = sum(process.cpu_times()[:2]) - cpu, sum(each[3] for each in meter.requests()[asked:])
            sent = Counter(topic for moment, topic in topics() if start <= 1000 * float(moment) < end)
        with Store(folder / "state", write=False) as store:
            issued = sum(
                len(list(store.forecasts.between(name, start - PERIOD, end - PERIOD))) for name in SENSORS
            )
            times = [store.readings.series(f"t{at}").between(start, end).time for at in FLOATS]
    due, seconds = CYCLES * len(SENSORS), CYCLES * PERIOD / 1000
    rows = sum(len({-(-time // PERIOD) for time in each.tolist()}) for each in times)
    polled = sum(start <= issued_at < end for _, issued_at in seen)
    print(f"| 500 sensors on a period of 2 s, for {CYCLES} cycles | |\n| --- | ---: |")
    print(f"| registers read each second | {read / seconds:,.0f} |")
    print(f"| rows of a tag with no reading | {2 * due - rows} of {2 * due:,} |")
    print(f"| forecasts not issued | {due - issued} of {due:,} |")
    print(f"| forecasts that the PLC did not see | {due - polled} of {due:,} |")
    print(f"| Sparkplug messages short | {max(due - sent.total(), 0)} of {due:,} |")
    print(f"| the whole service's share of one core | {cpu / seconds:.0%} |\n")


async def cpu_ms(work):
    await work()
    started = time.thread_time()
    for _ in range(REPEATS):
        await work()
    return 1000 * (time.thread_time() - started) / REPEATS


async def reading(meter):
    """pymodbus is given the same requests that softgauge works out, and decodes each float."""
    tags = {f"t{at}": TagAddress(Register(address=at, type="float32"), 1, 0) for at in FLOATS}
    unit = Unit(ModbusSourceSettings(url=meter.url), tags, PERIOD)
    with closing(Connection(meter.url, 5000)) as connection:
        ours = await cpu_ms(lambda: unit.poll(connection))

    async def plain():
        values = {}
        for start in range(0, FLOATS.stop, 124):
            words = (
                await client.read_holding_registers(start, count=min(124, FLOATS.stop - start))
            ).registers
            for at in range(0, len(words), 2):
                values[start + at] = client.convert_from_registers(
                    words[at : at + 2], client.DATATYPE.FLOAT32
                )

    async with AsyncModbusTcpClient("127.0.0.1", port=meter.port) as client:
        return ours, await cpu_ms(plain)


async def serving():
    async def timed(port):
        await asyncio.sleep(0.5)
        with socket.create_connection(("127.0.0.1", port)) as plc:
            return await cpu_ms(lambda: asyncio.to_thread(read_blocks, plc))

    owners = {BLOCK * at: name for at, name in enumerate(SENSORS)}
    settings = ModbusServerSettings(url=f"tcp://127.0.0.1:{(port := free_port())}")
    ours = ModbusServer("plc", settings, lambda: owners, wall_clock)
    for name in SENSORS:
        ours.publish(record(sensor=name))
    task = asyncio.create_task(ours.run())
    mine = await timed(port)
    task.cancel()
    device = SimDevice(1, [SimData(0, count=BLOCK * len(SENSORS), values=7, datatype=DataType.REGISTERS)])
    theirs = ModbusTcpServer(device, address=("127.0.0.1", port := free_port()))
    await theirs.serve_forever(background=True)
    try:
        return mine, await timed(port)
    finally:
        await theirs.shutdown()


def main():
    with Meter() as meter, asyncio.Runner(loop_factory=new_loop) as runner:
        meter.put(address=0, words=[0x4128, 0] * len(FLOATS))
        meter.count_up(addresses=[at + 1 for at in FLOATS])
        meter.start()
        run_site(meter)
        times = {"read 1,000 floats": runner.run(reading(meter)), "serve 500 blocks": runner.run(serving())}
    print("| CPU ms | softgauge | pymodbus alone | ratio |\n| --- | ---: | ---: | ---: |")
    for name, (ours, theirs) in times.items():
        print(f"| {name} | {ours:.1f} | {theirs:.1f} | {theirs / ours:.1f} |")


if __name__ == "__main__":
    main()
