"""Our Modbus server, as mbpoll sees it."""

import math
import socket
import struct

import pytest

from softgauge_connectors.contexts import LiveOutputContext
from softgauge_connectors.modbus.register_map import sensor_id
from softgauge_connectors.modbus.server import build
from softgauge_connectors.modbus.settings import ModbusServerSettings
from softgauge_connectors.times import wall_clock
from tests.peers.meter import mbpoll
from tests.peers.node import PeerError
from tests.peers.running import record, running, said, warnings
from tests.support import free_port, wait_for

READ = struct.pack(">HHHBBHH", 7, 0, 6, 1, 3, 0, 14)


@pytest.fixture
def serve(stack, tmp_path):
    def start(port=None, **settings):
        taken, port = port, port or free_port()
        context = LiveOutputContext(tmp_path, {"ash": "%", "underflow": "%"}, wall_clock, None)
        server = build("plc", ModbusServerSettings(url=f"tcp://127.0.0.1:{port}", **settings), context)
        on_loop = stack.enter_context(running(server))
        wait_for(lambda: taken or server.connected)
        return port, lambda each: on_loop(server.publish, each)

    return start


def ask(connection, request=READ):
    connection.sendall(request)
    return connection.recv(300)


@pytest.mark.full
def test_a_plc_reads_each_quality_and_gets_nan_when_there_is_no_number(serve):
    port, publish = serve()

    def shown(published):
        publish(published)
        wait_for(lambda: mbpoll(port, 30) == [published.heartbeat % 32768])
        return [None if math.isnan(each) else each for each in mbpoll(port, 20, 4, "4:float")], mbpoll(
            port, 28, 2
        )

    assert all(map(math.isnan, mbpoll(port, 20, 4, "4:float")))
    assert mbpoll(port, 28, 4) == [0, 0, 0, 0]
    good = record(10.75, sensor="underflow", heartbeat=32769)
    assert shown(good) == ([10.75, 10.5, 11, 1.45], [2, 0])
    assert mbpoll(port, 31, 1, "3", "-a", 255) == [sensor_id("underflow")]
    assert mbpoll(port, 32, 1, "4:int") == [good.issued_at // 1000]
    uncertain = record(11, "uncertain", sensor="underflow", advice=None, heartbeat=2)
    assert shown(uncertain) == ([11, 10.75, 11.25, None], [1, 2])
    assert shown(record(quality="bad", sensor="underflow", heartbeat=3)) == ([None] * 4, [0, 2])
    expired = record(sensor="underflow", expires_at=wall_clock(), heartbeat=4)
    assert shown(expired) == ([None] * 4, [0, 0])


@pytest.mark.full
def test_writes_and_wrong_addresses_get_an_exception(serve):
    port, publish = serve()
    publish(record(10.75))
    for kind, values in (("4", [1]), ("4", [1, 2]), ("0", [1])):
        with pytest.raises(PeerError, match="Illegal function"):
            mbpoll(port, 0, kind=kind, write=values)
    with pytest.raises(PeerError, match="Illegal data address"):
        mbpoll(port, 39, 2)
    assert mbpoll(port, 0, 1, "4:float") == [10.75]


def test_one_read_never_mixes_two_forecasts(serve):
    port, publish = serve(order="CDAB")
    with socket.create_connection(("127.0.0.1", port)) as plc:
        for count in range(1, 300):
            publish(record(count, heartbeat=count))
            words = struct.unpack(">14H", ask(plc)[9:])
            (value,) = struct.unpack(">f", struct.pack(">HH", words[1], words[0]))
            assert value == words[10] or (math.isnan(value) and not words[10])


def test_only_listed_clients_get_in(serve, caplog):
    port, _ = serve(allow=["127.0.0.2/31"])
    with socket.create_connection(("127.0.0.1", port), source_address=("127.0.0.3", 0)) as plc:
        assert len(ask(plc)) == 37
    for _ in range(2):
        with socket.create_connection(("127.0.0.1", port)) as stranger:
            assert stranger.recv(1) == b""
    assert warnings(caplog) == ["output plc: client 127.0.0.1: refused; if it is yours, add it to allow"]


def test_nonsense_and_forgotten_connections_do_not_keep_a_plc_out(serve, stack, caplog):
    port, _ = serve()
    plc, *idle = (stack.enter_context(socket.create_connection(("127.0.0.1", port))) for _ in range(100))
    assert ask(idle[-1], READ[:-2] + b"\0\x7e")[7:] == b"\x83\x03"
    assert len(ask(plc)) == 37
    with socket.create_connection(("127.0.0.1", port)) as browser:
        assert ask(browser, b"GET / HTTP/1.1\r\n\r\n") == b""
    assert idle[0].recv(1) == b""
    assert len(ask(plc)) == 37
    assert not warnings(caplog)


def test_a_port_that_was_taken_is_served_once_it_is_free(serve, caplog):
    with socket.create_server(("127.0.0.1", 0)) as squatter:
        port, _ = serve(squatter.getsockname()[1])
        said(caplog, "cannot listen")

    def listens():
        with socket.socket() as plc:
            return not plc.connect_ex(("127.0.0.1", port)) and ask(plc)

    wait_for(listens, 10)
