"""The board's side of a call. It needs only the standard library and cloudpickle.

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
import sys
import tempfile
import traceback
import uuid
import zipfile
from typing import Any

import cloudpickle

FUNCTION = "function"  # in the archive of calls; its other members are named by index
PACKAGES = "hypocaust-packages.zip"
COLLECTIONS = {each.__name__: each for each in (list, tuple, set, frozenset, collections.deque)}
MAPPINGS = {each.__name__: each for each in (dict, collections.OrderedDict, collections.Counter)}
AS_TEXT = {
    each.__name__: each for each in (decimal.Decimal, fractions.Fraction, uuid.UUID, complex)
}
TIMES = {each.__name__: each for each in (datetime.datetime, datetime.date, datetime.time)}
_PLAIN_INTEGERS = 2**63


class NotData(TypeError):
    """A value that could not come back without the board's code being run by the customer."""


def answer(calls: str, index: str, target: str, trusted: bool) -> None:
    sys.path.append(os.getcwd())  # for modules that were sent as inputs
    if os.path.exists(packages := os.path.join(os.path.dirname(calls), PACKAGES)):
        with zipfile.ZipFile(packages) as archive:
            archive.extractall(folder := tempfile.mkdtemp())
        sys.path.append(folder)  # after the board's own
    with zipfile.ZipFile(calls) as archive:
        try:
            function = pickle.loads(archive.read(FUNCTION))
            answers = [_call(function, call, trusted) for call in pickle.loads(archive.read(index))]
        except Exception as error:
            answers = [_raised(error, trusted)]
    with open(target, "w") as file:
        json.dump(answers, file)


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
    state = {name: lenient(value) for name, value in vars(error).items()}
    kinds = [_named(kind) for kind in type(error).__mro__]
    return ["exception", kinds, list(map(lenient, arguments)), state]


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
    if dataclasses.is_dataclass(kind):
        fields = {
            field.name: _data(getattr(value, field.name)) for field in dataclasses.fields(kind)
        }
        return ["dataclass", _named(kind), fields]
    if isinstance(value, BaseException):
        return _exception(value, trusted=False)
    raise NotData(
        f"a {kind.__module__}.{kind.__qualname__} cannot come back as plain data; return numbers, "
        "text, collections or arrays, or give Executor(trust_hosts=True)"
    )


def _named(kind: type) -> list[str]:
    return [kind.__module__, kind.__name__]


def _text(data: bytes) -> str:
    return base64.b64encode(data).decode()
