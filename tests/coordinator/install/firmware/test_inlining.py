"""A method that is written into its caller does what it did."""

import pytest

from hypocaust.install.firmware.shrink import shrink

CLASS = """
seen = []
def note(value):
    seen.append(value)
    return value
class Thing:
    def run(self, a, b):
        {call}
        return a, b, seen
    def _step(self, {parameters}):
        {body}
try:
    found = Thing().run(1, [2])
except TypeError:
    found = "refused"
"""


def both_ways(call, parameters, body):
    """What the source and the shrunk text find, and whether the method is gone."""
    call, body = (lines.replace("\n", "\n        ") for lines in (call, body))
    source = CLASS.format(call=call, parameters=parameters, body=body)
    text = shrink({"one": source.encode()})["one"]
    exec(source, before := {})
    exec(text, after := {})
    return before["found"], after["found"], text.count("def ") < source.count("def ")


@pytest.mark.parametrize(
    "case",
    [
        ("self._step(b, a)", "a, b", "a.append(b)"),
        ("self._step(a, b)", "a, b", "a += 5\nb = note(a)"),
        ("a = self._step(note(3), note(4))", "b, a", "note(a)\nreturn b - a"),
        ("a = self._step()", "", "b = note(7)"),
        ("self._step(a)", "x", "return note(x)"),
        ("if a:\n    return self._step(a)\nnote(9)", "x", "note(x)"),
        ("for a in (5, 6):\n    b = self._step(a, b)", "x, y", "return [x] + y"),
        ("b[note(0)] = self._step(a)", "x", "return note(x)"),
        ("a = self._step(seen)", "x", "globals()['seen'] = [4]\nreturn x"),
        ("a, b = self._step(a, b)", "x, y", "return y, x"),
        ("[1 for seen in b]\na = self._step(seen)", "x", "globals()['seen'] = [4]\nreturn x"),
    ],
)
def test_these_are_moved(case):
    before, after, moved = both_ways(*case)
    assert after == before != "refused" and moved


@pytest.mark.parametrize(
    "case",
    [
        ("self._step(a)\nself._step(b)", "x", "note(x)"),
        ("a = note(1) + self._step()", "", "return note(2)"),
        ("a = self._step(a)", "x", "if x:\n    return 5\nreturn 6"),
        ("note = 3\nself._step()", "", "note(4)"),
        ("self._step()", "x=8", "note(x)"),
        ("self._step(x=a)", "x", "note(x)"),
        ("self._step(*b)", "x", "note(x)"),
        ("self._step(a, a := 5)", "x, y", "note((x, y))"),
        ("self._step(a, b)", "x", "note(x)"),
        ("b = self._step(a)\na = 4\nb = b()", "x", "return lambda: x"),
        ("self._step()", "", "global seen\nseen = [3]"),
        ("self._step()", "", "match 5:\n    case a: pass"),
        ("global seen\nseen = []\na = self._step(seen)", "x", "globals()['seen'] = 4\nreturn x"),
        ("match 5:\n    case note: pass\nself._step()", "", "note(4)"),
        ("x_in_step = 1\nself._step()\na = x_in_step", "", "x = 2"),
        ("self._step()", "", "yield note(3)"),
        ("self._step()", "", "import math\nnote(math.e)"),
    ],
)
def test_these_stay(case):
    before, after, moved = both_ways(*case)
    assert after == before and not moved


def test_so_does_one_that_its_class_names_again():
    text = b"class A:\n def _g(self): return 3\n p = property(_g)\n def f(self): return self._g()"
    exec(shrink({"one": text})["one"], found := {})
    assert found["A"]().p == found["A"]().f() == 3
