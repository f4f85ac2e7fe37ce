"""Run the service and its HTTP server until a signal stops them."""

import asyncio
import gc
import logging
import signal
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import uvicorn

from softgauge.api.app import build_app
from softgauge.api.tokens import Tokens
from softgauge.config import Config
from softgauge.engine.training.trainer import Trainer
from softgauge.live.service import Service
from softgauge.live.workers import Workers
from softgauge.store import Store
from softgauge.store.database import check_whole
from softgauge.store.store import DATABASE
from softgauge_connectors.errors import InputError

log = logging.getLogger(__name__)

CHECKED_SIZE = 2**29
"""A database up to this size is read through at each start. Damage in a larger one shows when it is met."""


def serve(config: Config) -> None:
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
        runner.run(_run(config, store, trainer, tokens))


async def _run(config: Config, store: Store, trainer: Trainer, tokens: Tokens) -> None:
    service = Service(config, store, trainer)
    server = _Server(service, tokens)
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
    def __init__(self, service: Service, tokens: Tokens) -> None:
        self._service = service
        settings, tls = service.config.service, service.config.service.tls
        super().__init__(
            uvicorn.Config(
                build_app(service, tokens),
                host=settings.host,
                port=settings.port,
                ssl_certfile=tls.certificate if tls else None,
                ssl_keyfile=tls.key if tls else None,
                log_config=None,
                access_log=False,
                proxy_headers=False,
                server_header=False,
                lifespan="off",
                ws="none",
                timeout_keep_alive=130,  # longer than two polls of a one-minute sensor
                timeout_graceful_shutdown=5,
            )
        )
        try:
            self.config.load()
        except OSError as error:
            raise InputError(f"service.tls: cannot load the certificate and its key: {error}") from None

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        settings = self._service.config.service
        try:
            await super().startup(sockets)
        except SystemExit:
            raise InputError(
                f"service.listen: cannot listen on {settings.listen}; choose another address"
            ) from None
        log.info("serving on %s://%s/", "https" if settings.tls else "http", settings.listen)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._service.interrupt()
        await super().shutdown(sockets)

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """uvicorn would raise the signal again once it has stopped, before the store is closed."""
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self.handle_exit)
        yield
