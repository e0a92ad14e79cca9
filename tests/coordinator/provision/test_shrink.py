"""Shrinking must not change what the code does. tests/firmware/board runs the shrunk firmware."""

import sys
import types

import pytest

from hypocaust.provision.shrink import shrink

BASE = b"""
TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any
LIMIT = 3
_BELOW = -LIMIT
_SMALL = 7
_LARGE = _SMALL**40

class Base:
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
    for word in ("TYPE_CHECKING", "Any", "_SMALL", "_LARGE"):
        assert word not in shrunk["base"]
    for word in ("LIMIT", "_own_counter"):
        assert word not in shrunk["child"]
