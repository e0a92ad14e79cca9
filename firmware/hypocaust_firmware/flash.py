"""The controller's records. A flash that fails raises an alarm, and the heater goes on."""

from hypocaust_firmware.wire.faults import FLASH_FAILED

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hypocaust_firmware.ports import Message, Ports


class Flash:
    def __init__(self, ports: "Ports") -> None:
        self._ports = ports
        self.alarms: tuple[str, ...] = ()
        self._failed = ""  # the alarm stands until this record has been written

    def load(self, name: str) -> "Message":
        return self._ports.load(name) or {}

    def save(self, name: str, record: "Message") -> bool:
        try:
            self._ports.save(name, record)
        except OSError:
            self.alarms, self._failed = (FLASH_FAILED,), name
            return False
        if name == self._failed:
            self.alarms = ()
        return True
