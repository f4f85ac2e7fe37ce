"""Our server, as node-opcua's client sees it."""

from urllib.parse import urlsplit

import pytest

from softgauge_connectors.fields import FIELDS
from softgauge_connectors.opcua.certificates import Certificates
from softgauge_connectors.opcua.server import OpcUaServer
from softgauge_connectors.opcua.settings import ServerSettings
from tests.peers.certificates import chain, loose
from tests.peers.node import PeerError
from tests.peers.running import record, running, warnings
from tests.peers.wire import Wire
from tests.support import free_port, wait_for

pytestmark = pytest.mark.full


@pytest.fixture
def serve(node, stack, tmp_path):
    def start(**settings):
        url = f"opc.tcp://127.0.0.1:{free_port()}"
        units = {"ash": "%", "gangue": ""}
        server = OpcUaServer("scada", ServerSettings(url=url, **settings), units, Certificates(tmp_path))
        on_loop = stack.enter_context(running(server))
        stack.callback(node.disconnect)
        wait_for(lambda: server.connected)
        return url, lambda each: on_loop(server.publish, each)

    return start


def shown(node, sensor="ash"):
    samples = node.read(names=[f"{sensor}.{field.name}" for field in FIELDS])
    return {name.partition(".")[2]: sample for name, sample in samples.items()}


def test_scada_browses_reads_and_subscribes_and_sees_each_quality_as_a_status(node, serve, pki):
    url, publish = serve(security="none")
    node.connect(url=url, folder=pki)
    assert {"ash", "gangue"} <= set(node.children())
    assert node.children(name="ash") == [field.name for field in FIELDS]
    assert node.read(names=["ash.Value.EngineeringUnits"]).popitem()[1]["value"]["displayName"]["text"] == "%"
    assert shown(node)["Value"]["status"] == "BadWaitingForInitialData"

    def after(published):
        publish(published)
        wait_for(lambda: shown(node, published.sensor)["Heartbeat"]["value"] == published.heartbeat)
        return shown(node, published.sensor)

    node.subscribe(name="ash.Value")
    fields = after(good := record(10.75))
    assert {name: sample["value"] for name, sample in fields.items()} == {
        "Value": 10.75,
        "Lower": 10.5,
        "Upper": 11,
        "Path": [10.5, 10.75],
        "Advice": 1.45,
        "Trend": "rising",
        "TrendCode": 1,
        "Quality": "good",
        "QualityCode": 2,
        "ReasonCode": 0,
        "TargetTime": good.target_time,
        "ExpiresAt": good.expires_at,
        "DataAge": 3,
        "Skill": None,
        "ModelVersion": 12,
        "Heartbeat": 1,
    }
    assert {sample["time"] for sample in fields.values()} == {good.issued_at}
    assert {name for name, sample in fields.items() if sample["status"] != "Good"} == {"Skill"}

    fields = after(record(10.75, "uncertain", advice=None, heartbeat=2))
    assert [fields[name]["status"] for name in ("Path", "Advice", "Quality")] == [
        "UncertainSubNormal",
        "BadNoData",
        "Good",
    ]

    fields = after(record(quality="bad", heartbeat=3))
    assert all(fields[field.name]["status"] == "BadNoData" for field in FIELDS if field.forecast)
    assert [fields[name]["value"] for name in ("Value", "Quality", "ReasonCode")] == [None, "bad", 2]

    after(record(11, heartbeat=4))
    wait_for(lambda: len(node.heard()) >= 4 and node.heard()[-1]["value"] == 11)
    assert [(sample["value"], sample["status"]) for sample in node.heard()[-4:]] == [
        (10.75, "Good"),
        (10.75, "UncertainSubNormal"),
        (None, "BadNoData"),
        (11, "Good"),
    ]
    assert after(record(sensor="gangue", path=(), trend=None))["Path"]["value"] == []


def test_scada_hears_a_bad_forecast_that_came_while_its_connection_was_broken(
    node, serve, stack, pki, caplog
):
    url, publish = serve(security="none")
    on_wire = stack.enter_context(running(wire := Wire(urlsplit(url).port)))
    stack.callback(node.disconnect)
    publish(record())
    node.connect(url=wire.url, folder=pki, retry=True)
    node.subscribe(name="ash.Value")
    wait_for(node.heard)

    on_wire(wire.cut)
    publish(record(quality="bad"))
    wait_for(lambda: node.heard()[-1]["status"] == "BadNoData")
    publish(record(11.4))
    wait_for(lambda: node.heard()[-1]["value"] == 11.4)
    assert not warnings(caplog)


def test_by_default_only_a_trusted_client_gets_in_and_not_even_admin_may_write(
    node, serve, pki, tmp_path, caplog, monkeypatch
):
    monkeypatch.setenv("SCADA_PASSWORD", "correct-horse")
    url, publish = serve(users={"admin": {"env": "SCADA_PASSWORD"}})
    publish(record())
    admin = {"url": url, "folder": pki, "secure": True, "user": "admin", "password": "correct-horse"}

    with pytest.raises(PeerError):
        node.connect(**admin | {"secure": False})
    for _ in range(2):
        with pytest.raises(PeerError, match="BadCertificateUntrusted"):
            node.connect(**admin)
    assert len(warnings(caplog)) == 1

    clients = Certificates(tmp_path).clients
    clients.add(*clients.waiting())
    for stranger in ({"password": "wrong"}, {"user": "Admin"}, {"user": None}):
        with pytest.raises(PeerError):
            node.connect(**admin | stranger)

    node.connect(**admin)
    with pytest.raises(PeerError, match="BadUserAccessDenied"):
        node.write(name="ash.Value", value=99)
    assert shown(node)["Value"]["value"] == 10.9


def test_a_deadband_holds_back_small_moves_and_never_a_change_of_status(node, serve, pki):
    url, publish = serve(security="none")
    publish(record(quality="bad"))
    node.connect(url=url, folder=pki)
    node.subscribe(name="ash.Value", deadband=0.5)
    forecasts = [(11, "good"), (11.1, "good"), (11.1, "uncertain"), (11.1, "good"), (0, "bad"), (11, "good")]
    for beat, forecast in enumerate([*forecasts, (12, "good")], 2):
        publish(record(*forecast, heartbeat=beat))
        wait_for(lambda beat=beat: shown(node)["Heartbeat"]["value"] == beat)
    wait_for(lambda: node.heard() and node.heard()[-1]["value"] == 12, 10)
    assert [(sample["value"], sample["status"]) for sample in node.heard()] == [
        (None, "BadNoData"),
        (11, "Good"),
        (11.1, "UncertainSubNormal"),
        (11.1, "Good"),
        (None, "BadNoData"),
        (11, "Good"),
        (12, "Good"),
    ]


def test_an_index_range_picks_steps_of_the_path_in_a_read_and_in_a_subscription(node, serve, pki):
    url, publish = serve(security="none")
    publish(record(path=(1.0, 2.0, 3.0, 4.0)))
    node.connect(url=url, folder=pki)
    assert node.read(names=["ash.Path"], indexRange="1:2")["ash.Path"]["value"] == [2, 3]
    assert node.read(names=["ash.Path"], indexRange="9")["ash.Path"]["status"] == "BadIndexRangeNoData"
    node.subscribe(name="ash.Path", indexRange="1:2", deadband=0.5)
    wait_for(node.heard)
    publish(record(path=(5.0, 2.0, 7.0, 8.0)))
    wait_for(lambda: len(node.heard()) == 2, 10)
    assert [sample["value"] for sample in node.heard()] == [[2, 3], [2, 7]]


@pytest.mark.parametrize("files", [chain, loose])
def test_a_client_with_a_chain_or_a_loose_certificate_can_be_trusted(node, serve, pki, tmp_path, files):
    url, publish = serve()
    publish(record())
    login = {"url": url, "folder": pki, "secure": True, "options": files(tmp_path / "theirs")}
    with pytest.raises(PeerError, match="BadCertificateUntrusted"):
        node.connect(**login)
    clients = Certificates(tmp_path).clients
    clients.add(*clients.waiting())
    node.connect(**login)
    assert shown(node)["Value"]["value"] == 10.9
