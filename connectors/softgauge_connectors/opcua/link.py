"""The reconnect loop that the source and write-back share."""

import asyncio
import itertools
import time
from collections.abc import Callable, Coroutine
from typing import Any

from softgauge_connectors.complaints import Complaints
from softgauge_connectors.opcua.certificates import Certificates
from softgauge_connectors.opcua.faults import LoginRefused, explain, is_unreachable
from softgauge_connectors.opcua.login import Login, discover
from softgauge_connectors.opcua.session import Session
from softgauge_connectors.opcua.settings import ClientSettings
from softgauge_connectors.tasks import together

Work = Callable[[Session], Coroutine[Any, Any, None]]

_FIRST_PAUSE, _LONGEST_PAUSE, _LONGEST_LOGIN_PAUSE = 0.1, 2.0, 300.0


class Link:
    """Keeps one session open, on the server or its standby. Nothing of a failed attempt is used again."""

    def __init__(self, name: str, settings: ClientSettings, certificates: Certificates) -> None:
        if settings.password:
            settings.password.reveal()  # a missing secret stops the start, where someone is watching
        self.session: Session | None = None
        self.sessions = 0
        self._settings, self._certificates = settings, certificates
        self._complaints = Complaints(name)
        self._pins: dict[str, dict[int, str]] = {url: {} for url in settings.urls}
        self._unclosed: dict[str, Login] = {}
        self._on_trial = False

    async def run(self, work: Work) -> None:
        """Give each new session to `work`, until cancelled. An error from it ends that session."""
        pause = _FIRST_PAUSE
        for url in itertools.cycle(self._settings.urls):
            before, longest = self.sessions, _LONGEST_PAUSE
            try:
                await self._attempt(url, work)
            except Exception as error:  # whatever a server makes asyncua raise, the answer is a new session
                self._complaints.failed(url, explain(error), "unreachable" if is_unreachable(error) else None)
                if isinstance(error, LoginRefused):
                    longest = _LONGEST_LOGIN_PAUSE
            pause = _FIRST_PAUSE if self.sessions > before else min(2 * pause, longest)
            await asyncio.sleep(pause)

    async def _attempt(self, url: str, work: Work) -> None:
        endpoints = await discover(url, self._settings.timeout)
        if unclosed := self._unclosed.pop(url, None):
            await unclosed.reclaim()
        login = Login(url, self._settings, self._certificates)
        try:
            await login.open(endpoints)
            session = Session(login.client, self._pins[url])
            await session.start()
            self.session = session
            self.sessions += 1
            await together(session.watch(), work(session), self._announce(url))
        finally:
            self.session = None
            await login.close()
            if login.is_open:
                self._unclosed[url] = login

    async def _announce(self, url: str) -> None:
        """Log the connection. If the last one died young, wait, so that a crash loop is logged once."""
        trial = 3 * self._settings.timeout / 1000
        started, doubted, self._on_trial = time.monotonic(), self._on_trial, True
        await asyncio.sleep(trial if doubted else 0)
        self._complaints.up(url, "connected")
        await asyncio.sleep(started + trial - time.monotonic())
        self._on_trial = False
