"""A slot's entry point: the controller, with an updater beside it."""

import json

from hypocaust_firmware.app import App, shed
from hypocaust_firmware.update.driver import Driver
from hypocaust_firmware.wire.topics import UPDATE_STATUS
from hypocaust_firmware.wire.update import CONFIG

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hypocaust_firmware.ports import Message


class _Host:
    safe_mode = False

    def __init__(self, app: App) -> None:
        self._app = app

    def send(self, status: "Message") -> None:
        self._app.link.send(UPDATE_STATUS, status)

    def drain(self, wanted: bool) -> None:
        self._app.drain(wanted)

    def drained(self) -> bool:
        return self._app.drained

    def ailing(self) -> list[str]:
        ailing = []
        for name, well in zip(("sensors", "control", "link"), self._app.health()):
            if not well:
                ailing.append(name)
        return ailing

    def restart(self) -> None:
        self._app.controller.closing = True


async def main() -> None:
    with open(CONFIG) as file:
        values = json.load(file)
    app = App(values)
    driver = Driver(values, app.link, _Host(app))
    shed(driver, driver.updater)
    del values  # the heap is short
    await app.run(driver.run())
