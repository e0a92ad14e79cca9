"""The firmware as a board stores it: compiled modules and a manifest of their hashes.

The sources are read as data, never imported, so a bundle can be of any version.
"""

import ast
import hashlib
import hmac
import importlib.util
import subprocess
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

from hypocaust.errors import BadInput
from hypocaust.provision.extras import needed
from hypocaust_firmware.wire import update

PACKAGE = "hypocaust_firmware"
INSTALLED = Path(update.__file__).parents[1]
_MAIN = "boot/main.py"  # MicroPython runs it by name, so it stays source, outside the slots
_RESCUE_ROOTS = ("boot/loader.py", "boards/*.py")  # a chip's module is imported by name
_SLOT_ENTRY = Path("boot/start.py")  # the loader imports it from a slot


@dataclass(frozen=True)
class Bundle:
    version: str
    files: dict[str, bytes]  # by path within a slot

    @cached_property
    def manifest(self) -> bytes:
        lines = [update.MANIFEST_HEADER + self.version]
        lines += [f"{sha256(data)} {len(data)} {path}" for path, data in sorted(self.files.items())]
        return "".join(line + "\n" for line in lines).encode()

    @cached_property
    def digest(self) -> str:
        return sha256(self.manifest)

    @cached_property
    def by_hash(self) -> dict[str, bytes]:
        return {sha256(data): data for data in [self.manifest, *self.files.values()]}

    @property
    def mpy(self) -> int:
        """The bytecode's version, which the board's MicroPython must share."""
        return next(iter(self.files.values()))[1]

    def offer(
        self, heater: str, key_hex: str, serial: int, drain_s: int, prove_s: int
    ) -> dict[str, Any]:
        offer = {
            "op": update.OFFER,
            "serial": serial,
            "version": self.version,
            "bundle": self.digest,
            "size": len(self.manifest),
            "drain_s": drain_s,
            "prove_s": prove_s,
        }
        mac = hmac.new(bytes.fromhex(key_hex), update.signed_text(heater, offer), "sha256")
        return offer | {"mac": mac.hexdigest()}


class Firmware:
    """One copy of the firmware's sources, compiled once."""

    def __init__(self, folder: Path | None = None) -> None:
        folder = folder or INSTALLED
        nested = [each / PACKAGE for each in (folder, folder / "firmware")]
        self._folder = next((each for each in nested if each.is_dir()), folder)
        if not (self._folder / _MAIN).is_file():
            raise BadInput(f"{folder} does not hold the firmware; name a {PACKAGE} folder")
        self.main = (self._folder / _MAIN).read_bytes()
        sources = (path.relative_to(self._folder) for path in self._folder.rglob("*.py"))
        self._files = {
            _compiled_name(source): _compile(self._folder / source, source.as_posix())
            for source in sources
            if source.as_posix() != _MAIN
        }
        self.version = _version_in(self._folder / "__init__.py")

    def bundle(self, control: str = "", control_file: Path | None = None) -> Bundle:
        """What goes into a slot, with the heater's control if that is an outside one."""
        files = dict(self._files)
        if source := control_file or (control and self.outside_control(control)):
            files[f"{control}.mpy"] = _compile(Path(source), f"{control}.py")
        for path in files:
            if not update.is_path(path):
                raise BadInput(f"{path}: name a module with up to 32 letters, digits and _")
        bundle = Bundle(self.version, files)
        if len(bundle.manifest) > update.MANIFEST_MAX_BYTES:
            raise BadInput(f"{self._folder} has {len(files)} modules, more than a board can list")
        return bundle

    def outside_control(self, name: str) -> Path | None:
        if f"{PACKAGE}/control/{name}.mpy" in self._files:
            return None
        return installed_control(name)

    def rescue(self) -> dict[str, bytes]:
        """The loader and safe mode, with just the modules that they import."""
        found: set[Path] = set()
        waiting = [
            path.relative_to(self._folder)
            for pattern in _RESCUE_ROOTS
            for path in self._folder.glob(pattern)
        ]
        while waiting:
            source = waiting.pop()
            if source not in (*found, _SLOT_ENTRY) and (self._folder / source).is_file():
                found.add(source)
                waiting += [parent / "__init__.py" for parent in source.parents]
                waiting += _imports(ast.parse((self._folder / source).read_bytes()))
        return {name: self._files[name] for name in sorted(map(_compiled_name, found))}


def installed_control(name: str) -> Path:
    """The source of a control that a package offers. It is MicroPython, so it is not imported."""
    for entry in entry_points(group="hypocaust.controls", name=name):
        spec = importlib.util.find_spec(entry.module)
        if spec and spec.origin:
            return Path(spec.origin)
    raise BadInput(f"control {name!r} is neither built in nor installed; give the path of its file")


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _compiled_name(source: Path) -> str:
    return f"{PACKAGE}/{source.with_suffix('.mpy').as_posix()}"


def _compile(source: Path, shown_as: str) -> bytes:
    if not source.is_file():
        raise BadInput(f"{source} is missing; put it back, or enrol the heater with its new path")
    compiler = needed("mpy_cross").mpy_cross
    with tempfile.NamedTemporaryFile(suffix=".mpy") as output:
        command = [compiler, "-s", shown_as, "-o", output.name, source.absolute()]
        done = subprocess.run(command, capture_output=True, text=True, errors="replace")
        if done.returncode:
            said = " ".join((done.stdout + done.stderr).split()).partition(", ")[2]
            raise BadInput(f"{source} is not valid MicroPython: {said}")
        return Path(output.name).read_bytes()


def _version_in(source: Path) -> str:
    for statement in ast.parse(source.read_bytes()).body if source.is_file() else ():
        match statement:
            case ast.Assign([ast.Name("VERSION")], ast.Constant(str(version))):
                if version.isascii() and version.isprintable() and 0 < len(version) <= 64:
                    return version
    raise BadInput(f'{source} must name its version, as in VERSION = "1.2.0"')


def _imports(node: ast.AST) -> Iterable[Path]:
    """Every file of the package that a module may import when it runs."""
    match node:
        case ast.If(test=ast.Name("TYPE_CHECKING")):
            return
        case ast.ImportFrom(module=str(module)):
            modules = [module, *(f"{module}.{alias.name}" for alias in node.names)]
        case ast.Import():
            modules = [alias.name for alias in node.names]
        case _:
            modules = []
    for package, *parts in (name.split(".") for name in modules):
        if package == PACKAGE and parts:
            yield Path(*parts).with_suffix(".py")
            yield Path(*parts, "__init__.py")
    for child in ast.iter_child_nodes(node):
        yield from _imports(child)
