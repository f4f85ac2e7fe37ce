"""Who may call what."""

import hashlib
import os
import re
from functools import lru_cache
from typing import Annotated, Any, get_args

from fastapi import Depends, HTTPException, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from starlette.types import Message

from softgauge.config import Config
from softgauge.config.service import Scope
from softgauge_connectors.errors import InputError

_BUILT_IN: dict[str, tuple[Scope, ...]] = {
    "SOFTGAUGE_TOKEN": get_args(Scope),
    "SOFTGAUGE_READ_TOKEN": ("read",),
}
_CHALLENGE = {"WWW-Authenticate": "Bearer"}
_LOCAL_HOST = re.compile(rb"(([\w-]+\.)*localhost\.?|127(\.\d+){3}|0\.0\.0\.0|\[::1\])(:\d+)?", re.IGNORECASE)
_FORWARDING = (b"forwarded", b"x-forwarded-", b"x-real-ip", b"x-original-", b"via")
_NOT_LOCAL = (
    "reads are open only to this machine, and this one names another host or came through a proxy; "
    "send a token, or write open_reads = true under [service]"
)


class Tokens:
    """Every token may read, and `engineer` may do everything. Only digests are kept and compared."""

    def __init__(self, config: Config) -> None:
        given = [(name, os.environ.get(name, "").strip(), scopes) for name, scopes in _BUILT_IN.items()]
        given += [(name, token.secret.reveal(), token.scopes) for name, token in config.tokens.items()]
        self._holders: dict[bytes, tuple[str, tuple[Scope, ...]]] = {}
        for name, secret, scopes in (each for each in given if each[1]):
            holder = self._holders.setdefault(_digest(secret), (name, scopes))
            if holder[0] != name:
                raise InputError(f"the tokens {holder[0]} and {name} are the same; give each its own secret")
        service = config.service
        guarded = any(name == "SOFTGAUGE_READ_TOKEN" for name, _ in self._holders.values())
        readers = guarded or any("read" in token.scopes for token in config.tokens.values())
        if not (service.on_loopback or service.open_reads or readers):
            raise InputError(
                f"service.listen: {service.listen} is open to other machines; set SOFTGAUGE_READ_TOKEN, "
                "or write open_reads = true under [service]"
            )
        self.open_reads = service.open_reads or (service.on_loopback and not guarded)
        self._local_only = not service.open_reads

    def take_over(self, other: "Tokens") -> None:
        vars(self).update(vars(other))

    def may_read(self, request: Message) -> bool:
        return self.open_to(request) or self.knows(request)

    def open_to(self, request: Message) -> bool:
        """Say whether a request may read without a token."""
        return self.open_reads and (not self._local_only or _is_local(request))

    def knows(self, request: Message) -> bool:
        scheme, _, secret = (
            dict(request["headers"]).get(b"authorization", b"").decode("latin-1").partition(" ")
        )
        return scheme.lower() == "bearer" and _digest(secret.strip()) in self._holders

    def refusal(self) -> HTTPException:
        advice = (
            "send Authorization: Bearer <token>"
            if self._holders
            else "start softgauge with SOFTGAUGE_TOKEN set"
        )
        return HTTPException(401, f"this call needs a valid token; {advice}", _CHALLENGE)

    def holder(self, request: Message, secret: str | None, scope: Scope) -> str:
        """Give the name of the token's holder, or raise the 401 or 403."""
        if scope == "read" and self.open_to(request):
            return "anyone"
        if scope == "read" and self.open_reads and _digest(secret or "") not in self._holders:
            raise HTTPException(401, _NOT_LOCAL, _CHALLENGE)
        name, scopes = self.rights(secret or "")
        if scope not in scopes:
            raise HTTPException(403, f"the token {name} lacks the scope {scope}")
        return name

    def rights(self, secret: str) -> tuple[str, tuple[Scope, ...]]:
        """Give the name of a token and every scope that it may use, or raise the 401."""
        if (holder := self._holders.get(_digest(secret))) is None:
            raise self.refusal()
        name, scopes = holder
        return name, get_args(Scope) if "engineer" in scopes else tuple(dict.fromkeys(("read", *scopes)))


def _is_local(request: Message) -> bool:
    """A web page reaches loopback under its own host name, and a proxy says whom it speaks for."""
    for name, value in request["headers"]:
        if not _local_host(value) if name == b"host" else name.startswith(_FORWARDING):
            return False
    return True


@lru_cache(maxsize=16)
def _local_host(host: bytes) -> bool:
    return bool(_LOCAL_HOST.fullmatch(host))


def _digest(secret: str) -> bytes:
    return hashlib.sha256(secret.encode(errors="replace")).digest()


Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


def needs(scope: Scope) -> Any:
    """A dependency that refuses a caller without the scope, and gives the caller's name."""

    async def check(request: Request, bearer: Bearer) -> str:
        tokens: Tokens = request.app.state.tokens
        return tokens.holder(request.scope, bearer.credentials if bearer else None, scope)

    return Depends(check)


Engineer = Annotated[str, needs("engineer")]
