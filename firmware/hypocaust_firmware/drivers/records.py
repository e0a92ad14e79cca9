"""Small records in flash. A power cut during a write leaves the old record or the new one.

Each record has two files, written in turn, with a serial number and a checksum. So nothing rests on
the file system's rename, and one damaged file loses one write.
"""

import binascii
import json
import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

FORMAT = 1
RECORD_MAX_BYTES = 16_384


def _checksum(body: bytes) -> bytes:
    return ("%08x" % (binascii.crc32(body) & 0xFFFFFFFF)).encode()


class Records:
    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._latest: dict[str, tuple[int, bytes]] = {}  # serial, and the record's checksum
        try:
            os.mkdir(folder)
        except OSError:
            pass  # it is there already, or the first write will say what is wrong

    def load(self, name: str) -> "dict[str, Any] | None":
        serial, text = max(self._read(name, 0), self._read(name, 1))
        self._latest[name] = (serial, _checksum(text))
        return json.loads(text) if text else None

    def save(self, name: str, record: "dict[str, Any]") -> None:
        """Write the record, unless flash holds it already. Raises OSError."""
        if name not in self._latest:
            self.load(name)
        serial, before = self._latest[name]
        text = json.dumps(record, separators=(",", ":")).encode()
        checksum = _checksum(text)
        if checksum == before:
            return
        if len(text) > RECORD_MAX_BYTES:
            raise OSError("the record is too large")
        head = ("%d %d " % (FORMAT, serial + 1)).encode()
        with open(self._path(name, (serial + 1) % 2), "wb") as file:
            file.write(head + _checksum(head + checksum) + b"\n")
            file.write(text)
        self._latest[name] = (serial + 1, checksum)

    def _path(self, name: str, side: int) -> str:
        return "%s/%s.%d" % (self._folder, name, side)

    def _read(self, name: str, side: int) -> tuple[int, bytes]:
        path = self._path(name, side)
        try:
            size = min(os.stat(path)[6], RECORD_MAX_BYTES)
            with open(path, "rb") as file:
                line = file.readline(64)
                text = file.read(size)
        except OSError:
            return 0, b""
        head, checksum = line[:-9], line[-9:-1]
        if checksum != _checksum(head + _checksum(text)) or int(head.split()[0]) != FORMAT:
            return 0, b""
        return int(head.split()[1]), text
