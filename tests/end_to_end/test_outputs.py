"""A real `softgauge serve` between node-opcua, as the DCS and as SCADA, Mosquitto and mbpoll."""

import math
import random
import struct
from contextlib import ExitStack
from datetime import datetime

import pytest

from softgauge_connectors.times import to_millis, wall_clock
from tests.peers.broker import Broker
from tests.peers.host import sparkplug_host
from tests.peers.meter import mbpoll
from tests.peers.node import Dcs, Node
from tests.service.harness import Served
from tests.support import free_port, wait_for

pytestmark = pytest.mark.full

PERIOD = 500
CONFIG = """
[plant]
timezone = "UTC"

[service]
listen = "127.0.0.1:{http}"

[sources.dcs]
kind = "opcua"
url = "{dcs}"
security = "none"

[tags]
ash = {{ source = "dcs", node = "nsu=urn:plant;s=Ash", unit = "%", range = [4, 20] }}
pump = {{ source = "dcs", node = "nsu=urn:plant;s=Pump" }}

[sensors.ash]
model = "emd-lstm"
target = "ash"
period = "500ms"
horizon = "2s"
running = {{ tag = "pump" }}
network = {{ epochs = 4 }}

[outputs.scada]
kind = "opcua-server"
url = "{scada}"
security = "none"

[outputs.broker]
kind = "mqtt"
url = "{broker}"

[outputs.host]
kind = "sparkplug"
url = "{broker}"

[outputs.plc]
kind = "modbus-server"
url = "tcp://127.0.0.1:{plc}"

[outputs.loop]
kind = "opcua-write"
url = "{loop}"
security = "none"

[outputs.loop.sensors.ash]
enable = "nsu=urn:plant;s=Enable"
quality = "nsu=urn:plant;s=Quality"
heartbeat = "nsu=urn:plant;s=Heartbeat"
value = {{ node = "nsu=urn:plant;s=Value", limits = [4, 20], max_step = 2 }}
"""
LOOP_TAGS = {
    "Enable": {"type": "Boolean", "value": True},
    **{name: {"value": 0, "writable": True} for name in ("Value", "Quality", "Heartbeat")},
}


def start_plant(dcs, **options):
    """The server's history, of the same wave as its live meter, is all that the service has to train on."""
    now, noise = wall_clock(), random.Random(0).random
    ages = range(1300 * PERIOD, 0, -PERIOD)
    ash = [[ago, 10.9 + 0.2 * math.sin((now - ago) / 3000) + 0.05 * noise()] for ago in ages]
    pump = {"type": "Boolean", "value": True, "history": [[ages[0], True]]}
    dcs.start({"Ash": {"value": 10.9, "history": ash, "page": 100}, "Pump": pump}, **options)
    dcs.wander(name="Ash", value=10.9)


def test_every_output_shows_one_forecast_loses_good_with_the_inputs_and_recovers(tmp_path):
    with ExitStack() as stack:
        node = stack.enter_context(Node())
        dcs, loop = (stack.enter_context(Dcs(node, tmp_path / "pki")) for _ in range(2))
        broker = stack.enter_context(Broker(tmp_path))
        messages = stack.enter_context(broker.recording("softgauge/sensors/ash"))
        host, plc = stack.enter_context(sparkplug_host(broker)), free_port()
        loop.start(LOOP_TAGS)
        scada, config = f"opc.tcp://127.0.0.1:{free_port()}", tmp_path / "plant.toml"
        urls = {"dcs": dcs.url, "loop": loop.url, "broker": broker.url, "scada": scada}
        config.write_text(CONFIG.format(http=free_port(), plc=plc, **urls))
        service = stack.enter_context(Served(config))
        wait_for(lambda: f"{scada}: serving" in service.log.read_text())
        node.connect(url=scada, folder=tmp_path / "pki")
        node.subscribe(name="ash.Value")
        wait_for(lambda: host.heard("DBIRTH"))
        polled, over_modbus = {}, {}

        def qualities():
            body = service.forecast()
            polled[body["issued_at"], body["quality"]] = body
            flags = [0, *(value for name, value in loop.writes() if name == "Quality")]
            block = [int(word) for word in mbpoll(plc, 0, 11)]
            if block[8] == 2:
                over_modbus[block[10]] = struct.pack(">HH", *block[:2])
            return {
                ("bad", "uncertain", "good")[block[8]],
                host.heard(device="ash")[-1].values["Quality"] or "bad",
                body["quality"],
                messages()[-1]["quality"] if messages() else "bad",
                node.read(names=["ash.Quality"])["ash.Quality"]["value"],
                ("bad", "uncertain", "good")[flags[-1]],
            }

        def agreed():
            """Count the good forecasts that every output has shown."""
            qualities()
            over_mqtt = {body["issued_at"]: body for body in messages() if body["quality"] == "good"}
            over_opcua = {each["time"]: each["value"] for each in node.heard() if each["status"] == "Good"}
            over_sparkplug = {each.values["TargetTime"]: each.values for each in host.heard("DDATA")}
            written, count = [value for name, value in loop.writes() if name == "Value"], 0
            for (issued_at, quality), body in polled.items():
                time = to_millis(datetime.fromisoformat(issued_at))
                if quality == "good" and issued_at in over_mqtt and time in over_opcua:
                    assert over_mqtt[issued_at] == body
                    assert over_opcua[time] == body["value"]
                    metrics = over_sparkplug.get(time + 4 * PERIOD)
                    if metrics and metrics["Heartbeat"] in over_modbus:
                        assert metrics["Value"] == body["value"]
                        assert over_modbus[metrics["Heartbeat"]] == struct.pack(">f", body["value"])
                        count += body["value"] in written
            return count

        assert qualities() == {"bad"}
        start_plant(dcs)
        wait_for(lambda: agreed() >= 5, timeout=200)

        dcs.stop()
        wait_for(lambda: qualities() == {"bad"})
        assert service.forecast()["value"] is None
        assert node.read(names=["ash.Value"])["ash.Value"]["status"] == "BadNoData"
        writes, beat = loop.writes(), node.read(names=["ash.Heartbeat"])["ash.Heartbeat"]["value"]
        wait_for(lambda: node.read(names=["ash.Heartbeat"])["ash.Heartbeat"]["value"] > beat + 2)
        assert loop.writes() == writes

        before = agreed()
        start_plant(dcs, decoy=19.0)
        wait_for(lambda: agreed() >= before + 5)
        assert all(10 < body["value"] < 12 for body in messages() if body["quality"] == "good")
    assert "Traceback" not in service.log.read_text()
