"""The Sparkplug output on Mosquitto and aedes, read with Eclipse Tahu's codec."""

import time
from contextlib import ExitStack
from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st

from softgauge_connectors.mqtt.settings import SparkplugSettings
from softgauge_connectors.sparkplug.output import SparkplugOutput
from softgauge_connectors.sparkplug.payload import REBIRTH, asks_for_rebirth
from softgauge_connectors.times import wall_clock
from tests.peers.broker import Aedes, Broker
from tests.peers.host import sparkplug_host
from tests.peers.running import record, running, warnings
from tests.peers.wire import Wire
from tests.support import wait_for


@pytest.fixture(params=[Broker, Aedes])
def broker(request, stack, tmp_path):
    return stack.enter_context(request.param(tmp_path))


@pytest.fixture
def host(stack, broker):
    return stack.enter_context(sparkplug_host(broker))


def start(stack, url, units=None):
    output = SparkplugOutput(
        "scada", SparkplugSettings(url=url), units or {"ash": "%", "gangue": ""}, wall_clock
    )
    return output, partial(stack.enter_context(running(output)), output.publish)


def after(host, publish, published):
    count = len(host.heard("DDATA"))
    publish(published)
    return wait_for(lambda: host.heard("DDATA")[count:])[0]


@pytest.mark.full
def test_a_host_finds_the_sensors_and_gets_a_number_only_while_it_is_good(stack, broker, host):
    _, publish = start(stack, broker.url)
    node, ash, gangue = wait_for(lambda: len(host.heard()) == 3 and host.heard())
    assert (node.kind, node.values) == ("NBIRTH", {"bdSeq": node.values["bdSeq"], REBIRTH: False})
    assert (node.metrics["bdSeq"]["type"], ash.device, gangue.device) == ("Int64", "ash", "gangue")
    assert ash.metrics["Value"]["properties"]["engUnit"]["value"] == "%"
    assert set(ash.values.values()) == {None}

    data = after(host, publish, good := record(10.75, trend="falling"))
    assert data.values == {
        "Value": 10.75,
        "Lower": 10.5,
        "Upper": 11,
        "Trend": "falling",
        "TrendCode": -1,
        "Advice": 1.45,
        "Quality": "good",
        "QualityCode": 2,
        "ReasonCode": 0,
        "TargetTime": good.target_time,
        "ExpiresAt": good.expires_at,
        "DataAge": 3,
        "Skill": None,
        "ModelVersion": 12,
        "Heartbeat": 1,
        "UncertainValue": None,
    }
    assert {name: metric["type"] for name, metric in data.metrics.items()} == {
        name: metric["type"] for name, metric in ash.metrics.items()
    }
    assert data.metrics["Value"]["properties"] == {"Quality": {"type": "Int32", "value": 192}}

    for published, code, doubted in (
        (record(11, "uncertain"), 1, 11),
        (record(quality="bad"), 0, None),
        (record(expires_at=wall_clock()), 0, None),
    ):
        data = after(host, publish, published)
        shown = [data.values[name] for name in ("Value", "Advice", "QualityCode", "UncertainValue")]
        assert shown == [None, None, code, doubted]
        assert data.metrics["Value"]["properties"]["Quality"]["value"] == 0
    assert [(each.seq, each.flags) for each in host.heard()] == [(seq, (0, 0)) for seq in range(7)]


@pytest.mark.full
def test_the_sequence_wraps_and_only_a_rebirth_is_obeyed(stack, broker, host):
    host.command(REBIRTH, True, "--retain")
    _, publish = start(stack, broker.url, {f"s{number}": "%" for number in range(257)})
    wait_for(lambda: len(host.heard()) == 258)
    host.command(REBIRTH, False)
    host.command("Node Control/Reboot", True)
    host.send(b"\xff not protobuf")
    after(host, publish, record(11, sensor="s0"))
    assert [each.seq for each in host.heard()] == [*range(256), 0, 1, 2]

    host.command(REBIRTH, True)
    wait_for(lambda: len(host.heard()) == 259 + 258)
    node, first, *_ = host.heard()[259:]
    assert (node.kind, node.seq, node.values) == ("NBIRTH", 0, host.heard()[0].values)
    assert (first.kind, first.values["Value"]) == ("DBIRTH", 11)


@pytest.mark.full
def test_each_death_matches_its_birth_through_a_broken_link_and_a_reload(stack, broker, host):
    on_wire = stack.enter_context(running(wire := Wire(broker.port)))
    url = f"mqtt://127.0.0.1:{wire.port}"
    with ExitStack() as service:
        start(service, url)
        wait_for(lambda: len(host.heard("DBIRTH")) == 2)
        on_wire(wire.cut)
        wait_for(lambda: len(host.heard("DBIRTH")) == 4, 10)
    start(stack, url, {"added": "%"})
    wait_for(lambda: host.heard("DBIRTH", "added"))

    lives = [(each.kind, each.values["bdSeq"]) for each in host.heard() if not each.device]
    assert list(dict.fromkeys(lives)) == [
        ("NBIRTH", 0),
        ("NDEATH", 0),
        ("NBIRTH", 1),
        ("NDEATH", 1),
        ("NBIRTH", 2),
    ]
    assert {(each.seq, each.flags) for each in host.heard("NDEATH")} == {(None, (1, 0))}


@pytest.mark.full
def test_a_broker_that_is_down_frozen_or_restarted_gets_births_and_no_stale_number(stack, broker, caplog):
    broker.stop()
    output, publish = start(stack, broker.url)
    wait_for(lambda: warnings(caplog))
    broker.start()
    wait_for(lambda: output.connected, 10)

    broker.stop()
    publish(record(expires_at=wall_clock() + 500))
    publish(record(4.5, sensor="gangue"))
    broker.start()
    broker.process.suspend()
    time.sleep(3)
    broker.process.resume()
    wait_for(lambda: output.connected, 10)
    host = stack.enter_context(sparkplug_host(broker))
    host.command(REBIRTH, True)
    wait_for(lambda: host.heard("DBIRTH", "gangue"))
    assert {each.device: each.values["Value"] for each in host.heard("DBIRTH")} == {
        "ash": None,
        "gangue": 4.5,
    }


@pytest.mark.full
def test_a_broker_that_freezes_in_mid_session_ends_on_the_newest_forecast(stack, broker, host):
    _, publish = start(stack, broker.url)
    after(host, publish, record())
    broker.process.suspend()
    for count in range(2000):
        publish(record(count))
    publish(record(quality="bad"))
    time.sleep(2)
    broker.process.resume()
    wait_for(lambda: host.heard(device="ash")[-1].values["Quality"] == "bad", 10)


@pytest.mark.full
def test_a_birth_over_the_brokers_packet_size_is_reported_and_leaves_no_gap(stack, tmp_path):
    broker = stack.enter_context(Broker(tmp_path, "allow_anonymous true", "max_packet_size 3000"))
    host = stack.enter_context(sparkplug_host(broker))
    output, publish = start(stack, broker.url, {"long": "x" * 1000, "ash": "%"})
    publish(record(sensor="long"))
    after(host, publish, record())
    assert [(each.seq, each.device) for each in host.heard()] == [(0, None), (1, "ash"), (2, "ash")]
    assert list(output.failing) == ["long"]


@given(st.binary())
def test_random_bytes_are_no_command(command):
    assert not asks_for_rebirth(command)
