"""`softgauge cert`: make our OPC UA certificate, see the others', and trust them."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated

import typer

from softgauge.cli.servers import Target, find_servers
from softgauge_connectors.errors import InputError

if TYPE_CHECKING:
    from cryptography.x509 import Certificate

    from softgauge_connectors.opcua.settings import ClientSettings

app = typer.Typer(help="Make our OPC UA certificate, and trust servers and clients.", no_args_is_help=True)


@app.command()
def make(
    target: Target,
    host: Annotated[
        list[str] | None, typer.Option(help="Another name or address by which clients reach this machine.")
    ] = None,
) -> None:
    """Make our certificate, unless there is one, and say which file to give to the plant."""
    _, certificates = find_servers(target)
    existed = certificates.own.exists()
    if existed and host:
        raise InputError(
            f"{certificates.own} exists, and names cannot be added to it; "
            "delete it first if the plant can trust a new one"
        )
    print(_describe(certificates.identity(host or ()).certificate))
    print(f"{'Kept' if existed else 'Made'} {certificates.own}. Put that file in each server's trust list.")


@app.command()
def show(target: Target) -> None:
    """Show the fingerprints of our certificate, each server's, and those of the clients that have called."""
    servers, certificates = find_servers(target)
    if certificates.own.exists():
        print(f"ours, in {certificates.own}\n  {_describe(certificates.identity().certificate)}")
    else:
        print("ours is not made yet; run `softgauge cert make`")
    for url, offered in _offered(servers).items():
        print(url)
        for each in offered:
            trusted = "trusted" if certificates.servers.holds(each) else "NOT TRUSTED"
            print(f"  {_describe(each)}, {trusted}")
        if not offered:
            print("  it has no certificate, or cannot be reached; `softgauge check` says which")
    for state, clients in (
        ("trusted", certificates.clients.members()),
        ("NOT TRUSTED", certificates.clients.waiting()),
    ):
        for each in clients:
            print(f"a client\n  {_describe(each)}, {state}")


@app.command()
def trust(
    target: Target,
    fingerprint: Annotated[str, typer.Argument(help="As the server or client shows it: 40 hex digits.")],
) -> None:
    """Trust the server or client that has this fingerprint. A running service needs no restart."""
    from softgauge_connectors.opcua import certificates as store

    servers, certificates = find_servers(target)
    wanted = "".join(filter(str.isalnum, fingerprint)).upper()
    offered = {each for found in _offered(servers).values() for each in found}
    known = (
        ("server", certificates.servers, {*offered, *certificates.servers.waiting()}),
        ("client", certificates.clients, {*certificates.clients.waiting(), *certificates.clients.members()}),
    )
    matches = [
        (role, listed, each)
        for role, listed, seen in known
        for each in seen
        if store.fingerprint(each) == wanted
    ]
    if not matches:
        raise InputError(
            "no server shows that fingerprint, and no client with it has called; see `softgauge cert show`"
        )
    for role, listed, each in matches:
        print(f"Trusted as a {role}: {_describe(each)}\nTo take that back, delete {listed.add(each)}")


def _offered(servers: Mapping[str, "ClientSettings"]) -> dict[str, set["Certificate"]]:
    import asyncio

    from softgauge_connectors.opcua.login import server_certificates

    timeouts = {url: settings.timeout for settings in servers.values() for url in settings.urls}
    return {url: asyncio.run(server_certificates(url, timeout)) for url, timeout in timeouts.items()}


def _describe(certificate: "Certificate") -> str:
    from softgauge_connectors.opcua.certificates import fingerprint

    subject, end = certificate.subject.rfc4514_string(), certificate.not_valid_after_utc
    return f"{fingerprint(certificate)}  {subject!r}, valid until {end:%Y-%m-%d}"
