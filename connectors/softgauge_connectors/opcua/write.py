"""Write-back to DCS tags. The heartbeat goes last, once all that it vouches for has been read back."""

import asyncio
import math
from collections.abc import Callable, Mapping

from asyncua import ua

from softgauge_connectors.contexts import LiveOutputContext, OutputContext
from softgauge_connectors.fault_log import FaultLog
from softgauge_connectors.finding import Finding
from softgauge_connectors.mailbox import Mailbox
from softgauge_connectors.opcua.certificates import Certificates
from softgauge_connectors.opcua.check import check_write_back
from softgauge_connectors.opcua.faults import LinkFault, explain_status, is_good
from softgauge_connectors.opcua.link import Link
from softgauge_connectors.opcua.session import Session
from softgauge_connectors.opcua.settings import WriteSettings, WrittenSensor
from softgauge_connectors.opcua.write_rules import Refusal, Target, find_target, good_number
from softgauge_connectors.record import Record
from softgauge_connectors.times import iso

Audit = Callable[[str, dict[str, object]], None]

_READ_BACK_PAUSES = (0, 0.1, 0.3, 0.6)  # a gateway may answer from its cache until its next scan


class _Disabled(Exception):
    """The DCS's enable tag is false."""


class _Expired(Exception):
    """The forecast ran out before it was written."""


class WriteBack:
    def __init__(
        self,
        name: str,
        settings: WriteSettings,
        certificates: Certificates,
        now: Callable[[], int],
        audit: Audit,
    ) -> None:
        self._name, self._settings, self._now, self._audit = name, settings, now, audit
        nodes = [text for tags in settings.sensors.values() for text in (tags.enable, *tags.written.values())]
        self._link = Link(f"output {name}", settings, certificates, nodes)
        self._fault_log = FaultLog(f"output {name}")
        self._mailbox = Mailbox()
        self._enabled: dict[str, bool] = {}

    @property
    def connected(self) -> bool:
        """A session over which nothing can be written does not count."""
        return self._link.session is not None and len(self.failing) < len(self._settings.sensors)

    @property
    def failing(self) -> Mapping[str, str]:
        return self._fault_log.current

    def publish(self, record: Record) -> None:
        if record.sensor in self._settings.sensors:
            self._mailbox.put(record)

    async def run(self) -> None:
        await self._link.run(self._follow)

    async def _follow(self, session: Session) -> None:
        """A record that a broken session cut short is not sent again, so no tag steps twice for one."""
        taken: set[str] = set()
        while True:
            record = await self._mailbox.take()
            try:
                await self._cycle(session, record, self._settings.sensors[record.sensor])
            except Refusal as refusal:
                self._fault_log.failed(record.sensor, str(refusal))
                taken.discard(record.sensor)
                if self._settings.standby and not taken:
                    raise LinkFault(
                        "it takes none of the writes, so the other server is being tried"
                    ) from None
            except _Disabled:
                self._fault_log.cleared(record.sensor, "is not being written")
            else:
                taken.add(record.sensor)

    async def _cycle(self, session: Session, record: Record, tags: WrittenSensor) -> None:
        await self._require_enabled(session, record.sensor)
        if record.quality == "bad":
            await self._mark_bad(session, record, tags)
            return
        try:
            await self._send(session, record, tags)
        except _Expired:
            await self._mark_bad(session, record, tags)
        except Refusal:
            await self._mark_bad(session, record, tags)
            raise
        else:
            self._fault_log.cleared(record.sensor, "is written again")

    async def _send(self, session: Session, record: Record, tags: WrittenSensor) -> None:
        """The DCS is told `good` only if each listed number is the forecast's own, fresh and unlimited."""
        quality, writes = record.quality, []
        for field, rule in tags.numbers.items():
            wanted, unchanged = getattr(record, field), False
            if wanted is not None:
                target = await find_target(session, rule.node)
                variant, unchanged = target.number(wanted, rule)
                writes.append((field, target, variant))
            if not unchanged:
                quality = "uncertain"
        flag, beat = await find_target(session, tags.quality), await find_target(session, tags.heartbeat)
        writes.insert(len(writes) if quality == "good" else 0, ("quality", flag, flag.quality(quality)))
        for field, target, variant in (*writes, ("heartbeat", beat, beat.heartbeat(record.heartbeat))):
            await self._require_enabled(session, record.sensor)
            if self._now() >= record.expires_at:
                raise _Expired
            await self._put(session, record, field, target, variant)

    async def _mark_bad(self, session: Session, record: Record, tags: WrittenSensor) -> None:
        flag = await find_target(session, tags.quality)
        if flag.current != 0:
            await self._require_enabled(session, record.sensor)
            await self._put(session, record, "quality", flag, flag.quality("bad"))

    async def _require_enabled(self, session: Session, sensor: str) -> None:
        text = self._settings.sensors[sensor].enable
        (sample,) = await session.read([session.resolve(text)])
        if not is_good(sample.StatusCode):
            raise Refusal(f"{text}: {session.explain(text, sample.StatusCode)}")
        enabled = good_number(sample) == 1
        if self._enabled.get(sensor) != enabled:
            self._enabled[sensor] = enabled
            self._fault_log.up(sensor, f"the DCS has turned write-back {'on' if enabled else 'off'}")
        if not enabled:
            raise _Disabled

    async def _put(
        self, session: Session, record: Record, field: str, target: Target, variant: ua.Variant
    ) -> None:
        result = "dry run" if self._settings.dry_run else "no answer"
        try:
            if not self._settings.dry_run:
                rule = self._settings.sensors[record.sensor].numbers.get(field)
                await _write(session, target, variant, target.tolerance(rule))
                result = "written"
        except Refusal as refusal:
            result = str(refusal)
            raise
        finally:
            what = {"sensor": record.sensor, "issued_at": iso(record.issued_at), "field": field}
            where = {"output": self._name, "node": target.text}
            self._audit("write", {**where, **what, "value": variant.Value, "result": result})


async def _write(session: Session, target: Target, variant: ua.Variant, tolerance: float) -> None:
    """Send the value alone, since many PLCs refuse a status or a timestamp, and read it back."""
    try:
        (status,) = await session.services.write_attributes(
            [target.node], [ua.DataValue(variant, StatusCode=None)]
        )
    except ua.uaerrors.BadUserAccessDenied as error:
        status = ua.StatusCode(error.code)
    if not is_good(status):
        raise Refusal(f"{target.text}: {explain_status(status)}")
    for pause in _READ_BACK_PAUSES:
        await asyncio.sleep(pause)
        found = good_number((await session.read([target.node]))[0])
        if found is not None and math.isclose(found, variant.Value, rel_tol=1e-6, abs_tol=tolerance):
            return
    raise Refusal(f"{target.text} does not read back what was written; check that nothing else writes it")


def build(name: str, settings: WriteSettings, context: LiveOutputContext) -> WriteBack:
    return WriteBack(name, settings, Certificates(context.state_dir), context.now, context.audit)


async def check(settings: WriteSettings, context: OutputContext) -> list[Finding]:
    return await check_write_back(settings, Certificates(context.state_dir))
