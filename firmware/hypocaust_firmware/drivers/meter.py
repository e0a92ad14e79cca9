"""Power, from the pulses of an energy meter's S0 output."""

import time

import machine

_MJ_PER_KWH = 3_600_000_000
_BOUNCE_MS = 20
_STOPPED_MS = 3_600_000
_POWER_MAX_W = 100_000


class Meter:
    """Ask one meter only for power_w, or only for mean_w."""

    def __init__(self, pin: int, pulses_per_kwh: int) -> None:
        self._pulse_mj = _MJ_PER_KWH // pulses_per_kwh
        self._pulses = self._counted = self._power_w = 0
        self._pulse_ticks = self._counted_ticks = time.ticks_ms()
        self._running = False
        self._owed_mj, self._mean_ms = 0, 0
        self._pin = machine.Pin(pin, machine.Pin.IN, machine.Pin.PULL_UP)
        self._pin.irq(self._pulse, machine.Pin.IRQ_FALLING)

    def _pulse(self, _: object) -> None:
        ticks = time.ticks_ms()
        if not 0 <= time.ticks_diff(ticks, self._pulse_ticks) < _BOUNCE_MS:
            self._pulses, self._pulse_ticks = self._pulses + 1 & 0xFFFFF, ticks

    def mean_w(self, now_ms: int) -> int:
        """The mean since the last call. It is rough for a short step, but no joule is lost."""
        pulses, step_ms, self._mean_ms = self._pulses, now_ms - self._mean_ms, now_ms
        self._owed_mj += (pulses - self._counted & 0xFFFFF) * self._pulse_mj
        self._counted = pulses
        if not step_ms:
            return 0
        mean_w, self._owed_mj = divmod(self._owed_mj, step_ms)
        return mean_w

    def power_w(self) -> int:
        """The mean between the last pulses, or less if the next one is overdue."""
        pulses, ticks = self._pulses, self._pulse_ticks
        if pulses != self._counted:
            span_ms = max(1, time.ticks_diff(ticks, self._counted_ticks))
            if self._running:
                self._power_w = (pulses - self._counted & 0xFFFFF) * self._pulse_mj // span_ms
            self._counted, self._counted_ticks, self._running = pulses, ticks, True
        quiet_ms = time.ticks_diff(time.ticks_ms(), ticks)
        if quiet_ms > _STOPPED_MS:
            self._power_w, self._running = 0, False
        return min(self._power_w, self._pulse_mj // max(1, quiet_ms), _POWER_MAX_W)
