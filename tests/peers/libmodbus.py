"""A Modbus TCP gateway on libmodbus, which shares no code with softgauge. `meter.py` runs it as a process.

Each unit has 4,000 addresses in each table. Unit ids that were never set get no reply.
"""

import ctypes
import ctypes.util
import json
import os
import socket
import sys
import threading
import time
from ctypes import POINTER, c_int, c_uint8, c_uint16, c_void_p

SIZE = 4000
TABLES = ("coil", "discrete", "input", "holding")


class Mapping(ctypes.Structure):
    _fields_ = (
        ("sizes", c_int * 8),
        *zip(TABLES, [POINTER(c_uint8)] * 2 + [POINTER(c_uint16)] * 2, strict=True),
    )


lib = ctypes.CDLL(ctypes.util.find_library("modbus"))
lib.modbus_new_tcp.restype, lib.modbus_mapping_new.restype = c_void_p, POINTER(Mapping)
units, faults, asked = {}, {}, []


def serve(connection):
    context, request = c_void_p(lib.modbus_new_tcp(b"127.0.0.1", 0)), (c_uint8 * 260)()
    lib.modbus_set_socket(context, connection.fileno())
    with connection:
        while (length := lib.modbus_receive(context, request)) > 0:
            unit, start, count = request[6], int.from_bytes(request[8:10]), int.from_bytes(request[10:12])
            asked.append((unit, request[7], start, count))
            fault = faults.get(unit, {})
            if unit not in units or fault.get("silent"):
                continue
            if "exception" in fault and start <= fault.get("address", start) < start + count:
                lib.modbus_reply_exception(context, request, fault["exception"])
                continue
            request[11] -= fault.get("fewer", 0)
            if "delay" in fault or "keep" in fault:
                tamper(context, connection, request, length, fault)
            else:
                lib.modbus_reply(context, request, length, units[unit])


def tamper(context, connection, request, length, fault):
    """Send libmodbus's reply late, or only its first bytes."""
    near, far = socket.socketpair()
    with near, far:
        lib.modbus_set_socket(context, near.fileno())
        lib.modbus_reply(context, request, length, units[request[6]])
        lib.modbus_set_socket(context, connection.fileno())
        time.sleep(fault.get("delay", 0))
        connection.send(far.recv(260)[: fault.get("keep")])


def listen(port):
    def accept():
        while True:
            threading.Thread(target=serve, args=server.accept()[:1]).start()

    server = socket.create_server(("127.0.0.1", port))
    threading.Thread(target=accept).start()


def put(address, words, table="holding", unit=1):
    mapping = units.setdefault(unit, lib.modbus_mapping_new(*[SIZE] * 4))
    for offset, word in enumerate(words):
        getattr(mapping.contents, table)[address + offset] = word


def count_up(addresses, unit=1):
    """Change these holding registers twenty times a second, until they are put on `hold`."""

    def count():
        while not faults.get(unit, {}).get("hold"):
            for address in addresses:
                units[unit].contents.holding[address] += 1
            time.sleep(0.05)

    threading.Thread(target=count).start()


def fail(unit=1, **fault):
    faults[unit] = fault


def requests():
    return asked


if __name__ == "__main__":
    for line in sys.stdin:
        options = json.loads(line)
        print("@" + json.dumps({"result": globals()[options.pop("command")](**options)}), flush=True)
    os._exit(0)
