"""Write-back to node-opcua, whose tags here refuse any write that carries a timestamp."""

import pytest

from softgauge_connectors.opcua.certificates import Certificates
from softgauge_connectors.opcua.settings import WriteSettings
from softgauge_connectors.opcua.write import WriteBack
from softgauge_connectors.times import wall_clock
from tests.peers.node import Dcs, plant_node
from tests.peers.running import record, running, warnings
from tests.support import wait_for

pytestmark = pytest.mark.full

TAGS = {
    "Enable": {"type": "Boolean", "value": True},
    "Value": {"type": "Float", "value": 0, "writable": True},
    "Advice": {"type": "Int16", "value": 1440, "writable": True},
    "Quality": {"type": "Int16", "value": 0, "writable": True},
    "Heartbeat": {"type": "UInt16", "value": 0, "writable": True},
}
SENSOR = {
    **{field: plant_node(field.title()) for field in ("enable", "quality", "heartbeat")},
    "value": {"node": plant_node("Value"), "limits": [4, 12], "max_step": 1},
    "advice": {"node": plant_node("Advice"), "limits": [1.36, 1.54], "max_step": 0.01, "scale": 0.001},
}


class Writer:
    def __init__(self, dcs, stack, folder, now=wall_clock, **settings):
        self.dcs, self.audit = dcs, []
        settings = WriteSettings(url=dcs.url, security="none", sensors={"ash": SENSOR}, **settings)
        self.output = WriteBack(
            "dcs", settings, Certificates(folder), now, lambda _, what: self.audit.append(what)
        )
        self._on_loop = stack.enter_context(running(self.output))

    def publish(self, published):
        self._on_loop(self.output.publish, published)

    def writes(self, published, count):
        """Publish, wait for that many writes, and give what the server got."""
        before, audited = len(self.dcs.writes()), len(self.audit)
        self.publish(published)
        wait_for(lambda: len(self.audit) >= audited + count)
        return [tuple(write) for write in self.dcs.writes()[before:]]


@pytest.fixture
def writer(dcs, stack, tmp_path):
    return lambda **settings: Writer(dcs, stack, tmp_path, **settings)


def test_numbers_go_first_in_their_own_types_and_the_heartbeat_last(dcs, writer):
    dcs.start(TAGS)
    link = writer()
    link.publish(record(sensor="underflow"))
    written = link.writes(record(10.75, heartbeat=32768 + 7), 4)
    assert written == [("Value", 10.75), ("Advice", 1450), ("Quality", 2), ("Heartbeat", 7)]
    assert [(entry["node"], entry["value"], entry["result"]) for entry in link.audit] == [
        (plant_node(name), value, "written") for name, value in written
    ]


def test_a_number_that_was_limited_or_left_out_is_not_called_good(dcs, writer):
    dcs.start(TAGS | {"Value": TAGS["Value"] | {"value": 10.5}})
    link = writer()
    assert link.writes(record(15), 4) == [("Quality", 1), ("Value", 11.5), ("Advice", 1450), ("Heartbeat", 1)]
    assert link.writes(record(15), 4)[:2] == [("Quality", 1), ("Value", 12)]
    assert link.writes(record(12, advice=1.3), 4)[:3] == [("Quality", 1), ("Value", 12), ("Advice", 1440)]
    assert link.writes(record(12, advice=None), 3) == [("Quality", 1), ("Value", 12), ("Heartbeat", 1)]


def test_a_bad_or_expired_forecast_lowers_the_quality_and_stops_the_heartbeat(dcs, writer):
    dcs.start(TAGS)
    link = writer()
    for unusable in (record(quality="bad"), record(expires_at=wall_clock() - 1)):
        assert len(link.writes(record(), 4)) == 4
        assert link.writes(unusable, 1) == [("Quality", 0)]


def test_a_forecast_that_expires_midway_gets_no_heartbeat(dcs, writer):
    dcs.start(TAGS | {"Quality": TAGS["Quality"] | {"value": 2}})
    published = record(10.75)
    link = writer(now=lambda: published.expires_at if link.audit else published.issued_at)
    assert link.writes(published, 2) == [("Value", 10.75), ("Quality", 0)]


def test_nothing_is_written_unless_the_enable_tag_is_true_and_good(dcs, writer, caplog):
    caplog.set_level("INFO")
    dcs.start(TAGS | {"Enable": {"type": "Boolean", "value": False}})
    link = writer()
    link.publish(record(11))
    wait_for(lambda: "turned write-back off" in caplog.text)

    dcs.set(name="Enable", value=True, status="UncertainLastUsableValue")
    link.publish(record(11))
    wait_for(lambda: warnings(caplog))

    dcs.set(name="Enable", value=True)
    link.writes(record(10.75), 4)
    assert [value for name, value in dcs.writes() if name == "Value"] == [10.75]


def test_a_dry_run_is_audited_and_sends_nothing(dcs, writer):
    dcs.start(TAGS)
    link = writer(dry_run=True)
    assert link.writes(record(), 4) == []
    assert {entry["result"] for entry in link.audit} == {"dry run"}


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ({"ignores": True}, "does not read back"),
        ({"writable": False}, "read-only"),
        ({"value": 30}, "outside"),
    ],
)
def test_a_value_that_does_not_arrive_leaves_the_quality_bad(dcs, writer, caplog, fault, words):
    dcs.start(TAGS | {"Value": TAGS["Value"] | fault, "Quality": TAGS["Quality"] | {"value": 2}})
    writer().publish(record())
    assert words in wait_for(lambda: warnings(caplog))[0]
    assert [write for write in dcs.writes() if write[0] != "Value"] == [["Quality", 0]]


def test_a_forecast_that_ran_out_during_an_outage_is_not_sent_late(dcs, writer):
    link = writer()
    link.publish(stale := record(11, expires_at=wall_clock() + 100))
    wait_for(lambda: wall_clock() > stale.expires_at)
    dcs.start(TAGS | {"Quality": TAGS["Quality"] | {"value": 2}}, decoy=1.0)
    wait_for(lambda: link.audit)
    assert dcs.writes() == [["Quality", 0]]
    assert link.writes(record(10.75), 4)[0] == ("Value", 10.75)


def test_a_float_that_a_gateway_rounds_to_counts_reads_back_and_may_stand_at_its_limit(dcs, writer, caplog):
    dcs.start(TAGS | {"Value": TAGS["Value"] | {"count": 100 / 27648}})
    link = writer()
    for value in (4, 4.321):
        assert link.writes(record(value), 4)[2] == ("Quality", 2)
    assert not warnings(caplog)


def test_refused_writes_show_as_a_fault_until_they_are_taken(dcs, writer):
    dcs.start(TAGS | {"Value": TAGS["Value"] | {"writable": False}})
    link = writer()
    link.publish(record())
    assert "read-only" in wait_for(lambda: link.output.failing.get("ash"))
    assert not link.output.connected

    dcs.remove(name="Value")
    dcs.add(name="Value", **TAGS["Value"])
    link.publish(record())
    wait_for(lambda: link.output.connected and not link.output.failing)


@pytest.mark.parametrize("fault", ["refuses", "out of service"])
def test_write_back_leaves_a_server_that_refuses_or_is_out_of_service(dcs, stack, writer, pki, fault):
    standby = stack.enter_context(Dcs(dcs.node, pki))
    standby.start(TAGS)
    dcs.start(TAGS | {"Value": TAGS["Value"] | {"writable": fault != "refuses"}})
    link = writer(standby=standby.url)
    wait_for(lambda: link.output.connected)
    dcs.health(level=255 if fault == "refuses" else 1)
    wait_for(lambda: link.publish(record()) or ["Quality", 2] in standby.writes(), 10)
