"""Reloads of a real service between node-opcua, as the DCS and as SCADA, and Mosquitto."""

from contextlib import ExitStack

import psutil
import pytest

from tests.end_to_end.test_outputs import CONFIG, LOOP_TAGS, start_plant
from tests.peers.broker import Broker
from tests.peers.node import Dcs, Node
from tests.service.harness import Served
from tests.service.live_plant import edit
from tests.support import free_port, wait_for

SECOND = '[sensors.later]\nmodel = "de-lstm"\ntarget = "ash"\nperiod = "500ms"\nhorizon = "5s"\n'
SECOND += 'train_after = "1d"\n'
SPARKPLUG = '[outputs.host]\nkind = "sparkplug"\nurl = "{broker}"\n'
"""It is left out, since it must be born again when the sensors change."""


@pytest.mark.full
def test_a_reload_keeps_every_connection_that_it_does_not_change(tmp_path):
    with ExitStack() as stack:
        node = stack.enter_context(Node())
        dcs, loop = (stack.enter_context(Dcs(node, tmp_path / "pki")) for _ in range(2))
        broker = stack.enter_context(Broker(tmp_path))
        messages = stack.enter_context(broker.recording("softgauge/sensors/later"))
        loop.start(LOOP_TAGS)
        start_plant(dcs)
        scada, config = f"opc.tcp://127.0.0.1:{free_port()}", tmp_path / "plant.toml"
        urls = {"dcs": dcs.url, "loop": loop.url, "broker": broker.url, "scada": scada}
        text = CONFIG.replace(SPARKPLUG, "").format(http=free_port(), plc=free_port(), **urls)
        config.write_text(text.replace("network =", 'train_after = "1d"\nnetwork ='))
        service = stack.enter_context(Served(config))

        def reload(old, new):
            edit(config, old, new)
            service.http.post("/v1/config/reload").raise_for_status()

        def sockets():
            """Give the far end of each connection but the test's own, by the near one."""
            found = psutil.Process(service.process.pid).net_connections()
            return {
                each.laddr: each.raddr
                for each in found
                if each.raddr and each.laddr.port != service.http.base_url.port
            }

        def beats():
            return sum(name == "Heartbeat" for name, _ in loop.writes())

        wait_for(lambda: f"{scada}: serving" in service.log.read_text() and beats())
        node.connect(url=scada, folder=tmp_path / "pki")
        node.subscribe(name="ash.Value")
        before = wait_for(lambda: len(found := sockets()) == 4 and found)

        reload("[outputs.scada]", SECOND + "[outputs.scada]")
        wait_for(lambda: node.read(names=["later.Value"])["later.Value"].get("value"))
        reload('unit = "%"', 'unit = "wt%"')
        wait_for(lambda: messages() and messages()[-1]["unit"] == "wt%")
        reload(SECOND, "")
        wait_for(lambda: messages()[-1]["reasons"] == ["removed"])
        wait_for(lambda: node.read(names=["later.Value"])["later.Value"]["status"] == "BadNoData")
        assert sockets() == before

        reload('security = "none"\n\n[tags]', 'security = "none"\npoll = true\n\n[tags]')
        reload("max_step = 2", "max_step = 1")
        count, heard = beats(), len(node.heard())
        wait_for(lambda: beats() > count + 8 and len(node.heard()) > heard)
        renewed = {far.port for near, far in sockets().items() if near not in before}
        assert renewed == {int(url.split(":")[2].split("/")[0]) for url in (dcs.url, loop.url)}
        assert service.forecast()["data_age"] < 2
    assert "Traceback" not in service.log.read_text()
