"""The reconnect loop that the source and write-back share."""

import asyncio
import time
from collections.abc import Callable, Coroutine
from itertools import cycle
from typing import Any

from softgauge_connectors.errors import InputError
from softgauge_connectors.fault_log import FaultLog
from softgauge_connectors.opcua.certificates import Certificates
from softgauge_connectors.opcua.faults import LinkFault, LoginRefused, explain, is_unreachable
from softgauge_connectors.opcua.login import Login, discover
from softgauge_connectors.opcua.pins import Pins
from softgauge_connectors.opcua.session import HEALTHY, Session, visit
from softgauge_connectors.opcua.settings import ClientSettings
from softgauge_connectors.tasks import together

Work = Callable[[Session], Coroutine[Any, Any, None]]

_COMPARE_SECONDS = 4


class Link:
    """Keeps one session open, on the server or its standby. Nothing of a failed attempt is used again."""

    def __init__(
        self, name: str, settings: ClientSettings, certificates: Certificates, nodes: list[str]
    ) -> None:
        """`nodes` are all the ids that its sessions will be asked for."""
        if settings.password:
            settings.password.reveal()  # a missing secret stops the start, where someone is watching
        self.session: Session | None = None
        self.sessions = 0
        self._settings, self._certificates = settings, certificates
        self._fault_log = FaultLog(name)
        self._nodes, self._pins = nodes, {url: Pins(certificates.pins, url) for url in settings.urls}
        self._unclosed: dict[str, Login] = {}
        self._turn = asyncio.Lock()
        self._on_trial = False

    async def run(self, work: Work) -> None:
        """Give each new session to `work`, until cancelled. An error from it ends that session."""
        await together(*(self._keep_trying(url, work) for url in self._settings.urls))

    async def _keep_trying(self, url: str, work: Work) -> None:
        """Each server has its own pace, and waits for its turn while the other is in use."""
        pause = 0.0
        while True:
            async with self._turn:
                before = self.sessions
                try:
                    await self._attempt(url, work)
                except Exception as error:  # whatever a server makes asyncua raise, we start afresh
                    self._fault_log.failed(url, explain(error), is_unreachable(error))
                    was_sound = self.sessions > before and (is_unreachable(error) or not self._on_trial)
                    pause = _next_pause(0 if was_sound else pause, error)
            await asyncio.sleep(pause)

    async def _attempt(self, url: str, work: Work) -> None:
        endpoints = await discover(url, self._settings.timeout)
        if unclosed := self._unclosed.pop(url, None):
            await unclosed.reclaim()
        login = Login(url, self._settings, self._certificates)
        try:
            await login.open(endpoints)
            session = Session(login.client, self._pins[url], self._settings.min_service_level)
            await session.start()
            self._pins[url].fix(self._nodes, session.namespaces)
            self.session = session
            self.sessions += 1
            await together(session.watch(), work(session), self._announce(url), self._compare(url, session))
        finally:
            self.session = None
            await login.close()
            if login.is_open:
                self._unclosed[url] = login

    async def _compare(self, url: str, session: Session) -> None:
        """While the server in use is degraded, look at the other one, and give way if that is better."""
        pause = 0.0
        for other in cycle(set(self._settings.urls) - {url}):
            await asyncio.sleep(max(pause, _COMPARE_SECONDS))
            if session.service_level >= HEALTHY:
                continue
            try:
                async with visit(other, self._settings, self._certificates) as rival:
                    ours, theirs, pause = session.service_level, rival.service_level, 0
            except InputError as error:
                pause = _next_pause(pause, error.__context__)
                continue
            if theirs > ours:
                raise LinkFault(
                    f"its ServiceLevel is {ours} and the other's is {theirs}, so that one is used"
                )

    async def _announce(self, url: str) -> None:
        """Log the connection. If the last one died young, wait, so that a crash loop is logged once."""
        trial = 3 * self._settings.timeout / 1000
        started, doubted, self._on_trial = time.monotonic(), self._on_trial, True
        await asyncio.sleep(trial if doubted else 0)
        self._fault_log.up(url, "connected")
        await asyncio.sleep(started + trial - time.monotonic())
        self._on_trial = False


def _next_pause(last: float, error: BaseException | None) -> float:
    """Give the seconds to wait. Knocking costs a stopped server nothing, but wrong logins lock accounts."""
    least, most = (5, 300) if isinstance(error, LoginRefused) else (0.1, 1 if is_unreachable(error) else 3)
    return min(max(3 * last, least), most)
