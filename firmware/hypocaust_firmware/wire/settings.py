"""What a household may change, and the rules a patch must pass.

A value out of range is refused, never clamped: 32 meant as Fahrenheit must not become a hot room.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

FROST_MC = 7000
MODES = ("heat", "away", "off")
TANK_MAX_MC = 75_000
ROOM_MAX_MC = 28_000
TARGET_RANGE_MC = {"tank": (40_000, TANK_MAX_MC), "room": (FROST_MC, ROOM_MAX_MC)}
NEEDS_HYGIENE_BELOW_MC = 55_000
SCHEDULE_MAX = 28
CHEAP_HOURS_MAX = 4
_MINUTES_A_DAY = 1440
UTC = "UTC0"
_NO_ZONE = "time_zone must be a POSIX TZ rule, such as CET-1CEST,M3.5.0,M10.5.0/3"

_RANGES = {
    "away_mc": (FROST_MC, 60_000),
    "boost_until_s": (0, 2**53),
    "comfort": (1, 5),
    "hygiene_mc": (60_000, 70_000),
    "hygiene_hold_s": (120, 14_400),
    "hygiene_every_s": (86_400, 14 * 86_400),
}
_SWITCHES = ("hygiene", "filler", "remote_probe", "window_detection")


def defaults(kind: str) -> "dict[str, Any]":
    tank = kind == "tank"
    return {
        "mode": "heat",
        "target_mc": 60_000 if tank else 20_000,
        "away_mc": 15_000 if tank else 12_000,
        "boost_until_s": 0,
        "schedule": [],  # [days (bit 0 is Monday), minute of the day, target_mc]
        "time_zone": UTC,  # a POSIX TZ rule
        "cheap_hours": [],  # [first minute, last minute + 1], local time
        "comfort": 3,
        "filler": False,
        "hygiene": tank,
        "hygiene_mc": 60_000,
        "hygiene_hold_s": 3600,
        "hygiene_every_s": 7 * 86_400,
        "remote_probe": False,
        "window_detection": not tank,
    }


def patched(
    settings: "dict[str, Any]", changes: "dict[str, Any]", kind: str, ceiling_mc: int
) -> "dict[str, Any]":
    """Return the settings with all the changes made, or raise ValueError with the reason."""
    low, high = TARGET_RANGE_MC[kind]
    targets = (low, min(high, ceiling_mc) if ceiling_mc else high)
    result = dict(settings)
    for name, value in changes.items():
        if name not in settings:
            raise ValueError("%s is not a setting" % name[:32])
        _check(name, value, targets)
        result[name] = value
    _check_range("away_mc", result["away_mc"], (_RANGES["away_mc"][0], targets[1]))
    if "hygiene_mc" in changes and ceiling_mc:
        low = _RANGES["hygiene_mc"][0]
        _check_range("hygiene_mc", result["hygiene_mc"], (low, max(low, ceiling_mc)))
    if kind == "tank" and not result["hygiene"]:
        lowest = min([result["target_mc"]] + [entry[2] for entry in result["schedule"]])
        if lowest < NEEDS_HYGIENE_BELOW_MC:
            raise ValueError("a tank target under 55 C needs hygiene on")
    return result


def _check(name: str, value: "Any", targets: tuple[int, int]) -> None:
    if name == "mode":
        if value not in MODES:
            raise ValueError("mode must be one of " + ", ".join(MODES))
    elif name == "target_mc":
        _check_range(name, value, targets)
    elif name == "schedule":
        _check_rows(name, value, SCHEDULE_MAX, ((1, 127), (0, _MINUTES_A_DAY - 1), targets))
    elif name == "cheap_hours":
        _check_rows(name, value, CHEAP_HOURS_MAX, ((0, _MINUTES_A_DAY),) * 2)
        if any(start >= end for start, end in value):
            raise ValueError("cheap_hours must end after they start; split them at midnight")
    elif name == "time_zone":
        if not isinstance(value, str) or len(value) > 64:
            raise ValueError(_NO_ZONE)
        if value != UTC:
            _check_zone(value)
    elif name in _SWITCHES:
        if not isinstance(value, bool):
            raise ValueError("%s must be true or false" % name)
    else:
        _check_range(name, value, _RANGES[name])


def _check_zone(time_zone: str) -> None:
    from hypocaust_firmware.wire.time_zone import local_offset_s

    try:
        local_offset_s(time_zone, 0)
    except ValueError:
        raise ValueError(_NO_ZONE) from None


def _check_range(name: str, value: object, bounds: tuple[int, int]) -> None:
    if type(value) is not int or not bounds[0] <= value <= bounds[1]:
        raise ValueError("%s must be a whole number from %d to %d" % (name, bounds[0], bounds[1]))


def _check_rows(name: str, rows: object, most: int, columns: "tuple[tuple[int, int], ...]") -> None:
    if not isinstance(rows, list) or len(rows) > most:
        raise ValueError("%s must be a list of at most %d rows" % (name, most))
    for row in rows:
        if not isinstance(row, list) or len(row) != len(columns):
            raise ValueError("each row of %s must hold %d numbers" % (name, len(columns)))
        for value, bounds in zip(row, columns):
            _check_range("a value in " + name, value, bounds)
