"""Trials and fine-tunes on a real Dask scheduler with two workers, one of which is killed."""

import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import numpy as np
import pytest
from distributed import Client

from softgauge.config.service import TrainingSettings
from softgauge.engine.training.trainer import Inline
from softgauge.live.workers import Workers
from softgauge.study.jobs import configured
from softgauge.study.run import tune
from softgauge_models.networks.fine_tuning.gate import fine_tune
from softgauge_models.networks.training import train
from tests.service.study.exams import small_exam
from tests.support import free_port, wait_for

pytestmark = pytest.mark.full

LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


@pytest.fixture
def cluster(tmp_path):
    """Give a client, and each worker's process by its name."""
    port = free_port()
    address = f"tcp://127.0.0.1:{port}"
    with ExitStack() as stack:

        def start(*arguments):
            command = [sys.executable, "-m", "dask", *arguments, *LOOPBACK]
            process = stack.enter_context(subprocess.Popen(command, cwd=tmp_path))
            stack.callback(process.kill)
            return process

        start("scheduler", "--port", str(port))
        options = ("--nthreads", "1", "--no-nanny", "--local-directory", str(tmp_path))
        workers = {name: start("worker", address, "--name", name, *options) for name in ("first", "second")}
        client = stack.enter_context(Client(address, timeout=120, set_as_default=False))
        client.wait_for_workers(2, timeout=120)
        yield client, workers


def busy_worker(client):
    names = {address: about["name"] for address, about in client.scheduler_info()["workers"].items()}
    return next((names[address] for address, jobs in client.processing().items() if jobs), None)


def test_jobs_on_a_cluster_outlive_a_worker_and_give_the_local_result(cluster, tmp_path, readings):
    client, workers = cluster
    exam = small_exam(tmp_path, readings)
    own = configured(exam)

    def work(executor, folder):
        folder.mkdir()
        tuning, _ = tune(executor, exam, 3, 2, folder, time.monotonic() + 280, lambda _: None)
        network = executor.submit(train, own.kind, own.settings, exam.past, exam.horizon, seed=0).result()
        job = executor.submit(fine_tune, network, exam.history, previous=None, promoted_at=None, seed=0)
        return tuning, network.forecast(exam.history.rows, 5), job.result()

    with (
        ThreadPoolExecutor(1) as thread,
        Workers(TrainingSettings(cluster=client.scheduler.address)) as executor,
    ):
        running = thread.submit(work, executor, tmp_path / "remote")
        workers[wait_for(lambda: busy_worker(client))].kill()
        assert not running.done()
        tuning, paths, verdict = running.result()
    assert len(client.scheduler_info()["workers"]) == 1

    local_tuning, local_paths, local_verdict = work(Inline(), tmp_path / "local")
    assert tuning.trials == local_tuning.trials
    assert not tuning.tables["search"].failed
    assert (verdict.outcome, verdict.why) == (local_verdict.outcome, local_verdict.why)
    assert verdict.outcome != "skipped"
    assert np.array_equal(paths, local_paths)
