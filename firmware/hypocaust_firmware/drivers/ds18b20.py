"""DS18B20 probes on one 1-Wire bus, read without waiting for their conversions."""

import binascii

import machine
import onewire

CONVERSION_MS = 750
_SKIP_ROM = 0xCC
_CONVERT = 0x44
_READ_SCRATCHPAD = 0xBE
_FAMILY = 0x28
_POWER_ON_RAW = 85 * 16
_POWER_ON_MARK = 0x0C  # byte 6 until a genuine part's first conversion
_NEAR_POWER_ON_MC = 75_000


class Bus:
    def __init__(self, pin: int) -> None:
        self._wire = onewire.OneWire(machine.Pin(pin))
        self._frame = bytearray(9)

    def scan(self) -> list[str]:
        """The ids of the probes that answer."""
        found = self._wire.scan()
        return sorted([binascii.hexlify(rom).decode() for rom in found if rom[0] == _FAMILY])

    def convert(self) -> None:
        if self._wire.reset():
            self._wire.writebyte(_SKIP_ROM)
            self._wire.writebyte(_CONVERT)

    def frame(self, rom: bytes) -> bytearray | None:
        """A probe's scratchpad, if it arrived whole."""
        wire, frame = self._wire, self._frame
        if not wire.reset():
            return None
        wire.select_rom(rom)
        wire.writebyte(_READ_SCRATCHPAD)
        wire.readinto(frame)
        # A line held low gives nine zeros, whose CRC is right. A real configuration byte has its
        # five low bits set and its top bit clear.
        if wire.crc8(frame) or frame[4] & 0x9F != 0x1F:
            return None
        return frame


class Ds18b20:
    def __init__(self, bus: Bus, rom: str) -> None:
        self._bus, self._rom = bus, binascii.unhexlify(rom)
        self._last_mc = 0

    def read_mc(self) -> int | None:
        """The result of the bus's last conversion."""
        frame = self._bus.frame(self._rom)
        if frame is None:
            return None
        raw = frame[1] << 8 | frame[0]
        # 85 C is also what a probe holds after a dip in its supply. Copies of the part give no
        # other sign of that, so it counts only at the end of a climb.
        if (
            raw == _POWER_ON_RAW
            and frame[6] == _POWER_ON_MARK
            and self._last_mc < _NEAR_POWER_ON_MC
        ):
            return None
        raw &= -1 << 3 - (frame[4] >> 5)  # below twelve bits, the lowest are undefined
        if raw & 0x8000:
            raw -= 0x10000
        if not -55 * 16 <= raw <= 125 * 16:
            return None
        self._last_mc = raw * 125 // 2
        return self._last_mc
