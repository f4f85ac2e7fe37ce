"""The source against node-opcua, as tags come, go and misbehave."""

import math

import pytest

from softgauge_connectors.opcua.tags import SourceTag
from softgauge_connectors.times import wall_clock
from tests.peers.node import Dcs, Node, plant_node
from tests.peers.running import warnings
from tests.support import wait_for

pytestmark = pytest.mark.full

HOUR = 3_600_000


def test_a_tag_that_appears_late_or_is_removed_is_bad_only_while_it_is_missing(dcs, listen, caplog):
    dcs.start({"Ash": 10.9})
    plant = listen(dcs.url, ["Ash", "Density"])
    plant.sees("Density", good=False)
    assert list(plant.source.failing) == ["Density"]

    dcs.add(name="Density", value=1.45)
    plant.sees("Density", 1.45)
    assert not plant.source.failing

    dcs.remove(name="Ash")
    plant.sees("Ash", good=False)
    start = len(plant.readings)
    for _ in range(3):
        plant.sees("Density", 1.45)
    assert not any(reading.good for reading in plant.of("Ash", start))

    dcs.add(name="Ash", value=11.4)
    plant.sees("Ash", 11.4)
    assert plant.source.reconnects == 0
    assert [line.split(": ")[1] for line in warnings(caplog)] == ["Density", "Ash"]
    assert "softgauge browse" in warnings(caplog)[0]


def test_twenty_tags_are_subscribed_to_on_a_server_that_takes_five_at_a_time(dcs, listen):
    tags = {f"T{number}": float(number) for number in range(20)}
    dcs.start(tags, limit=5)
    plant = listen(dcs.url, list(tags), period=2000)
    wait_for(lambda: len(plant.readings) >= 20)

    def two_changes_in_a_row(tag):
        """A row's one read cannot show two."""
        rows = [-(-reading.time // 2000) for reading in plant.of(tag)[2:]]
        return len(rows) > len(set(rows))

    for name, value in tags.items():
        dcs.wander(name=name, value=value)
    wait_for(lambda: all(map(two_changes_in_a_row, tags)))
    assert all(reading.good and abs(reading.value - tags[reading.tag]) < 0.3 for reading in plant.readings)


@pytest.mark.parametrize("limit", ["maxMonitoredItems", "maxSubscriptions"])
def test_tags_that_the_server_has_no_room_to_watch_are_still_read(dcs, listen, caplog, limit):
    dcs.start({"Ash": 10.9, "Density": 1.45}, capabilities={limit: 1})
    listen(dcs.url, ["Ash"]).sees("Ash", 10.9)
    plant = listen(dcs.url, ["Ash", "Density"])
    assert "poll" in wait_for(lambda: warnings(caplog))[0]
    dcs.set(name="Density", value=1.5)
    plant.sees("Density", 1.5)
    assert plant.source.reconnects == 0


@pytest.mark.parametrize("settings", [{}, {"poll": True}, {"time": "source"}], ids=str)
def test_a_setpoint_that_never_changes_has_one_current_reading_in_each_row(dcs, listen, settings):
    dcs.start({"Setpoint": 1.45})
    dcs.set(name="Setpoint", value=1.45, ago=24 * HOUR)
    started = wall_clock()
    plant = listen(dcs.url, ["Setpoint"], period=1000, **settings)
    wait_for(lambda: len(plant.readings) >= 4)

    rows = [-(-reading.time // 1000) for reading in plant.readings[:4]]
    assert len(set(rows)) == 4
    assert rows[-1] - rows[0] <= 4  # on a loaded machine one read may be answered after its row
    assert all(reading.good and started <= reading.time <= wall_clock() for reading in plant.readings)


def test_bad_and_uncertain_statuses_are_never_good_and_each_is_logged_once(dcs, listen, caplog):
    dcs.start({"Ash": 10.9})
    plant = listen(dcs.url, ["Ash"])
    for status in ("BadSensorFailure", "UncertainLastUsableValue"):
        dcs.set(name="Ash", value=8.0, status=status)
        wait_for(lambda status=status: status in plant.source.failing.get("Ash", ""))
        plant.sees("Ash", good=False)
        plant.sees("Ash", good=False)
    dcs.set(name="Ash", value=11.4)
    plant.sees("Ash", 11.4)
    assert plant.good("Ash") <= {10.9, 11.4}
    assert len(warnings(caplog)) == 2


def test_integers_booleans_and_floats_are_scaled_and_text_is_bad(dcs, listen):
    types = {"Int16": 2764, "Boolean": True, "Float": 0.5, "String": "12"}
    dcs.start({name: {"type": name, "value": value} for name, value in types.items()})
    plant = listen(dcs.url, {name: SourceTag(plant_node(name), scale=2, offset=-1) for name in types})
    wait_for(lambda: len(plant.readings) >= 4)

    assert [plant.good(name) for name in types] == [{5527}, {1}, {0}, set()]
    assert math.isnan(plant.of("String")[0].value)
    assert "its value is a String" in plant.source.failing["String"]


def test_source_time_stamps_a_change_with_when_it_was_measured(dcs, listen):
    dcs.start({"Ash": 10.9})
    plant = listen(dcs.url, ["Ash"], time="source")
    plant.sees("Ash", 10.9)
    before = wall_clock()
    dcs.set(name="Ash", value=11.4, ago=30_000)
    after = wall_clock()
    plant.sees("Ash", 11.4)
    first = next(reading for reading in plant.readings if reading.value == 11.4)
    assert before - 30_001 <= first.time <= after - 29_999


def test_a_server_clock_an_hour_ahead_moves_no_reading(listen, stack, pki):
    dcs = stack.enter_context(Dcs(stack.enter_context(Node(clock_ahead=HOUR)), pki))
    started = wall_clock()
    dcs.start({"Ash": {"value": 10.9, "history": [[600_000, 10.1]]}})
    ready = wall_clock()
    plants = [listen(dcs.url, ["Ash"], time=time) for time in ("receive", "server", "source")]
    wait_for(lambda: all(plant.readings and plant.history for plant in plants))
    dcs.set(name="Ash", value=11.4)

    for plant in plants:
        plant.sees("Ash", 11.4)
        assert plant.source.skew == pytest.approx(3600, abs=2)
        assert all(
            reading.good and ready - 2000 <= reading.time <= wall_clock() for reading in plant.readings
        )
        assert started - 602_000 < plant.history["Ash"][0][0] < ready - 598_000


@pytest.mark.parametrize("paging", ["proper", "cut", "stuck"])
def test_history_in_small_pages_is_fetched_whole_with_its_statuses(dcs, listen, paging):
    minutes = range(500, 0, -1)
    ash = [[60_000 * ago, ago / 10, "BadSensorFailure" if ago == 77 else "Good"] for ago in minutes]
    dcs.start(
        {
            "Ash": {"value": 10.9, "history": ash, "page": 7, "paging": paging},
            "Pump": {"value": True, "type": "Boolean", "history": [[60_000 * 500, True]]},
            "Density": 1.45,
        }
    )
    plant = listen(dcs.url, ["Ash", "Pump", "Density"], period=60_000)
    wait_for(lambda: len(plant.history.get("Ash", ())) >= 500)

    assert [(value, good) for _, value, good in plant.history["Ash"] if good] == [
        (ago / 10, True) for ago in minutes if ago != 77
    ]
    assert len(plant.history["Ash"]) == 500
    assert len(plant.history["Pump"]) >= 499
    assert "Density" not in plant.history


def test_history_is_fetched_only_from_the_newest_stored_reading(dcs, listen):
    dcs.start({"Ash": {"value": 10.9, "history": [[HOUR * ago, ago] for ago in (30, 20, 10, 1)]}})
    newest = wall_clock() - 15 * HOUR
    plant = listen(dcs.url, ["Ash"], stored=lambda tag: newest)
    wait_for(lambda: len(plant.history.get("Ash", ())) >= 2)
    assert [value for _, value, _ in plant.history["Ash"]] == [10, 1]
