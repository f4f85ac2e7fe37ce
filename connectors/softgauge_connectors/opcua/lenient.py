"""Certificates as devices really send them: at the head of a chain, and not always in strict DER."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, cast

from asyncua.crypto import uacrypto
from cryptography import x509

_CONSTRUCTED, _LONG = 0x20, 0x80
_FALSE = b"\x01\x01\x00"


def first_certificate(chain: bytes) -> x509.Certificate:
    """Read the first of several DER certificates sent end to end, or raise `ValueError`."""
    try:
        whole, _ = next(_elements(chain))
        with suppress(ValueError):
            return x509.load_der_x509_certificate(whole)
        return cast(x509.Certificate, _Loose(whole, x509.load_der_x509_certificate(_strict(whole))))
    except (ValueError, IndexError, StopIteration, RecursionError, x509.InvalidVersion):
        raise ValueError("its certificate cannot be read; make it a new one") from None


@dataclass(frozen=True)
class _Loose:
    """A certificate that spells out `critical FALSE`, as a Siemens one does, which cryptography refuses.

    Its fields are read from a mended copy. Its own bytes are what is trusted, signed and fingerprinted.
    """

    der: bytes
    mended: x509.Certificate = field(compare=False)

    def public_bytes(self, encoding: object) -> bytes:
        return self.der

    def __getattr__(self, name: str) -> Any:
        return getattr(self.mended, name)


def _elements(content: bytes) -> Iterator[tuple[bytes, bytes]]:
    """Give each element whole, and what it contains (ITU-T X.690, 8.1)."""
    at = 0
    while at < len(content):
        start, length = at + 2, content[at + 1]
        if length & _LONG:
            start += length - _LONG
            length = int.from_bytes(content[at + 2 : start])
        yield content[at : start + length], content[start : start + length]
        at = start + length


def _strict(content: bytes) -> bytes:
    """Leave out each Boolean that is false, which in a certificate is always a default."""
    parts = []
    for whole, inner in _elements(content):
        if whole[0] & _CONSTRUCTED:
            size = len(inner := _strict(inner))
            digits = size.to_bytes(-(-size.bit_length() // 8))
            length = bytes([size]) if size < _LONG else bytes([_LONG + len(digits)]) + digits
            parts.append(whole[:1] + length + inner)
        elif whole != _FALSE:
            parts.append(whole)
    return b"".join(parts)


# asyncua reads the peer's certificate again, to open a channel and to encrypt a password.
uacrypto.x509_from_der = lambda chain: first_certificate(chain) if chain else None
