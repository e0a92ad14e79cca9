"""The controller's fields and their bounds. The coordinator's models take theirs from here."""

BOARDS_MAX = 16
CORES_MAX = 256
FULL_SPEED_PM = 1000
FORECAST_HOURS = 12
MESSAGE_MAX_BYTES = 2048
WATER_J_PER_L_K = 4183

# Priority classes, in rising order. NO_CLASS is above them all: "accepts NO_CLASS" is "nothing".
BACKGROUND = 0
LOW = 1
HIGH = 2
VERY_HIGH = 3
NO_CLASS = 4

# A reference core does this much in a millisecond of work: 10 GFLOP/s.
MFLOP_PER_WORK_MS = 10

_COUNTER = (0, 2**53)
_MASK = (0, 2**BOARDS_MAX - 1)
_TEMPERATURE = (-55_000, 150_000)
_POWER = (0, 100_000)
_PERIOD = (1, 86_400_000)

# Bounds of every integer field, or of each item where the field is a list.
BOUNDS = {
    "accepts": (BACKGROUND, NO_CLASS),
    "asleep": _MASK,
    "backup_j": _COUNTER,
    "board": (0, BOARDS_MAX - 1),
    "boards": (1, BOARDS_MAX),
    "boards_j": _COUNTER,
    "boards_w": _POWER,
    "boot": _COUNTER,
    "busy": (0, CORES_MAX),
    "cap_w": _POWER,
    "capacity_j_per_k": (1, 10**9),
    "core_pm": (1, 100_000),
    "cores": (1, CORES_MAX),
    "down": (0, 1),
    "drawn_l": _COUNTER,
    "dropped": _COUNTER,
    "energy_j": _COUNTER,
    "expires_s": _COUNTER,
    "fill": _MASK,
    "filling": (0, CORES_MAX),
    "forecast_j": _COUNTER,
    "free_bytes": _COUNTER,
    "heat_j_per_s": (1, 10**7),
    "held": (0, 100_000),
    "holding": _MASK,
    "hygiene_age_s": _COUNTER,
    "keeps": (BACKGROUND, NO_CLASS),
    "lease_ms": _PERIOD,
    "meter": _COUNTER,
    "mflop_per_core": _COUNTER,
    "pause_ms": _PERIOD,
    "power_w": _POWER,
    "price": (-(10**8), 10**8),
    "queued_ms": _COUNTER,
    "resistance_j": _COUNTER,
    "resistance_w": _POWER,
    "revision": _COUNTER,
    "seq": _COUNTER,
    "sink_mc": _TEMPERATURE,
    "sleep_ms": (0, 86_400_000),
    "slots": (0, BOARDS_MAX * CORES_MAX),
    "speed_pm": (0, FULL_SPEED_PM),
    "standby_j": _COUNTER,
    "start_s": _COUNTER,
    "step_s": (60, 86_400),
    "target_mc": _TEMPERATURE,
    "temp_mc": _TEMPERATURE,
    "ttl_ms": _PERIOD,
    "unix_s": _COUNTER,
    "up": _MASK,
    "upper_mc": _TEMPERATURE,
    "uptime_s": _COUNTER,
    "usable_l": (0, 100_000),
    "wake": _MASK,
    "wanted_w": _POWER,
    "work_pm": (0, 1000),
    "work_w": _POWER,
}

# The integer fields of what a controller hears, by leaf: (required, optional).
INBOUND = {
    "load": (("board", "busy", "power_w"), ("filling", "held", "queued_ms", "down")),
    "advice": (("lease_ms",), ("wake", "cap_w")),
    "set": (("expires_s",), ()),
    "probe": (("temp_mc",), ()),
    "tariff": (("start_s", "step_s"), ()),
    "outlook": (("lease_ms", "work_pm"), ("unix_s",)),
}


def class_of(priority: int) -> int:
    if priority >= 100:
        return VERY_HIGH
    if priority >= 0:
        return HIGH
    return LOW if priority >= -10 else BACKGROUND


def heard_bounds() -> dict[str, tuple[int, int]]:
    names = [name for required, optional in INBOUND.values() for name in required + optional]
    return {name: BOUNDS[name] for name in names + ["price"]}
