"""The rules for config.json: what an installer says about a heater, its pins and its network.

The firmware checks the file at boot, and the installer's tools check it before it is flashed.
"""

from hypocaust_firmware.wire.fields import BOARDS_MAX, CORES_MAX, WATER_J_PER_L_K
from hypocaust_firmware.wire.topics import is_name

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

FORMAT = 1

LIMITS = {
    "boards": (1, BOARDS_MAX),
    "cores": (1, CORES_MAX),
    "core_pm": (1, 100_000),
    "core_w": (1, 1000),
    "gpu_w": (0, 8000),
    "idle_w": (0, 1000),
    "off_w": (0, 100),
    "power_exponent": (1, 3),
    "speeds": (2, 1000),
    "speed_min_pm": (10, 1000),
    "board_sleep_ms": (0, 86_400_000),
    "board_boot_ms": (1000, 600_000),
    "board_shutdown_ms": (1000, 600_000),
    "resistance_w": (0, 12_000),
    "dwell_ms": (1000, 3_600_000),
    "volume_l": (10, 5000),
    "mains_mc": (0, 30_000),
    "capacity_j_per_k": (1000, 10**9),
    "ceiling_mc": (0, 75_000),
    "margin_mk": (0, 30_000),
    "trip_mc": (20_000, 90_000),
    "sink_trip_mc": (40_000, 110_000),
    "tick_ms": (10, 60_000),
    "renew_ms": (10, 3_600_000),
    "report_ms": (10, 3_600_000),
    "meter_pulses_per_kwh": (100, 100_000),
}
NTC_LIMITS = {"r25_ohm": (1000, 200_000), "beta_k": (2000, 6000), "series_ohm": (1000, 200_000)}
NTC_DEFAULTS = {"r25_ohm": 10_000, "beta_k": 3950, "series_ohm": 10_000}
PROBES = {"tank": ("main", "upper", "sink"), "room": ("main", "sink")}

# Pins that may drive a load stay quiet through reset: no strapping, flash or console pin, and none
# that the boot ROM toggles. An ESP32's second converter does not work while Wi-Fi is on.
CHIPS: "dict[str, dict[str, Any]]" = {
    "esp32": {
        "loads": (26, 27, 33, 25, 23, 22, 21, 19, 18, 17, 16, 13, 32, 4),
        "others": (0, 2, 5, 14, 15),
        "input_only": (34, 35, 36, 39),
        "analogue": (32, 33, 34, 35, 36, 39),
        "pins": {"one_wire": 4, "led": 2, "button": 32},
        "tick_max_ms": 60_000,
    },
    "pico_w": {
        "loads": tuple(range(2, 23)) + (0, 1, 26, 27, 28),
        "others": ("LED",),
        "input_only": (),
        "analogue": (26, 27, 28),
        "pins": {"one_wire": 22, "led": "LED", "button": 21},
        "tick_max_ms": 2000,  # its watchdog cannot wait more than 8.3 s
    },
}
CHIPS["pico2_w"] = CHIPS["pico_w"]
LOADS = ("resistance", "contactor", "heat_enable", "boards")
_INPUTS = ("button", "meter", "resistance_meter")
_SINGLE = LOADS[:3] + ("one_wire", "led") + _INPUTS
_ROLES = _SINGLE + ("boards", "active_low")


def numbers(values: "dict[str, Any]") -> dict[str, int]:
    """Every number in LIMITS, checked. The defaults are the reference tank and room."""
    if not is_name(values.get("id")):
        raise ValueError("id must be 1 to 32 letters, digits, - or _")
    if values.get("kind") not in ("tank", "room"):
        raise ValueError("kind must be tank or room")
    tank = values["kind"] == "tank"
    volume_l = _whole("volume_l", values.get("volume_l", 200), LIMITS["volume_l"])
    sleep_ms = 300_000 if tank else 3_600_000  # idle power warms a room that is being heated anyway
    result = {
        "boards": 1 if tank else 5,
        "cores": 10 if tank else 1,
        "core_pm": 1000,
        "core_w": 100 if tank else 90,
        "gpu_w": 0,
        "idle_w": 0 if tank else 10,
        "off_w": 0 if tank else 1,
        "power_exponent": 1 if tank else 3,
        "speeds": 40,
        "speed_min_pm": 350,
        "board_sleep_ms": sleep_ms if values.get("idle_w", not tank) else 0,
        "board_boot_ms": 120_000,
        "board_shutdown_ms": 60_000,
        "resistance_w": 2000 if tank else 0,
        "dwell_ms": 180_000,
        "volume_l": volume_l,
        "mains_mc": 10_000,
        "capacity_j_per_k": volume_l * WATER_J_PER_L_K if tank else 400_000,
        "ceiling_mc": 0,
        "margin_mk": 5000 if tank else 1000,
        "trip_mc": 80_000 if tank else 35_000,
        "sink_trip_mc": 85_000,
        "tick_ms": 1000,
        "renew_ms": 5000,
        "report_ms": 30_000,
        "meter_pulses_per_kwh": 1000,
    }
    for name, limits in LIMITS.items():
        result[name] = _whole(name, values.get(name, result[name]), limits)
    return result


def default_pins(chip: str, kind: str, boards: int) -> "dict[str, Any]":
    """The wiring of docs/guides/hardware.md."""
    pins: dict[str, Any] = dict(CHIPS[chip]["pins"])
    free = [pin for pin in CHIPS[chip]["loads"] if pin not in pins.values()]
    pins.update({"resistance": free[0], "contactor": free[1], "heat_enable": free[2]})
    pins.update({"boards": free[3 : 3 + boards], "active_low": []})
    pins["meter"] = pins["resistance_meter"] = None
    return pins


def pin_map(values: "dict[str, Any]") -> "dict[str, Any]":
    """The default pins, with the installer's own in their place. None is "not wired"."""
    pins = default_pins(values.get("chip", "esp32"), values["kind"], numbers(values)["boards"])
    pins.update(_table("pins", values))
    return pins


def check(values: "dict[str, Any]") -> None:
    """Raise ValueError, naming the field, unless a board can run with this config.json."""
    if values.get("format", FORMAT) != FORMAT:
        raise ValueError("format must be %d: this file is for other firmware" % FORMAT)
    sizes = numbers(values)
    name = values.get("chip", "esp32")
    if not isinstance(name, str) or name not in CHIPS:
        raise ValueError("chip must be esp32, pico_w or pico2_w")
    chip = CHIPS[name]
    _whole("tick_ms", sizes["tick_ms"], (10, chip["tick_max_ms"]))
    if sizes["ceiling_mc"] >= sizes["trip_mc"]:
        raise ValueError("ceiling_mc must be under trip_mc")
    _text("control", values.get("control", "adaptive"), 1, 64)
    used: dict[object, str] = {}
    _check_pins(pin_map(values), chip, sizes, used)
    for role, probe in _table("probes", values).items():
        if role not in PROBES[values["kind"]]:
            raise ValueError("probes may be " + ", ".join(PROBES[values["kind"]]))
        _check_probe("probes." + role, probe, chip, used)
    _check_network(values)


def _check_pins(
    pins: "dict[str, Any]", chip: "dict[str, Any]", sizes: dict[str, int], used: dict[object, str]
) -> None:
    for role in pins:
        if role not in _ROLES:
            raise ValueError("pins.%s is not one of %s" % (role, ", ".join(_ROLES)))
    if not isinstance(pins["boards"], list) or len(pins["boards"]) != sizes["boards"]:
        raise ValueError("pins.boards must list one pin for each of %d boards" % sizes["boards"])
    for board, pin in enumerate(pins["boards"]):
        _claim("pins.boards[%d]" % board, pin, chip["loads"], used)
    needed = ("resistance", "contactor") if sizes["resistance_w"] else ("heat_enable",)
    for role in _SINGLE:
        if pins[role] is not None or role in needed or role == "button":
            allowed = chip["loads"] + (() if role in LOADS else chip["others"])
            inputs = chip["input_only"] if role in _INPUTS else ()
            _claim("pins." + role, pins[role], allowed + inputs, used)
    inverted = pins["active_low"]
    if not isinstance(inverted, list) or any(role not in LOADS + ("led",) for role in inverted):
        raise ValueError("pins.active_low may list " + ", ".join(LOADS) + ", led")


def _check_probe(field: str, probe: "Any", chip: "dict[str, Any]", used: dict[object, str]) -> None:
    if not isinstance(probe, dict) or ("rom" in probe) == ("ntc" in probe):
        raise ValueError(field + " needs either rom (a DS18B20's id) or ntc (a pin)")
    if "ntc" in probe:
        _claim(field + ".ntc", probe["ntc"], chip["analogue"], used)
        for name, limits in NTC_LIMITS.items():
            _whole(field + "." + name, probe.get(name, NTC_DEFAULTS[name]), limits)
        return
    rom = _text(field + ".rom", probe["rom"], 16, 16).lower()
    if not rom.startswith("28") or any(digit not in "0123456789abcdef" for digit in rom):
        raise ValueError(field + ".rom must be 16 hexadecimal digits that start with 28")
    if "pins.one_wire" not in used.values():
        raise ValueError(field + ".rom needs pins.one_wire")
    _claim(field + ".rom", rom, (rom,), used)


def _check_network(values: "dict[str, Any]") -> None:
    wifi, broker = _table("wifi", values), _table("broker", values)
    if wifi:
        _text("wifi.ssid", wifi.get("ssid"), 1, 32)
        _text("wifi.key", wifi.get("key", ""), 0, 64)
        if not all("A" <= c <= "Z" for c in _text("wifi.country", wifi.get("country", "XX"), 2, 2)):
            raise ValueError("wifi.country must be two capital letters, such as GB")
    if broker:
        _text("broker.host", broker.get("host"), 1, 253)
        _whole("broker.port", broker.get("port"), (1, 65_535))
        _whole("broker.keepalive_s", broker.get("keepalive_s", 30), (1, 3600))
        for name in ("user", "password", "ca"):
            _text("broker." + name, broker.get(name) or "", 0, 256)
    _text("ntp", values.get("ntp", ""), 0, 253)


def _claim(field: str, pin: object, allowed: tuple[object, ...], used: dict[object, str]) -> None:
    if type(pin) not in (int, str) or pin not in allowed:
        raise ValueError("%s must be one of %s" % (field, ", ".join(map(str, allowed))))
    if pin in used:
        raise ValueError("%s and %s are both %s" % (used[pin], field, pin))
    used[pin] = field


def _table(name: str, values: "dict[str, Any]") -> "dict[str, Any]":
    table = values.get(name)
    if table is not None and not isinstance(table, dict):
        raise ValueError(name + " must be a table")
    return table or {}


def _whole(field: str, value: object, limits: tuple[int, int]) -> int:
    if type(value) is not int or not limits[0] <= value <= limits[1]:
        raise ValueError("%s must be a whole number from %d to %d" % (field, limits[0], limits[1]))
    return value


def _text(field: str, value: object, least: int, most: int) -> str:
    if not isinstance(value, str) or not least <= len(value.encode()) <= most:
        size = str(most) if least == most else "%d to %d" % (least, most)
        raise ValueError("%s must be text of %s bytes" % (field, size))
    return value
