"""Energy totals that never go back or double, although flash is seldom written.

Before a total is reported, flash holds a mark at or above it. After a power cut, counting goes on
from the saved total, while the report waits at the mark for the count to catch up.
"""

from hypocaust_firmware.flash import Flash

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from hypocaust_firmware.ports import Message

NAMES = ("resistance_j", "boards_j", "standby_j")
_AHEAD_J = (360_000, 360_000, 36_000)


class Totals:
    __slots__ = (
        "_flash", "_marks_j", "_reported_j", "boards_mj", "boot", "meter", "resistance_mj",
        "standby_mj",
    )  # fmt: skip

    def __init__(self, flash: Flash, nonce: "Callable[[], int]") -> None:
        self._flash = flash
        stored = flash.load("totals")
        self.meter: int = stored["meter"] if stored else nonce()  # new when the totals start anew
        self.boot: int = stored.get("boot", 0) + 1
        saved_j: list[int] = [stored.get(name, 0) for name in NAMES]
        self.resistance_mj, self.boards_mj, self.standby_mj = [1000 * j for j in saved_j]
        self._marks_j: list[int] = list(stored.get("marks_j", saved_j))
        self._reported_j = list(self._marks_j)

    def _counted_j(self) -> tuple[int, int, int]:
        return self.resistance_mj // 1000, self.boards_mj // 1000, self.standby_mj // 1000

    def report(self, pull: "Message") -> None:
        reported_j, passed = self._reported_j, False
        for index, joules in enumerate(self._counted_j()):
            if joules > reported_j[index]:
                reported_j[index] = joules
                if joules > self._marks_j[index]:
                    self._marks_j[index] = joules + _AHEAD_J[index]
                    passed = True
        if passed:
            self.save()
        pull["resistance_j"], pull["boards_j"], pull["standby_j"] = reported_j

    def save(self, last: bool = False) -> None:
        """The last save before a planned reboot needs no marks ahead."""
        if last:
            self._marks_j = list(self._reported_j)
        record: Message = dict(zip(NAMES, self._counted_j()))
        record.update({"meter": self.meter, "boot": self.boot, "marks_j": list(self._marks_j)})
        self._flash.save("totals", record)
