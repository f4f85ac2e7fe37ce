"""One real service, with 1,024 descriptors: reloads, and who may connect and read."""

import itertools
import json
import shutil
import signal
import socket
import struct
import sys
from contextlib import ExitStack, suppress

import httpx
import psutil
import pytest

from softgauge import Client
from softgauge_connectors.modbus.register_map import MAP_FILE
from tests.service.exports import run
from tests.service.harness import DAY, TOKEN, Served, rows, timed, washery, write_config
from tests.service.live_plant import edit
from tests.support import free_port, wait_for

OTHER = '[sensors.raw]\nmodel = "de-lstm"\ntarget = "raw_ash"\nhorizon = "5min"\ntrain_after = "9d"\n'
POLL = "/v1/sensors/ash/forecast"
linux = pytest.mark.skipif(sys.platform != "linux", reason="it needs signals and prlimit")


@pytest.fixture(scope="module")
def served(tmp_path_factory, trained_state):
    folder = tmp_path_factory.mktemp("reload")
    shutil.copytree(trained_state, folder / "state")
    with ExitStack() as stack:
        if sys.platform == "linux":  # the service inherits the limit
            limits = psutil.Process().rlimit(psutil.RLIMIT_NOFILE)
            psutil.Process().rlimit(psutil.RLIMIT_NOFILE, (1024, limits[1]))
        served = stack.enter_context(Served(write_config(folder, more='fine_tune_every = "9d"\n')))
        if sys.platform == "linux":
            psutil.Process().rlimit(psutil.RLIMIT_NOFILE, (max(limits[0], 2048), limits[1]))
        served.minutes = itertools.count(1440)
        served.client = stack.enter_context(Client(served.url, TOKEN))
        served.client.change_model("ash", "pause")
        yield served
    assert "Traceback" not in served.log.read_text()


@pytest.fixture
def path(served, monkeypatch):
    """The config's file, which is put back afterwards."""
    monkeypatch.setenv("SOFTGAUGE_TOKEN", TOKEN)
    before = served.config.read_text()
    yield served.config
    served.config.write_text(before)
    served.client.reload()


def step(served, readings):
    minute = next(served.minutes)
    served.push(rows(readings, minute, minute + 1)).raise_for_status()
    return served.forecast()


def append(path, text):
    path.write_text(path.read_text() + text)


def test_the_command_says_what_it_does_and_a_dry_run_does_not_do_it(served, path):
    edit(path, "network =", "spec = [10, 12]\nnetwork =")
    assert "sensors.ash: spec goes from none to [10.0,12.0]" in run("reload", path, "--dry-run").stdout
    assert served.client.sensor("ash").spec is None
    assert f"has reloaded {path}." in run("reload", path).stdout
    assert served.client.sensor("ash").spec == (10, 12)
    (entry,) = served.client.audit(action="reload", limit=1)
    assert (entry.who, entry.detail["changes"][0]["subject"]) == ("SOFTGAUGE_TOKEN", "sensors.ash")


def test_a_sensor_comes_and_goes_on_an_open_stream_that_repeats_nothing(served, path, readings):
    before = path.read_text()
    with served.http.stream("GET", "/v1/stream") as stream:
        events = (line for line in stream.iter_lines() if line.startswith("data"))
        append(path, OTHER)
        edit(path, "network =", "tolerance = 0.2\nnetwork =")
        served.client.reload()
        assert served.forecast("raw")["value"] is not None
        path.write_text(before)
        served.client.reload()
        last = step(served, readings)
        heard = list(itertools.takewhile(lambda line: last["issued_at"] not in line[:130], events))
    assert all('"sensor":"raw"' in line for line in heard)
    assert '"reasons":["removed"]' in heard[-1]
    assert served.http.get("/v1/sensors/raw/forecast").status_code == 404
    assert "raw" not in {
        line.partition('sensor="')[2][:3] for line in served.http.get("/metrics").iter_lines()
    }


@pytest.mark.parametrize(
    ("fault", "status", "words"),
    [
        ("horizn = 1", 422, "did you mean 'horizon'"),
        ('[tokens.lab]\nsecret = { env = "UNSET" }\nscopes = ["lab"]', 422, "UNSET is empty"),
        ('[gauges.belt]\ncalibration = "missing"', 422, "missing"),
        ("[training]\nworkers = 3", 409, "restart the service"),
    ],
)
def test_a_wrong_config_is_refused_whole(served, path, readings, fault, status, words):
    append(path, f"spec = [10, 12]\n{fault}")
    refused = served.http.post("/v1/config/reload")
    assert (refused.status_code, words in refused.json()["detail"]) == (status, True)
    assert (served.client.sensor("ash").spec, step(served, readings)["quality"]) == (None, "good")
    assert words in served.client.audit(action="reload refused", limit=1)[0].detail["why"]


@linux
def test_sighup_reloads_and_a_wrong_file_does_not_end_the_service(served, path):
    append(path, "spec = [")
    served.process.send_signal(signal.SIGHUP)
    wait_for(lambda: "not valid TOML" in served.log.read_text())
    append(path, "9, 13]")
    served.process.send_signal(signal.SIGHUP)
    wait_for(lambda: served.client.sensor("ash").spec == (9, 13))


def test_a_modbus_server_gains_a_new_sensor_and_keeps_a_renamed_one_in_its_block(served, path):
    def answers(blocks):
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)) as plc:
            plc.sendall(struct.pack(">HHHBBHH", 1, 0, 6, 1, 3, 0, 20 * blocks))
            return len(plc.recv(300)) == 9 + 40 * blocks

    def owners():
        return list(json.loads((path.parent / "state" / MAP_FILE).read_text()).values())

    port = free_port()
    append(path, f'[outputs.plc]\nkind = "modbus-server"\nurl = "tcp://127.0.0.1:{port}"\n')
    served.client.reload()
    wait_for(lambda: answers(1))
    append(path, OTHER)
    edit(path, "[sensors.ash]", '[sensors.coal]\nwas = "ash"')
    served.client.reload(dry_run=True)
    assert owners() == ["ash"]
    served.client.reload()
    wait_for(lambda: answers(2))
    assert owners() == ["coal", "raw"]


def test_a_token_is_added_and_revoked(served, path):
    before, lab = path.read_text(), {"Authorization": "Bearer new", "Host": "plant.example"}
    path.with_name("token").write_text("new")
    append(path, '[tokens.lab]\nsecret = { file = "token" }\nscopes = ["lab"]')
    served.client.reload()
    with served.http.stream("GET", "/v1/stream", headers=lab) as stream:
        assert stream.status_code == 200
        path.write_text(before)
        served.client.reload()
        with pytest.raises(httpx.TransportError):
            stream.read()
    assert served.http.get(POLL, headers=lab).status_code == 401


def test_a_leap_is_confirmed_and_taken_back_while_it_runs(served, path, readings):
    now = step(served, readings)["issued_at"]
    wrong = timed(
        {tag: values[:1] for tag, values in washery(2880).items()}, readings["density"].time[0] + 32 * DAY
    )
    assert served.push(wrong).status_code == 422
    served.client.push("2026-04-02T00:00Z", {"clean_ash": 10.9}, leap=True)
    assert f"The time is {now}. 1 readings" in run("rewind", path).stdout
    assert (served.forecast()["issued_at"], step(served, readings)["quality"]) == (now, "good")


@pytest.mark.parametrize("call", [POLL, "/v1/sensors", "/metrics"])
@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Host": "localhost:9000"}, 200),
        ({"Host": "[::1]"}, 200),
        ({"Host": "rebound.example:8000"}, 401),
        ({"Host": "127.0.0.1.rebound.example"}, 401),
        ({"X-Forwarded-For": "192.0.2.7"}, 401),
        ({"Forwarded": "for=192.0.2.7"}, 401),
        ({"Host": "plant.example", "Via": "1.1 proxy", "Authorization": f"Bearer {TOKEN}"}, 200),
    ],
)
def test_open_reads_are_for_this_machine_alone(served, call, headers, status):
    assert served.http.get(call, headers={"Authorization": ""} | headers).status_code == status


@linux
@pytest.mark.parametrize("sent", [b"", b"GET /heal", b"GET /healthz HTTP/1.1\r\nHost: elsewhere\r\n\r\n"])
def test_idle_connections_lock_out_no_poll(served, sent):
    def own_port():
        return served.http.get(POLL).extensions["network_stream"].get_extra_info("client_addr")

    kept, address = own_port(), (served.http.base_url.host, served.http.base_url.port)
    with ExitStack() as idle:
        for _ in range(1100):
            idle.enter_context(socket.create_connection(address)).sendall(sent)
        with Client(served.url, timeout=10) as fresh:
            assert fresh.forecast("ash").quality == "good"
        assert own_port() == kept
        assert psutil.Process(served.process.pid).num_fds() < 900
