"""The target that the household asks for: its weekly schedule, a change by hand, away and boost."""

from hypocaust_firmware.config import Config
from hypocaust_firmware.control.base import View
from hypocaust_firmware.wire.settings import ROOM_MAX_MC, TANK_MAX_MC, UTC

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hypocaust_firmware.ports import Message

_WEEK_S = 604_800
_THURSDAY_S = 3 * 86_400  # 1970 began on one
_ROOM_BOOST_MK = 2000
_BOOST_MS = 3_600_000
_DAY_MS = 86_400_000
_GUESS_MS = 3 * _DAY_MS  # a guess at the time that is wrong must not do harm for ever


def local_time_s(view: View, unix_s: int) -> int:
    rule = view.settings["time_zone"]
    if rule == UTC:
        return unix_s
    from hypocaust_firmware.wire.time_zone import local_offset_s

    return unix_s + local_offset_s(rule, unix_s)


class Schedule:
    __slots__ = (
        "_boost_until_ms", "_booted_s", "_by_hand_ms", "_config", "_next_mc", "_now_mc",
        "_offset_s", "_settings", "_since_s", "_steady_from_s", "_steady_mc", "_steady_until_s",
        "_until_s", "by_hand_until_s", "unsaved",
    )  # fmt: skip

    def __init__(self, config: Config) -> None:
        self._boost_until_ms = 0  # the button's, while there is no clock
        self.by_hand_until_s = 0  # local time; until then target_mc stands in for the schedule
        self.unsaved = False  # what a power cut must not lose has changed
        self._config = config
        self._settings: object = None
        self._offset_s = self._since_s = self._until_s = 0
        self._now_mc = self._next_mc = 0  # the schedule's, as last looked up
        self._steady_from_s = self._steady_until_s = self._steady_mc = 0
        self._by_hand_ms = 0  # the uptime that ends a change by hand, while there is no clock
        self._booted_s = 0  # the last local time that was saved before this start

    def review(self, view: View) -> int:
        """Return the target, and fill in the view's local time, next target and boost."""
        settings, unix_s = view.settings, view.unix_s
        if settings is not self._settings:
            self._settings, self._until_s, self._steady_until_s = settings, 0, 0
        if unix_s and self._steady_from_s <= unix_s < self._steady_until_s:
            view.local_s = local_s = unix_s + self._offset_s
            view.next_s = view.next_s and self._until_s - local_s
            return self._steady_mc
        target_mc: int = settings["target_mc"]
        entries, now_ms = settings["schedule"], view.now_ms
        by_hand_s = self.by_hand_until_s
        warmest_mc = view.next_s = self._steady_until_s = 0
        for entry in entries:
            warmest_mc = max(warmest_mc, entry[2])
        view.boost = now_ms < self._boost_until_ms
        if unix_s is not None:
            view.local_s = local_s = local_time_s(view, unix_s)
            self._offset_s = local_s - unix_s
            view.boost = view.boost or unix_s < settings["boost_until_s"]
            if entries:
                # When the clocks go back, an entry that has passed stays passed.
                if not self._since_s - 3600 <= local_s < self._until_s:
                    self._look_up(entries, local_s)
                if by_hand_s == 1:  # it was made without a clock
                    by_hand_s = self._until_s
                if not local_s < by_hand_s <= local_s + _WEEK_S:
                    self.unsaved |= by_hand_s != 0
                    by_hand_s, target_mc = 0, self._now_mc
                if not by_hand_s or self._next_mc < target_mc:  # else no early start
                    view.next_mc, view.next_s = self._next_mc, self._until_s - local_s
            if not (view.boost or by_hand_s):
                # The target stands until the next entry, or the next quarter: clocks change then.
                left_s = self._until_s - local_s if self._until_s else 900
                self._steady_from_s = unix_s
                self._steady_until_s = unix_s + min(left_s, 900 - unix_s % 900)
        elif entries:
            if by_hand_s and now_ms >= self._by_hand_ms:
                by_hand_s, self._now_mc, self.unsaved = 0, self._next_mc, True
            if not by_hand_s:
                target_mc = self._now_mc or warmest_mc
        self.by_hand_until_s = by_hand_s
        guessing = self._booted_s and not unix_s and now_ms < _GUESS_MS
        view.guess_s = self._booted_s + now_ms // 1000 if guessing else 0
        asked_mc = target_mc
        if settings["mode"] != "heat":
            target_mc, view.next_s = settings["away_mc"], 0
        if view.boost:
            view.next_s = 0
            target_mc += 0 if self._config.tank else _ROOM_BOOST_MK
            target_mc = max(asked_mc, target_mc, warmest_mc)
        highest_mc = TANK_MAX_MC if self._config.tank else ROOM_MAX_MC
        self._steady_mc = min(target_mc, self._config.ceiling_mc or highest_mc)
        return self._steady_mc

    def boost(self, now_ms: int) -> None:
        """The button, while there is no clock: start an hour's boost, or end it."""
        self._boost_until_ms = 0 if now_ms < self._boost_until_ms else now_ms + _BOOST_MS
        self._steady_until_s = 0

    def changed(self, view: View, changes: "Message") -> None:
        """Note a patch that has been applied."""
        if "boost_until_s" in changes:
            self._boost_until_ms = 0
        if "schedule" in changes:
            self.by_hand_until_s = self._now_mc = self._next_mc = 0
            self.unsaved = True
        elif "target_mc" in changes and view.settings["schedule"]:
            self.review(view)
            self.by_hand_until_s = self._until_s or 1
            if not self._until_s:  # with no clock, nothing says that the next entry will be due
                self._next_mc = self._now_mc
            self._by_hand_ms, self.unsaved = view.now_ms + _DAY_MS, True
            self._steady_until_s = 0

    def remember(self, view: View) -> list[int]:
        """What stands in for the clock after a power cut."""
        left_s, self.unsaved = (self._by_hand_ms - view.now_ms) // 1000, False
        if view.local_s:
            left_s = self.by_hand_until_s - view.local_s
        return [self._now_mc, self._next_mc, max(0, left_s), view.local_s or view.guess_s]

    def recall(self, by_hand_until_s: int, kept: list[int]) -> None:
        self.by_hand_until_s = int(by_hand_until_s)
        self._now_mc, self._next_mc, left_s, self._booted_s = map(int, kept)
        self._by_hand_ms = 1000 * left_s

    def _look_up(self, entries: list[list[int]], local_s: int) -> None:
        latest_s, earliest_s, self.unsaved = _WEEK_S, -1, True
        for days, minute, target_mc in entries:
            for day in range(7):
                if days >> day & 1:
                    ago_s = (local_s + _THURSDAY_S - day * 86_400 - minute * 60) % _WEEK_S
                    if ago_s < latest_s:
                        latest_s, self._now_mc = ago_s, target_mc
                    if ago_s > earliest_s:
                        earliest_s, self._next_mc = ago_s, target_mc
        self._since_s, self._until_s = local_s - latest_s, local_s - earliest_s + _WEEK_S
