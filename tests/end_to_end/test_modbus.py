"""A real `softgauge serve` between libmodbus, as the meter, and mbpoll and a Sparkplug host."""

import math
from contextlib import ExitStack

import pytest

from softgauge_connectors.modbus.register_map import sensor_id
from tests.peers.broker import Aedes
from tests.peers.host import sparkplug_host
from tests.peers.meter import Meter, mbpoll
from tests.service.harness import Served
from tests.support import free_port, wait_for

pytestmark = pytest.mark.full

CONFIG = """
[plant]
timezone = "UTC"

[service]
listen = "127.0.0.1:{http}"

[sources.meter]
kind = "modbus"
url = "{meter}"
status = {{ address = 110, good = [0] }}

[tags.ash]
source = "meter"
register = {{ address = 100, type = "float32" }}
unit = "%"

[outputs.plc]
kind = "modbus-server"
url = "tcp://127.0.0.1:{plc}"

[outputs.scada]
kind = "sparkplug"
url = "{broker}"
"""
SENSOR = '[sensors.{}]\nmodel = "emd-lstm"\ntarget = "ash"\nperiod = "500ms"\nhorizon = "2s"\n'


def test_a_meters_fault_reaches_the_plc_and_a_reload_moves_no_register(tmp_path):
    with ExitStack() as stack:
        meter, broker = stack.enter_context(Meter()), stack.enter_context(Aedes(tmp_path))
        host, plc = stack.enter_context(sparkplug_host(broker)), free_port()
        meter.put_float(100, 10.5)
        meter.count_up(addresses=[101])
        meter.start()
        plant = CONFIG.format(http=free_port(), meter=meter.url, plc=plc, broker=broker.url)
        (config := tmp_path / "plant.toml").write_text(plant + SENSOR.format("ash"))
        service = stack.enter_context(Served(config))
        wait_for(lambda: ": serving" in service.log.read_text())
        wait_for(lambda: mbpoll(plc, 0, 1, "4:float") == [pytest.approx(10.5, abs=0.01)])

        meter.put(address=110, words=[4])
        wait_for(lambda: math.isnan(*mbpoll(plc, 0, 1, "4:float")) and mbpoll(plc, 8) == [0])
        wait_for(lambda: host.heard("DDATA")[-1].values["Quality"] == "bad")
        meter.put(address=110, words=[0])
        wait_for(lambda: mbpoll(plc, 8) != [0], 10)

        config.write_text(plant + SENSOR.format("added") + SENSOR.format("ash"))
        service.http.post("/v1/config/reload").raise_for_status()
        wait_for(lambda: host.heard("DBIRTH", "added"))
        assert [each.values["bdSeq"] for each in host.heard("NBIRTH")] == [0, 1]
        assert mbpoll(plc, 11) + mbpoll(plc, 31) == [sensor_id("ash"), sensor_id("added")]
        assert 'softgauge_output_failing_sensors{output="scada"} 0' in service.http.get("/metrics").text
    assert "Traceback" not in service.log.read_text()
