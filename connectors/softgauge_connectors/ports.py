"""Whether a server of ours can listen on an address."""

import asyncio
import socket
from urllib.parse import urlsplit

from softgauge_connectors.errors import InputError
from softgauge_connectors.finding import Finding


async def require_free(url: str) -> None:
    """Raise if the URL's address cannot be listened on."""
    parts = urlsplit(url)
    try:
        probe = await asyncio.get_running_loop().create_server(
            asyncio.Protocol, parts.hostname, parts.port or 0
        )
    except OSError as error:
        cause = (
            "no host has that name"
            if isinstance(error, socket.gaierror)
            else "it is taken, or not this machine's"
        )
        raise InputError(
            f"cannot listen on that address: {cause}; stop the other program or change url"
        ) from None
    probe.close()


async def check_free(url: str) -> Finding:
    try:
        await require_free(url)
    except InputError as error:
        return Finding("warn", url, f"unless softgauge is already serving there, it {error}")
    return Finding("ok", url, "the address is free")
