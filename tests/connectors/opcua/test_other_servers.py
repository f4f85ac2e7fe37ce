"""The source against what other makers' servers do, shown with node-opcua and asyncua."""

import asyncio
import hashlib
import ssl
import time

import pytest
from asyncua import Server, ua
from asyncua.common.callback import CallbackType

from softgauge_connectors.finding import Finding
from softgauge_connectors.opcua.certificates import Certificates, fingerprint
from softgauge_connectors.opcua.check import check_source
from softgauge_connectors.opcua.login import server_certificates
from softgauge_connectors.opcua.settings import ClientSettings
from softgauge_connectors.opcua.tags import SourceTag
from softgauge_connectors.times import DAY, HOUR, MINUTE, wall_clock
from tests.peers.certificates import loose
from tests.peers.node import Dcs, plant_node
from tests.peers.running import running, said, warnings
from tests.peers.wire import Wire
from tests.support import free_port, wait_for

pytestmark = pytest.mark.full


@pytest.fixture
def standby(dcs, stack, pki):
    return stack.enter_context(Dcs(dcs.node, pki))


def trust_each_other(dcs, url, folder):
    ours = Certificates(folder)
    ours.identity()
    dcs.trust(file=ours.own)
    (theirs,) = asyncio.run(server_certificates(url, 5000))
    ours.servers.add(theirs)
    return theirs


class SecureOnly(Wire):
    """Like Ignition, it takes an open channel only at /plant/discovery, and a secure one only at /plant."""

    async def _copy(self, reader, writer):
        if writer.get_extra_info("peername")[1] == self._target:
            writer.write(hello := await reader.read(65536))
            request = await reader.read(65536)
            if not hello.endswith(b"/plant/discovery" if b"#None" in request[:80] else b"/plant"):
                return self.cut()
            writer.write(request)
        return await super()._copy(reader, writer)


@pytest.mark.parametrize("path", ["/plant", "/plant/discovery"])
def test_a_server_with_only_secure_endpoints_is_reached_by_either_url(dcs, listen, stack, tmp_path, path):
    dcs.start({"Ash": 10.9}, secure=True, options={"resourcePath": "/plant"})
    stack.enter_context(running(wire := SecureOnly(dcs.port)))
    wait_for(lambda: wire.listening)
    trust_each_other(dcs, wire.url + path, tmp_path)
    listen(wire.url + path, ["Ash"], security="sign-and-encrypt").sees("Ash", 10.9)
    assert b"Basic256Sha256" in wire.sent


def test_a_certificate_that_spells_out_critical_false_is_trusted_as_it_is(dcs, listen, tmp_path):
    files = loose(tmp_path / "theirs")
    dcs.start({"Ash": 10.9}, secure=True, password="hunter2", options=files)
    theirs = trust_each_other(dcs, dcs.url, tmp_path)
    shown = hashlib.sha1(ssl.PEM_cert_to_DER_cert(files["certificateFile"].read_text())).hexdigest()
    assert fingerprint(theirs) == shown.upper()

    (secret := tmp_path / "secret").write_text("hunter2")
    listen(dcs.url, ["Ash"], security="sign", user="softgauge", password={"file": secret}).sees("Ash", 10.9)


class Gateway:
    """Serves one call at a time, and waits for each tag of a dead PLC whatever `MaxAge` allows."""

    def __init__(self):
        self.url, self.dead, self.ages = f"opc.tcp://127.0.0.1:{free_port()}", True, set()

    async def run(self):
        server = Server()
        await server.init()
        server.set_endpoint(self.url)
        index = await server.register_namespace("urn:plant")
        for name in (*PLC, "Ash"):
            await server.nodes.objects.add_variable(ua.NodeId(name, index), name, 10.9)
        server.subscribe_server_callback(CallbackType.PostRead, self._answer)
        async with server:
            await asyncio.Future()

    async def _answer(self, call, _):
        for at, wanted in enumerate(call.request_params.NodesToRead):
            if wanted.NodeId.Identifier in PLC and wanted.AttributeId == ua.AttributeIds.Value:
                self.ages.add(call.request_params.MaxAge)
                if self.dead:
                    await asyncio.sleep(1)
                    call.response_params[at] = ua.DataValue(StatusCode=ua.StatusCode("BadNoCommunication"))


PLC = [f"Plc{number}" for number in range(6)]


def test_six_tags_of_a_dead_plc_behind_a_gateway_cost_no_other_tag(listen, stack):
    stack.enter_context(running(gateway := Gateway()))
    plant = listen(gateway.url, [*PLC, "Ash"], period=2000, timeout="5s")
    plant.sees("Ash", 10.9)
    sessions, start = plant.source.reconnects, wall_clock()
    time.sleep(8)
    assert len([reading for reading in plant.of("Ash") if reading.good and reading.time > start]) >= 3
    assert set(plant.source.failing) == set(PLC)
    assert not any(map(plant.good, PLC))
    assert plant.source.reconnects == sessions

    gateway.dead = False
    wait_for(lambda: all(map(plant.good, PLC)), 10)
    assert gateway.ages == {500}


def test_a_communication_fault_is_left_to_the_tags_but_a_suspended_server_is_refused(dcs, listen, caplog):
    dcs.start({"Ash": 10.9})
    dcs.health(state="CommunicationFault")
    listen(dcs.url, ["Ash"]).sees("Ash", 10.9)
    dcs.health(state="Suspended")
    said(caplog, "Suspended")


def test_a_server_out_of_service_is_never_read_and_a_degraded_one_gives_way(dcs, standby, listen, caplog):
    dcs.start({"Ash": 8.0})
    dcs.health(level=1)
    standby.start({"Ash": 11.4})
    plant = listen(dcs.url, ["Ash"], standby=standby.url)
    plant.sees("Ash", 11.4)
    assert "ServiceLevel is 1" in warnings(caplog)[0]

    dcs.set(name="Ash", value=10.9)
    dcs.health(level=255)
    standby.health(level=100)
    wait_for(lambda: 10.9 in plant.good("Ash"), 10)
    assert plant.good("Ash") == {11.4, 10.9}


def test_namespace_1_is_each_servers_own_and_check_does_not_advise_its_uri(dcs, standby, listen, tmp_path):
    def start(server, uri, value):
        server.start({"Ash": value}, own=True, options={"serverInfo": {"applicationUri": uri}})

    def advice(node):
        settings = ClientSettings(url=dcs.url, standby=standby.url, security="none")
        tags, judge = {"Ash": SourceTag(node)}, lambda name, value: Finding("ok", name, "")
        findings = asyncio.run(check_source(settings, tags, judge, Certificates(tmp_path)))
        return [finding.message for finding in findings if finding.verdict != "ok"]

    start(dcs, "urn:a", 10.9)
    start(standby, "urn:b", 11.4)
    assert advice("ns=1;s=Ash") == []
    assert 'write node = "ns=1;s=Ash"' in advice("nsu=urn:a;s=Ash")[0]

    plant = listen(dcs.url, {"Ash": SourceTag("ns=1;s=Ash")})
    plant.sees("Ash", 10.9)
    dcs.stop()
    start(dcs, "urn:renamed", 10.5)
    plant.sees("Ash", 10.5)


@pytest.mark.parametrize(
    ("status", "words"),
    [
        ({"status": "GoodLocalOverride"}, "forced"),
        ({"bits": "InfoTypeDataValue | LimitHigh"}, "high limit"),
    ],
)
def test_a_forced_or_limited_value_serves_as_an_input_and_not_as_a_target(dcs, listen, status, words):
    dcs.start({"Ash": 10.9})
    node = plant_node("Ash")
    plant = listen(dcs.url, {"input": SourceTag(node), "target": SourceTag(node, target=True)})
    plant.sees("target", 10.9)
    dcs.set(name="Ash", value=20.0, **status)
    plant.sees("input", 20.0)
    plant.sees("target", 20.0, good=False)
    assert plant.good("target") == {10.9}
    assert words in plant.source.failing["target"]


def test_a_status_with_info_bits_is_logged_by_its_name(dcs, listen, caplog):
    dcs.start({"Ash": 10.9})
    dcs.set(name="Ash", value=4.0, status="UncertainSensorNotAccurate", bits="InfoTypeDataValue | LimitLow")
    listen(dcs.url, ["Ash"])
    said(caplog, "UncertainSensorNotAccurate")


@pytest.mark.parametrize(
    ("clock", "slow", "ago"), [("receive", 1, 60), ("source", 1, 61), ("source", 480, 60)]
)
def test_history_is_timed_as_live_values_are(dcs, listen, clock, slow, ago):
    dcs.start({"Ash": {"value": 10.9, "history": [[HOUR, 10.1, "Good", slow * MINUTE]]}})
    plant = listen(dcs.url, ["Ash"], time=clock)
    time, *_ = wait_for(lambda: plant.history.get("Ash"))[0]
    assert time == pytest.approx(wall_clock() - ago * MINUTE, abs=25_000)


def test_a_reading_stored_while_the_clock_was_ahead_does_not_stop_backfill(dcs, listen):
    dcs.start({"Ash": {"value": 10.9, "history": [[HOUR, 10.1]]}})
    plant = listen(dcs.url, ["Ash"], stored=lambda tag: wall_clock() + 400 * DAY)
    assert wait_for(lambda: plant.history.get("Ash"), 20)[0][1] == 10.1
