"""Node ids as the config spells them."""

import re
from base64 import b64decode, b64encode
from dataclasses import dataclass
from urllib.parse import unquote
from uuid import UUID

OWN_NAMESPACE = 1
"""Always the index of a server's own URI, which differs between a server and its standby."""

_SPELLING = re.compile(r"(?:nsu=(?P<uri>[^;]+);|ns=(?P<index>\d{1,4});)?(?P<kind>[isgb])=(?P<name>.+)", re.S)
_ADVICE = 'write it as "nsu=urn:plant;s=Belt502.Ash"; `softgauge browse` prints ids ready to paste'


@dataclass(frozen=True, slots=True)
class NodeName:
    """A node's identifier, and its namespace as a URI or as an index into the server's list."""

    namespace: str | int
    identifier: int | str | UUID | bytes


def parse_node(text: str) -> NodeName:
    """Read `nsu=URI;s=NAME` or `ns=INDEX;s=NAME`, where `i=`, `g=` or `b=` may stand for `s=`."""
    refusal = ValueError(f"{text!r} is not a node id; {_ADVICE}")
    match = _SPELLING.fullmatch(text)
    if match is None:
        raise refusal
    namespace = unquote(match["uri"]) if match["uri"] else int(match["index"] or 0)
    name = match["name"]
    try:
        match match["kind"]:
            case "s":
                return NodeName(namespace, name)
            case "g":
                return NodeName(namespace, UUID(name))
            case "b":
                return NodeName(namespace, b64decode(name, validate=True))
            case _ if 0 <= int(name) < 2**32:
                return NodeName(namespace, int(name))
    except ValueError:
        pass
    raise refusal


def format_node(namespace: str | int, identifier: int | str | UUID | bytes) -> str:
    """Give the text that `parse_node` reads, with the URI escaped as OPC UA Part 6 asks."""
    kind = {int: "i", str: "s", UUID: "g", bytes: "b"}[type(identifier)]
    name = b64encode(identifier).decode() if isinstance(identifier, bytes) else identifier
    if isinstance(namespace, int):
        return f"ns={namespace};{kind}={name}"
    return f"nsu={namespace.replace('%', '%25').replace(';', '%3B')};{kind}={name}"
