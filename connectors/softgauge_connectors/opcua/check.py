"""What `softgauge check` finds on the OPC UA side. It only reads."""

from collections.abc import AsyncIterator, Callable, Mapping
from datetime import UTC, datetime, timedelta

from asyncua import ua

from softgauge_connectors.errors import InputError
from softgauge_connectors.finding import Finding
from softgauge_connectors.opcua.certificates import Certificates, fingerprint
from softgauge_connectors.opcua.faults import is_good
from softgauge_connectors.opcua.history import has_history
from softgauge_connectors.opcua.node_id import OWN_NAMESPACE, parse_node
from softgauge_connectors.opcua.polling import read_alone
from softgauge_connectors.opcua.session import HEALTHY, Session, visit
from softgauge_connectors.opcua.settings import ClientSettings, ServerSettings, WriteSettings, WrittenSensor
from softgauge_connectors.opcua.tags import SourceTag
from softgauge_connectors.opcua.write_rules import Refusal, find_target
from softgauge_connectors.ports import check_free

Judge = Callable[[str, float], Finding]
"""Says what a tag's good value means for the config."""

_EXPIRY_NOTICE = timedelta(days=90)


async def check_source(
    settings: ClientSettings, tags: Mapping[str, SourceTag], judge: Judge, certificates: Certificates
) -> list[Finding]:
    async def look(session: Session) -> AsyncIterator[Finding]:
        nodes = [session.resolve(tag.node) for tag in tags.values()]
        for (name, tag), sample in zip(tags.items(), await _read_each(session, nodes), strict=True):
            value, fault = tag.convert(sample)
            yield Finding("fail", name, tag.explain(session, sample)) if fault else judge(name, value)
        for (name, tag), node in zip(tags.items(), nodes, strict=True):
            if node is None:
                continue
            indexed = isinstance(parse_node(tag.node).namespace, int)
            mend = f'write node = "{session.format(node)}"'
            if indexed and node.NamespaceIndex > OWN_NAMESPACE:
                yield Finding("warn", name, f"namespace indexes change, and URIs do not; {mend}")
            elif settings.standby and not indexed and node.NamespaceIndex == OWN_NAMESPACE:
                yield Finding("warn", name, f"that URI is this server's own, and not the other's; {mend}")
        kept = sum(await has_history(session, nodes))
        yield Finding("ok", "history", f"the server keeps it for {kept} of {len(tags)} tags")

    return await _on_each_server(settings, certificates, look)


async def check_write_back(settings: WriteSettings, certificates: Certificates) -> list[Finding]:
    async def look(session: Session) -> AsyncIterator[Finding]:
        for sensor, tags in settings.sensors.items():
            for field in ("enable", *tags.written):
                try:
                    yield Finding("ok", f"{sensor}.{field}", await _check_target(session, tags, field))
                except Refusal as refusal:
                    yield Finding("fail", f"{sensor}.{field}", str(refusal))

    return await _on_each_server(settings, certificates, look)


async def check_server(settings: ServerSettings, certificates: Certificates) -> list[Finding]:
    findings = [await check_free(settings.url)]
    for user, secret in settings.users.items():
        try:
            secret.reveal()
        except InputError as error:
            findings.append(Finding("fail", f"user {user}", str(error)))
    for stranger in certificates.clients.waiting():
        mend = f"if it is yours, give {fingerprint(stranger)} to `softgauge cert trust`"
        findings.append(
            Finding("warn", "a client", f"{stranger.subject.rfc4514_string()!r} was refused; {mend}")
        )
    return findings


async def _read_each(session: Session, nodes: list[ua.NodeId | None]) -> list[ua.DataValue]:
    """One at a time, so that the tags of a dead device behind a gateway fail alone."""
    return [await read_alone(session, node) for node in nodes]


async def _on_each_server(
    settings: ClientSettings, certificates: Certificates, look: Callable[[Session], AsyncIterator[Finding]]
) -> list[Finding]:
    findings = []
    for url in settings.urls:
        try:
            async with visit(url, settings, certificates) as session:
                findings.append(Finding("ok", url, f'connected, with security "{settings.security}"'))
                findings += _warnings(session)
                findings += [finding async for finding in look(session)]
        except InputError as error:
            findings.append(Finding("fail", url, str(error).removeprefix(f"{url}: ")))
    return findings


def _warnings(session: Session) -> list[Finding]:
    """Give what works today and may not tomorrow."""
    findings = []
    if offset := session.clock_offset:
        how = f"{abs(offset) / 1000:.0f} s {'ahead of' if offset > 0 else 'behind'} this machine's"
        findings.append(Finding("warn", "clock", f"the server's is {how}; set both from one time server"))
    if session.service_level < HEALTHY:
        message = f"the server calls itself degraded ({session.service_level}); see its own log"
        findings.append(Finding("warn", "ServiceLevel", message))
    if (
        session.certificate
        and (end := session.certificate.not_valid_after_utc) < datetime.now(UTC) + _EXPIRY_NOTICE
    ):
        mend = "renew it before then, and trust the new one"
        findings.append(Finding("warn", "certificate", f"the server's expires on {end:%Y-%m-%d}; {mend}"))
    return findings


async def _check_target(session: Session, tags: WrittenSensor, field: str) -> str:
    target = await find_target(session, tags.written.get(field, tags.enable))
    if field == "enable":
        return (
            "is on, so the service will write"
            if target.current == 1
            else "is off, so nothing will be written"
        )
    for attribute, mend in (
        (ua.AttributeIds.AccessLevel, "is read-only; allow writes to it on the server"),
        (ua.AttributeIds.UserAccessLevel, "may not be written by this login; grant that on the server"),
    ):
        (level,) = await session.read([target.node], attribute)
        if is_good(level.StatusCode) and not level.Value.Value & ua.AccessLevel.CurrentWrite.mask:
            raise Refusal(f"{target.text} {mend}")
    if rule := tags.numbers.get(field):
        target.number(rule.limits[0], rule)
    return f"may be written, as {target.type.name}"
