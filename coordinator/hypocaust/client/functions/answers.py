"""Reads what a board answered. It was made in a stranger's home, so it is data and never code.

An answer can name no function, and imports nothing. It can name a class only if that is already
loaded here, and an instance is then filled in without a call to the class's own code,
but for an exception's `__str__`.
"""

import base64
import builtins
import dataclasses
import datetime
import enum
import io
import json
import pickle
import re
import sys
from collections.abc import Container, Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

from hypocaust.base.errors import Failure
from hypocaust.client.functions.calling import AS_TEXT, COLLECTIONS, MAPPINGS, TIMES, is_for_data

Classes = Mapping[int, type]  # by the numbers under which they were sent

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")


class RemoteError(Failure):
    """A call that failed other than by raising an exception that is known here."""


class RemoteTraceback(Exception):
    """The cause of an exception that was raised on a board."""

    def __str__(self) -> str:
        return f'\n"""\n{printable(self.args[0])}"""'


@dataclasses.dataclass(frozen=True, slots=True)
class Answer:
    value: Any = None
    error: BaseException | None = None


def printable(text: str) -> str:
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text)


class Reader:
    """`sent` are the classes that went out with the call. Only `trusted` loads a pickle."""

    def __init__(self, sent: Classes, trusted: bool) -> None:
        self._sent, self._trusted = sent, trusted

    def answers(self, data: bytes, count: int) -> list[Answer]:
        """One error may stand for all of the calls, if the function could not be loaded."""
        try:
            written = json.loads(data)
            if len(written) == 1 and "error" in written[0]:
                written *= count
            if len(written) == count:
                return list(map(self._answer, written))
        except (ValueError, TypeError, KeyError, RecursionError):
            pass
        return [Answer(error=RemoteError("the board's answer is malformed"))] * count

    def _answer(self, written: dict[str, Any]) -> Answer:
        try:
            if "value" in written:
                return Answer(self._value(written["value"]))
            error = self._exception(*written["error"][1:])
            error.__cause__ = RemoteTraceback(str(written["traceback"]))
        except RemoteError as refusal:
            error = refusal
        except Exception as cause:
            error = RemoteError(printable(f"the board's answer cannot be read: {cause!r:.200}"))
        return Answer(error=error)

    def _value(self, written: Any) -> Any:
        if not isinstance(written, list):
            return written
        kind, *parts = written
        if kind in COLLECTIONS:
            return COLLECTIONS[kind](map(self._value, parts))
        if kind in MAPPINGS:
            values = map(self._value, parts)
            return MAPPINGS[kind](dict(zip(values, values, strict=True)))
        match written:
            case ["int", str(text)]:
                return int(text, 16)
            case ["bytes" | "bytearray", str(text)]:
                return getattr(builtins, kind)(base64.b64decode(text))
            case [_, str(text)] if kind in AS_TEXT and not (
                kind == "Fraction" and "e" in text.lower()
            ):
                return AS_TEXT[kind](text)
            case [_, str(text)] if kind in TIMES:
                return TIMES[kind].fromisoformat(text)
            case ["timedelta", *numbers]:
                return datetime.timedelta(*numbers)
            case ["range" | "slice", *_]:
                return getattr(builtins, kind)(*map(self._value, parts))
            case ["path", str(text)]:
                return Path(text)
            case ["array" | "scalar" | "objects", *_]:
                return self._array(kind, parts)
            case ["enum", name, value] if issubclass(found := self._class(name), enum.Enum):
                return self._member(found, self._value(value))
            case ["namedtuple", name, *items]:
                found = self._class(name)
                named = issubclass(found, tuple) and len(getattr(found, "_fields", ())) == len(
                    items
                )
                return tuple.__new__(found if named else tuple, map(self._value, items))
            case ["dataclass", name, dict(fields)]:
                return self._record(name, fields)
            case ["exception", *_]:
                return self._exception(*parts)
            case ["pickle", str(text)] if self._trusted:
                return pickle.loads(base64.b64decode(text))
        raise RemoteError(f"the board answered with {kind!r:.40}, which is not plain data here")

    def _array(self, kind: str, parts: list[Any]) -> Any:
        import numpy

        if kind == "objects":
            items = numpy.fromiter(map(self._value, parts[1:]), object, len(parts) - 1)
            return items.reshape(self._value(parts[0]))
        saved = io.BytesIO(base64.b64decode(parts[0]))
        array = numpy.lib.format.read_array(saved, allow_pickle=False)
        return array if kind == "array" else array[()]

    @staticmethod
    def _member(kind: type[enum.Enum], value: object) -> object:
        if issubclass(kind, enum.Flag) and type(value) is int:
            return kind(value)
        return next(member for member in kind if member.value == value)

    def _record(self, name: list[Any], state: dict[str, Any]) -> object:
        kind = self._sent.get(name[-1], object)
        if not dataclasses.is_dataclass(kind) or hasattr(kind, "__del__"):
            raise RemoteError(
                f"the result holds a {'.'.join(name[:2])!r:.100}, which the call did not send; "
                "return its fields, or give Executor(trust_hosts=True)"
            )
        record: object = object.__new__(kind)
        self._fill(record, state, {field.name for field in dataclasses.fields(kind)})
        return record

    def _fill(self, instance: object, state: dict[str, Any], fields: Container[str] = ()) -> None:
        for name, written in state.items():
            if name in fields or is_for_data(type(instance), name):
                object.__setattr__(instance, name, self._value(written))

    def _exception(
        self, kinds: list[list[Any]], arguments: list[Any], state: dict[str, Any], text: str = ""
    ) -> Exception:
        """Of its own class, or else of the nearest above it that is loaded here."""
        values = tuple(map(self._value, arguments))
        known = (each for each in map(self._class, kinds) if issubclass(each, Exception))
        kind = next((each for each in known if not hasattr(each, "__del__")), Exception)
        if kind is Exception and kinds[0][:2] != ["builtins", "Exception"]:
            return RemoteError(printable(f"{kinds[0][1]}: {', '.join(map(str, values))}"))
        built_in = next(each for each in kind.__mro__ if each.__module__ == "builtins")
        error: Exception = built_in.__new__(kind, *values)
        error.args = error.args or values
        if kind is built_in:
            error.__init__(*values)  # type: ignore[misc]
        self._fill(error, state)
        try:
            str(error)
        except Exception:  # its text needs a detail that was not data, and came as its repr
            error = built_in(f"{kind.__name__}: {printable(text)}")
        return error

    def _class(self, name: list[Any]) -> type:
        """`object`, if there is no such class here."""
        if name[-1] in self._sent:
            return self._sent[name[-1]]
        found: object = sys.modules.get(name[0])
        for part in name[1].split("."):
            found = vars(found).get(part) if isinstance(found, type | ModuleType) else None
        return found if isinstance(found, type) else object
