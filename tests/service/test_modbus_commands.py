"""`check` on a Modbus device, and `registers`, as an engineer runs them."""

import csv
import io
import shutil

import pytest

from softgauge.store import Store
from softgauge.store.backup import back_up, restore
from tests.peers.meter import Meter
from tests.service.test_link_commands import line, run

PLANT = '[plant]\ntimezone = "UTC"\n'
SENSOR = '[tags.{0}]\nunit = "%"\n[sensors.{0}]\nmodel = "emd-lstm"\ntarget = "{0}"\nhorizon = "16min"\n'


@pytest.mark.full
def test_check_shows_each_byte_order_and_names_what_the_device_answered(tmp_path):
    with Meter() as meter:
        meter.put(address=100, words=[0x6666, 0x41E6, 0, 1450])
        meter.count_up(addresses=[111])
        meter.start()
        (config := tmp_path / "plant.toml").write_text(f"""{PLANT}
            [sources.meter]
            kind = "modbus"
            url = "{meter.url}"
            timeout = "500ms"
            heartbeat = {{ address = 111 }}
            [tags]
            right = {{ source = "meter", register = {{ address = 100, type = "float32", order = "CDAB" }} }}
            order = {{ source = "meter", register = {{ address = 100, type = "float32" }}, range = [5, 70] }}
            type = {{ source = "meter", register = {{ address = 102, type = "float32" }} }}
            address = {{ source = "meter", register = {{ address = 40101 }} }}
            unit = {{ source = "meter", register = {{ address = 100, unit_id = 9 }} }}""")
        output = run("check", config, code=1)
    assert "28.8, Good [6666 41E6 reads as ABCD 2.7184e+23, CDAB 28.8," in line(output, "ok    right")
    assert "CDAB 28.8" in line(output, "FAIL  order")
    assert "check type and order [0000 05AA" in line(output, "FAIL  type")
    assert "holding register 40101: unit 1 answers exception 2" in line(output, "FAIL  address")
    assert "unit 9 gave no whole reply" in line(output, "FAIL  unit")


def test_the_printed_map_outlasts_a_new_sensor_and_a_restore(tmp_path):
    def values(*sensors):
        output = '[outputs.plc]\nkind = "modbus-server"\n'
        (config := tmp_path / "plant.toml").write_text(PLANT + output + "".join(map(SENSOR.format, sensors)))
        rows = csv.DictReader(io.StringIO(run("registers", config, "--csv")))
        return {row["sensor"]: (row["address"], row["reference"]) for row in rows if row["field"] == "value"}

    assert values("underflow") == {"underflow": ("0", "400001")}
    both = {"underflow": ("0", "400001"), "ash": ("20", "400021")}
    assert values("ash", "underflow") == both

    with Store(state := tmp_path / "state"):
        backup = back_up(state, tmp_path)
    shutil.rmtree(state)
    restore(state, backup, "someone")
    assert values("ash", "underflow") == both
