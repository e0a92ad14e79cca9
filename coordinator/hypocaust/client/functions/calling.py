"""The board's side of a call. It needs only the standard library and cloudpickle.

The calls come as one file: where each part begins, then the function, then each instance's calls.
A part is two pickles: its value, and the classes in it by the numbers that the customer knows.

A value is written as JSON, in which every list is `[KIND, PART...]`. `answers.py` reads it.
"""

import base64
import collections
import dataclasses
import datetime
import decimal
import enum
import fractions
import io
import json
import os
import pathlib
import pickle
import struct
import sys
import tempfile
import traceback
import types
import uuid
import zipfile
from typing import Any, BinaryIO

import cloudpickle

OFFSET = struct.Struct("<Q")
PACKAGES = "hypocaust-packages.zip"
COLLECTIONS = {each.__name__: each for each in (list, tuple, set, frozenset, collections.deque)}
MAPPINGS = {each.__name__: each for each in (dict, collections.OrderedDict, collections.Counter)}
AS_TEXT = {
    each.__name__: each for each in (decimal.Decimal, fractions.Fraction, uuid.UUID, complex)
}
TIMES = {each.__name__: each for each in (datetime.datetime, datetime.date, datetime.time)}
_PLAIN_INTEGERS = 2**63
_OF_OS_ERRORS = ("errno", "strerror", "filename", "filename2")

_numbers: dict[type, int] = {}  # of the classes that were sent: two may have one name


class NotData(TypeError):
    """A value that could not come back without the board's code being run by the customer."""


def answer(calls: str, index: str, target: str, trusted: bool) -> None:
    sys.path.append(os.getcwd())  # for modules that were sent as inputs
    if os.path.exists(packages := os.path.join(os.path.dirname(calls), PACKAGES)):
        with zipfile.ZipFile(packages) as archive:
            archive.extractall(folder := tempfile.mkdtemp())
        sys.path.append(folder)  # after the board's own
    with open(calls, "rb") as parts:
        try:
            function = _load(parts, 0)
            answers = [_call(function, call, trusted) for call in _load(parts, 1 + int(index))]
        except Exception as error:
            answers = [_raised(error, trusted)]
    with open(target, "w") as file:
        json.dump(answers, file)


def _load(parts: BinaryIO, number: int) -> Any:
    parts.seek(OFFSET.size * number)
    parts.seek(*OFFSET.unpack(parts.read(OFFSET.size)))
    unpickler = pickle.Unpickler(parts)
    value = unpickler.load()
    _numbers.update(unpickler.load())
    return value


def is_for_data(kind: type, name: str) -> bool:
    """Whether an instance can hold this attribute without hiding a method or running a property."""
    found = next((vars(each)[name] for each in kind.__mro__ if name in vars(each)), None)
    is_slot = isinstance(found, types.MemberDescriptorType)
    return is_slot or not (callable(found) or hasattr(type(found), "__get__"))


def _state(value: object) -> dict[str, Any]:
    """Its attributes, whether they are in slots or not."""
    state: Any = object.__getstate__(value)
    own, slots = state if isinstance(state, tuple) else (state, {})
    found = (own or {}) | slots
    return {name: each for name, each in found.items() if is_for_data(type(value), name)}


def _call(function: Any, call: Any, trusted: bool) -> dict[str, Any]:
    arguments, keywords = call
    try:
        return {"value": _written(function(*arguments, **keywords), trusted)}
    except (Exception, SystemExit) as error:
        return _raised(error, trusted)


def _raised(error: BaseException, trusted: bool) -> dict[str, Any]:
    if isinstance(error, ModuleNotFoundError):
        error.add_note("The board lacks it: name it in Executor(packages=[...]), or give an image.")
    frames = error.__traceback__ and error.__traceback__.tb_next
    told = "".join(traceback.format_exception(type(error), error, frames))
    return {"error": _exception(error, trusted), "traceback": told}


def _exception(error: BaseException, trusted: bool) -> list[Any]:
    """What of it is not data is given as its repr."""

    def lenient(value: object) -> Any:
        try:
            return _written(value, trusted)
        except Exception:
            return repr(value)

    arguments = error.args
    if type(error).__module__ == "builtins":
        arguments = error.__reduce__()[1]  # type: ignore[assignment]  # with an OSError's file
    found = _state(error)
    if isinstance(error, OSError):
        found |= {name: value for name in _OF_OS_ERRORS if (value := getattr(error, name))}
    state = {name: lenient(value) for name, value in found.items()}
    kinds = [_named(kind) for kind in type(error).__mro__]
    text = "".join(traceback.format_exception_only(error)).partition(": ")[2].strip()
    return ["exception", kinds, list(map(lenient, arguments)), state, text]


def _written(value: object, trusted: bool) -> Any:
    if trusted:
        return ["pickle", _text(cloudpickle.dumps(value))]
    try:
        return _data(value)
    except RecursionError:
        raise NotData("the result refers to itself, or is nested too deeply") from None


def _data(value: Any) -> Any:
    kind = type(value)
    name, numpy = kind.__name__, sys.modules.get("numpy")
    if value is None or kind in (bool, float, str):
        return value
    if kind is int:
        return value if abs(value) < _PLAIN_INTEGERS else ["int", hex(value)]
    if COLLECTIONS.get(name) is kind:
        return [name, *map(_data, value)]
    if MAPPINGS.get(name) is kind or kind is collections.defaultdict:
        pairs = (_data(part) for pair in value.items() for part in pair)
        return [name if name in MAPPINGS else "dict", *pairs]
    if kind in (bytes, bytearray):
        return [name, _text(value)]
    if AS_TEXT.get(name) is kind:
        return [name, str(value)]
    if TIMES.get(name) is kind:
        return [name, value.isoformat()]
    if kind is datetime.timedelta:
        return [name, value.days, value.seconds, value.microseconds]
    if kind in (range, slice):
        return [name, *map(_data, (value.start, value.stop, value.step))]
    if isinstance(value, pathlib.PurePath):
        return ["path", str(value)]
    if numpy and (kind is numpy.ndarray or isinstance(value, numpy.generic)):
        if kind is numpy.ndarray and value.dtype == object:
            return ["objects", _data(value.shape), *map(_data, value.flat)]
        numpy.save(saved := io.BytesIO(), value, allow_pickle=False)
        return ["array" if kind is numpy.ndarray else "scalar", _text(saved.getvalue())]
    if isinstance(value, enum.Enum):
        return ["enum", _named(kind), _data(value.value)]
    if isinstance(value, tuple) and hasattr(kind, "_fields"):
        return ["namedtuple", _named(kind), *map(_data, value)]
    if isinstance(value, BaseException):
        return _exception(value, trusted=False)
    if dataclasses.is_dataclass(kind):
        names = (field.name for field in dataclasses.fields(kind))
        state = _state(value) | {
            each: getattr(value, each) for each in names if hasattr(value, each)
        }
        return ["dataclass", _named(kind), {each: _data(part) for each, part in state.items()}]
    raise NotData(
        f"a {kind.__module__}.{kind.__qualname__} cannot come back as plain data; return numbers, "
        "text, collections or arrays, or give Executor(trust_hosts=True)"
    )


def _named(kind: type) -> list[Any]:
    return [kind.__module__, kind.__qualname__, _numbers.get(kind)]


def _text(data: bytes) -> str:
    return base64.b64encode(data).decode()
