"""Our own certificate, and the lists of the servers and clients that we trust, as files in one folder."""

import hashlib
import re
import socket
from base64 import b64decode
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from filelock import FileLock

from softgauge_connectors.errors import InputError
from softgauge_connectors.files import make_private, write_whole
from softgauge_connectors.opcua.lenient import first_certificate
from softgauge_connectors.opcua.self_signed import self_signed

_MOST_REFUSED = 20
_PEM = re.compile(rb"-----BEGIN [X509 ]*CERTIFICATE-----([^-]+)")


def fingerprint(certificate: x509.Certificate) -> str:
    """Give the SHA-1 thumbprint, which is what OPC UA servers and clients display."""
    return hashlib.sha1(der(certificate)).hexdigest().upper()


def der(certificate: x509.Certificate) -> bytes:
    return certificate.public_bytes(serialization.Encoding.DER)


def load_certificate(path: Path) -> x509.Certificate:
    content = path.read_bytes()
    try:
        pem = _PEM.search(content)
        return first_certificate(b64decode(pem[1]) if pem else content)
    except ValueError:
        raise InputError(f"{path} is not a certificate in DER or PEM form; replace or remove it") from None


def load_key(path: Path) -> rsa.RSAPrivateKey:
    try:
        key = serialization.load_pem_private_key(path.read_bytes(), password=None)
    except (ValueError, TypeError):
        key = None
    if not isinstance(key, rsa.RSAPrivateKey):
        raise InputError(f"{path} is not an RSA key in PEM form with no passphrase; replace it")
    return key


@dataclass(frozen=True)
class Identity:
    certificate: x509.Certificate
    key: rsa.RSAPrivateKey

    @property
    def uri(self) -> str:
        """Give the application URI, which peers require to be the one in the certificate."""
        for extension in self.certificate.extensions:
            if isinstance(extension.value, x509.SubjectAlternativeName):
                for uri in extension.value.get_values_for_type(x509.UniformResourceIdentifier):
                    return uri
        raise InputError("our certificate has no application URI among its alternative names; replace it")


class TrustList:
    """The exact certificates that are let in. Files are read at each use, so trust needs no restart."""

    def __init__(self, folder: Path) -> None:
        self.trusted = folder / "trusted"
        self.refused = folder / "refused"

    def holds(self, certificate: x509.Certificate) -> bool:
        return certificate in self.members()

    def members(self) -> list[x509.Certificate]:
        return list(_certificates(self.trusted))

    def require(self, certificate: x509.Certificate) -> None:
        """Raise unless the certificate is trusted and in date. A stranger's is kept for `softgauge cert`."""
        name = f"its certificate, {fingerprint(certificate)},"
        if not self.holds(certificate):
            _save(certificate, self.refused)
            for old in sorted(self.refused.iterdir(), key=lambda path: -path.stat().st_mtime)[_MOST_REFUSED:]:
                old.unlink()
            known = any(other.subject == certificate.subject for other in self.members())
            raise InputError(
                f"{name} {'is not the one that was trusted' if known else 'is not trusted'}; compare that "
                "fingerprint with the one on its own screen, then give it to `softgauge cert trust`"
            )
        if certificate.not_valid_after_utc < datetime.now(UTC):
            raise InputError(
                f"{name} expired on {certificate.not_valid_after_utc:%Y-%m-%d}; renew it, and trust that"
            )

    def waiting(self) -> list[x509.Certificate]:
        """Give the certificates that were refused and are still not trusted."""
        return [certificate for certificate in _certificates(self.refused) if not self.holds(certificate)]

    def add(self, certificate: x509.Certificate) -> Path:
        (self.refused / f"{fingerprint(certificate)}.der").unlink(missing_ok=True)
        return _save(certificate, self.trusted)


class Certificates:
    """Trusting a client to read our server does not trust it as a source of readings."""

    def __init__(self, state_dir: Path) -> None:
        folder = state_dir / "certificates"
        self.own = folder / "softgauge.der"
        self.key = folder / "softgauge.key"
        self.servers = TrustList(folder / "servers")
        self.clients = TrustList(folder / "clients")
        self.pins = folder / "servers" / "namespaces.json"

    def identity(self, hosts: Iterable[str] = ()) -> Identity:
        """Load our certificate. It is made only if there is none, since the plant must trust each new one."""
        if not self.own.exists():
            make_private(self.own.parent)
            with FileLock(self.own.with_suffix(".lock")):
                if not self.own.exists():
                    self._make([socket.gethostname(), "localhost", "127.0.0.1", *hosts])
        identity = Identity(load_certificate(self.own), load_key(self.key))
        if identity.key.public_key() != identity.certificate.public_key():
            raise InputError(f"{self.key} is not the key of {self.own}; restore the pair")
        return identity

    def _make(self, hosts: list[str]) -> None:
        key = rsa.generate_private_key(public_exponent=65537, key_size=2048)
        certificate = self_signed(key, hosts)
        plain = serialization.NoEncryption()
        write_private(
            self.key,
            key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, plain),
            0o600,
        )
        write_private(self.own, der(certificate))


def _certificates(folder: Path) -> Iterator[x509.Certificate]:
    for path in sorted(folder.glob("*")):
        if path.suffix.lower() in (".der", ".pem", ".crt", ".cer"):
            yield load_certificate(path)


def _save(certificate: x509.Certificate, folder: Path) -> Path:
    path = folder / f"{fingerprint(certificate)}.der"
    if not path.exists():
        write_private(path, der(certificate))
    return path


def write_private(path: Path, content: bytes, mode: int = 0o644) -> None:
    """Write a whole file or none, in a folder that only its owner can enter."""
    make_private(path.parent)
    write_whole(path, content, mode)
