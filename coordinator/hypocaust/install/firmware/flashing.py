"""Makes a controller's files equal a heater's, and proves it by hash.

Only what differs is written, so a second run finishes what a pulled cable left. `main.py` goes
first and comes back last: a half-written controller starts nothing, and its outputs stay off.
"""

import contextlib
import json
from collections.abc import Callable, Mapping
from typing import Any

from hypocaust.base.errors import BadInput, Failure
from hypocaust.install.firmware.bundle import sha256
from hypocaust.install.firmware.chips import CHIPS, Chip, too_old
from hypocaust.install.firmware.contents import MAIN
from hypocaust.install.firmware.microcontroller import Microcontroller
from hypocaust_firmware.wire import update
from hypocaust_firmware.wire.topics import is_name

_DATA = "data"  # the controller's own records: settings, latches, totals and what it has learned
_DIALLING = f"{_DATA}/dialling"  # makes a boot wait before it connects
_ABOUT = (
    "[getattr(sys.implementation,*each) for each in (('_machine',sys.platform),('version',),"
    "('_mpy',0))]"
)
# A plain Pico boots a Pico W's MicroPython, and then goes by that name.
_RADIO_STARTS = "(lambda w:w.active(True) or w.active())(__import__('network').WLAN())"


class Flasher:
    def __init__(self, controller: Microcontroller) -> None:
        self._controller = controller
        self._held = controller.listing()

    def stored(self, path: str) -> dict[str, Any]:
        with contextlib.suppress(ValueError, TypeError):
            return dict(json.loads(self._controller.read(path))) if path in self._held else {}
        return {}

    def identity(self) -> str | None:
        """The heater that the controller was last flashed as."""
        name = self.stored(update.CONFIG).get("id")
        return name if is_name(name) else None

    def holds(self, path: str) -> bool:
        return path in self._held

    def has_settings(self) -> bool:
        return any(path.startswith(f"{_DATA}/settings.") for path in self._held)

    @property
    def is_virtual(self) -> bool:
        """Whether it is MicroPython's unix port, which stands in for any chip."""
        return self._controller.evaluate("sys.platform") in ("linux", "darwin")

    def check(self, name: str, chip: Chip, files: Mapping[str, bytes]) -> None:
        machine, version, mpy = self._controller.evaluate(_ABOUT)
        if not (chip.is_named_in(machine) or self.is_virtual):
            raise BadInput(
                f"{name} is enrolled with the {chip.name}, but this controller is {machine!r}; "
                f"plug in the right one, or enrol it with the right --chip ({', '.join(CHIPS)})"
            )
        if problem := too_old(version):
            raise BadInput(
                f"this controller has {problem}; give --micropython {chip.download}"
                + (", with BOOTSEL held" if chip.family else ", with --erase")
            )
        if chip.family and not self.is_virtual and not self._controller.evaluate(_RADIO_STARTS):
            raise BadInput(f"this Pico has no radio that starts; {name} needs a {chip.name}")
        needed = next(data[1] for path, data in files.items() if path.endswith(".mpy"))
        if mpy & 0xFF != needed:
            raise Failure(
                f"this controller's MicroPython cannot run bytecode {needed}; "
                "give a current image to --micropython, with --erase"
            )

    def erase(self) -> None:
        self._remove([MAIN] * (MAIN in self._held))
        self._remove([path for path in self._held if path != update.CONFIG])
        self._remove(list(self._held))  # until now, a second run could tell whose data this was

    def write(self, files: Mapping[str, bytes], progress: Callable[[int, int], None]) -> int:
        """Write everything but main.py, which `finish` adds. Returns how many files differed."""
        folders = {path[:at] for path in files for at, mark in enumerate(path) if mark == "/"}
        ours = (*update.SLOTS, update.RESCUE)
        stale = [
            path
            for path in self._held
            if path.partition("/")[0] in ours and path not in files and path not in folders
        ]
        changed = [path for path, data in files.items() if self._held.get(path) != sha256(data)]
        self._remove([path for path in (MAIN, _DIALLING) if path in self._held] + stale)
        for folder in sorted(folders - self._held.keys()):
            self._controller.run(f"os.mkdir({folder!r})")
        body = {path: data for path, data in files.items() if path != MAIN}
        done, total = 0, sum(len(body[path]) for path in changed if path in body)
        for path in changed:
            if path in body:
                self._controller.write(path, body[path])
                done += len(body[path])
                progress(done, total)
        self._verify(body)
        return len(changed)

    def restore(self, settings: Mapping[str, Any]) -> None:
        """The firmware's own code writes the record, so that its format is known in one place."""
        self._controller.enter(update.SLOTS[0])
        self._controller.run(
            "import json\nfrom hypocaust_firmware.drivers.records import Records\n"
            f"Records({_DATA!r}).save('settings', json.loads({json.dumps(settings)!r}))"
        )

    def finish(self, files: Mapping[str, bytes]) -> None:
        self._controller.write(MAIN, files[MAIN])
        self._verify({MAIN: files[MAIN]})
        self._controller.restart()

    def _verify(self, files: Mapping[str, bytes]) -> None:
        self._held = self._controller.listing()
        for path, data in files.items():
            if self._held.get(path) != sha256(data):
                raise Failure(f"{path} reads back wrong; flash again, or change the controller")

    def _remove(self, paths: list[str]) -> None:
        for path in paths:
            self._controller.run(f"os.{'remove' if self._held.pop(path) else 'rmdir'}({path!r})")
