"""Text files as people save them: UTF-8, UTF-16 or Windows-1252, any line ends, perhaps gzipped."""

import gzip
import io
import math
import os
import re
import tomllib
import zlib
from typing import Any

import charset_normalizer

from hypocaust.base.errors import BadInput

FilePath = str | os.PathLike[str]

MIB = 1 << 20
MAX_TOML_BYTES = MIB

_GZIP = b"\x1f\x8b"
# Lowest first. A short file is too little for statistics, which take UTF-8's "°C" for Windows-1252.
_ENCODINGS = {"utf_8": 0, "cp1252": 1, "utf_16": 2, "utf_16_le": 2, "utf_16_be": 2}
_QUOTED_CHARACTERS = 60


def quoted(text: str) -> str:
    """Users' text for a message: short, and with nothing that a terminal would obey."""
    return repr(text if len(text) <= _QUOTED_CHARACTERS else text[:_QUOTED_CHARACTERS] + "...")


def read_bytes(path: FilePath, max_bytes: int) -> bytes:
    """At most one byte past the limit is ever read or unpacked."""
    try:
        with open(path, "rb") as file:
            data = file.read(max_bytes + 1)
    except OSError as error:
        raise BadInput(f"{path}: cannot be read ({error.strerror}); check the path") from None
    packed = data.startswith(_GZIP) and len(data) <= max_bytes
    if packed:
        try:
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(max_bytes + 1)
        except (OSError, EOFError, zlib.error):
            raise BadInput(
                f"{path}: the gzip data is damaged or cut short; copy it again"
            ) from None
    if len(data) > max_bytes:
        raise BadInput(
            f"{path}: {'unpacks to' if packed else 'is'} more than the limit of "
            f"{max_bytes / MIB:g} MiB; cut it down to the part that you need"
        )
    return data


def decode(path: FilePath, data: bytes) -> str:
    """The text of a file's bytes, with plain newlines."""
    readings = charset_normalizer.from_bytes(
        data, cp_isolation=list(_ENCODINGS), threshold=math.inf, preemptive_behaviour=False
    )
    for reading in sorted(readings, key=lambda reading: _ENCODINGS[reading.encoding]):
        if "\0" not in (text := str(reading)):
            return text.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\x1a")
    raise BadInput(f"{path}: is not a text file; unpack it, or save it as UTF-8 text")


def read_text(path: FilePath, max_bytes: int) -> str:
    return decode(path, read_bytes(path, max_bytes))


def read_toml(path: FilePath) -> dict[str, Any]:
    """A TOML file that someone typed. An error shows the line."""
    text = read_text(path, MAX_TOML_BYTES)
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise BadInput(f"{path}: is nested too deeply; flatten it") from None
    except ValueError as error:
        found = re.fullmatch(r"(.*) \(at line (\d+), column \d+\)", str(error), re.DOTALL)
        if not found:
            raise BadInput(f"{path}: is not valid TOML: {error}") from None
        line = text.split("\n")[int(found[2]) - 1]
        raise BadInput(
            f"{path}, line {found[2]}: is not valid TOML ({found[1]}): {quoted(line)}; "
            + _toml_advice(line)
        ) from None


def _toml_advice(line: str) -> str:
    if re.search("[\u2018\u2019\u201c\u201d]", line):
        return 'use straight quotes (")'
    if "\u00a0" in line:
        return "replace the no-break space with a plain one"
    if re.search(r"=\s*-?\d+,\d", line):
        return "write decimals with a point"
    if "\\" in line:
        return "put text that has backslashes in single quotes"
    return "write each key once, as key = value, with text in quotes"
