"""libmodbus as a meter for our source to read, and mbpoll as a PLC that reads our server."""

import re
import struct
import subprocess
import sys

from softgauge_connectors.contexts import LiveSourceContext, TagAddress
from softgauge_connectors.finding import Finding
from softgauge_connectors.modbus.settings import ModbusSourceSettings, Register
from softgauge_connectors.modbus.source import ModbusSource
from tests.peers.node import HERE, Peer, PeerError
from tests.peers.running import PERIOD, Heard
from tests.support import free_port, program


class Meter(Peer):
    """Its methods are the commands of libmodbus.py. It is down until `start`."""

    def __init__(self, port=None):
        program("mbpoll")  # which brings libmodbus
        super().__init__(sys.executable, "-I", str(HERE / "libmodbus.py"))
        self.port = port or free_port()
        self.url = f"tcp://127.0.0.1:{self.port}"

    def start(self):
        self.listen(port=self.port)

    def put_float(self, address, value, **where):
        self.put(address=address, words=struct.unpack(">HH", struct.pack(">f", value)), **where)


class Poller(Heard):
    """A Modbus source. Each tag is the keys of its register, with any `scale` and `offset` among them."""

    def __init__(self, url, tags, period=PERIOD, **settings):
        super().__init__()
        addresses = {name: _address(**keys) for name, keys in tags.items()}
        judge = lambda name, value: Finding("ok", name, "")  # noqa: E731
        context = LiveSourceContext(None, addresses, period, judge, self.readings.extend, None, None)
        self.source = ModbusSource("meter", ModbusSourceSettings(url=url, **settings), context)


def _address(scale=1, offset=0, **register):
    return TagAddress(Register(**register), scale, offset)


def mbpoll(port, address, count=1, kind="4", *options, write=()):
    """Read once, and give the numbers. Floats are taken high word first."""
    command = [
        program("mbpoll"),
        "-0",
        "-1",
        "-B",
        "-o",
        "5",
        "-p",
        port,
        "-r",
        address,
        "-t",
        kind,
        *options,
    ]
    command += ["127.0.0.1", *write] if write else ["-c", count, "127.0.0.1"]
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
    if done.returncode:
        raise PeerError(done.stderr)
    return [float(number) for number in re.findall(r"^\[\d+\]:\s+(\S+)", done.stdout, re.M)]
