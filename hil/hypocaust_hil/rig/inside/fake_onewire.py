"""`onewire`: a bus of DS18B20s that answer with the host's bytes, once they have converted."""

import binascii

from .world import world

_POWER_ON = b"\x50\x05\x4b\x46\x7f\xff\x0c\x10\x1c"
_CONVERSION_MS = 750


def _crc_of(byte: int) -> int:
    for _ in range(8):
        byte = byte >> 1 ^ (0x8C if byte & 1 else 0)
    return byte


_CRC = bytes([_crc_of(byte) for byte in range(256)])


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
            self._converted_ms = world.now_ms() + _CONVERSION_MS // world.state["clock_rate"]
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
