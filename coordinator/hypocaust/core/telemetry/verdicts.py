"""What a heater's state amounts to, as codes that the pages put into words."""

from typing import Literal

from hypocaust.core.telemetry.alarms import Alarm, is_cold
from hypocaust.core.telemetry.watch import Watched
from hypocaust.wire.heater import Pull

SHOWER_L = 50  # at 40 C
_USABLE_MC = 40_000
_HOT_MC = 45_000
_NEAR_MK = 1000
_WARM_MC = 18_000

Comfort = Literal["unknown", "none", "little", "hot", "cold", "cool", "low", "warm"]
Activity = Literal["computing", "paused", "filler", "idle", "off"]

# The gravest come first. `cold` and `silent` are alarms that have not yet lasted long enough.
_BELOW_ALARMS = ("cold", "silent", "drained")
GRAVITY = {name: rank for rank, name in enumerate((*Alarm, *_BELOW_ALARMS))}
WELL = len(GRAVITY)


def concerns(now_ms: int, heater: Watched, drained: bool) -> list[str]:
    """Everything about a heater that an operator should know, the gravest first."""
    found: list[str] = list(heater.alarms(now_ms))
    if not heater.online(now_ms):
        found += [] if Alarm.OFFLINE in found else ["silent"]
    elif heater.pull and is_cold(heater.pull) and Alarm.TOO_COLD not in found:
        found.append("cold")
    return [*found, "drained"] if drained else found


def comfort(pull: Pull) -> Comfort:
    return _hot_water(pull) if pull.kind == "tank" else _warmth(pull)


def _hot_water(pull: Pull) -> Comfort:
    """Water leaves at the top. A cool bottom says nothing, since every draw cools it."""
    if pull.upper_mc is None:
        return "hot" if (pull.temp_mc or 0) >= _HOT_MC else "unknown"
    if pull.upper_mc < _USABLE_MC:
        return "none"
    scarce = pull.upper_mc < _HOT_MC if pull.usable_l is None else pull.usable_l < SHOWER_L
    return "little" if scarce else "hot"


def _warmth(pull: Pull) -> Comfort:
    """`low` is a room that is as its household asked, which nobody would call warm."""
    if pull.temp_mc is None:
        return "unknown"
    if is_cold(pull):
        return "cold"
    if pull.mode != "off" and pull.temp_mc < pull.target_mc - _NEAR_MK:
        return "cool"
    return "warm" if pull.temp_mc >= _WARM_MC else "low"


def activity(pull: Pull, filler: bool) -> Activity:
    """Boards that hold no job are not computing, whatever they draw. No pull tells of filler."""
    if pull.holding:
        return "computing" if pull.speed_pm else "paused"
    if filler and pull.boards_w and pull.speed_pm and pull.wanted_w:
        return "filler"
    return "idle" if pull.boards_w or pull.up else "off"
