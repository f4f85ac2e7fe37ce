"""The Modbus source against libmodbus, as the device, its gateway and the network fail."""

import time

import pytest

from softgauge_connectors.errors import InputError
from softgauge_connectors.times import wall_clock
from tests.peers.meter import Meter, Poller
from tests.peers.running import running, warnings
from tests.support import wait_for

pytestmark = pytest.mark.full

ASH = {"address": 100, "type": "float32"}


@pytest.fixture
def meter(stack):
    meter = stack.enter_context(Meter())
    meter.put_float(100, 10.5)
    return meter


@pytest.fixture
def poll(meter, stack):
    def start(tags=None, down=False, **settings):
        if not down:
            meter.start()
        poller = Poller(meter.url, tags or {"ash": ASH}, **{"timeout": "1s", **settings})
        stack.enter_context(running(poller.source))
        return poller

    return start


def test_every_table_type_and_order_is_read(meter, poll):
    cases = {
        "int16": ({"type": "int16", "scale": 0.5, "offset": 1}, [0xFFFE], 0),
        "swapped": ({"order": "BADC"}, [0x3412], 0x1234),
        "int32": ({"type": "int32", "order": "CDAB"}, [0x7960, 0xFFFE], -100_000),
        "uint32": ({"type": "uint32", "table": "input"}, [0x8000, 1], 2**31 + 1),
        "int64": ({"type": "int64"}, [0xFFFF, 0xFFFF, 0xFFFE, 0x7960], -100_000),
        "uint64": ({"type": "uint64", "order": "CDAB"}, [4, 3, 2, 1], 0x1_0002_0003_0004),
        "float16": ({"type": "float16"}, [0x4940], 10.5),
        "ABCD": ({"type": "float32"}, [0x4128, 0x0102], 10.500246047973633),
        "CDAB": ({"type": "float32", "order": "CDAB"}, [0x0102, 0x4128], 10.500246047973633),
        "BADC": ({"type": "float32", "order": "BADC"}, [0x2841, 0x0201], 10.500246047973633),
        "DCBA": ({"type": "float32", "order": "DCBA"}, [0x0201, 0x2841], 10.500246047973633),
        "float64": (
            {"type": "float64", "order": "DCBA"},
            [0x182D, 0x4454, 0xFB21, 0x0940],
            3.141592653589793,
        ),
        "bit set": ({"bit": 9}, [0x0200], 1),
        "bit clear": ({"bit": 9}, [0xFDFF], 0),
        "coil on": ({"table": "coil"}, [1], 1),
        "coil off": ({"table": "coil"}, [0], 0),
        "discrete": ({"table": "discrete", "unit_id": 7}, [1], 1),
    }
    tags = {}
    for number, (name, (keys, words, _)) in enumerate(cases.items()):
        tags[name] = keys | {"address": 5 * number}
        meter.put(
            address=5 * number, words=words, table=keys.get("table", "holding"), unit=keys.get("unit_id", 1)
        )
    plant = poll(tags)
    wait_for(lambda: all(map(plant.of, tags)))
    assert {name: plant.good(name) for name in tags} == {name: {case[2]} for name, case in cases.items()}


def test_neighbours_share_a_request_and_no_float_is_split_between_two(meter, poll):
    tags = {f"t{at}": {"address": at, "type": "float32"} for at in (*range(0, 200, 2), 208, 300)}
    plant = poll(tags)
    plant.sees("t300")
    assert {tuple(request[2:]) for request in meter.requests()} == {(0, 124), (124, 86), (300, 2)}


def test_a_steady_value_has_one_reading_in_each_row(poll):
    plant = poll(period=500)
    wait_for(lambda: len(plant.readings) >= 4)
    rows = [-(-reading.time // 500) for reading in plant.readings[:4]]
    assert len(set(rows)) == 4
    assert rows[-1] - rows[0] <= 4


def test_a_device_that_is_down_at_the_start_and_then_killed_is_found_each_time(meter, poll, stack, caplog):
    plant = poll(down=True, period=60_000)
    (line,) = wait_for(lambda: warnings(caplog))
    assert line.startswith(f"source meter: ash: {meter.url}: nothing is listening")
    meter.start()
    plant.sees("ash", 10.5, within=10)

    plant = poll(down=True)
    plant.sees("ash", 10.5)
    meter.process.kill()
    wait_for(lambda: not plant.source.connected)
    count, again = len(plant.readings), stack.enter_context(Meter(meter.port))
    again.put_float(100, 11.5)
    again.start()
    plant.sees("ash", 11.5, within=10)
    assert {reading.value for reading in plant.readings[count:]} == {11.5}
    assert plant.source.reconnects == 1


def test_nothing_is_read_from_a_frozen_device(meter, poll):
    plant = poll()
    plant.sees("ash", 10.5)
    meter.process.suspend()
    frozen = wall_clock()
    time.sleep(3)
    thawed = wall_clock()
    meter.process.resume()
    plant.sees("ash", 10.5, within=10)
    assert not [reading for reading in plant.readings if frozen + 700 < reading.time < thawed]


def test_a_slow_device_is_read_while_it_keeps_within_the_timeout(meter, poll, caplog):
    meter.fail(delay=0.3)
    plant = poll(timeout="2s")
    for _ in range(3):
        plant.sees("ash", 10.5)
    assert not warnings(caplog)


@pytest.mark.parametrize("fault", [{"delay": 1.3}, {"keep": 11}, {"keep": 3}, {"fewer": 1}], ids=str)
def test_a_late_or_short_reply_never_becomes_a_value(meter, poll, fault):
    meter.put_float(300, 1.5)
    meter.put_float(100, 7.5, unit=2)
    plant = poll({"ash": ASH, "density": ASH | {"address": 300}, "other": ASH | {"unit_id": 2}})
    plant.sees("density", 1.5)
    meter.fail(**fault)
    wait_for(lambda: {"ash", "density"} <= set(plant.source.failing))
    count = len(plant.readings)
    time.sleep(2.5)
    assert not plant.of("ash", count)

    meter.fail()
    wait_for(lambda: not plant.source.failing, 10)
    assert [plant.good(tag) for tag in ("ash", "density", "other")] == [{10.5}, {1.5}, {7.5}]


def test_an_exception_for_one_register_costs_only_its_tag_and_gets_one_line(meter, poll, caplog):
    meter.put(address=102, words=[1, 2, 3])
    meter.fail(exception=2, address=103)
    plant = poll({"ash": ASH} | {f"r{at}": {"address": at} for at in (102, 103, 104)})
    for _ in range(3):
        plant.sees("r103", good=False)
    assert [plant.good(tag) for tag in ("ash", "r102", "r103", "r104")] == [{10.5}, {1}, set(), {3}]
    (line,) = warnings(caplog)
    assert "r103: holding register 103: unit 1 answers exception 2, illegal data address" in line

    meter.fail()
    plant.sees("r103", 2, within=10)


@pytest.mark.parametrize(
    ("fault", "words"), [({"silent": True}, "no whole reply"), ({"exception": 11}, "11")]
)
def test_a_dead_unit_behind_a_gateway_costs_only_its_own_tags(meter, poll, caplog, fault, words):
    meter.put_float(100, 7.5, unit=2)
    meter.fail(unit=2, **fault)
    plant = poll({"dead": ASH | {"unit_id": 2}, "ash": ASH}, period=400)
    plant.sees("ash", 10.5)
    count = len(plant.readings)
    time.sleep(4)
    assert len(plant.of("ash", count)) >= 8
    assert not plant.good("dead")
    (line,) = warnings(caplog)
    assert "dead: unit 2" in line
    assert words in line

    meter.fail(unit=2)
    plant.sees("dead", 7.5, within=10)


def test_twenty_units_come_back_together_with_their_gateway(meter, poll):
    tags = {f"u{unit}": ASH | {"unit_id": unit} for unit in range(1, 21)}
    for unit in range(1, 21):
        meter.put_float(100, unit, unit=unit)
    plant = poll(tags, down=True, period=60_000)
    wait_for(lambda: len(plant.source.failing) == 20)
    meter.start()
    wait_for(lambda: all(plant.good(f"u{unit}") == {unit} for unit in range(1, 21)), 10)


def test_a_status_register_vouches_for_its_tags(meter, poll):
    meter.put(address=10, words=[0x0100])
    status = {"address": 10, "mask": 0x00FF, "good": [0, 1], "tags": ["ash"]}
    plant = poll({"ash": ASH, "other": ASH}, status=status)
    plant.sees("ash", 10.5)
    meter.put(address=10, words=[0x0104])
    meter.put_float(100, 8.0)
    plant.sees("other", 8.0)
    plant.sees("ash", 8.0, good=False)
    assert "holding register 10, is 4" in plant.source.failing["ash"]

    meter.put_float(100, 11.5)
    meter.put(address=10, words=[1])
    plant.sees("ash", 11.5, within=10)
    assert plant.good("ash") == {10.5, 11.5}


def test_a_gateway_that_answers_for_a_dead_meter_is_caught_by_the_heartbeat(meter, poll):
    plant = poll(heartbeat={"address": 11, "within": "2s"})
    plant.sees("ash", good=False)
    assert not plant.good("ash")

    meter.count_up(addresses=[11])
    plant.sees("ash", 10.5, within=10)
    meter.fail(hold=True)
    died = wall_clock()
    plant.sees("ash", good=False)
    assert not [reading for reading in plant.readings if reading.good and reading.time > died + 1000]


@pytest.mark.parametrize("keys", [{"tags": ["ahs"]}, {"unit_id": 2}], ids=str)
def test_a_voucher_that_guards_nothing_stops_the_start(keys):
    with pytest.raises(InputError, match="holding register 11"):
        Poller("tcp://127.0.0.1", {"ash": ASH}, heartbeat={"address": 11, **keys})
