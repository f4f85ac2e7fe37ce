"""`softgauge browse`."""

import sys
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from softgauge.cli.servers import Security, Target, User, find_servers
from softgauge_connectors.errors import InputError

if TYPE_CHECKING:
    from softgauge_connectors.opcua.browse import ServerTag


def browse(
    target: Target,
    words: Annotated[
        list[str] | None,
        typer.Argument(help="List only tags with all these in their path, id or description."),
    ] = None,
    source: Annotated[str | None, typer.Option(help="Which source, if the config has several.")] = None,
    under: Annotated[
        str | None, typer.Option(metavar="NODE", help="The id of a folder to search in.")
    ] = None,
    security: Security = None,
    user: User = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Search an OPC UA server's tags, and print ids ready to paste into a config."""
    import orjson

    from softgauge_connectors.opcua.browse import list_tags
    from softgauge_connectors.settings import suggest

    servers, certificates = find_servers(target, security, user)
    sources = {
        key.removeprefix("sources."): each for key, each in servers.items() if not key.startswith("outputs.")
    }
    if not sources:
        raise InputError(f"{target} has no OPC UA source; add one, or give the server's URL")
    if source is None and len(sources) > 1:
        raise InputError(f"{target} has several sources; give --source with one of {', '.join(sources)}")
    if source is not None and source not in sources:
        raise InputError(f"--source: {source!r} is not defined; {suggest(source, sources)}")
    tags = list_tags(sources[source or next(iter(sources))], certificates, words or (), under)
    if as_json:
        print(orjson.dumps([asdict(tag) for tag in tags], option=orjson.OPT_INDENT_2).decode())
        return
    lines = [f"node = {orjson.dumps(tag.node).decode()}" for tag in tags]
    width = min(max(map(len, lines), default=0), 70)
    for line, tag in zip(lines, tags, strict=True):
        print(f"{line:{width}}  # {_summary(tag)}")
    hint = "; try fewer words" if words and not tags else ""
    print(f"{len(tags)} {'tag' if len(tags) == 1 else 'tags'} found{hint}", file=sys.stderr)


def _summary(tag: "ServerTag") -> str:
    parts = (
        f"{'/'.join(tag.path)} = {'no value' if tag.value is None else f'{tag.value:g}'} {tag.unit}".strip(),
        "" if tag.status == "Good" else tag.status,
        "range {:g} to {:g}".format(*tag.range) if tag.range else "",
        tag.description,
    )
    return "".join(letter if letter.isprintable() else " " for letter in ", ".join(filter(None, parts)))
