"""Shrinking must not change what the code does. tests/firmware/board runs the shrunk firmware."""

import sys
import types
from importlib import import_module

import pytest

from hypocaust.install.firmware.shrink import shrink

BASE = b"""
TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any
LIMIT = 3
_BELOW = -LIMIT
_SMALL = 7
_LARGE = _SMALL**40

class Base:
    __slots__ = ("_kept",)
    def __init__(self) -> None:
        self._kept: "Any" = _BELOW**2
    def total(self):
        return self._kept + self._hook()
"""
CHILD = b"""
from base import LIMIT, Base
_STEP = 2

class Child(Base):
    def _hook(self):
        self._own_counter, self._spelt = LIMIT * _STEP, 100
        return self._own_counter + getattr(self, "_spelt") + self._kept

def shadowed(_STEP=5):
    return _STEP
"""


PACKAGE = {
    "kit": b"LINKED = {'host': ('left', 'right')}",
    "kit.left": b"""
LIMIT = 5
WORD = "left"
_table = [1]
def size(size=2):
    return size * _table[0]
def check(value):
    if value > LIMIT:
        raise ValueError("%d is over the limit" % value)
""",
    "kit.right": b"""
from kit import left
_table = [10]
def size():
    return left.size() + _table[0]
""",
    "kit.host": b"""
from kit import left, right as other
def measure(check):
    left.check(check)
    size = other.size()
    return size, left.size(size=4), left.WORD
""",
    "kit.late": b"from kit.right import size",
}


@pytest.fixture
def shrunk():
    return shrink({"base": BASE, "child": CHILD})


def test_inheritance_shadowing_and_negative_constants_keep_their_meaning(shrunk, monkeypatch):
    for name, text in shrunk.items():
        monkeypatch.setitem(sys.modules, name, types.ModuleType(name))
        exec(text, vars(sys.modules[name]))
    child = sys.modules["child"]
    assert (child.Child().total(), child.shadowed(), sys.modules["base"].LIMIT) == (124, 5, 3)


def test_typing_private_constants_and_private_names_are_gone(shrunk):
    for word in ("TYPE_CHECKING", "Any", "__slots__", "_SMALL", "_LARGE"):
        assert word not in shrunk["base"]
    for word in ("LIMIT", "_own_counter"):
        assert word not in shrunk["child"]


def test_constants_that_share_a_line_or_come_from_imported_ones_are_written_in_place():
    text = b"""
from base import LIMIT as THREE
_LOW, _HIGH = 2 * THREE, 10
a, b = 1, 2
a, b = b, a
found = (_LOW, _HIGH, a, b)
"""
    shrunk, names = shrink({"base": BASE, "user": text})["user"], {}
    exec(shrunk, names)
    assert names["found"] == (6, 10, 2, 1)
    assert "(6, 10, a, b)" in shrunk


def test_so_are_floats_unless_they_have_no_literal():
    text = shrink({"one": b"_HALF, _END = -1 / 2, 1e999\nfound = _HALF**2, _END"})["one"]
    exec(text, names := {})
    assert names["found"] == (0.25, float("inf")) and "(-0.5) ** 2" in text


def test_short_names_are_words_in_rom_that_the_code_does_not_use_itself():
    source = b"def _shout(text): return text.isalpha(), getattr(text, 'islower')()\n"
    text = shrink({"one": source + b"isspace = 1, _shout('A')"})["one"]
    exec(text, found := {})
    assert found["isspace"] == (1, (True, False)) and "_" not in text


def test_a_module_of_many_names_mentions_its_commonest_first_and_does_the_same():
    rare = "".join(f"    it.rare_{number} = {number}\n" for number in range(200))
    source = f"def fill(it):\n{rare}    it.often = spare = 1\n    return it.often + spare + spare\n"
    text = shrink({"one": source.encode()})["one"]
    assert text.index("often") < text.index("rare_0") and "spare" not in text.split("def ")[0]
    exec(text, found := {})
    assert found["fill"](it := types.SimpleNamespace()) == 3 and it.rare_199 == 199


@pytest.fixture
def kit(tmp_path, monkeypatch):
    (tmp_path / "kit").mkdir()
    for name, text in shrink(PACKAGE).items():
        (tmp_path / "kit" / f"{name.partition('.')[2] or '__init__'}.py").write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    yield
    for name in PACKAGE:
        sys.modules.pop(name, None)


def test_linked_modules_load_as_one_and_their_equal_names_stay_apart(kit):
    host = import_module("kit.host")
    assert (host.measure(5), import_module("kit.late").size()) == ((12, 4, "left"), 12)
    with pytest.raises(ValueError, match=r"^6 is over the limit$"):
        host.measure(6)
    assert not {"kit.left", "kit.right"} & sys.modules.keys()


def test_outsiders_still_import_a_linked_module_by_its_name(kit):
    left, right = import_module("kit.left"), import_module("kit.right")
    assert (left.LIMIT, left.WORD, left.size(), right.size()) == (5, "left", 2, 12)


SEALED = {
    "box": b"SEALED = ('inner',)",
    "box.inner": b"""
LIMIT = 4
class Counter:
    def __init__(self, first_count):
        self.running_count, self.spelt, self.count = first_count, 10, 100
    def add_one(self):
        self.running_count = min(LIMIT, self.running_count + 1)
""",
    "box.outer": b"""
from box.inner import Counter
def total(start):
    counter = Counter(start)
    counter.add_one()
    return counter.running_count + getattr(counter, "spelt") + counter.count + "aa".count("a")
""",
}


def test_a_sealed_modules_names_go_unless_they_may_mean_something_else(monkeypatch):
    shrunk = shrink(SEALED)
    for word in ("LIMIT", "running_count", "add_one", "first_count"):
        assert word not in "".join(shrunk.values())
    for name, text in shrunk.items():
        monkeypatch.setitem(sys.modules, name, types.ModuleType(name))
        exec(text, vars(sys.modules[name]))
    assert [sys.modules["box.outer"].total(start) for start in (1, 9)] == [114, 116]


@pytest.mark.parametrize(
    "sources",
    [
        PACKAGE | {"kit.right": b"def size():\n    global count\n    count = 1"},
        {name: text for name, text in PACKAGE.items() if name != "kit.right"},
    ],
    ids=["global", "missing"],
)
def test_what_cannot_be_linked_is_refused(sources):
    with pytest.raises(SyntaxError, match="linked"):
        shrink(sources)
