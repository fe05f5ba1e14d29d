"""A private certificate authority, for an owner who has none."""

import ipaddress
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from bardo_contracts.errors import Refused
from bardo_contracts.values import quoted

_AUTHORITY_DAYS, _SERVER_DAYS = 3_650, 825
_AUTHORITY = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, "Bardo authority")])
_PEM = serialization.Encoding.PEM


def new_key() -> str:
    key = ec.generate_private_key(ec.SECP256R1())
    return key.private_bytes(_PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()).decode()


def authority(key: str) -> str:
    builder = _draft(_AUTHORITY, key, key, _AUTHORITY_DAYS)
    builder = builder.add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
    signs_certificates = x509.KeyUsage(False, False, False, False, False, True, True, False, False)
    return _signed(builder.add_extension(signs_certificates, critical=True), key)


def server(key: str, authority_key: str, hosts: Sequence[str], *, peer: bool) -> str:
    """Only a `peer` may present it as a client, which is how NATS servers admit one another to their cluster."""
    uses = [ExtendedKeyUsageOID.SERVER_AUTH, *[ExtendedKeyUsageOID.CLIENT_AUTH] * peer]
    name = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, "Bardo bus" if peer else "Bardo gateway")])
    builder = _draft(name, key, authority_key, _SERVER_DAYS).add_extension(x509.ExtendedKeyUsage(uses), critical=False)
    return _signed(
        builder.add_extension(x509.SubjectAlternativeName(map(host_name, hosts)), critical=False), authority_key
    )


def host_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        if not (host.isascii() and host.removeprefix("*.").replace("-", "").replace(".", "").isalnum()):
            raise Refused(f"{quoted(host)} is not a host name or an IP address") from None
        return x509.DNSName(host)


def _loaded(key: str) -> ec.EllipticCurvePrivateKey:
    try:
        loaded = serialization.load_pem_private_key(key.encode(), None)
    except ValueError:
        loaded = None
    if not isinstance(loaded, ec.EllipticCurvePrivateKey):
        raise Refused("a TLS key is not the one that `bardo access init` wrote")
    return loaded


def _draft(name: x509.Name, key: str, authority_key: str, days: int) -> x509.CertificateBuilder:
    now, public, issuer = datetime.now(UTC), _loaded(key).public_key(), _loaded(authority_key).public_key()
    return (
        x509.CertificateBuilder(_AUTHORITY, name, public, x509.random_serial_number())
        .not_valid_before(now - timedelta(days=1))
        .not_valid_after(now + timedelta(days=days))
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(public), critical=False)
        .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(issuer), critical=False)
    )


def _signed(builder: x509.CertificateBuilder, authority_key: str) -> str:
    return builder.sign(_loaded(authority_key), hashes.SHA256()).public_bytes(_PEM).decode()
