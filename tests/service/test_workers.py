import os
import time
from concurrent.futures import BrokenExecutor

import psutil
import pytest

from softgauge.config.service import TrainingSettings
from softgauge.live.workers import Workers
from tests.support import wait_for


def test_a_job_runs_in_another_process_at_low_priority():
    with Workers(TrainingSettings()) as workers:
        worker = psutil.Process(workers.submit(os.getpid).result())
        assert worker.pid != os.getpid()
        assert worker.nice() in (19, getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", None))
        with pytest.raises(ValueError, match="invalid literal"):
            workers.submit(int, "x").result()
    wait_for(lambda: not worker.is_running())


def test_a_job_that_hangs_is_stopped_and_the_next_one_runs():
    with Workers(TrainingSettings(timeout="2s", workers=1)) as workers:
        with pytest.raises(TimeoutError, match=r"training\.timeout"):
            workers.submit(time.sleep, 600).result()
        assert workers.submit(abs, -2).result() == 2


def test_a_killed_job_fails_alone():
    with Workers(TrainingSettings()) as workers:
        bystander, victim = workers.submit(time.sleep, 1), workers.submit(os._exit, 9)
        with pytest.raises(BrokenExecutor, match="killed"):
            victim.result()
        assert bystander.result() is None
        assert workers.submit(abs, -2).result() == 2
