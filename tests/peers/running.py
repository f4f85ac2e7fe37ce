"""Connectors run on an event loop of their own, so that tests can be plain functions."""

import asyncio
import sys
import threading
from contextlib import contextmanager, suppress
from dataclasses import replace

from softgauge_connectors.opcua.certificates import Certificates
from softgauge_connectors.opcua.settings import SourceSettings
from softgauge_connectors.opcua.source import OpcUaSource
from softgauge_connectors.opcua.tags import SourceTag
from softgauge_connectors.record import Record
from softgauge_connectors.times import wall_clock
from tests.peers.node import plant_node
from tests.support import wait_for

if sys.platform == "win32":  # the loops that the service runs on
    new_loop = asyncio.SelectorEventLoop
else:
    from uvloop import new_event_loop as new_loop

PERIOD = 200


@contextmanager
def running(connector):
    """Run a source or an output. The function that it yields calls its arguments on that loop."""
    loop = new_loop()
    task = loop.create_task(connector.run())

    def run():
        with suppress(asyncio.CancelledError), asyncio.Runner(loop_factory=lambda: loop) as runner:
            runner.get_loop().run_until_complete(task)

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    try:
        yield loop.call_soon_threadsafe
    finally:
        assert not task.done(), "it stopped by itself"
        loop.call_soon_threadsafe(task.cancel)
        thread.join(30)
        assert task.cancelled(), "it did not stop when cancelled"


class Heard:
    """All that a source has delivered."""

    def __init__(self):
        self.readings = []

    def of(self, tag, start=0):
        return [reading for reading in self.readings[start:] if reading.tag == tag]

    def good(self, tag):
        return {reading.value for reading in self.of(tag) if reading.good}

    def sees(self, tag, value=None, good=True, within=60):
        """Wait for a reading that is delivered from now on, and give it."""
        start = len(self.readings)
        return wait_for(
            lambda: [r for r in self.of(tag, start) if r.good == good and value in (None, r.value)], within
        )[0]


class Listener(Heard):
    """An OPC UA source, and what it has delivered and fetched."""

    def __init__(self, url, tags, folder, period=PERIOD, stored=None, **settings):
        super().__init__()
        self.history = {}
        if not isinstance(tags, dict):
            tags = {name: SourceTag(plant_node(name)) for name in tags}
        settings = SourceSettings(url=url, **{"security": "none", "timeout": "3s", **settings})
        self.source = OpcUaSource(
            "dcs",
            settings,
            tags,
            period,
            Certificates(folder),
            self.readings.extend,
            stored or self._newest,
            self._store,
        )

    def _newest(self, tag):
        return max((reading.time for reading in self.of(tag)), default=None)

    async def _store(self, history):
        for tag, series in history.items():
            self.history.setdefault(tag, []).extend(zip(series.time, series.value, series.good, strict=True))


def record(value=10.9, quality="good", **changes):
    """Make a record that was issued now, and holds for a minute."""
    now, known = wall_clock(), quality != "bad"
    plain = Record(
        sensor="ash",
        quality=quality,
        reason_code=0 if quality == "good" else 2,
        issued_at=now,
        target_time=now + 960_000,
        expires_at=now + 60_000,
        value=value if known else None,
        lower=value - 0.25 if known else None,
        upper=value + 0.25 if known else None,
        path=(10.5, value) if known else (),
        trend="rising" if known else None,
        advice=1.45 if known else None,
        data_age=3.0,
        skill=None,
        model_version=12,
        heartbeat=1,
        body=f'{{"quality": "{quality}", "value": {value if known else "null"}}}'.encode(),
    )
    return replace(plain, **changes)


def warnings(caplog):
    return [entry.getMessage() for entry in caplog.records if entry.levelname in ("WARNING", "ERROR")]


def said(caplog, words):
    wait_for(lambda: any(words in line for line in warnings(caplog)))
