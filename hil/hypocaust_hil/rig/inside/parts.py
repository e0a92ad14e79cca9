"""Stands in for `machine`, `time`, `onewire` and `network`, whose names do not clash.

It is one module because it shares the firmware's heap, which on a board these four do not.
"""

import binascii
import sys
import time as real

from .world import world

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_levels: "dict[object, int]" = {}
_interrupts: "dict[str, Callable[[], None]]" = {}
_timers: "list[Timer]" = []


# machine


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
        year -= month < 3
        days = year * 365 + year // 4 - year // 100 + year // 400
        days += (153 * ((month + 9) % 12) + 2) // 5
        unix_s = (days + day - 719_469) * 86_400 + 3600 * hour + 60 * minute + second
        world.state["unix_s_at_boot"] = unix_s - world.now_ms() // 1000


def reset(cause: str = "software") -> None:
    world.exchange({"reset": cause})
    sys.exit()


PWRON_RESET = 1


def reset_cause() -> int:
    """As after a brown-out, which no chip tells from a power cut."""
    return PWRON_RESET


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

# time: ticks that wrap at 2**30, and a calendar that starts unset

_PERIOD = 2**30
_UNSET_S = 1_609_459_200
_EPOCH_S = 946_684_800 if real.gmtime(0)[0] == 2000 else 0
gmtime = real.gmtime


def ticks_ms() -> int:
    ticks: int = (world.state["ticks_at_boot"] + world.now_ms()) % _PERIOD
    return ticks


def ticks_add(ticks: int, delta: int) -> int:
    return (ticks + delta) % _PERIOD


def ticks_diff(later: int, earlier: int) -> int:
    return (later - earlier + _PERIOD // 2) % _PERIOD - _PERIOD // 2


def sleep_ms(ms: int) -> None:
    if world.live:
        real.sleep_ms(ms // world.state["speed"])
    else:
        world.virtual_ms += ms


def sleep(seconds: float) -> None:
    sleep_ms(int(seconds * 1000))


def time() -> int:
    at_boot_s: int = world.state["unix_s_at_boot"] or _UNSET_S
    return at_boot_s + world.now_ms() // 1000 - _EPOCH_S


# onewire: DS18B20s that answer with the host's bytes, once they have converted

_POWER_ON = b"\x50\x05\x4b\x46\x7f\xff\x0c\x10\x1c"
_CONVERSION_MS = 750


def _crc_of(byte: int) -> int:
    for _ in range(8):
        byte = byte >> 1 ^ (0x8C if byte & 1 else 0)
    return byte


_CRC = bytes([_crc_of(byte) for byte in range(256)])
del _crc_of


class OneWire:
    def __init__(self, pin: object) -> None:
        self._selected = ""
        self._answer = b""
        self._converted_ms: int | None = None

    def reset(self) -> bool:
        self._selected, self._answer = "", b""
        return bool(world.sensed("frames"))

    def scan(self) -> list[bytes]:
        return [binascii.unhexlify(rom) for rom in world.sensed("frames")]

    def select_rom(self, rom: bytes) -> None:
        self._selected = binascii.hexlify(rom).decode()

    def writebyte(self, byte: int) -> None:
        if byte == 0x44 and self._converted_ms is None:
            self._converted_ms = world.now_ms() + _CONVERSION_MS
        elif byte == 0xBE and self._selected in world.state["frames"]:
            early = self._converted_ms is None or world.now_ms() < self._converted_ms
            frame = world.state["frames"][self._selected]
            self._answer = _POWER_ON if early else binascii.unhexlify(frame)

    def readinto(self, buffer: bytearray) -> None:
        buffer[:] = self._answer or b"\xff" * len(buffer)  # nobody pulls the line down

    def crc8(self, data: bytes) -> int:
        crc = 0
        for byte in data:
            crc = _CRC[crc ^ byte]
        return crc


# network: one access point, which the host can take away

STA_IF = 0
STAT_IDLE, STAT_GOT_IP, STAT_NO_AP_FOUND, STAT_WRONG_PASSWORD = 0, 1, 201, 202  # as an ESP32's
STAT_HANDSHAKE_TIMEOUT = 204  # which it says first of a wrong key


def country(code: str) -> None:
    world.state["country"] = code


class WLAN:
    """The access point's table may also hold `wpa3`, `country`, and what goes wrong: `raises` for
    a radio that does not start, `resets` for one that browns the board out, or a `status`.
    """

    PM_NONE, SEC_WPA2_WPA3 = 0, 1

    def __init__(self, interface: int) -> None:
        self._status = STAT_IDLE

    def deinit(self) -> None:
        self._status = STAT_IDLE

    def active(self, on: bool) -> None:
        self._status = STAT_IDLE
        trouble = world.sensed("wifi") or ()
        if on and "resets" in trouble:
            reset("brown-out")
        if on and "raises" in trouble:
            raise RuntimeError("Wifi Unknown Error")

    def config(self, pm: int) -> None:
        """There is no radio to keep awake."""

    def connect(self, ssid: str, key: str, security: int = 1) -> None:
        point, ours = world.sensed("wifi"), world.state.get("country")
        if not point or point["ssid"] != ssid or point.get("country", ours) != ours:
            self._status = STAT_NO_AP_FOUND
        elif point.get("key", "") != key or ("wpa3" in point and security != 1):
            self._status = STAT_HANDSHAKE_TIMEOUT
        else:
            self._status = point.get("status", STAT_GOT_IP)

    def disconnect(self) -> None:
        self._status = STAT_IDLE

    def status(self) -> int:
        if self._status == STAT_GOT_IP and not world.sensed("wifi"):
            self._status = STAT_IDLE
        status = self._status
        if status == STAT_HANDSHAKE_TIMEOUT:
            self._status = STAT_WRONG_PASSWORD
        return status

    def isconnected(self) -> bool:
        return self._status == STAT_GOT_IP and self.status() == STAT_GOT_IP

    def ifconfig(self) -> tuple[str, str, str, str]:
        """There is no name server, so no look-up leaves this machine."""
        return "127.0.0.1", "255.0.0.0", "0.0.0.0", "0.0.0.0"
