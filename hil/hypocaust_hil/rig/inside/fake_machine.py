"""`machine`: pins, converters, timers, the watchdog and the real-time clock."""

import sys

from . import fake_time
from .world import world

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_levels: "dict[object, int]" = {}
_interrupts: "dict[str, Callable[[], None]]" = {}
_timers: "list[Timer]" = []


class Pin:
    IN, OUT, OPEN_DRAIN, PULL_UP, IRQ_FALLING = range(5)

    def __init__(self, id: object, mode: int = -1, pull: int = -1, value: int = 0) -> None:
        self.id = id
        if mode == Pin.OUT:
            self._set(value)

    def value(self, level: int | None = None) -> int | None:
        if level is not None:
            self._set(level)
            return None
        if self.id in _levels:
            return _levels[self.id]
        return int(str(self.id) not in world.sensed("grounded"))

    def irq(self, handler: "Callable[[Pin], None]", trigger: int) -> None:
        _interrupts[str(self.id)] = lambda: handler(self)

    def _set(self, level: int) -> None:
        if _levels.get(self.id) != level:
            _levels[self.id] = level
            world.pin_changed(self.id, int(level))


class ADC:
    ATTN_11DB = 3

    def __init__(self, pin: Pin, atten: int = 0) -> None:
        self._pin = str(pin.id)

    def read_u16(self) -> int:
        counts: int = world.sensed("counts").get(self._pin, 4095)
        return counts << 4 | counts >> 8

    def read_uv(self) -> int:
        """As an ESP32, which is blind near both rails."""
        return min(max(self.read_u16() * 3300 // 65_535, 142), 3130) * 1000


class Timer:
    ONE_SHOT = 0

    def __init__(self, id: int) -> None:
        self.due_ms: int | None = None
        _timers.append(self)

    def init(self, mode: int, period: int, callback: "Callable[[Timer], None]") -> None:
        self.due_ms, self.callback = world.now_ms() + period, callback


_watchdog = Timer(-2)


class WDT:
    """It bites in lockstep only: on a busy host a live board would be reset for the host's sake."""

    def __init__(self, timeout: int) -> None:
        self._timeout_ms = timeout
        self.feed()

    def feed(self) -> None:
        if not world.live:
            _watchdog.init(Timer.ONE_SHOT, self._timeout_ms, lambda _: reset("watchdog"))


class RTC:
    def datetime(self, parts: tuple[int, ...]) -> None:
        year, month, day, _, hour, minute, second, _ = parts
        fake_time.set_calendar(year, month, day, 3600 * hour + 60 * minute + second)


def reset(cause: str = "software") -> None:
    world.exchange({"reset": cause})
    sys.exit()


def _interrupt(answer: "dict[str, Any]") -> None:
    """Let the time that the host names pass, with the pulses and the timers that fall in it."""
    for pin, at_ms in answer.get("pulses", ()):
        world.virtual_ms = at_ms
        if pin in _interrupts:
            _interrupts[pin]()
    world.virtual_ms = max(world.virtual_ms, answer.get("now_ms", 0))
    for timer in reversed(_timers):  # the watchdog last
        if timer.due_ms is not None and world.now_ms() > timer.due_ms:
            timer.due_ms = None
            timer.callback(timer)


world.after_exchange.append(_interrupt)
