from datetime import datetime

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives import serialization as pem
from cryptography.hazmat.primitives.asymmetric import ec

from hypocaust.base.home import Home
from hypocaust.client import Client, Refused
from tests.support.api import Api


def certificate_from_a_stranger(folder):
    """For a public name, and signed by an authority that nobody here has."""
    key, issuer_key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
    issuer, subject = (x509.Name.from_rfc4514_string(f"CN={n}") for n in ("ca", "heat.example"))
    draft = x509.CertificateBuilder(
        issuer, subject, key.public_key(), 1, datetime(2020, 1, 1), datetime(2200, 1, 1)
    )
    cert_file, key_file = folder / "cert.pem", folder / "key.pem"
    cert_file.write_bytes(draft.sign(issuer_key, hashes.SHA256()).public_bytes(pem.Encoding.PEM))
    key_file.write_bytes(
        key.private_bytes(pem.Encoding.PEM, pem.PrivateFormat.PKCS8, pem.NoEncryption())
    )
    return cert_file, key_file


def test_only_the_homes_own_certificate_is_trusted_without_its_name(home, tmp_path):
    cert, key = certificate_from_a_stranger(tmp_path)
    (copy := tmp_path / "copy.pem").write_bytes(cert.read_bytes())
    with Api(Home(home), tls=(cert, key)) as api:
        with Client() as client:
            assert client.submit(["true"], inputs=[copy]).id == 1
        for ca in (None, copy):
            with Client(api.url, api.token, ca=ca) as client, pytest.raises(Refused, match="trust"):
                client.job(1)
