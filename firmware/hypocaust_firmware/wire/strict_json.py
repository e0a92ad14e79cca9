"""A JSON reader with bounds. MicroPython's own accepts broken text and numbers of any size."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

DEPTH_MAX = 6
_NUMBER_MAX_BYTES = 25
_SPACE = (32, 9, 10, 13)
_WORDS = ((b"true", True), (b"false", False), (b"null", None))
_ESCAPES = {34: '"', 47: "/", 92: "\\", 98: "\b", 102: "\f", 110: "\n", 114: "\r", 116: "\t"}


def loads(text: bytes) -> "Any":
    """Return the one value in text, or raise ValueError. Time and memory are linear in its size."""
    try:
        value, at = _value(text + b"\0", 0, DEPTH_MAX)
    except IndexError:
        raise ValueError("the text ends early") from None
    if at != len(text):
        raise ValueError("text follows the value")
    return value


def _skip(text: bytes, at: int) -> int:
    while text[at] in _SPACE:
        at += 1
    return at


def _value(text: bytes, at: int, depth: int) -> "tuple[Any, int]":
    at = _skip(text, at)
    first = text[at]
    value: Any
    if first == 34:
        value, at = _string(text, at)
    elif first == 45 or 48 <= first <= 57:
        value, at = _number(text, at)
    elif first in (91, 123):
        value, at = _container(text, at, depth)
    else:
        for word, meaning in _WORDS:
            if text[at : at + len(word)] == word:
                return meaning, _skip(text, at + len(word))
        raise ValueError("a value is missing")
    return value, _skip(text, at)


def _container(text: bytes, at: int, depth: int) -> "tuple[Any, int]":
    if not depth:
        raise ValueError("nested too deeply")
    closing = text[at] + 2  # ] and } stand two after [ and {
    items: Any = [] if closing == 93 else {}
    at = _skip(text, at + 1)
    if text[at] == closing:
        return items, at + 1
    while True:
        item, at = _value(text, at, depth - 1)
        if closing == 93:
            items.append(item)
        elif isinstance(item, str) and text[at] == 58:
            items[item], at = _value(text, at + 1, depth - 1)
        else:
            raise ValueError("a name and a colon are missing")
        if text[at] == closing:
            return items, at + 1
        if text[at] != 44:
            raise ValueError("a comma is missing")
        at += 1


def _digits(text: bytes, start: int) -> int:
    at = start
    while 48 <= text[at] <= 57:
        at += 1
    if at == start:
        raise ValueError("a digit is missing")
    return at


def _number(text: bytes, start: int) -> "tuple[int | float, int]":
    at = start + (text[start] == 45)
    at = whole = at + 1 if text[at] == 48 else _digits(text, at)
    if text[at] == 46:
        at = _digits(text, at + 1)
    if text[at] in (69, 101):
        at = _digits(text, at + 1 + (text[at + 1] in (43, 45)))
    if at - start > _NUMBER_MAX_BYTES:
        raise ValueError("a number is too long")
    digits = text[start:at].decode()
    if at == whole:
        return int(digits), at
    number = float(digits)
    if number - number != 0:
        raise ValueError("a number is too large")
    return number, at


def _string(text: bytes, at: int) -> tuple[str, int]:
    result = ""
    start = at = at + 1
    while True:
        byte = text[at]
        if byte < 32:
            raise ValueError("a string is not closed")
        if byte != 34 and byte != 92:
            at += 1
            continue
        result += text[start:at].decode()
        if byte == 34:
            return result, at + 1
        if text[at + 1] in _ESCAPES:
            result += _ESCAPES[text[at + 1]]
            at += 2
        else:
            code, at = _code(text, at), at + 6
            if 0xD800 <= code < 0xE000:
                low, at = _code(text, at) - 0xDC00, at + 6
                if code >= 0xDC00 or not 0 <= low < 0x400:
                    raise ValueError("half a character")
                code = 0x10000 + (code - 0xD800 << 10) + low
            result += chr(code)
        start = at


def _code(text: bytes, at: int) -> int:
    digits = text[at + 2 : at + 6].lower()
    if text[at : at + 2] != b"\\u" or digits.strip(b"0123456789abcdef"):
        raise ValueError("an unknown escape")
    return int(digits.decode(), 16)
