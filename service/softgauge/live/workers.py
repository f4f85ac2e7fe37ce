"""Where training runs: in this process, in low-priority worker processes, or on a Dask cluster."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any, ParamSpec, TypeVar

import psutil

from softgauge.config.service import TrainingSettings
from softgauge_connectors.errors import InputError
from softgauge_connectors.times import format_duration

P = ParamSpec("P")
T = TypeVar("T")


class Workers(Executor):
    """Runs picklable jobs. One that hangs or is killed fails alone, and its process is replaced."""

    def __init__(self, settings: TrainingSettings) -> None:
        self._settings = settings
        self._threads = ThreadPoolExecutor(settings.workers, thread_name_prefix="training")
        self._runner = _Cluster(settings.cluster) if settings.cluster else _Processes()

    def submit(self, fn: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        return self._threads.submit(self._run, partial(fn, *args, **kwargs))

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """With `cancel_futures`, running jobs are stopped too."""
        self._threads.shutdown(wait=wait and not cancel_futures, cancel_futures=cancel_futures)
        self._runner.close()

    def __exit__(self, kind: object, _error: object, _trace: object) -> None:
        self.shutdown(cancel_futures=True)

    def _run(self, job: Callable[[], T]) -> T:
        try:
            return self._runner.run(job, self._settings.timeout / 1000)
        except TimeoutError:
            limit = format_duration(self._settings.timeout)
            raise TimeoutError(
                f"Training took longer than training.timeout ({limit}), and was stopped."
            ) from None
        except BrokenExecutor:
            raise BrokenExecutor("The training process was killed; is the machine short of memory?") from None


class _Processes:
    """Each process has a pool of its own, since a pool fails every job in it when one process dies."""

    def __init__(self) -> None:
        self._idle: list[ProcessPoolExecutor] = []
        self._processes: dict[ProcessPoolExecutor, psutil.Process] = {}
        self._closed = False

    def run(self, job: Callable[[], T], timeout: float) -> T:
        try:
            pool = self._idle.pop()
        except IndexError:
            pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _start_worker)
            self._processes[pool] = psutil.Process(pool.submit(os.getpid).result())
        try:
            if self._closed:
                raise BrokenExecutor
            future = pool.submit(job)
            if isinstance(future.exception(timeout), BrokenExecutor):
                raise BrokenExecutor
        except (TimeoutError, BrokenExecutor):
            self._end(pool)
            raise
        self._idle.append(pool)
        return future.result()

    def close(self) -> None:
        self._closed = True
        for pool in list(self._processes):
            self._end(pool)

    def _end(self, pool: ProcessPoolExecutor) -> None:
        if process := self._processes.pop(pool, None):
            with suppress(psutil.NoSuchProcess):
                process.kill()
            pool.shutdown()


class _Cluster:
    """The scheduler runs a job again elsewhere if its worker dies."""

    def __init__(self, address: str) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise InputError(
                'training.cluster needs Dask; install softgauge with its "cluster" extra'
            ) from None
        self._connect = partial(Client, address, set_as_default=False)
        self._client: Any = None
        self._lock = threading.Lock()

    def run(self, job: Callable[[], T], timeout: float) -> T:
        with self._lock:
            if self._client is None or self._client.status != "running":
                self._client = self._connect()
        future = self._client.submit(job, pure=False)
        try:
            result: T = future.result(timeout)
        finally:
            future.cancel()
        return result

    def close(self) -> None:
        if self._client:
            self._client.close()


def _start_worker() -> None:
    """Yield the CPU to the service, leave signals to it, and end when it does, however it does."""
    if sys.platform == "win32":
        psutil.Process().nice(psutil.BELOW_NORMAL_PRIORITY_CLASS)
    else:
        os.nice(19)
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_follow_parent, daemon=True).start()


def _follow_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
