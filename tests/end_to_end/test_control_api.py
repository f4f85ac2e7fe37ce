"""Advice and what-if over HTTP, on the data clock; and the demo's loop over OPC UA."""

import json
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import httpx
import numpy as np
import pytest
from asyncua import ua
from asyncua.sync import Client

from softgauge.examples.follow_advice import poll
from softgauge.simulator import Washery, as_series, operate
from softgauge_connectors.times import iso, wall_clock
from tests.closed_loop import run
from tests.service.harness import MINUTE, START, TAGS, Served, softgauge, store_history, write_config
from tests.support import free_port, wait_for

CONTROL = """
[sensors.ash.control]
input = "density"
direction = "raises"
setpoint = 10.4
limits = [1.36, 1.54]
max_move = 0.005
"""


class Pushing:
    """Pushes each minute's readings, polls the forecast and applies its advice."""

    def __init__(self, plant, served):
        self.plant, self.served = plant, served

    def watch(self, readings):
        series = as_series(
            {tag: np.array([readings[tag]]) for tag in TAGS}, START + self.plant.minute * MINUTE
        )
        assert self.served.push(series).status_code == 200
        advice = self.served.forecast()["advice"]
        self.advice = advice["value"] if advice else np.nan
        self.plant.setpoint = self.advice if advice else self.plant.setpoint


@pytest.mark.full
def test_a_loop_closed_over_http_holds_the_setpoint_through_a_restart_and_answers_what_if(tmp_path):
    plant, config = Washery(2, daily_stop=False), write_config(tmp_path, more=CONTROL)
    history = operate(plant, 2880)
    store_history(config, as_series({tag: history[tag] for tag in TAGS}, START + plant.minute * MINUTE))
    assert "The effect of density on clean_ash: gain" in softgauge("train", config).stdout
    plant.wanted = 10.4
    with Served(config) as served:
        before = run(plant, Pushing(plant, served), 150)
    with Served(config) as served:
        after = run(plant, Pushing(plant, served), 150)
        assert abs(after.advice[0] - before.advice[-1]) <= 0.005 + 1e-12
        assert after.rms < 0.15

        def what_if(*values, input="density"):
            return httpx.post(f"{served.url}/v1/sensors/ash/what-if", json={"input": input, "values": values})

        forecast = served.forecast()
        now = forecast["inputs"]["density"]
        held, raised = ([p["value"] for p in what_if(now + move).json()["path"]] for move in (0, 0.02))
        assert held[:16] == pytest.approx([point["value"] for point in forecast["path"]], abs=1e-4)
        assert raised[:12] == held[:12]
        assert raised[-1] - held[-1] == pytest.approx(0.02 * plant.gain, rel=0.2)
        for wrong, words in (
            (what_if(1.45, 1.7), "outside"),
            (what_if(1.45, input="feed"), "'feed'"),
            (what_if(), "values"),
        ):
            assert wrong.status_code == 422
            assert words in wrong.json()["detail"]

        plant.stopped = True
        run(plant, Pushing(plant, served), 6)
        stopped = what_if(1.45)
        assert (stopped.status_code, stopped.json()["path"]) == (503, [])


@contextmanager
def running(tmp_path, *arguments):
    with (tmp_path / "log").open("w") as log:
        process = subprocess.Popen(
            [sys.executable, "-m", "softgauge", *map(str, arguments)], stdout=log, stderr=log
        )
    try:
        yield lambda: (tmp_path / "log").read_text()
    finally:
        process.terminate()
        process.wait(60)


@pytest.mark.full
def test_the_simulator_takes_a_setpoint_and_faults_over_opc_ua(tmp_path):
    url, past = f"opc.tcp://127.0.0.1:{free_port()}", tmp_path / "past.csv"
    with running(tmp_path, "simulate", "--url", url, "--period", "50ms", "--history", past) as log:
        wait_for(lambda: "Serving" in log())
        assert past.read_text().startswith("time,clean_ash,")
        assert "cannot listen" in softgauge("simulate", "--url", url).stderr
        with Client(url) as client:

            def node(name):
                return client.get_node(f"ns=2;s=Washery.{name}")

            wait_for(lambda: node("density_remote").write_value(9.0) or node("density").read_value() > 1.535)
            assert node("density_setpoint").read_value() == 1.54
            with pytest.raises(ua.UaStatusCodeError):
                node("clean_ash").write_value(1.0)
            wait_for(lambda: not node("density_auto").read_value())
            node("meter_failed").write_value(True)
            wait_for(lambda: not node("clean_ash").read_data_value(False).StatusCode.is_good())


@pytest.mark.full
def test_the_demo_closes_both_loops_with_the_example_client(tmp_path):
    listen = f"127.0.0.1:{free_port()}"

    def steered(sensor, tag):
        try:
            forecast = httpx.get(f"http://{listen}/v1/sensors/{sensor}/forecast").json()
        except httpx.TransportError:
            return False
        return forecast["advice"] and forecast["inputs"][tag] == 1

    with running(tmp_path, "demo", "--listen", listen, "--close-loop", "--state", tmp_path) as log:
        wait_for(lambda: steered("ash", "density_auto"), timeout=200)
        wait_for(lambda: steered("underflow", "underflow_flow_auto"))
        assert f"http://{listen}/" in log()


@pytest.mark.parametrize(
    ("status", "lifetime", "advice", "applied"),
    [
        (200, 600_000, {"value": 1.45}, True),
        (503, 600_000, {"value": 1.45}, False),
        (200, -1, {"value": 1.45}, False),
        (200, 600_000, None, False),
    ],
)
def test_the_example_client_holds_unless_advice_is_fresh(status, lifetime, advice, applied):
    class Forecasts(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(status)
            self.end_headers()
            body = {"issued_at": "then", "expires_at": iso(wall_clock() + lifetime), "advice": advice}
            self.wfile.write(json.dumps(body).encode())

    with HTTPServer(("127.0.0.1", 0), Forecasts) as server:
        threading.Thread(target=server.handle_request).start()
        assert poll(f"http://127.0.0.1:{server.server_port}/") == (("then", 1.45) if applied else None)
