"""Certificates as other products have them. Each function gives node-opcua's options for using one."""

from base64 import encodebytes

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import padding, rsa

from softgauge_connectors.opcua.certificates import Certificates, der


def chain(folder):
    """One that an authority signed, followed by the authority's own."""
    model, key = Certificates(folder).identity().certificate, rsa.generate_private_key(65537, 2048)
    name = x509.Name.from_rfc4514_string("CN=Plant authority")
    dates = model.not_valid_before_utc, model.not_valid_after_utc
    authority = x509.CertificateBuilder(name, name, key.public_key(), 1, *dates)
    authority = authority.add_extension(x509.BasicConstraints(ca=True, path_length=None), critical=True)
    extensions = [each for each in model.extensions if each.oid != x509.AuthorityKeyIdentifier.oid]
    leaf = x509.CertificateBuilder(name, model.subject, model.public_key(), 2, *dates, extensions)
    return _options(folder, *(der(each.sign(key, hashes.SHA256())) for each in (leaf, authority)))


def loose(folder):
    """One that spells out `critical FALSE`."""
    identity = Certificates(folder).identity()
    model = identity.certificate
    signed = model.tbs_certificate_bytes.replace(b"\x55\x1d\x13\x01\x01\xff", b"\x55\x1d\x13\x01\x01\x00")
    assert signed != model.tbs_certificate_bytes
    signature = identity.key.sign(signed, padding.PKCS1v15(), hashes.SHA256())
    content = der(model).replace(model.tbs_certificate_bytes, signed).replace(model.signature, signature)
    return _options(folder, content)


def _options(folder, *certificates):
    identity, file = Certificates(folder).identity(), folder / "certificate.pem"
    pem = b"-----BEGIN CERTIFICATE-----\n%b-----END CERTIFICATE-----\n"
    file.write_bytes(b"".join(pem % encodebytes(each) for each in certificates))
    return {
        "certificateFile": file,
        "privateKeyFile": Certificates(folder).key,
        "applicationUri": identity.uri,
        "serverInfo": {"applicationUri": identity.uri},
    }
