"""What is signed of an update's offer. A controller loads this only while it checks one.

A bundle is a manifest and the files it lists. An offer's MAC covers the version and the manifest's
hash, and the manifest holds every file's hash, so one HMAC authenticates every byte.
"""

from hypocaust_firmware.wire.update import MANIFEST_MAX_BYTES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_BOUNDS = {
    "serial": (1, 2**53),
    "size": (1, MANIFEST_MAX_BYTES),
    "drain_s": (0, 86_400),
    "prove_s": (1, 3600),
}


def signed_text(heater: str, offer: "dict[str, Any]") -> bytes:
    """What an offer's MAC covers. Raises ValueError unless each field has one reading."""
    fields = ["hypocaust-update 1", heater]
    for name in ("version", "bundle"):
        text = offer.get(name)
        if not isinstance(text, str) or not 0 < len(text) <= 64 or "\n" in text:
            raise ValueError("the offer has a bad " + name)
        fields.append(text)
    for name in ("serial", "size", "drain_s", "prove_s"):
        number = offer.get(name)
        low, high = _BOUNDS[name]
        if type(number) is not int or not low <= number <= high:
            raise ValueError("the offer has a bad " + name)
        fields.append(str(number))
    return "\n".join(fields).encode()
