"""A real service under kill -9, a failing disk, a frozen process and a killed trainer."""

import random
import signal
import sys
import threading

import httpx
import psutil
import pytest

from softgauge.config import load_config
from softgauge.store import Store
from softgauge_connectors.times import iso, wall_clock
from tests.service.harness import (
    MINUTE,
    START,
    Served,
    rows,
    softgauge,
    store_history,
    timed,
    washery,
    write_config,
)
from tests.support import wait_for

pytestmark = pytest.mark.full
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's signals and limits")


@pytest.mark.parametrize("kills", [4, pytest.param(100, marks=pytest.mark.soak)])
def test_kill_9_loses_nothing_that_was_acknowledged(trained, kills):
    """With a fine-tune every ten rows, most moments fall in a write, a training or a promotion."""
    path = write_config(trained, more='fine_tune_every = "10min"')
    readings, chance = timed(washery(40_000)), random.Random(kills)
    minute, samples, version = 1440, [], 1
    for _ in range(kills):
        with Served(path) as served:
            assert served.http.get("/v1/sensors/ash/models").json()["serving"] >= 1
            # Half of the kills come before the worker is up, and half once it is busy.
            warm_until = minute + chance.choice([0, 25])
            killer = threading.Timer(chance.uniform(0, 1.5), served.process.kill)
            try:
                while True:
                    if minute == warm_until:
                        killer.start()
                    assert served.push(rows(readings, minute, minute + 5)).status_code == 200
                    minute += 5
                    version = max(version, served.forecast()["model_version"])
                    sample = {"sampled_at": iso(START + (minute - 1) * MINUTE), "value": 11}
                    if served.http.post("/v1/sensors/ash/lab", json=sample).is_success:
                        samples.append(START + (minute - 1) * MINUTE)
            except httpx.TransportError:
                killer.join()
        with Store(trained / "state", write=False) as store:
            for tag, series in rows(readings, 0, minute).items():
                assert store.readings.series(tag).value[:minute].tolist() == series.value.tolist()
            assert set(samples) <= {result.sampled_at for result in store.lab_results("clean_ash")}
    assert samples
    assert "damaged" not in served.log.read_text()
    assert "Traceback" not in served.log.read_text()


def test_a_second_process_on_the_state_folder_is_refused(trained):
    with Served(write_config(trained)) as served:
        for command in ("serve", "train"):
            refused = softgauge(command, served.config)
            assert (refused.returncode, refused.stderr.count("\n")) == (1, 1)
            assert "in use by another softgauge process" in refused.stderr


@linux_only
def test_a_killed_trainer_shows_and_leaves_the_model_serving(trained, readings):
    with Served(write_config(trained)) as served:
        served.http.post("/v1/sensors/ash/models/rebuild")
        pushing = threading.Thread(target=served.push, args=[rows(readings, 1440, 1442)])
        pushing.start()
        children = psutil.Process(served.process.pid).children
        wait_for(lambda: [child for child in children() if child.nice() == 19])[0].kill()
        pushing.join()
        assert (served.forecast()["model_version"], served.forecast()["quality"]) == (1, "good")
        assert 'outcome="failed",sensor="ash"} 1' in served.http.get("/metrics").text.replace(
            'sensor="ash",outcome="failed"', 'outcome="failed",sensor="ash"'
        )


class TestWallClock:
    PERIOD = 250

    @pytest.fixture
    def served(self, tmp_path):
        """A trained service, with a thread that pushes a row each period while `served.feeding` is set."""
        path = write_config(tmp_path, clock="wall", period=self.PERIOD, more="")
        values, stop = washery(40_000), threading.Event()
        start = (wall_clock() // self.PERIOD - 1440) * self.PERIOD
        store_history(path, timed({tag: each[:1440] for tag, each in values.items()}, start, self.PERIOD))
        assert softgauge("train", path).returncode == 0

        def feed():
            while not stop.wait(self.PERIOD / 2000):
                row = (wall_clock() - start) // self.PERIOD + 1
                if served.feeding:
                    now = {tag: each[row : row + 1] for tag, each in values.items()}
                    served.push(timed(now, start + row * self.PERIOD, self.PERIOD))

        with Served(path) as served:
            served.feeding, feeder = True, threading.Thread(target=feed)
            feeder.start()
            try:
                wait_for(lambda: served.forecast()["quality"] == "good")
                yield served
            finally:
                stop.set()
                feeder.join()

    @linux_only
    def test_a_suspended_service_serves_nothing_stale_and_recovers(self, served):
        served.process.send_signal(signal.SIGSTOP)
        stopped_at = wall_clock()
        wait_for(lambda: wall_clock() > stopped_at + 40 * self.PERIOD)
        served.process.send_signal(signal.SIGCONT)
        assert served.forecast()["quality"] != "good"
        wait_for(lambda: served.forecast()["quality"] == "good")
        served.feeding = False
        wait_for(lambda: served.forecast()["quality"] == "bad")
        assert served.http.get("/v1/sensors/ash/forecast").status_code == 503

    @linux_only
    def test_a_full_disk_refuses_pushes_shows_and_stops_no_cycle(self, served):
        process, unlimited = psutil.Process(served.process.pid), psutil.RLIM_INFINITY
        process.rlimit(psutil.RLIMIT_FSIZE, (0, unlimited))
        assert served.push(timed({"density": washery(40_000)["density"][:1]})).status_code == 507
        assert served.http.get("/healthz").json()["storage"] != "ok"
        assert served.http.get("/readyz").status_code == 503
        seen = set()
        wait_for(lambda: seen.add(served.forecast()["issued_at"]) or len(seen) > 8)
        process.rlimit(psutil.RLIMIT_FSIZE, (unlimited, unlimited))
        wait_for(lambda: served.http.get("/readyz").status_code == 200)
        with Store(load_config(served.config).service.state_dir, write=False) as store:
            assert seen <= {iso(each.issued_at) for each in store.forecasts.between("ash")}
