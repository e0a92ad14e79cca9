"""The firmware as a controller stores it: compiled modules and a manifest of their hashes.

The sources are read as data, never imported, so a bundle can be of any version.
"""

import ast
import hashlib
import hmac
import re
import subprocess
import tempfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from hypocaust.base.errors import BadInput
from hypocaust.install.firmware.extras import needed
from hypocaust.install.firmware.shrink import shrink
from hypocaust.install.sources import INSTALLED, PACKAGE, installed_control
from hypocaust_firmware.wire import update
from hypocaust_firmware.wire.offer import signed_text

_MAIN = "boot/main.py"  # MicroPython runs it by name, so it stays source, outside the slots
_LOADER = "boot/loader.py"
_RESCUE = re.compile(
    rf"{PACKAGE}/((boot|update|wire)/)?(__init__|loader|record|topics|update)\.mpy"
)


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
        """The bytecode's version, which the controller's MicroPython must share."""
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
        mac = hmac.new(bytes.fromhex(key_hex), signed_text(heater, offer), "sha256")
        return offer | {"mac": mac.hexdigest()}


class Firmware:
    """One copy of the firmware's sources, compiled once."""

    def __init__(self, folder: Path | None = None) -> None:
        folder = folder or INSTALLED
        nested = [each / PACKAGE for each in (folder, folder / "firmware")]
        self._folder = next((each for each in nested if each.is_dir()), folder)
        if not all((self._folder / name).is_file() for name in (_MAIN, _LOADER)):
            raise BadInput(f"{folder} does not hold the firmware; name a {PACKAGE} folder")
        self.main = (self._folder / _MAIN).read_bytes()
        self._files = compile_package(self._folder, PACKAGE)
        self.version = _version_in(self._folder / "__init__.py")

    def bundle(self, control: str = "", control_file: Path | None = None) -> Bundle:
        """What goes into a slot, with the heater's control if that is an outside one."""
        files = dict(self._files)
        if control_file or (control and f"{PACKAGE}/control/{control}.mpy" not in files):
            source = control_file or installed_control(control)
            files[f"{control}.mpy"] = _compile(_read(source), source)
        for path in files:
            if not update.is_path(path):
                raise BadInput(f"{path}: name a module with up to 32 letters, digits and _")
        bundle = Bundle(self.version, files)
        if len(bundle.manifest) > update.MANIFEST_MAX_BYTES:
            raise BadInput(
                f"{self._folder} has {len(files)} modules, more than a controller can list"
            )
        return bundle

    def rescue(self) -> dict[str, bytes]:
        """The loader, with just the modules that it imports."""
        return {name: data for name, data in self._files.items() if _RESCUE.fullmatch(name)}


def compile_package(folder: Path, package: str) -> dict[str, bytes]:
    """A package's modules, shrunk for a controller's heap and compiled, by their paths there."""
    files = {
        ".".join([package, *file.relative_to(folder).with_suffix("").parts]): file
        for file in sorted(folder.rglob("*.py"))
        if file != folder / _MAIN
    }
    modules = {name.removesuffix(".__init__"): name for name in files}
    try:
        texts = shrink({module: _read(files[name]) for module, name in modules.items()})
    except SyntaxError as error:
        file = files[modules[str(error.filename)]] if error.filename in modules else folder
        raise BadInput(f"{file} is not valid Python: line {error.lineno}, {error.msg}") from None
    compiled = {}
    for module, name in modules.items():
        text = texts[module].encode()
        try:
            compiled[name.replace(".", "/") + ".mpy"] = _compile(text, files[name], "-O3")
        except BadInput:
            _compile(_read(files[name]), files[name])  # to name the line as it was written
            raise
    return compiled


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _read(source: Path) -> bytes:
    try:
        return source.read_bytes()
    except OSError as error:
        raise BadInput(
            f"cannot read {source}: {error.strerror}; put it back, or enrol anew"
        ) from None


def _compile(text: bytes, source: Path, *options: str) -> bytes:
    compiler = needed("mpy_cross").mpy_cross
    with tempfile.NamedTemporaryFile(suffix=".mpy") as output:
        command = [compiler, *options, "-s", source.stem, "-o", output.name, "-"]
        done = subprocess.run(command, input=text, capture_output=True)
        if done.returncode:
            said = (done.stdout + done.stderr).decode(errors="replace")
            said = " ".join(said.split()).partition(", ")[2]
            raise BadInput(f"{source} is not valid MicroPython: {said}")
        return Path(output.name).read_bytes()


def _version_in(source: Path) -> str:
    for statement in ast.parse(source.read_bytes()).body:
        match statement:
            case ast.Assign([ast.Name("VERSION")], ast.Constant(str(version))):
                if version.isascii() and version.isprintable() and 0 < len(version) <= 64:
                    return version
    raise BadInput(f'{source} must name its version, as in VERSION = "1.2.0"')
