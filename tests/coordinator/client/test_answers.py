"""Values cross from a board as data, and nothing that a host writes is run."""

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
import subprocess

import numpy
import pytest

from hypocaust.client.functions import calling, packing
from hypocaust.client.functions.answers import Reader, RemoteError

Point = collections.namedtuple("Point", "x y")


class Mode(enum.Enum):
    WARM = 1


@dataclasses.dataclass(slots=True)
class Room:
    mode: Mode
    corner: Point


def call(function, tmp_path, trusted=False):
    packed, classes = packing.pack([function, [(("another's",), {})], [((), {})]])
    (calls := tmp_path / "calls").write_bytes(packed)
    calling._numbers.clear()
    calling.answer(calls, "1", tmp_path / "answers", trusted)
    return Reader(classes, trusted).answers((tmp_path / "answers").read_bytes(), 1)[0]


def forged(value):
    return Reader({}, trusted=False).answers(json.dumps([{"value": value}]).encode(), 1)[0]


@pytest.mark.parametrize(
    "value",
    [
        [None, True, -0.0, float("inf"), 10**5000, 2 - 1j, "é\ud800", b"\xff", bytearray(b"a")],
        {(1, "a"): {frozenset([1])}, 2: ["list", "array"], "range": range(1, 9, 2)},
        [collections.Counter("aab"), collections.deque([1]), collections.OrderedDict(a=1)],
        [decimal.Decimal("1.10"), fractions.Fraction(1, 3), pathlib.Path("a/b"), slice(None, 2)],
        [datetime.datetime(2020, 1, 2, tzinfo=datetime.UTC), datetime.timedelta(1, 2, 3)],
        [numpy.float32(1.5), numpy.datetime64("2020-01-02"), numpy.bool_(True)],
        Room(Mode.WARM, Point(1, 2)),
    ],
    ids=range(7),
)
def test_ordinary_values_come_back_equal(value, tmp_path):
    back = call(lambda: value, tmp_path).value
    assert back == value and type(back) is type(value)
    if isinstance(value, list):
        assert list(map(type, back)) == list(map(type, value))


def test_arrays_keep_their_shape_and_type_and_can_be_written(tmp_path):
    arrays = [numpy.eye(3, dtype="f4").T, numpy.zeros(2, "i2,f8"), numpy.array([[{}, "a"]], object)]
    for array, back in zip(arrays, call(lambda: arrays, tmp_path).value, strict=True):
        assert back.dtype == array.dtype and back.flags.writeable and numpy.array_equal(back, array)


def test_exceptions_keep_their_class_and_details(tmp_path):
    error = call(lambda: os.stat("/absent"), tmp_path).error
    assert (type(error), error.errno, error.filename) == (FileNotFoundError, 2, "/absent")
    error = call(lambda: subprocess.run(["false"], check=True), tmp_path).error
    assert type(error) is subprocess.CalledProcessError and "exit status 1" in str(error)
    assert call(lambda: b"\xff".decode(), tmp_path).error.start == 0
    error = call(lambda: exec("raise SystemExit(3)"), tmp_path).error
    assert type(error) is RemoteError and "SystemExit: 3" in str(error)


def test_classes_of_one_name_are_told_apart(tmp_path):
    heater, pump = enum.Enum("State", "ON"), enum.Enum("State", "OFF")
    first, second = (dataclasses.make_dataclass("Row", ["value"]) for _ in range(2))
    value = [heater.ON, pump.OFF, first(1), second(2)]
    assert call(lambda: value, tmp_path).value == value


def test_a_dataclass_keeps_all_its_attributes(tmp_path):
    @dataclasses.dataclass
    class Fit:
        points: list
        unset: int = dataclasses.field(init=False)

        def __post_init__(self):
            self.count = len(self.points)

    assert vars(call(lambda: Fit([4, 5]), tmp_path).value) == {"points": [4, 5], "count": 2}


def test_an_exception_keeps_what_is_in_slots_or_over_a_default(tmp_path):
    class Diverged(OSError):
        step = 0

        def __init__(self, step):
            super().__init__(5, "it diverged", "mesh")
            self.step = step

    def fail():
        raise Diverged(7)

    error = call(fail, tmp_path).error
    assert (type(error), error.step, str(error)) == (Diverged, 7, str(Diverged(7)))
    assert "axis 3 is out" in str(call(lambda: numpy.ones(2).sum(3), tmp_path).error)
    error = call(lambda: numpy.array(["a"]) + 1, tmp_path).error
    assert isinstance(error, TypeError) and "'add' did not contain a loop" in str(error)


def test_only_a_customer_who_trusts_hosts_gets_any_object(tmp_path):
    assert "trust_hosts" in str(call(lambda: abs, tmp_path).error)
    assert call(lambda: abs, tmp_path, trusted=True).value is abs


def test_a_forged_answer_runs_nothing(tmp_path):
    class Marks:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    numpy.save(saved := io.BytesIO(), numpy.array([Marks()]))
    touch, popen = ["list", "touch", str(tmp_path / "ran")], ["subprocess", "Popen"]
    for value in [
        ["pickle", base64.b64encode(pickle.dumps(Marks())).decode()],
        ["array", base64.b64encode(saved.getvalue()).decode()],
        ["dataclass", popen, {"args": touch}],
        ["enum", popen, touch],
        ["eval", "1"],
        [],
    ]:
        assert type(forged(value).error) is RemoteError
    assert type(forged(["namedtuple", popen, touch]).value) is tuple
    for kind in popen, ["os", "system"], ["builtins", "KeyboardInterrupt"], ["this", "Error"]:
        assert type(forged(["exception", [kind], [touch], {}]).value) is RemoteError
    hiding = dict.fromkeys(("with_traceback", "__class__", "__dict__"), "text")
    assert not vars(forged(["exception", [["builtins", "KeyError"]], [], hiding]).value)
    assert not (tmp_path / "ran").exists()
    for junk in b"", b"{}", b"[1]", b"[[], []]", b"[" * 100_000:
        assert type(Reader({}, False).answers(junk, 1)[0].error) is RemoteError
