"""Text files as people save them: gzipped or not, in any common encoding, with any line ends."""

import codecs
import gzip
import io
import os
import re
import tomllib
import zlib
from typing import Any

from hypocaust.base.errors import BadInput

FilePath = str | os.PathLike[str]

MIB = 1 << 20
MAX_TOML_BYTES = MIB

_GZIP = b"\x1f\x8b"
_OTHER_FORMATS = {
    b"PK\x03\x04": "a zip archive or a spreadsheet; unpack it, or save it as CSV",
    b"\xd0\xcf\x11\xe0": "an Excel workbook; save it as CSV",
    b"BZh91AY": "compressed with bzip2; unpack it",
    b"\xfd7zXZ": "compressed with xz; unpack it",
    b"\x28\xb5\x2f\xfd": "compressed with zstd; unpack it",
}
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_QUOTED_CHARACTERS = 60


def quoted(text: str) -> str:
    """Users' text for a message: short, and with nothing that a terminal would obey."""
    return repr(text if len(text) <= _QUOTED_CHARACTERS else text[:_QUOTED_CHARACTERS] + "...")


def _read_bytes(path: FilePath, max_bytes: int) -> bytes:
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


def _encoding(data: bytes) -> str | None:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    # UTF-16 without its mark shows as a zero in every other byte.
    even, odd = data[0:200:2], data[1:200:2]
    if odd.count(0) * 2 > len(odd) and 0 not in even:
        return "utf-16-le"
    if even.count(0) * 2 > len(even) and 0 not in odd:
        return "utf-16-be"
    return None


def read_text(path: FilePath, max_bytes: int) -> str:
    """The file's text, with plain newlines. What is not Unicode is taken as Windows-1252."""
    data = _read_bytes(path, max_bytes)
    for magic, advice in _OTHER_FORMATS.items():
        if data.startswith(magic):
            raise BadInput(f"{path}: is {advice}")
    encoding = _encoding(data)
    try:
        text = data.decode(encoding or "utf-8-sig")
    except UnicodeDecodeError:
        if encoding:
            raise BadInput(f"{path}: is damaged {encoding} text; save it again as UTF-8") from None
        text = data.removeprefix(codecs.BOM_UTF8).decode("cp1252", errors="replace")
    if "\0" in text:
        raise BadInput(f"{path}: is not a text file; save it as UTF-8 text")
    return text.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\x1a")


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
