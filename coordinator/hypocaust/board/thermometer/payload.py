"""Finds the room's temperature in what a thermometer sends. No I/O.

It never guesses. Of two temperatures it takes neither, and a number that can only be Fahrenheit is
refused until somebody says that it is.
"""

import json
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

Unit = Literal["C", "F"]

PAYLOAD_MAX_BYTES = 65_536
LOWEST_C, HIGHEST_C = -20, 40  # of a room
_HIGHEST_F = 110
_DS18B20_POWER_ON_C = 85
_SHOWN_CHARACTERS = 200
_FIELDS_SHOWN = 12

_NUMBER = r"[-+]?\d{1,9}(?:[.,]\d{1,20})?"
_WITH_UNIT = re.compile(
    rf"(?<![\w.,-])({_NUMBER})\s*(?:[\u00b0\u00ba'*]|deg(?:rees)?)?\s*(celsius|fahrenheit|c|f)\b",
    re.IGNORECASE,
)
_ONE_WIRE = re.compile(r"crc=\w\w (YES|NO)\s.* t=(-?\d{1,6})", re.DOTALL)
# Best first. On a thermostat, plain `temperature` is the set point.
_NAMES = (
    re.compile(r"(current|local)_temperature"),
    re.compile(r"temp(erature)?(_?c)?|tc"),
    re.compile(r"temp(erature)?_?f|tf"),
)
_UNIT_IN_NAME = re.compile(r"(?:temp(?:erature)?_?|t)([cf])")
_OWN_CHIP = re.compile(r"(^|\.)(esp32|(switch|cover|light):\d+)\.")  # Tasmota's, and Shelly's
# Not Zigbee2MQTT's temperature_unit: that is the device's display, and the number stays Celsius.
_UNIT_FIELDS = ("tempunit", "unit", "units", "attributes.unit_of_measurement")
_TIME_FIELDS = ("last_seen", "last_updated", "last_reported")
_EPOCH_MS_FROM = 1e11  # 1973 in milliseconds, as Zigbee2MQTT counts, and the year 5138 in seconds


class Unusable(Exception):
    """No reading can be had from this. The text shows what was seen, and the mend."""


class Absent(Unusable):
    """This message is about something else."""


class Misconfigured(Unusable):
    """Nor will there be one until the owner changes something."""


@dataclass(frozen=True, slots=True)
class Reading:
    temp_mc: int
    field: str = ""
    unix_s: float | None = None  # when it was made, if it says


def shown(text: str) -> str:
    """A payload for a message: short, and with nothing that a terminal would obey."""
    text = text.strip()
    return repr(text[:_SHOWN_CHARACTERS] + "..." * (len(text) > _SHOWN_CHARACTERS))


def read_payload(text: str, field: str = "", unit: Unit | None = None, per_k: int = 1) -> Reading:
    """`unit` is for a payload that names none. A bare number counts `per_k` to a degree."""
    text = text.strip()
    if len(text) > PAYLOAD_MAX_BYTES:
        raise Unusable(f"it sent over {PAYLOAD_MAX_BYTES} bytes, beginning {shown(text)}")
    try:
        document = json.loads(text, parse_int=float)
        leaves = dict(_leaves(document)) if isinstance(document, dict | list) else None
    except (ValueError, RecursionError):
        leaves = None
    if leaves is not None:
        return _from_json(text, leaves, field, unit)
    if field:
        raise Unusable(f"{shown(text)} is not JSON, so it has no field; leave out --field")
    if one_wire := _ONE_WIRE.search(text):
        if one_wire[1] == "NO":
            raise Unusable(f"{shown(text)} fails its checksum; check the sensor's wiring")
        return Reading(_believed_mc(int(one_wire[2]) / 1000, "C"))
    if not (found := _degrees(text.strip('"'))):
        raise Unusable(
            f"there is no temperature in {shown(text)}; it should be a number such as 20.5, "
            'or JSON such as {"temperature": 20.5}'
        )
    degrees, said = found
    if not said and per_k == 1 and 1000 <= degrees <= 100 * HIGHEST_C:
        raise Unusable(
            f"it reads {degrees:g}, which may be hundredths of a degree or thousandths; have it "
            "give degrees, or give --thermometer the kernel's file itself"
        )
    if not said and (per_k > 1 or (abs(degrees) >= 1000 and degrees.is_integer())):
        degrees, said = degrees / 1000, "C"  # as the kernel counts
    return Reading(_believed_mc(degrees, said or unit))


def _leaves(value: Any, path: str = "") -> Iterator[tuple[str, object]]:
    if isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(inner, f"{path}.{key}" if path else str(key))
    else:
        yield path, value


def _from_json(text: str, leaves: dict[str, object], field: str, unit: Unit | None) -> Reading:
    paths = _named(leaves, field) if field else _likely(leaves)
    if len(paths) > 1:
        raise Misconfigured(
            f"it has several temperatures ({_listed(leaves, paths)}); name the room's with --field"
        )
    if not paths:
        numbers = _listed(leaves, [path for path, value in leaves.items() if _degrees(value)])
        mend = f"if one of {numbers} is the room's, name it with --field; else " * bool(numbers)
        lacking = f"field {shown(field)}" if field else "temperature"
        raise Absent(f"there is no {lacking} in {shown(text)}; {mend}check that this is a sensor")
    if not (found := _degrees(value := leaves[paths[0]])):
        raise Unusable(
            f"its {shown(paths[0])} is {shown(json.dumps(value))}, not a temperature; "
            "check the sensor and its battery"
        )
    degrees, said = found
    if in_name := _UNIT_IN_NAME.fullmatch(_last(paths[0])):
        said = _unit(in_name[1])
    said = said or _stated_unit(leaves, paths[0])
    return Reading(_believed_mc(degrees, said or unit), paths[0], _made_s(leaves))


def _last(path: str) -> str:
    return path.rpartition(".")[2].lower()


def _named(leaves: dict[str, object], field: str) -> list[str]:
    """The whole path, or its end in any case."""
    ends = [path for path in leaves if f".{path}".lower().endswith(f".{field.lower()}")]
    return [field] if field in leaves else ends


def _likely(leaves: dict[str, object]) -> list[str]:
    if "entity_id" in leaves:  # Home Assistant's
        return _named(leaves, "current_temperature") or _named(leaves, "state")[:1]
    for name in _NAMES:
        paths = [path for path in leaves if name.fullmatch(_last(path))]
        if paths := [path for path in paths if not _OWN_CHIP.search(path.lower())]:
            return paths
    return ["state"] if _WITH_UNIT.search(str(leaves.get("state"))) else []  # ESPHome's web server


def _listed(leaves: dict[str, object], paths: list[str]) -> str:
    return ", ".join(shown(f"{path}={leaves[path]}")[1:-1] for path in paths[:_FIELDS_SHOWN])


def _degrees(value: object) -> tuple[float, Unit | None] | None:
    """A number; or a text with one temperature in it, perhaps in both units."""
    if isinstance(value, float):
        return (value, None) if math.isfinite(value) else None
    if not isinstance(value, str):
        return None
    text = value.strip().replace("\u2212", "-").replace("\u2103", "C").replace("\u2109", "F")
    if re.fullmatch(_NUMBER, bare := text.removesuffix("\u00b0")):
        return float(bare.replace(",", ".")), None
    found = {(float(n.replace(",", ".")), _unit(unit)) for n, unit in _WITH_UNIT.findall(text)}
    found = {each for each in found if each[1] == "C"} or found
    return found.pop() if len(found) == 1 else None


def _unit(word: str) -> Unit:
    return "F" if word[0] in "fF" else "C"


def _stated_unit(leaves: dict[str, object], path: str) -> Unit | None:
    above = path.lower().removesuffix(_last(path))
    for name, value in leaves.items():
        if name.lower() in _UNIT_FIELDS or name.lower().removeprefix(above) in _UNIT_FIELDS:
            if found := _degrees(f"0 {value}"):
                return found[1]
            if path == "state":
                raise Misconfigured(f"it measures {shown(str(value))}; name a temperature sensor")
    return None


def _made_s(leaves: dict[str, object]) -> float | None:
    times = []
    for value in map(leaves.get, _TIME_FIELDS):
        if isinstance(value, float) and math.isfinite(value):
            times.append(value / 1000 if value > _EPOCH_MS_FROM else value)
        elif isinstance(value, str):
            with suppress(ValueError, OverflowError, OSError):
                times.append(datetime.fromisoformat(value).timestamp())
    return max(times, default=None)


def _believed_mc(degrees: float, unit: Unit | None) -> int:
    celsius = (degrees - 32) / 1.8 if unit == "F" else degrees
    if LOWEST_C <= celsius <= HIGHEST_C:
        return round(celsius * 1000)
    if unit is None and HIGHEST_C < degrees <= _HIGHEST_F and degrees != _DS18B20_POWER_ON_C:
        raise Misconfigured(
            f"it reads {degrees:g}, too hot for Celsius; if that is Fahrenheit, add --unit F"
        )
    raise Unusable(
        f"it reads {degrees:g} {unit or 'C'}, which is no room's temperature "
        f"({LOWEST_C} to {HIGHEST_C} C); check the sensor, and that it is the room's"
    )
