"""The wiring between a plant and a controller's pins: temperatures become 1-Wire bytes and ADC
counts, and pin levels become outputs. Faults are injected by changing its attributes.
"""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from hypocaust_firmware.wire import installation

POWER_ON_FRAME = bytes.fromhex("50054b467fff0c101c")
ADC_TOP = 4095
_MJ_PER_KWH = 3_600_000_000
_NTC_PIN = {"esp32": 34, "pico_w": 28, "pico2_w": 28}


@dataclass(frozen=True)
class Switched:
    """What the pins are doing."""

    contactor: bool = False
    resistance: bool = False
    boards: int = 0
    heat_enable: bool = False


def crc8(data: bytes) -> int:
    crc = 0
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (0x8C if crc & 1 else 0)
    return crc


@lru_cache(4096)
def frame_of(mc: int) -> bytes:
    """A DS18B20's scratchpad after it has measured this temperature."""
    raw = min(max(round(mc / 62.5), -(2**15)), 2**15 - 1) & 0xFFFF
    body = raw.to_bytes(2, "little") + bytes((0x4B, 0x46, 0x7F, 0xFF, 0x10 - (raw & 15), 0x10))
    return body + bytes((crc8(body),))


def rom_of(serial: int) -> str:
    body = b"\x28" + serial.to_bytes(6, "little")
    return (body + bytes((crc8(body),))).hex()


def counts_of(mc: int, probe: dict[str, Any]) -> int:
    """What a 12-bit converter reads from a thermistor at this temperature."""
    parts = installation.NTC_DEFAULTS | probe
    kelvin = max(mc / 1000 + 273.15, 100)
    ohm = parts["r25_ohm"] * math.exp(parts["beta_k"] * (1 / kelvin - 1 / 298.15))
    return round(ADC_TOP * ohm / (ohm + parts["series_ohm"]))


def wired(values: dict[str, Any]) -> dict[str, Any]:
    """A whole config.json: the rig's own probes and network, wherever `values` names none."""
    ntc = {"ntc": _NTC_PIN.get(values.get("chip", "esp32"))}
    second = {"upper": {"rom": rom_of(2)}} if values.get("kind") == "tank" else {"sink": ntc}
    whole = {
        "format": installation.FORMAT,
        "probes": {"main": {"rom": rom_of(1)}} | second,
        "wifi": {"ssid": "rig", "key": "rig-wifi-key"},
        "broker": {"host": "127.0.0.1", "port": 1883},
        "ntp": "",
    } | values
    installation.check(whole)
    return whole


class Bench:
    """`values` is how things are really wired, which need not be what the board was told."""

    def __init__(self, values: dict[str, Any]) -> None:
        self.pins = installation.pin_map(values)
        self.probes: dict[str, dict[str, Any]] = dict(values.get("probes", {}))
        self.temperatures_mc: dict[str, int | None] = dict.fromkeys(self.probes, 20_000)
        # By role, in place of the temperature: nine bytes, ADC counts, or None for unplugged.
        self.raw: dict[str, bytes | int | None] = {}
        self.wifi: dict[str, str] | None = values.get("wifi")
        self.button = False
        self.meter_w = self.resistance_w = 0  # what the meters see
        self.levels: dict[str, int] = {}
        self.switched = Switched()
        self._pulse_mj = _MJ_PER_KWH // installation.numbers(values)["meter_pulses_per_kwh"]
        self._metered_mj: dict[str, int] = {}

    def state(self) -> dict[str, Any]:
        frames, counts = {}, {}
        for role, probe in self.probes.items():
            mc = self.temperatures_mc.get(role)
            if "rom" in probe:
                frame = self.raw.get(role, None if mc is None else frame_of(mc))
                if isinstance(frame, bytes):
                    frames[probe["rom"].lower()] = frame.hex()
            else:
                read = self.raw.get(role, None if mc is None else counts_of(mc, probe))
                counts[str(probe["ntc"])] = ADC_TOP if read is None else read
        grounded = [str(self.pins["button"])] if self.button else []
        wifi = self.wifi and dict(self.wifi)
        return {"frames": frames, "counts": counts, "grounded": grounded, "wifi": wifi}

    def pulses(self, from_ms: int, to_ms: int) -> list[tuple[str, int]]:
        """The meters' pulses between two moments."""
        pulses = []
        for role, power_w in (("meter", self.meter_w), ("resistance_meter", self.resistance_w)):
            if self.pins[role] is not None:
                before_mj = self._metered_mj.get(role, 0)
                spent_mj = before_mj + power_w * (to_ms - from_ms)
                count, self._metered_mj[role] = divmod(spent_mj, self._pulse_mj)
                pulses += [
                    (str(self.pins[role]), from_ms + (k * self._pulse_mj - before_mj) // power_w)
                    for k in range(1, count + 1)
                ]
        return pulses

    def set_level(self, pin: str, level: int) -> None:
        self.levels[pin] = level
        pins = self.pins
        self.switched = Switched(
            self._on("contactor", pins["contactor"]),
            self._on("resistance", pins["resistance"]),
            sum(self._on("boards", pin) << board for board, pin in enumerate(pins["boards"])),
            self._on("heat_enable", pins["heat_enable"]),
        )

    def release(self) -> None:
        """In reset the pins float, and their pull resistors hold every load off."""
        self.levels = {}
        self.switched = Switched()

    @property
    def led(self) -> bool:
        return self._on("led", self.pins["led"])

    def _on(self, role: str, pin: object) -> bool:
        return self.levels.get(str(pin)) == (role not in self.pins["active_low"])
