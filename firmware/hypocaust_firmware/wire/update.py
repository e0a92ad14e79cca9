"""The update protocol, and the names on a board's flash that both of its ends rely on."""

from hypocaust_firmware.wire.topics import is_name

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


def trial_limit_s(prove_s: int) -> int:
    """How long new firmware has to show `prove_s` of unbroken health. The loader allows twice."""
    return 120 + 4 * prove_s


def is_path(path: str) -> bool:
    """Whether a manifest may name this file: a compiled module inside its slot."""
    for part in path[:-4].split("/"):
        if not is_name(part.lstrip("_")):
            return False
    return path.endswith(".mpy")
