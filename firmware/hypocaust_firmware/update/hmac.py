"""HMAC-SHA256 (RFC 2104), which MicroPython lacks."""

from hashlib import sha256

_BLOCK_BYTES = 64


def hmac_sha256(key: bytes, message: bytes) -> bytes:
    if len(key) > _BLOCK_BYTES:
        key = sha256(key).digest()
    key += bytes(_BLOCK_BYTES - len(key))
    inner = sha256(bytes(byte ^ 0x36 for byte in key) + message).digest()
    mac: bytes = sha256(bytes(byte ^ 0x5C for byte in key) + inner).digest()
    return mac


def same(left: bytes, right: bytes) -> bool:
    """Compare in a time that does not tell where two MACs first differ."""
    difference = len(left) ^ len(right)
    for one, other in zip(left, right):
        difference |= one ^ other
    return difference == 0
