"""What is sent for a call: the runner, and the function and its arguments, pickled."""

import io
import py_compile
import site
import sys
import sysconfig
import tempfile
import threading
import zipfile
from collections.abc import Iterable
from functools import cache
from itertools import accumulate
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle

from hypocaust.client.functions.calling import OFFSET

_by_value = threading.Lock()  # cloudpickle keeps one list for the whole process


def pack(values: Iterable[object]) -> tuple[bytes, dict[int, type]]:
    """The file of calls that calling.py reads, and the classes in it by their numbers.

    The customer's own modules go along, since no board has them. Installed ones do not.
    """
    numbers: dict[type, int] = {}
    parts = []

    class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
        def reducer_override(self, value: object) -> Any:
            if isinstance(value, type):
                met[value] = numbers.setdefault(value, len(numbers))
            return super().reducer_override(value)

    with _by_value:
        listed = cloudpickle.list_registry_pickle_by_value()
        own = [each for each in _own_modules() if each.__name__ not in listed]
        for module in own:
            cloudpickle.register_pickle_by_value(module)
        try:
            for value in values:
                met: dict[type, int] = {}
                (pickler := Pickler(file := io.BytesIO())).dump(value)
                pickler.dump(list(met.items()))
                parts.append(file.getvalue())
        finally:
            for module in own:
                cloudpickle.unregister_pickle_by_value(module)
    offsets = accumulate(map(len, parts[:-1]), initial=OFFSET.size * len(parts))
    classes = {number: kind for kind, number in numbers.items()}
    return b"".join([*map(OFFSET.pack, offsets), *parts]), classes


def zipped(members: Iterable[tuple[str, bytes]]) -> bytes:
    """It holds no times, so the same content is sent only once."""
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, content in members:
            archive.writestr(zipfile.ZipInfo(name), content)
    return file.getvalue()


@cache
def runner() -> bytes:
    """A program for `python`, with the very cloudpickle that is used here."""
    here, library = Path(__file__).parent, Path(cloudpickle.__file__).parent
    sources = {"__main__.py": here / "runner.py", "calling.py": here / "calling.py"}
    sources |= {f"cloudpickle/{path.name}": path for path in sorted(library.glob("*.py"))}
    members = {name: path.read_bytes() for name, path in sources.items()}
    return zipped(
        [*members.items(), *((f"{n}c", compiled(n, text)) for n, text in members.items())]
    )


def compiled(name: str, source: bytes) -> bytes:
    """Compiling would be half of a small call's cost. Another Python passes this over."""
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "source.py")).write_bytes(source)
        unchecked = py_compile.PycInvalidationMode.UNCHECKED_HASH
        made = py_compile.compile(str(path), f"{path}c", name, invalidation_mode=unchecked, quiet=2)
        return Path(made).read_bytes() if made else b""


def _own_modules() -> list[ModuleType]:
    return [
        module
        for name, module in sys.modules.copy().items()
        if type(module) is ModuleType
        and vars(module).get("__name__") == name
        and _is_own(vars(module).get("__file__"))
    ]


@cache
def _is_own(file: str | None) -> bool:
    installed = (*site.getsitepackages(), sysconfig.get_path("stdlib"), site.getusersitepackages())
    if not file or not file.endswith(".py") or file.startswith(installed):
        return False
    return {"site-packages", "dist-packages"}.isdisjoint(Path(file).parts)
