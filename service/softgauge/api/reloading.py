"""Take up an edited config while the service runs, and take back a leap of its clock."""

import asyncio
import logging
import ssl
from collections.abc import Callable
from typing import Any

from fastapi import APIRouter, Request, Response
from pydantic import Field

from softgauge.api import answers
from softgauge.api.dependencies import Body, Moment, TheService, answer, millis
from softgauge.api.tokens import Engineer, Tokens
from softgauge.config import Config, load_config
from softgauge.live.recorder import StorageFault
from softgauge.live.service import Service
from softgauge_connectors.errors import InputError
from softgauge_models.errors import DataError

log = logging.getLogger(__name__)

router = APIRouter(prefix="/v1", tags=["service"])


def tls_context(config: Config) -> ssl.SSLContext | None:
    if not (tls := config.service.tls):
        return None
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        context.load_cert_chain(tls.certificate, tls.key, password="")
    except OSError as error:
        raise InputError(f"service.tls: cannot load the certificate and its key: {error}") from None
    return context


class Reloader:
    """Reads the config's file again, with its tokens and its certificate, and hands it to the service."""

    def __init__(self, service: Service, tokens: Tokens) -> None:
        self._service, self._tokens = service, tokens
        self.on_reload: Callable[[ssl.SSLContext | None], None] = lambda tls: None

    async def reload(self, who: str, *, dry_run: bool = False) -> dict[str, Any]:
        """Say what changes. A config that is wrong in any way changes nothing."""
        service, file = self._service, self._service.config.file
        async with service.changing:
            try:
                config = await asyncio.to_thread(load_config, file)
                tokens, tls = Tokens(config), tls_context(config)
                findings, parts = await service.prepare(config)
                changes = [finding._asdict() for finding in findings]
                if not dry_run:
                    await service.reconfigure(config, parts, who, changes)
            except (InputError, DataError, StorageFault, OSError) as error:
                why = f"{error.filename}: {error.strerror}" if isinstance(error, OSError) else str(error)
                if not dry_run:
                    log.error("the config was refused, and the old one still serves: %s", why)
                    service.audit(who, "reload refused", "", {"why": why})
                    await service.call(service.plant.recorder.flush)
                if isinstance(error, OSError):
                    raise InputError(why) from None
                raise
            if not dry_run:
                self._tokens.take_over(tokens)
                self.on_reload(tls)
                log.info("%s was reloaded by %s", file, who)
        return {"file": str(file), "applied": not dry_run, "changes": changes}


@router.post("/config/reload", response_model=answers.ReloadAnswer)
async def reload_config(who: Engineer, request: Request, dry_run: bool = False) -> Response:
    """Read the config's file again, and change only what differs. With `dry_run`, only say what would."""
    reloader: Reloader = request.app.state.reloader
    return answer(await asyncio.shield(reloader.reload(who, dry_run=dry_run)))


class Rewind(Body):
    to: Moment | None = Field(
        None, description="The time of the last right reading; by default, the last leap."
    )


@router.post("/clock/rewind", response_model=answers.RewindAnswer)
async def rewind_clock(who: Engineer, service: TheService, body: Rewind | None = None) -> Response:
    """Set aside the readings after a time, and the forecasts from them. The data clock goes back too."""
    to = millis(body.to, service) if body and body.to else None
    return answer(await asyncio.shield(service.rewind(to, who)))
