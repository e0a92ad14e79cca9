"""The status LED and the button."""

import machine

from hypocaust_firmware.drivers.switches import Switch
from hypocaust_firmware.wire import faults

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

POLL_MS = 40
SHORT = 1
LONG = 2
_SHORT_MS = 60
_LONG_MS = 3000
_BLINK_MS = 500
_PAUSE_MS = 2000
_OTHER_ALARM = 8
BLINKS = {
    faults.OVER_TEMPERATURE: 2,
    faults.SINK_OVER_TEMPERATURE: 3,
    faults.RISE_WITHOUT_HEAT: 4,
    faults.HEAT_WITHOUT_RISE: 5,
    faults.NO_READING: 6,
    faults.FROZEN_PROBE: 7,
    faults.PROBE_DISPLACED: 7,
    faults.IMPLAUSIBLE_READING: 7,
    faults.PROBE_LOST: 7,
    faults.PROBES_DISAGREE: 7,
}


class Panel:
    def __init__(self, pins: "dict[str, Any]") -> None:
        self._led = Switch(pins["led"], "led" in pins["active_low"])
        self._lit = False
        self._button = machine.Pin(pins["button"], machine.Pin.IN, machine.Pin.PULL_UP)
        self._down_ms: int | None = None
        self._held_ms = 0
        # A button that is stuck down at boot must not clear a latch at every boot.
        self._spent = True

    def show(self, now_ms: int, found: tuple[str, ...], linked: bool) -> None:
        """Steady when all is well, one blink without the broker, else the worst fault's count."""
        blinks = BLINKS.get(found[0], _OTHER_ALARM) if found else 0 if linked else 1
        at_ms = now_ms % (blinks * _BLINK_MS + _PAUSE_MS)
        lit = not blinks or (at_ms < blinks * _BLINK_MS and at_ms % _BLINK_MS < _BLINK_MS // 2)
        if lit != self._lit:
            self._lit = lit
            self._led.set(lit)

    def press(self, now_ms: int) -> int:
        """SHORT on release, LONG once while the button is still held, else 0."""
        if self._button.value():
            short = not self._spent and self._held_ms >= _SHORT_MS
            self._down_ms, self._held_ms, self._spent = None, 0, False
            return SHORT if short else 0
        if self._down_ms is None:
            self._down_ms = now_ms
        self._held_ms = now_ms - self._down_ms
        if self._held_ms < _LONG_MS or self._spent:
            return 0
        self._spent = True
        return LONG
