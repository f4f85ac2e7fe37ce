"""The certificate that softgauge makes for itself."""

import ipaddress
import secrets
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

_LIFETIME = timedelta(days=20 * 365)
_BACKDATED = timedelta(days=30)  # a PLC whose clock is slow must not find it too new


def self_signed(key: rsa.RSAPrivateKey, hosts: list[str]) -> x509.Certificate:
    """Make an application instance certificate, with the fields that OPC UA Part 6, 6.2.2 requires."""
    serial = secrets.token_hex(6)
    common, maker = (NameOID.COMMON_NAME, f"softgauge {serial}"), (NameOID.ORGANIZATION_NAME, "softgauge")
    name = x509.Name([x509.NameAttribute(*common), x509.NameAttribute(*maker)])
    names = [
        x509.UniformResourceIdentifier(f"urn:softgauge:{serial}"),
        *map(_host_name, dict.fromkeys(hosts)),
    ]
    usage = x509.KeyUsage(
        digital_signature=True,
        content_commitment=True,
        key_encipherment=True,
        data_encipherment=True,
        key_agreement=False,
        key_cert_sign=True,
        crl_sign=False,
        encipher_only=False,
        decipher_only=False,
    )
    roles = x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH, ExtendedKeyUsageOID.CLIENT_AUTH])
    now = datetime.now(UTC)
    return (
        x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number())
        .not_valid_before(now - _BACKDATED)
        .not_valid_after(now + _LIFETIME)
        .add_extension(x509.SubjectAlternativeName(names), critical=False)
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .add_extension(usage, critical=True)
        .add_extension(roles, critical=False)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
        .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(key.public_key()), critical=False)
        .sign(key, hashes.SHA256())
    )


def _host_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host.encode("idna").decode())
