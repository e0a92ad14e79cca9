"""The outputs that carry heat. They start off, and go off again unless they are renewed."""

import machine

from hypocaust_firmware.ports import Outputs

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Switch:
    """One output pin, or none."""

    def __init__(self, pin: int | str | None, active_low: bool) -> None:
        self._off = int(active_low)
        # Giving the level with the mode leaves no instant in which the pin is on.
        self._pin = None if pin is None else machine.Pin(pin, machine.Pin.OUT, value=self._off)

    def set(self, on: object) -> None:
        if self._pin is not None:
            self._pin.value(1 - self._off if on else self._off)


class Switches:
    def __init__(self, pins: "dict[str, Any]") -> None:
        low = pins["active_low"]
        self._resistance = Switch(pins["resistance"], "resistance" in low)
        self._contactor = Switch(pins["contactor"], "contactor" in low)
        self._heat_enable = Switch(pins["heat_enable"], "heat_enable" in low)
        self._boards = [Switch(pin, "boards" in low) for pin in pins["boards"]]
        self._timer: machine.Timer | None = None
        self._lapse_callback = self._lapse
        self.lapsed = False

    def drive(self, outputs: Outputs) -> None:
        self._resistance.set(outputs.resistance)
        self._contactor.set(outputs.contactor)
        self._heat_enable.set(outputs.heat_enable)
        for board, switch in enumerate(self._boards):
            switch.set(outputs.boards >> board & 1)

    def off(self) -> None:
        self._resistance.set(False)
        self._contactor.set(False)
        self._heat_enable.set(False)
        for switch in self._boards:
            switch.set(False)

    def lease(self, timer_id: int, lease_ms: int) -> None:
        """Stop the heat after this long, unless called again. It acts even if the loop is stuck."""
        self._timer = self._timer or machine.Timer(timer_id)
        self._timer.init(
            mode=machine.Timer.ONE_SHOT, period=lease_ms, callback=self._lapse_callback
        )
        self.lapsed = False

    def _lapse(self, _: object) -> None:
        # Boards keep their power, and so their work: their own lease lapses, and if the loop stays
        # stuck the watchdog's reset cuts them off.
        self._resistance.set(False)
        self._heat_enable.set(False)
        self.lapsed = True
