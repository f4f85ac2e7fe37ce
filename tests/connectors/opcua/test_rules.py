"""The parts that need no server: node ids, settings, certificates, rows and write limits."""

import os
import socket
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from asyncua import ua
from hypothesis import given
from hypothesis import strategies as st

from softgauge_connectors.errors import InputError
from softgauge_connectors.fault_log import FaultLog
from softgauge_connectors.opcua.backfill import hold
from softgauge_connectors.opcua.certificates import Certificates
from softgauge_connectors.opcua.feed import Feed
from softgauge_connectors.opcua.node_id import NodeName, format_node, parse_node
from softgauge_connectors.opcua.settings import ServerSettings, SourceSettings, WriteSettings, WrittenNumber
from softgauge_connectors.opcua.tags import SourceTag
from softgauge_connectors.opcua.write_rules import Refusal, Target
from softgauge_connectors.reading import Series

URL = "opc.tcp://127.0.0.1"
SENSOR = {"enable": "i=1", "quality": "i=2", "heartbeat": "i=3"}
NUMBER = {"node": "i=4", "limits": [4, 20], "max_step": 0.5}


@given(
    st.text(min_size=1),
    st.text(min_size=1) | st.integers(0, 2**32 - 1) | st.uuids() | st.binary(min_size=1),
)
def test_a_printed_node_id_reads_back_the_same(uri, identifier):
    assert parse_node(format_node(uri, identifier)) == NodeName(uri, identifier)


@pytest.mark.parametrize(
    "text", ["Belt502.Ash", "ns=2;Ash", "nsu=;s=Ash", "ns=2;i=-1", "ns=2;g=1", "ns=2;s="]
)
def test_a_wrong_node_id_is_refused_with_an_example(text):
    with pytest.raises(ValueError, match="nsu=urn:plant"):
        parse_node(text)


@pytest.mark.parametrize(
    ("kind", "table", "words"),
    [
        (SourceSettings, {"url": "http://host"}, "opc.tcp://host:4840"),
        (SourceSettings, {"url": "opc.tcp://host:port"}, "opc.tcp://host:4840"),
        (SourceSettings, {"user": "me"}, "together"),
        (SourceSettings, {"user": "me", "password": "hunter2"}, "keep secrets out"),
        (ServerSettings, {"security": "none", "users": {"me": {"env": "X"}}}, "in clear"),
        (WriteSettings, {"sensors": {"ash": SENSOR}}, "give value, advice or both"),
        (WriteSettings, {"sensors": {"ash": SENSOR | {"value": NUMBER | {"node": "i=1"}}}}, "listed twice"),
    ],
)
def test_unsafe_or_unclear_settings_are_refused(kind, table, words):
    with pytest.raises(ValueError, match=words):
        kind.model_validate({"url": URL} | table)


def test_our_certificate_is_made_once_with_a_private_key_whatever_the_host_is_called(tmp_path, monkeypatch):
    certificates = Certificates(tmp_path)
    first = certificates.identity()
    monkeypatch.setattr(socket, "gethostname", lambda: "another-container")
    assert Certificates(tmp_path).identity().certificate == first.certificate
    assert os.name == "nt" or certificates.key.stat().st_mode & 0o777 == 0o600

    other = Certificates(tmp_path / "other")
    assert other.identity().uri != first.uri
    other.key.replace(certificates.key)
    with pytest.raises(InputError, match="is not the key of"):
        certificates.identity()


def test_trusting_a_client_does_not_trust_it_as_a_server(tmp_path):
    certificates = Certificates(tmp_path)
    stranger = Certificates(tmp_path / "stranger").identity().certificate
    certificates.clients.add(stranger)
    certificates.clients.require(stranger)
    with pytest.raises(InputError, match="is not trusted"):
        certificates.servers.require(stranger)


def test_a_trusted_certificate_is_refused_once_it_has_expired(tmp_path, monkeypatch):
    monkeypatch.setattr("softgauge_connectors.opcua.self_signed._LIFETIME", timedelta(days=-1))
    certificates = Certificates(tmp_path)
    certificates.servers.add(old := certificates.identity().certificate)
    with pytest.raises(InputError, match="expired on"):
        certificates.servers.require(old)


def test_a_meter_that_updates_once_a_period_gives_each_row_its_own_value_only():
    feed = Feed({"ash": SourceTag("i=1")}, 60, "receive", FaultLog("dcs"))
    events = [
        (20, 1.0, False),
        (57, 1.0, True),
        (65, 1.0, False),
        (80, 2.0, False),
        (117, 2.0, True),
        (177, 2.0, True),
    ]
    readings = [
        r for now, value, vouch in events for r in feed.take([(0, ua.DataValue(value))], now, 0, vouch)
    ]
    assert [(reading.time, reading.value) for reading in readings] == [(20, 1), (80, 2), (177, 2)]


def test_a_source_time_in_the_future_is_cut_to_now_and_an_overtaken_notification_is_known():
    feed = Feed({"ash": SourceTag("i=1")}, 60, "source", FaultLog("dcs"))
    ahead = datetime(1970, 1, 1, 0, 1, tzinfo=UTC)
    feed.take([(0, ua.DataValue(1.0))], 10, 0, vouch=False)
    (reading,) = feed.take([(0, ua.DataValue(2.0, SourceTimestamp=ahead))], 20, 0, vouch=False)
    assert reading.time == 20
    assert feed.is_outdated(0, ua.DataValue(1.5, SourceTimestamp=ahead - timedelta(seconds=1)))


@pytest.mark.parametrize(
    ("stamp", "words"),
    [
        (datetime(1970, 1, 1, 1, tzinfo=UTC), "480 min behind"),
        (datetime(1601, 1, 1, tzinfo=UTC), "there is none"),
        (None, "there is none"),
    ],
)
def test_a_source_time_that_is_hours_slow_or_null_gives_way_to_ours_and_is_logged_once(stamp, words, caplog):
    feed, now = Feed({"ash": SourceTag("i=1")}, 60, "source", FaultLog("dcs")), 9 * 3_600_000
    for value in (1.0, 2.0, 3.0):
        (reading,) = feed.take([(0, ua.DataValue(value, SourceTimestamp=stamp))], now, 0, vouch=False)
        assert reading.time == now
    (line,) = caplog.messages
    assert "ash" in line
    assert words in line


@pytest.mark.parametrize("raw", [None, float("nan"), float("inf"), [1.0], "1"])
def test_a_good_status_does_not_make_a_number_of_what_is_none(raw):
    value, fault = SourceTag("i=1").convert(ua.DataValue(raw))
    assert np.isnan(value)
    assert fault


def test_history_is_held_only_through_recorded_rows_and_only_from_a_good_value():
    series = Series(np.array([15, 55, 75]), np.array([1.0, 2.0, 3.0]), np.array([True, False, True]))
    held = hold(series, np.array([1, 2, 3, 5, 7, 9]), 10)
    assert held.time.tolist() == [15, 30, 50, 55, 75, 90]
    assert held.value.tolist() == [1, 1, 1, 2, 3, 3]


@given(st.floats(-1e9, 1e9), st.integers(400, 2000), st.sampled_from(["Float", "Int16"]))
def test_a_write_stays_within_the_limits_and_one_step_and_says_when_it_was_cut(wanted, current, kind):
    target = Target("i=4", None, ua.VariantType[kind], current)
    variant, unchanged = target.number(wanted, WrittenNumber(**NUMBER, scale=0.01))
    assert 400 <= variant.Value <= 2000
    assert abs(variant.Value - current) <= 50
    assert not unchanged or abs(variant.Value / 100 - wanted) < 0.0051


@pytest.mark.parametrize(("kind", "scale"), [("Int16", 1), ("Int16", 0.0001), ("Boolean", 1)])
def test_a_tag_too_coarse_or_too_small_for_the_forecast_is_refused(kind, scale):
    with pytest.raises(Refusal, match="use a Float tag"):
        Target("i=4", None, ua.VariantType[kind], 0).number(10.9, WrittenNumber(**NUMBER, scale=scale))
