"""A terahertz gauge: scans come by upload or from a folder, and each result is a reading and a record."""

import asyncio
import hashlib
import logging
from collections.abc import Callable, Mapping
from typing import Any, Protocol, TypeVar

from softgauge.config import Config
from softgauge.live.plant import Plant
from softgauge.live.publisher import Publisher
from softgauge.live.scan_folder import ScanFolder
from softgauge.reasons import Reason
from softgauge.thz.measure import Measurement, load_calibration, measure, observe
from softgauge.thz.repeats import Repeats, pellet_in
from softgauge.thz.result import Result
from softgauge.thz.slabs import own_reference
from softgauge_connectors.errors import InputError
from softgauge_connectors.reading import Reading
from softgauge_connectors.record import Record
from softgauge_connectors.spectrometer import parse_scan, read_scan
from softgauge_models.errors import DataError

log = logging.getLogger(__name__)

_REMEMBERED = 1000
"""Digests of measured files that are kept even once the files are too old to be measured."""
_SAME_MOMENT = 1000
"""Of two readings with one time the first stands, so results this close are set 1 ms apart, in order."""


T = TypeVar("T")


class Host(Protocol):
    """What a gauge needs of the service."""

    config: Config
    plant: Plant
    publisher: Publisher

    async def call(self, work: Callable[[], T]) -> T: ...

    def audit(self, who: str, action: str, subject: str, detail: Mapping[str, object]) -> None: ...


class Gauge:
    """Its methods are for the event loop. A refused scan leaves the last result standing."""

    def __init__(self, name: str, service: Host) -> None:
        self.name, self._service = name, service
        self._settings = service.config.gauges[name]
        load_calibration(self._settings.calibration)  # so that a wrong path stops the start
        self._lock, self._repeats = asyncio.Lock(), Repeats()
        self._note: dict[str, Any] = {"count": 0, "latest": None, "measured": {}}
        """What outlives a restart. `measured` maps a file's digest to its time, oldest first."""

    async def start(self) -> None:
        """Publish the stored result, which may have expired."""
        store = self._service.plant.store
        self._note = await self._service.call(lambda: store.metadata(f"gauge:{self.name}")) or self._note
        latest = self._note["latest"]
        self._publish(
            Result(**latest)
            if latest
            else Result(self._service.plant.now(), "bad", (Reason.NO_SCAN.format(),))
        )

    async def run(self) -> None:
        """Watch the folder, if there is one, until cancelled."""
        settings = self._settings
        if settings.watch:
            await ScanFolder(self.name, settings, settings.watch).watch(self._take_file)

    async def upload(
        self, who: str, file: str, content: bytes, thickness_mm: float | None, pellet: str | None
    ) -> Record:
        """Measure a scan as of now, and return once its result is stored."""
        if not self._service.plant.now():
            raise InputError("the data clock has not started; push a reading before the first scan")
        async with self._lock:
            found, repeats = await asyncio.to_thread(self._measure, file, content, thickness_mm, pellet, 0)
            return await self._issue(who, file, found, repeats, age=0, digest=None)

    async def _take_file(self, file: str, content: bytes, age: int) -> None:
        """Measure a file that was saved `age` ms ago, unless the same bytes have been measured."""
        digest = _digest(content)
        age = age if self._service.config.service.clock == "wall" else 0
        while not self._service.plant.now():  # noqa: ASYNC110 - the data clock starts with the first push
            await asyncio.sleep(1)
        async with self._lock:
            if digest in self._note["measured"]:
                return
            try:
                found, repeats = await asyncio.to_thread(self._measure, file, content, None, None, age)
            except (InputError, DataError) as error:
                self._refuse(file, str(error))
                return
            await self._issue("softgauge", file, found, repeats, age, digest)

    def _measure(
        self, file: str, content: bytes, thickness_mm: float | None, pellet: str | None, age: int
    ) -> tuple[Measurement, Repeats]:
        """The calibration and the reference are read each time, so that either can be replaced in service."""
        settings, sample = self._settings, parse_scan(file, content)
        try:
            calibration = load_calibration(settings.calibration)
            reference = settings.reference and read_scan(settings.reference, empty_beam=True)
        except (InputError, DataError) as error:
            raise OSError(str(error)) from None  # as when one is missing: the scan is not at fault
        repeats = self._repeats.then(
            pellet or pellet_in(file, settings.repeat_mark),
            _digest(content),
            self._service.plant.now() - age,
            observe(sample, reference or own_reference(sample), thickness_mm),
            settings.valid_for,
        )
        return measure(calibration, repeats.observations), repeats

    async def _issue(
        self, who: str, file: str, found: Measurement, repeats: Repeats, age: int, digest: str | None
    ) -> Record:
        service, note, now = self._service, self._note, self._service.plant.now()
        at, last = now - age, note["latest"]["issued_at"] if note["latest"] else 0
        if 0 <= last - at < _SAME_MOMENT:
            at = last + 1
        result = Result(at, found.quality, scan=file, pellet=repeats.pellet, **vars(found))
        newest = not at < last <= now
        note = {
            "count": note["count"] + 1,
            "latest": vars(result) if newest else note["latest"],
            "measured": self._remembered(now) | ({digest: at} if digest else {}),
        }

        def store() -> None:
            with service.plant.recorder.writing() as stored:
                stored.set_metadata(f"gauge:{self.name}", note)
                stored.audit.add(service.plant.audit(who, "scan", self.name, vars(result)))
                service.plant.push([Reading(self.name, at, found.value, good=found.quality == "good")])

        await service.call(store)
        self._note, self._repeats = note, repeats
        if newest:
            self._publish(result)
        return service.publisher.current(self.name)

    def _remembered(self, now: int) -> dict[str, int]:
        measured = self._note["measured"].items()
        return {
            digest: at
            for place, (digest, at) in enumerate(measured)
            if place >= len(measured) - _REMEMBERED or at >= now - self._settings.valid_for
        }

    def _refuse(self, file: str, detail: str) -> None:
        log.warning("gauge %s: %s", self.name, detail)
        self._service.audit("softgauge", "scan refused", self.name, {"scan": file, "detail": detail})
        if self._service.publisher.current(self.name).quality == "bad":
            self._publish(
                Result(self._service.plant.now(), "bad", (Reason.SCAN_REFUSED.format(),), file, detail=detail)
            )

    def _publish(self, result: Result) -> None:
        self._service.publisher.publish(
            result.record(self.name, self._settings.valid_for, self._note["count"])
        )


def _digest(content: bytes) -> str:
    return hashlib.blake2b(content, digest_size=10).hexdigest()
