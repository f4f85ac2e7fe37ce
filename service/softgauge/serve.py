"""Run the service and its HTTP server until a signal stops them."""

import asyncio
import gc
import logging
import signal
import socket
import ssl
import sys
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager, suppress
from queue import SimpleQueue
from typing import Any

import uvicorn

from softgauge.api.app import build_app
from softgauge.api.listener import IDLE_SECONDS, Listener, bind
from softgauge.api.reloading import Reloader, tls_context
from softgauge.api.tokens import Tokens
from softgauge.config import Config
from softgauge.engine.training.trainer import Trainer
from softgauge.live.publisher import MAX_SUBSCRIBERS
from softgauge.live.recorder import StorageFault
from softgauge.live.service import Service
from softgauge.live.workers import Workers
from softgauge.store import Store
from softgauge.store.database import check_whole
from softgauge.store.store import DATABASE
from softgauge_connectors.errors import InputError
from softgauge_models.errors import DataError

log = logging.getLogger(__name__)

CHECKED_SIZE = 2**29
"""A database up to this size is read through at each start. Damage in a larger one shows when it is met."""


def serve(config: Config, hangups: SimpleQueue[int] | None = None) -> None:
    """The config is reloaded for each signal that is put in `hangups`."""
    settings, tokens = config.service, Tokens(config)
    database = settings.state_dir / DATABASE
    if database.exists() and database.stat().st_size <= CHECKED_SIZE:
        check_whole(database)
    if sys.platform == "win32":
        new_loop = asyncio.SelectorEventLoop  # the MQTT client cannot run on the default one
    else:
        from uvloop import new_event_loop as new_loop
    with (
        Store(settings.state_dir) as store,
        Workers(config.training) as workers,
        asyncio.Runner(loop_factory=new_loop) as runner,
    ):
        trainer = Trainer(workers, config.training.device, wait=settings.clock == "data")
        runner.run(_run(config, store, trainer, tokens, hangups or SimpleQueue()))


async def _run(
    config: Config, store: Store, trainer: Trainer, tokens: Tokens, hangups: SimpleQueue[int]
) -> None:
    service = Service(config, store, trainer)
    server = _Server(service, tokens, hangups)
    log.info("opening %d sensors from %s", len(config.sensors), config.service.state_dir)
    await service.start()
    gc.freeze()  # a full collection would otherwise walk every imported module, and stall the polls
    running = asyncio.create_task(service.run())
    running.add_done_callback(lambda _: setattr(server, "should_exit", True))
    try:
        await server.serve()
    finally:
        running.cancel()
        with suppress(asyncio.CancelledError):
            await running
        await service.stop()


class _Server(uvicorn.Server):
    def __init__(self, service: Service, tokens: Tokens, hangups: SimpleQueue[int]) -> None:
        self._service, self._hangups, self._reloader = service, hangups, Reloader(service, tokens)
        super().__init__(
            uvicorn.Config(
                build_app(service, tokens, self._reloader),
                log_config=None,
                access_log=False,
                proxy_headers=False,
                server_header=False,
                lifespan="off",
                ws="none",
                timeout_keep_alive=IDLE_SECONDS,
                timeout_graceful_shutdown=5,
            )
        )
        protocol = {"config": self.config, "server_state": self.server_state, "app_state": {}}
        self._listener = Listener(tokens.may_read, tls_context(service.config), **protocol)
        self._reloader.on_reload = self._reloaded
        self._tasks: list[asyncio.Task[None]] = []
        service.publisher.max_subscribers = min(MAX_SUBSCRIBERS, 2 * self._listener.limit // 3)

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        settings = self._service.config.service
        try:
            sockets = bind(settings.host, settings.port)
        except OSError:
            raise InputError(
                f"service.listen: cannot listen on {settings.listen}; choose another address"
            ) from None
        await super().startup([])
        loops: list[Coroutine[Any, Any, None]] = [self._listener.enforce_deadlines(), self._heed_hangups()]
        self._tasks = [asyncio.create_task(each) for each in (*loops, *map(self._listener.accept, sockets))]
        log.info("serving on %s://%s/", "https" if settings.tls else "http", settings.listen)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._service.interrupt()
        for task in self._tasks:
            task.cancel()
        await super().shutdown(sockets)

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """uvicorn would raise the signal again once it has stopped, before the store is closed."""
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self.handle_exit)
        yield

    async def _heed_hangups(self) -> None:
        while True:
            await asyncio.sleep(0.1)
            while not self._hangups.empty():
                self._hangups.get()
                try:
                    await self._reloader.reload("SIGHUP")
                except (InputError, DataError, StorageFault):
                    pass  # it is in the log and the audit trail
                except Exception:
                    log.exception("the reload failed")

    def _reloaded(self, tls: ssl.SSLContext | None) -> None:
        self._listener.tls = tls
        self._listener.end_forbidden_streams()
