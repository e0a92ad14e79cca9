"""The update protocol, and the names on a board's flash that both of its ends rely on.

A bundle is a manifest and the files it lists. An offer's MAC covers the version and the manifest's
hash, and the manifest holds every file's hash, so one HMAC authenticates every byte.
"""

from hypocaust_firmware.wire.topics import is_name

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

SLOTS = ("a", "b")
RESCUE = "rescue"  # the loader: written only over serial
CONFIG = "config.json"
BOOT_RECORD = "boot.json"
BOOT_FORMAT = 1
HOLD = "hold"  # if this file exists, the next boot removes it and stops at the prompt
MANIFEST = "manifest"
MANIFEST_HEADER = "hypocaust-firmware 1 "  # then the version; further lines are "sha256 size path"

CHUNK_BYTES = 256  # so that its message is no larger than a pull
MANIFEST_MAX_BYTES = 16_384
REASON_MAX = 120

# What a controller hears, as "op".
ASK = "ask"
OFFER = "offer"
CHUNK = "chunk"

# What it answers, as "state".
RUNNING = "running"
RECEIVING = "receiving"
DRAINING = "draining"
PROVING = "proving"
ROLLED_BACK = "rolled-back"
REFUSED = "refused"

OFFER_BOUNDS = {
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
        low, high = OFFER_BOUNDS[name]
        if type(number) is not int or not low <= number <= high:
            raise ValueError("the offer has a bad " + name)
        fields.append(str(number))
    return "\n".join(fields).encode()


def trial_limit_s(prove_s: int) -> int:
    """How long new firmware has to show `prove_s` of unbroken health. The loader allows twice."""
    return 120 + 4 * prove_s


def is_path(path: str) -> bool:
    """Whether a manifest may name this file: a compiled module inside its slot."""
    parts = path[:-4].split("/")
    return path.endswith(".mpy") and all(is_name(part.lstrip("_")) for part in parts)
