"""Spells the names that the build made up, such as `_7`, with words that MicroPython has in ROM.

Every other name takes a place in a table on the heap, which doubles when it is full. The words are
ones that a control is most unlikely to give to an attribute, and any that the firmware uses is
passed over. On a port that lacks one, it costs what the made-up name did.
"""

import ast
import re

_MADE_UP = re.compile(r"_[pr]?\d+")
_IN_ROM = """
    isalpha islower isspace isupper rfind rindex rsplit popitem bytecode rpartition splitlines
    isdisjoint issubset issuperset symmetric_difference symmetric_difference_update
    intersection_update difference_update acos asin atan atan2 acosh asinh atanh cosh sinh
    tanh expm1 ldexp frexp modf fmod fabs copysign lgamma erfc log10 log2 isinf isnan isfinite
    EACCES EADDRINUSE EALREADY EBADF ECONNABORTED ECONNREFUSED ECONNRESET EEXIST EHOSTUNREACH
    EINPROGRESS EINVAL EISDIR ENOBUFS ENODEV ENOTCONN EOPNOTSUPP EAGAIN EIO ENOENT ENOMEM EPERM
    ETIMEDOUT erf
"""
_FIELDS = ("id", "attr", "arg", "name", "asname")


def borrow_names(trees: list[ast.Module]) -> None:
    """Rewrite the trees in place. A name gets the same word wherever it stands."""
    nodes = [node for tree in trees for node in ast.walk(tree)]
    places = [
        (node, field, name)
        for node in nodes
        for field in _FIELDS
        if isinstance(name := getattr(node, field, None), str)
    ]
    spelt = {node.value for node in nodes if isinstance(node, ast.Constant)}
    spelt.update(*(node.names for node in nodes if isinstance(node, ast.Global | ast.Nonlocal)))
    names = {name for *_, name in places}
    made_up = sorted(filter(_MADE_UP.fullmatch, names - spelt), key=lambda name: (len(name), name))
    free = (word for word in _IN_ROM.split() if word not in names and word not in spelt)
    words = dict(zip(made_up, free, strict=False))
    for node, field, name in places:
        setattr(node, field, words.get(name, name))
