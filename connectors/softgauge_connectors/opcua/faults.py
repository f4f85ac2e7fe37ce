"""What asyncua raises and what servers answer, in words that say what to fix."""

import logging

from asyncua import ua

from softgauge_connectors.errors import InputError
from softgauge_connectors.outages import explain_outage

# asyncua logs a traceback at each retry. Every failure reaches us as an error, and is logged once from there.
logging.getLogger("asyncua").setLevel(logging.CRITICAL + 1)

_LOGIN = "the server refused the login; check the user and password, or the user certificate"
_FULL = "the server has no session free; close another client, or raise its limit"
_GONE = "the server ended the session"
_MISSING = "the server has no such node; find its id with `softgauge browse`"
_LIMITS = {1: "held at its low limit", 2: "held at its high limit", 3: "marked as a constant"}
_MENDS = {
    "BadUserAccessDenied": "this login has no right to do that; grant it on the server",
    "BadTooManySessions": _FULL,
    "BadMaxConnectionsReached": _FULL,
    "BadTcpServerTooBusy": _FULL,
    "BadSessionIdInvalid": _GONE,
    "BadSessionClosed": _GONE,
    "BadTcpEndpointUrlInvalid": "the server does not know this URL; check the path after the port",
    "BadCertificateTimeInvalid": "the server finds our certificate out of date; set the server's clock",
    "BadNodeIdUnknown": _MISSING,
    "BadNodeIdInvalid": _MISSING,
    "BadAttributeIdInvalid": "that node is not a variable; pick the one under it that holds the value",
    "BadNotReadable": "this login may not read it; grant that on the server",
    "BadNotWritable": "the tag is read-only; allow writes to it on the server",
}


class LinkFault(Exception):
    """The session cannot go on, for the reason in the message."""


class LoginRefused(LinkFault):
    """Retried slowly, so that a wrong password does not lock the account."""

    def __init__(self, status: str) -> None:
        super().__init__(f"{_LOGIN} ({status})")


def is_good(status: ua.StatusCode | None) -> bool:
    """Say whether a status is Good, and so neither Uncertain nor Bad. None is sent for plain Good."""
    return status is None or bool(status.is_good())


def status_name(status: ua.StatusCode | None) -> str:
    return str(_code(status).name)


def _code(status: ua.StatusCode | None) -> ua.StatusCode:
    """Drop the info bits, with which asyncua does not know a code."""
    return ua.StatusCode(status.value & 0xFFFF0000 if status else 0)


def is_missing(status: ua.StatusCode | None) -> bool:
    return status_name(status) in ("BadNodeIdUnknown", "BadNodeIdInvalid")


def why_not_measured(status: ua.StatusCode | None) -> str | None:
    """Say how a Good value is something other than what its instrument measured (OPC UA Part 8, 6.3)."""
    if status and (limit := status.value >> 8 & 3):
        return f"it is {_LIMITS[limit]}; check the instrument and its range"
    if (name := status_name(status)) in ("GoodLocalOverride", "GoodClamped"):
        return f"it is forced or clamped ({name}); release it on the server"
    return None


def explain_status(status: ua.StatusCode, otherwise: str = "see the server's own log") -> str:
    """`otherwise` is the mend for a status that has none of its own."""
    status = _code(status)
    if status.name in _MENDS:
        return f"{_MENDS[status.name]} ({status.name})"
    return f"the server answers {status.name} ({status.doc.rstrip('.')}); {otherwise}"


def is_unreachable(error: BaseException | None) -> bool:
    """Say whether the network or a stopped server is to blame. One outage raises several such errors."""
    return isinstance(error, OSError) and error.filename is None


def explain(error: Exception) -> str:
    match error:
        case InputError() | LinkFault():
            return str(error)
        case ua.UaStatusCodeError():
            return explain_status(ua.StatusCode(error.code))
        case OSError() if is_unreachable(error):
            return explain_outage(error)
        case OSError():
            return f"{error.filename}: {error.strerror}"
        case _:
            return f"{type(error).__name__}: {error}"
