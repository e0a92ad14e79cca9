"""The private certificate authority, and checks on certificates that the operator brings.

Keys are P-256: both boards' TLS takes them, with less memory and time than RSA needs.
"""

import ipaddress
import ssl
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from hypocaust.base.errors import BadInput
from hypocaust.services.registry import keep

_YEAR = timedelta(days=365)
_AUTHORITY_LIFE = 30 * _YEAR  # boards learn a new root only over a cable
_SERVER_LIFE = 10 * _YEAR
# Seconds that a Pico W takes to check one signature, by the signer's key; from its emulator.
_CURVE_S = {256: 0.5, 384: 0.95, 521: 1.85}
_RSA_2048_S = 0.17
CHAIN_MAX_S = 4.5  # the controller's outputs lapse after five
_PEM = serialization.Encoding.PEM


class Authority:
    """The CA in `folder`, made on first use. Devices trust it, so it is never remade unasked."""

    def __init__(self, folder: Path) -> None:
        self.ca_file, key_file = folder / "ca.pem", folder / "ca.key"
        if not self.ca_file.exists() and not (folder / "mosquitto").exists():
            key = ec.generate_private_key(ec.SECP256R1())
            name = _name("Hypocaust private authority")
            root = _draft(name, name, key, key, _AUTHORITY_LIFE, authority=True)
            keep(key_file, _key_pem(key))
            keep(self.ca_file, root.sign(key, hashes.SHA256()).public_bytes(_PEM))
        self._root = read_certificate(self.ca_file)
        try:
            loaded = serialization.load_pem_private_key(key_file.read_bytes(), None)
        except (OSError, ValueError):
            raise BadInput(f"{key_file} is missing or damaged; restore it from a backup") from None
        assert isinstance(loaded, ec.EllipticCurvePrivateKey)
        self._key = loaded

    def certify(self, host: str, cert_file: Path, key_file: Path) -> bool:
        """Keep a server's certificate fit for `host`, and say whether it was issued anew."""
        names = _alternative_names(host)
        if cert_file.exists() and key_file.exists():
            held = read_certificate(cert_file)
            named = held.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
            now = datetime.now(UTC)  # One that was issued by a clock that was ahead is no good.
            timely = held.not_valid_before_utc <= now < held.not_valid_after_utc - _YEAR
            if named == names and timely:
                return False
            cert_file.unlink()  # never leave an old certificate beside a new key
        key = ec.generate_private_key(ec.SECP256R1())
        certificate = (
            _draft(_name(host[:64]), self._root.subject, key, self._key, _SERVER_LIFE)
            .add_extension(names, critical=False)
            .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), False)
            .sign(self._key, hashes.SHA256())
        )
        keep(key_file, _key_pem(key))
        return keep(cert_file, certificate.public_bytes(_PEM) + self._root.public_bytes(_PEM))


def read_certificate(path: Path) -> x509.Certificate:
    try:
        return x509.load_pem_x509_certificate(path.read_bytes())
    except OSError as error:
        raise BadInput(f"cannot read {path}: {error.strerror}") from None
    except ValueError:
        raise BadInput(
            f"{path} is not a certificate in PEM; `openssl x509 -inform der` converts one"
        ) from None


def der_of(path: Path) -> bytes:
    return read_certificate(path).public_bytes(serialization.Encoding.DER)


def pem_of(path: Path) -> bytes:
    """The first certificate alone: an operator's file may hold a key as well."""
    return read_certificate(path).public_bytes(_PEM)


def check_supplied(host: str, cert: Path, key: Path, ca: Path) -> None:
    """Shake hands in memory as a board will, so that a bad chain is found before any is flashed."""
    read_certificate(cert)
    server = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        server.load_cert_chain(cert, key, password=lambda: b"")
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise BadInput(f"cannot read {key}: {error.strerror}") from None
    except OSError:
        raise BadInput(f"{key} is not the unencrypted PEM key of {cert}") from None
    client = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    client.load_verify_locations(cadata=der_of(ca))
    up, down = ssl.MemoryBIO(), ssl.MemoryBIO()
    ends = client.wrap_bio(down, up, server_hostname=host), server.wrap_bio(up, down, True)
    for end in ends * 3:
        try:
            end.do_handshake()
        except ssl.SSLWantReadError:
            continue
        except ssl.SSLCertVerificationError as error:
            raise BadInput(
                f"boards would refuse {cert} for {host}: {error.verify_message.rstrip('.')}; "
                f"it needs that name and any intermediates, and {ca} must begin with their root"
            ) from None


def chain_check_s(cert: Path, ca: Path) -> float:
    """How long checking this chain holds up a Pico W's control loop."""
    root = read_certificate(ca)
    signers = {each.subject: each for each in x509.load_pem_x509_certificates(cert.read_bytes())}
    seconds, signed = 0.0, read_certificate(cert)
    while signed is not root:
        signed = root if signed.issuer == root.subject else signers.pop(signed.issuer, root)
        key = signed.public_key()
        if isinstance(key, rsa.RSAPublicKey):
            seconds += _RSA_2048_S * (key.key_size / 2048) ** 2
        elif isinstance(key, ec.EllipticCurvePublicKey):
            seconds += _CURVE_S.get(key.key_size, _CURVE_S[521])
        else:
            raise BadInput(f"{cert}: controllers can check only RSA and ECDSA signatures")
    return seconds


def _name(common_name: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, common_name)])


def _alternative_names(host: str) -> x509.SubjectAlternativeName:
    names: list[x509.GeneralName] = []
    for each in dict.fromkeys([host, "localhost", "127.0.0.1"]):
        # An address is also given as a DNS name, the only kind that older Mbed TLS matches.
        names.append(x509.DNSName(each))
        try:
            names.append(x509.IPAddress(ipaddress.ip_address(each)))
        except ValueError:
            continue
    return x509.SubjectAlternativeName(names)


def _draft(
    subject: x509.Name,
    issuer: x509.Name,
    key: ec.EllipticCurvePrivateKey,
    signer: ec.EllipticCurvePrivateKey,
    life: timedelta,
    authority: bool = False,
) -> x509.CertificateBuilder:
    now = datetime.now(UTC)
    usage = x509.KeyUsage(
        digital_signature=not authority,
        key_cert_sign=authority,
        crl_sign=authority,
        content_commitment=False,
        key_encipherment=False,
        data_encipherment=False,
        key_agreement=False,
        encipher_only=False,
        decipher_only=False,
    )
    signed_by = x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key())
    return (
        x509.CertificateBuilder(issuer, subject, key.public_key(), x509.random_serial_number())
        .not_valid_before(now - timedelta(days=1))
        .not_valid_after(now + life)
        .add_extension(x509.BasicConstraints(authority, 0 if authority else None), critical=True)
        .add_extension(usage, critical=True)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), False)
        .add_extension(signed_by, False)
    )


def _key_pem(key: ec.EllipticCurvePrivateKey) -> bytes:
    return key.private_bytes(_PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
