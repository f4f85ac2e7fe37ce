"""The source against node-opcua, as the server and the network fail."""

import logging
import time

import pytest

from softgauge_connectors.opcua.tags import SourceTag
from softgauge_connectors.times import wall_clock
from tests.peers.node import Dcs, Node, plant_node
from tests.peers.running import running, warnings
from tests.peers.wire import Wire
from tests.support import wait_for

pytestmark = pytest.mark.full


def test_a_server_that_is_down_at_the_start_is_logged_once_and_found_later(dcs, listen, caplog):
    plant = listen(dcs.url, ["Ash"])
    wait_for(lambda: warnings(caplog))
    time.sleep(1)  # several more attempts
    assert not plant.source.connected
    assert not plant.readings

    dcs.start({"Ash": 10.9})
    plant.sees("Ash", 10.9)
    assert warnings(caplog) == [
        f"source dcs: {dcs.url}: nothing is listening there; "
        "start the server, or check the address and the port"
    ]


def test_a_killed_server_is_not_vouched_for_and_is_read_after_its_restart(dcs, listen, pki, caplog):
    with Node() as doomed:
        doomed.start(port=dcs.port, folder=pki, tags={"Ash": {"value": 10.9}})
        plant = listen(dcs.url, ["Ash"])
        plant.sees("Ash", 10.9)
    wait_for(lambda: not plant.source.connected)
    count = len(plant.readings)

    dcs.start({"Ash": 11.4})
    plant.sees("Ash", 11.4)
    assert {reading.value for reading in plant.readings[count:]} == {11.4}
    assert plant.source.reconnects == 1
    assert len(warnings(caplog)) == 1


@pytest.mark.parametrize("seconds", [1.5, 5])
def test_nothing_is_vouched_for_while_the_server_is_frozen(dcs, listen, seconds):
    dcs.start({"Ash": 10.9})
    plant = listen(dcs.url, ["Ash"], period=4000 if seconds > 3 else 200)
    plant.sees("Ash", 10.9)

    dcs.node.process.suspend()
    try:
        frozen = wall_clock()
        time.sleep(seconds)
        thawed = wall_clock()
    finally:
        dcs.node.process.resume()

    dcs.set(name="Ash", value=11.4)
    plant.sees("Ash", 11.4)
    assert not [reading for reading in plant.readings if frozen + 700 < reading.time < thawed]


def test_a_connection_that_falls_silent_is_replaced_and_its_session_closed(dcs, listen, stack, caplog):
    dcs.start({"Ash": 10.9})
    wire = Wire(dcs.port)
    on_wire = stack.enter_context(running(wire))
    plant = listen(wire.url, ["Ash"])
    plant.sees("Ash", 10.9)
    caplog.clear()

    on_wire(wire.silence)
    silenced = wall_clock()
    dcs.set(name="Ash", value=11.4)
    wait_for(lambda: plant.source.reconnects)
    plant.sees("Ash", 11.4)

    assert not [
        reading for reading in plant.readings if reading.time > silenced + 700 and reading.value == 10.9
    ]
    assert dcs.sessions() == 1
    assert len(warnings(caplog)) == 1
    assert "no answer in time" in warnings(caplog)[0]


def test_a_subscription_that_stalls_is_covered_by_reads_and_then_made_anew(dcs, listen, caplog):
    dcs.start({"Ash": 10.9})
    plant = listen(dcs.url, ["Ash"])
    plant.sees("Ash", 10.9)
    plant.sees("Ash", 10.9)

    dcs.stallSubscriptions()
    dcs.set(name="Ash", value=11.4)
    plant.sees("Ash", 11.4)
    assert plant.source.reconnects == 0

    wait_for(lambda: plant.source.reconnects)
    assert "set poll = true" in warnings(caplog)[0]


def test_a_moved_namespace_never_gives_the_decoy_at_the_old_index(dcs, listen):
    dcs.start({"Ash": 10.9})
    plant = listen(dcs.url, {"by uri": SourceTag(plant_node("Ash")), "by index": SourceTag("ns=2;s=Ash")})
    plant.sees("by index", 10.9)

    dcs.stop()
    dcs.start({"Ash": 11.4}, decoy=99.0)
    plant.sees("by uri", 11.4)
    plant.sees("by index", 11.4)
    assert plant.good("by uri") == plant.good("by index") == {10.9, 11.4}

    restarted = listen(dcs.url, {"old index": SourceTag("ns=2;s=Ash"), "new index": SourceTag("ns=3;s=Ash")})
    restarted.sees("new index")
    assert restarted.good("old index") == restarted.good("new index") == {11.4}


def test_a_hundred_broken_connections_leave_one_session_and_a_short_log(dcs, listen, stack, caplog):
    caplog.set_level(logging.INFO, "softgauge_connectors")
    dcs.start({"Ash": 10.9})
    wire = Wire(dcs.port)
    on_wire = stack.enter_context(running(wire))
    plant = listen(wire.url, ["Ash"], period=40)
    plant.sees("Ash", 10.9)
    caplog.clear()

    for count in range(1, 101):
        on_wire(wire.cut)
        wait_for(lambda count=count: plant.source.reconnects >= count and plant.source.connected)
    plant.sees("Ash", 10.9)

    assert dcs.sessions() == 1
    assert len(caplog.records) <= 4


def test_the_standby_takes_over_from_a_stopped_server_and_from_one_with_no_good_tag(dcs, listen, stack, pki):
    dcs.start({"Ash": 10.9})
    standby = stack.enter_context(Dcs(dcs.node, pki))
    standby.start({"Ash": 11.4})
    plant = listen(dcs.url, ["Ash"], standby=standby.url)
    plant.sees("Ash", 10.9)

    dcs.set(name="Ash", value=8.0, status="BadCommunicationError")
    plant.sees("Ash", 11.4)

    dcs.set(name="Ash", value=10.5)
    standby.stop()
    plant.sees("Ash", 10.5)
    assert plant.good("Ash") == {10.9, 11.4, 10.5}
