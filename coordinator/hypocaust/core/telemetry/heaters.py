"""The points of one heater: its readings, and its alarms."""

from collections import Counter

from hypocaust.core.telemetry.alarms import Alarm
from hypocaust.core.telemetry.points import Fields, line, series
from hypocaust.core.telemetry.watch import Watched
from hypocaust.wire.heater import Pull

SITE_FIELDS = (
    "heaters",
    "online",
    "alarmed",
    "cores",
    "slots",
    "wanted_w",
    "boards_w",
    "resistance_w",
)


def heater_line(now_ms: int, name: str, heater: Watched, more: Fields) -> str:
    """A silent heater keeps its point, with its age and last faults, but has no readings."""
    heater.series = heater.series or series("heater", site=heater.site, heater=name)
    online = heater.online(now_ms)
    fields: dict[str, float | str | None] = {
        "online": online,
        "age_s": max(0, now_ms - heater.seen_ms) // 1000,
        "faults": " ".join(heater.faults),
        **more,
    }
    if online and (pull := heater.pull):
        fields |= _readings(pull)
        fields["reboots"] = heater.reboots(now_ms)
        if pull.drawn_l is not None and heater.drawn_l is not None:
            fields["drawn_l"] = max(0, pull.drawn_l - heater.drawn_l)
        heater.drawn_l = pull.drawn_l
    return line(heater.series, fields, now_ms)


def alarm_lines(now_ms: int, name: str, heater: Watched, alarms: tuple[Alarm, ...]) -> list[str]:
    """1 for each alarm that stands, and a single 0 for each that has ended."""
    ended = [alarm for alarm in heater.raised if alarm not in alarms]
    heater.raised = alarms
    return [
        line(
            series("alarm", site=heater.site, heater=name, alarm=alarm),
            {"active": alarm in alarms},
            now_ms,
        )
        for alarm in (*alarms, *ended)
    ]


def add_up(totals: Counter[str], now_ms: int, heater: Watched) -> None:
    totals["heaters"] += 1
    totals["alarmed"] += bool(heater.raised)
    if heater.online(now_ms) and (pull := heater.pull):
        totals["online"] += 1
        totals["cores"] += pull.boards * pull.cores
        totals["slots"] += pull.open_slots
        totals["wanted_w"] += pull.wanted_w
        totals["boards_w"] += pull.boards_w
        totals["resistance_w"] += pull.resistance_w


def _readings(pull: Pull) -> dict[str, float | None]:
    return {
        "temp_c": _celsius(pull.temp_mc),
        "upper_c": _celsius(pull.upper_mc),
        "sink_c": _celsius(pull.sink_mc),
        "target_c": pull.target_mc / 1000,
        "wanted_w": pull.wanted_w,
        "boards_w": pull.boards_w,
        "resistance_w": pull.resistance_w,
        "speed": pull.speed_pm / 1000,
        "slots": pull.open_slots,
        "usable_l": pull.usable_l,
        "hygiene_age_s": pull.hygiene_age_s,
        "free_bytes": pull.free_bytes,
    }


def _celsius(temp_mc: int | None) -> float | None:
    return None if temp_mc is None else temp_mc / 1000
