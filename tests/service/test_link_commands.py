"""`browse`, `cert` and `check`, as an engineer runs them."""

import json
import tomllib

import numpy as np
import pytest
from typer.testing import CliRunner

from softgauge.cli import app
from softgauge.config import load_config
from softgauge.live.connections import wiring
from softgauge_connectors.errors import InputError
from softgauge_connectors.opcua.certificates import fingerprint, load_certificate
from tests.peers.broker import Broker
from tests.peers.node import Dcs, Node
from tests.service.harness import store_history, timed, washery, write_config
from tests.support import free_port

CONFIG = """
[plant]
timezone = "UTC"

[sources.dcs]
kind = "opcua"
url = "{url}"
{more}
"""


@pytest.fixture(scope="module")
def node():
    with Node() as process:
        yield process


@pytest.fixture
def dcs(node, tmp_path):
    with Dcs(node, tmp_path / "dcs") as server:
        yield server


def run(*arguments, code=0):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result.stdout


def config_for(folder, url, more=""):
    path = folder / "plant.toml"
    path.write_text(CONFIG.format(url=url, more=more))
    return path


def line(output, start):
    (found,) = (each.strip() for each in output.splitlines() if each.strip().startswith(start))
    return found


@pytest.mark.full
def test_browse_prints_ids_that_paste_into_a_config(dcs):
    awkward = '"DB1"."灰分"'
    ash = {"value": 10.9, "unit": "%", "range": [4, 20], "description": "Clean coal\nash"}
    fillers = {f"T{number}": 1.0 for number in range(20)}
    dcs.start({awkward: ash, "Note": {"type": "String", "value": "x"}, **fillers}, decoy=1.0, limit=5)
    url = (dcs.url, "--security", "none")

    output = run("browse", *url, "COAL", "db1")
    assert tomllib.loads(output) == {"node": f"nsu=urn:plant;s={awkward}"}
    assert output.endswith(f"# Plant/{awkward} = 10.9 %, range 4 to 20, Clean coal ash\n")
    assert len(json.loads(run("browse", *url, "--json", "--under", "nsu=urn:plant;s=Plant"))) == 21
    with pytest.raises(InputError, match="no such node"):
        run("browse", *url, "--under", "nsu=urn:plant;s=Nowhere")
    with pytest.raises(InputError, match='set security to "none"'):
        run("browse", dcs.url)


@pytest.mark.full
def test_browse_misses_nothing_when_the_server_runs_out_of_continuation_points(dcs, monkeypatch):
    monkeypatch.setattr("softgauge_connectors.opcua.browse._PAGE", 2)
    tag = {"value": 1.0, "unit": "%", "range": [0, 2], "history": []}
    dcs.start({f"T{number}": tag for number in range(7)}, capabilities={"maxBrowseContinuationPoints": 1})
    tags = json.loads(run("browse", dcs.url, "--security", "none", "--json"))
    assert [(each["path"], each["unit"], each["range"]) for each in tags] == [
        (["Plant", f"T{number}"], "%", [0, 2]) for number in range(7)
    ]


@pytest.mark.full
def test_the_cert_commands_lead_from_a_refusal_to_a_secure_session(dcs, tmp_path):
    dcs.start({"Ash": 10.9}, secure=True)
    config = config_for(tmp_path, dcs.url)
    theirs = fingerprint(load_certificate(dcs.folder / "own" / "certs" / "certificate.pem"))
    assert "Made" in run("cert", "make", config)
    assert line(run("cert", "show", config), theirs).endswith("NOT TRUSTED")
    with pytest.raises(InputError, match="no server shows that fingerprint"):
        run("cert", "trust", config, theirs[:-1])

    run("cert", "trust", config, bytes.fromhex(theirs).hex(":"))
    assert line(run("cert", "show", config), theirs).endswith(", trusted")
    assert "softgauge.der to its trust list" in line(run("check", config, code=1), "FAIL")

    dcs.trust(file=tmp_path / "state" / "certificates" / "softgauge.der")
    assert "s=Ash" in run("browse", config)


@pytest.mark.full
def test_check_names_each_fault_with_its_mend_and_writes_nothing(dcs, tmp_path):
    writable = {"value": 0, "writable": True}
    plant = {"Ash": 10.9, "Density": 1450.0, "Flow": 3.0, "Enable": {"type": "Boolean", "value": True}}
    dcs.start(plant | {"Value": writable | {"type": "Int16"}, "Quality": writable, "Beat": 0.0})
    dcs.set(name="Flow", value=3.0, status="BadSensorFailure")
    with Broker(tmp_path) as broker:
        more = f"""security = "none"
            [tags]
            ash = {{ source = "dcs", node = "ns=2;s=Ash", unit = "%" }}
            density = {{ source = "dcs", node = "nsu=urn:plant;s=Density", range = [1.2, 1.8] }}
            flow = {{ source = "dcs", node = "nsu=urn:plant;s=Flow" }}
            gone = {{ source = "dcs", node = "nsu=urn:other;s=Ash" }}
            [sensors]
            ash = {{ model = "emd-lstm", target = "ash", horizon = "16min" }}
            [outputs]
            broker = {{ kind = "mqtt", url = "{broker.url}" }}
            scada = {{ kind = "opcua-server", url = "opc.tcp://127.0.0.1:{broker.port}" }}
            loop = {{ kind = "opcua-write", url = "{dcs.url}", security = "none", sensors.ash = {{ TAGS }} }}
        """
        tags = """enable = "ns=2;s=Enable", quality = "ns=2;s=Quality", heartbeat = "ns=2;s=Beat", """
        tags += """value = { node = "ns=2;s=Value", limits = [4, 20], max_step = 1 }"""
        output = run("check", config_for(tmp_path, dcs.url, more.replace("TAGS", tags)), code=1)
        assert broker.retained("#") is None

    expected = {
        "ok    ash:": "10.9 %, Good",
        "WARN  ash:": 'node = "nsu=urn:plant;s=Ash"',
        "FAIL  density:": "1450 is outside its range, 1.2 to 1.8",
        "FAIL  flow:": "BadSensorFailure",
        "FAIL  gone:": "no namespace urn:other",
        f"ok    {broker.url}": "connected",
        f"WARN  opc.tcp://127.0.0.1:{broker.port}": "cannot listen",
        "ok    ash.quality": "may be written",
        "FAIL  ash.value": "set scale",
        "FAIL  ash.heartbeat": "read-only",
        "5 to mend": "",
    }
    for start, words in expected.items():
        assert words in line(output, start)
    assert dcs.writes() == []


def test_check_counts_the_stored_minutes_that_each_check_rejects(tmp_path):
    values = {tag: column.copy() for tag, column in washery(600).items()}
    values["density"][100:160] *= 1000
    values["raw_ash"][200:203] = np.nan
    values["feed_rate"][400:450], values["clean_ash"][400:450] = 0, 0
    config = write_config(tmp_path)
    store_history(config, timed(values))

    output = run("check", config)
    assert "600 minutes" in line(output, "ok    history")
    assert "50 stopped" in line(output, "ok    history")
    assert "out_of_range rejects 60 running minutes (10.9 %); check its range" in line(
        output, "WARN  density"
    )
    assert "bad_status rejects 3 running minutes" in line(output, "ok    raw_ash")
    assert "clean_ash: out_of_range" not in output


def test_check_fails_on_a_server_that_is_down_and_leaves_no_state_behind(tmp_path):
    config = config_for(tmp_path, f"opc.tcp://127.0.0.1:{free_port()}")
    assert "nothing is listening" in line(run("check", config, code=1), "FAIL")
    assert list(tmp_path.iterdir()) == [config]


def test_a_password_in_a_url_is_refused_and_not_repeated():
    with pytest.raises(InputError, match="keep the login out") as refusal:
        run("browse", "opc.tcp://me:hunter2@127.0.0.1:4840")
    assert "hunter2" not in str(refusal.value)


def test_a_source_is_told_which_of_its_tags_are_targets(tmp_path):
    more = """[tags]
        ash = { source = "dcs", node = "i=1" }
        density = { source = "dcs", node = "i=2" }
        [sensors]
        ash = { model = "emd-lstm", target = "ash", inputs = ["density"], horizon = "16min" }"""
    _, context = wiring(load_config(config_for(tmp_path, "opc.tcp://127.0.0.1", more)))["sources.dcs"]
    assert {name: tag.target for name, tag in context["tags"].items()} == {"ash": True, "density": False}
