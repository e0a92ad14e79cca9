"""Certificates as an operator buys them: RSA, through an intermediate, and for one name."""

from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import rsa

_PEM = serialization.Encoding.PEM


def bought(folder, host):
    """Write the chain, its key and its root, and return the flags that name them."""
    now, chain, issuer, signer = datetime.now(UTC), [], None, None
    for title in ("Root", "Intermediate", host):
        key = rsa.generate_private_key(65537, 2048)
        name = x509.Name.from_rfc4514_string(f"CN={title}")
        draft = (
            x509.CertificateBuilder(issuer or name, name, key.public_key(), len(chain) + 1)
            .not_valid_before(now - timedelta(days=1))
            .not_valid_after(now + timedelta(days=90))
            .add_extension(x509.BasicConstraints(title != host, None), critical=True)
        )
        if title == host:
            draft = draft.add_extension(x509.SubjectAlternativeName([x509.DNSName(host)]), False)
        chain.append(draft.sign(signer or key, hashes.SHA256()).public_bytes(_PEM))
        issuer, signer = name, key
    secret = key.private_bytes(
        _PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    flags = []
    for flag, content in {"cert": chain[2] + chain[1], "key": secret, "ca": chain[0]}.items():
        (folder / f"{flag}.pem").write_bytes(content)
        flags += [f"--{flag}", folder / f"{flag}.pem"]
    return flags
