"""What an installer can say about a heater, and how each cell becomes part of config.json."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, field

from hypocaust.formats.textfile import quoted
from hypocaust_firmware.wire.installation import CHIPS, NTC_DEFAULTS

Units = dict[str, Callable[[float], float]]  # the first is the column's own


def _times(factor: float, *names: str) -> Units:
    return dict.fromkeys(names, lambda number: number * factor)


_WATTS = _times(1, "w", "watt", "watts") | _times(1000, "kw")
_LITRES = _times(1, "l", "litres", "liters", "litre", "liter") | _times(1000, "m3")
_DEGREES = _times(1000, "c", "degc", "celsius") | _times(1, "mc")
_DEGREES |= dict.fromkeys(("f", "degf", "fahrenheit"), lambda number: round((number - 32) / 0.0018))
_SECONDS = _times(1000, "s", "seconds") | _times(60_000, "min", "minutes") | _times(1, "ms")
_KELVINS = _times(1000, "k", "c") | _times(1, "mk")


@dataclass(frozen=True)
class Quantity:
    key: str  # in config.json
    units: Units = field(default_factory=lambda: _times(1, ""))
    names: tuple[str, ...] = ()  # other headings, without a unit


QUANTITIES = {
    "boards": Quantity("boards", names=("board count",)),
    "cores": Quantity("cores", names=("cores per board",)),
    "volume_l": Quantity("volume_l", _LITRES, ("volume", "tank volume")),
    "resistance_w": Quantity("resistance_w", _WATTS, ("resistance", "element")),
    "core_w": Quantity("core_w", _WATTS, ("core power",)),
    "gpu_w": Quantity("gpu_w", _WATTS, ("gpu power",)),
    "idle_w": Quantity("idle_w", _WATTS, ("idle power",)),
    "off_w": Quantity("off_w", _WATTS, ("off power",)),
    "ceiling_c": Quantity("ceiling_mc", _DEGREES, ("ceiling",)),
    "trip_c": Quantity("trip_mc", _DEGREES, ("trip",)),
    "sink_trip_c": Quantity("sink_trip_mc", _DEGREES, ("sink trip",)),
    "mains_c": Quantity("mains_mc", _DEGREES, ("mains",)),
    "margin_k": Quantity("margin_mk", _KELVINS, ("margin",)),
    "dwell_s": Quantity("dwell_ms", _SECONDS, ("dwell",)),
    "board_sleep_s": Quantity("board_sleep_ms", _SECONDS, ("board sleep",)),
    "board_boot_s": Quantity("board_boot_ms", _SECONDS, ("board boot",)),
    "board_shutdown_s": Quantity("board_shutdown_ms", _SECONDS, ("board shutdown",)),
    **{
        key: Quantity(key)
        for key in (
            *("core_pm", "power_exponent", "speeds", "speed_min_pm", "capacity_j_per_k"),
            *("meter_pulses_per_kwh", "tick_ms", "renew_ms", "report_ms"),
        )
    },
}


def _word(cell: str) -> str:
    return re.sub(r"[\s-]+", "_", cell.casefold())


def _chip(cell: str) -> str:
    known = {name.replace("_", ""): name for name in CHIPS}
    return known.get(_word(cell).replace("_", ""), _word(cell))


def _country(cell: str) -> str:
    if not re.fullmatch("[A-Za-z]{2}", cell):
        raise ValueError(f"{quoted(cell)} is not a country's two letters; write one such as GB")
    return {"UK": "GB"}.get(cell.upper(), cell.upper())


def _list(cell: str) -> list[str]:
    return re.findall(r"[^\s,;/]+", cell)


def _pin(cell: str) -> int | str | None:
    if cell.casefold() in ("none", "-"):
        return None
    if cell.casefold() == "led":
        return "LED"
    if found := re.fullmatch(r"(?:gpio|gp|io)? ?([0-9]{1,3})(?:[.,]0+)?", cell.casefold()):
        return int(found[1])
    raise ValueError(f"{quoted(cell)} is not a pin; write its GPIO number, or none")


def _pins(cell: str) -> list[int | str | None]:
    return [_pin(each) for each in _list(re.sub(r"(?i)\b(gpio|gp|io) ", "", cell))]


def _probe(cell: str) -> dict[str, int | str | None]:
    if not cell.casefold().startswith("ntc"):
        return {"rom": re.sub(r"[\s:-]", "", cell.casefold())}
    pin, *rest = _list(cell[3:].lstrip(":")) or [""]
    if len(rest) > len(NTC_DEFAULTS) or not all(re.fullmatch("[0-9]{1,9}", each) for each in rest):
        raise ValueError("write ntc PIN, then optionally its ohms at 25 C, beta and series ohms")
    return {"ntc": _pin(pin), **dict(zip(NTC_DEFAULTS, map(int, rest), strict=False))}


def _lines(cell: str) -> list[str]:
    """The boards' inputs: one for them all, or one for each."""
    lines = []
    for each in filter(None, map(str.strip, re.split("[,;]", cell))):
        name, low = re.subn(r"(?i)\s+(active[ -])?low$", "", each)
        if found := re.fullmatch(r"(?i)gpio ?([0-9]{1,3})", name):
            name = f"GPIO{found[1]}"
        if name.isdigit() or not re.fullmatch(r"[\w.:/-]{1,80}", name, re.ASCII):
            raise ValueError(
                f"{quoted(each)} names no input of a board; write its name, such as GPIO17, or "
                "gpiochip0:17, and then low if low is on"
            )
        lines.append(name + " low" * low)
    return [] if [line.casefold() for line in lines] in (["none"], ["-"]) else lines


def _visible(cell: str) -> str:
    """Pasted text may hold what looks like a space and is not, and then never matches."""
    for character in cell:
        if character != " " and unicodedata.category(character) in ("Cc", "Zs", "Zl", "Zp"):
            raise ValueError(f"holds the invisible character U+{ord(character):04X}; retype it")
    return cell


def _wifi_key(cell: str) -> str:
    # No message repeats the cell: it is a secret.
    if re.fullmatch(r"\d[.,]\d+E\+\d+", cell):
        raise ValueError(
            "a spreadsheet has rounded this key; format the cell as text and retype it"
        )
    if not (8 <= len(cell.encode()) <= 63 or re.fullmatch("[0-9A-Fa-f]{64}", cell)):
        raise ValueError("a Wi-Fi key has 8 to 63 characters; check it for lost leading zeros")
    return _visible(cell)


@dataclass(frozen=True)
class Text:
    path: tuple[str, ...]  # in config.json
    parse: Callable[[str], object] = str
    names: tuple[str, ...] = ()


_PINS = ("resistance", "contactor", "heat_enable", "one_wire", "led", "button", "meter")
TEXTS = {
    "id": Text(("id",), names=("name", "heater", "heater id")),
    "kind": Text(("kind",), _word, ("type",)),
    "site": Text(("site",)),
    "chip": Text(("chip",), _chip, ("controller",)),
    "control": Text(("control",)),
    "wifi_ssid": Text(("wifi", "ssid"), _visible, ("ssid", "wifi", "wifi name", "wifi network")),
    "wifi_key": Text(("wifi", "key"), _wifi_key, ("wifi password", "wifi passphrase")),
    "wifi_country": Text(("wifi", "country"), _country, ("wifi region",)),
    "heat_line": Text(("heat_line",), _lines, ("heat enable line", "board heat line")),
    "ntp": Text(("ntp",), lambda cell: "" if cell.casefold() == "none" else cell, ("time server",)),
    **{f"pin_{role}": Text(("pins", role), _pin, (f"{role} pin",)) for role in _PINS},
    "pin_boards": Text(("pins", "boards"), _pins, ("board pins", "boards pin", "board pin")),
    "active_low": Text(("pins", "active_low"), lambda cell: list(map(_word, _list(cell)))),
    **{
        f"probe_{role}": Text(("probes", role), _probe, (f"{role} probe",))
        for role in ("main", "upper", "sink")
    },
}


def headings() -> dict[str, list[str]]:
    """The other headings of every column. A quantity's may end in any of its units."""
    return {name: list(text.names) for name, text in TEXTS.items()} | {
        name: [f"{each} {unit}" for each in quantity.names for unit in ("", *quantity.units)]
        for name, quantity in QUANTITIES.items()
    }
