"""The rules that hold under every control. Their precedence is frost, off, hygiene, the schedule.

The control states a wish, which is copied into the demand and overruled where a rule says so. The
site's cap comes last, and limits them all. Whatever changes slowly is reviewed once a minute.
The heap is small, so code that only some heaters need is imported when they first need it.
"""

from hypocaust_firmware.config import Config
from hypocaust_firmware.control import power
from hypocaust_firmware.control.base import Control, Demand, View
from hypocaust_firmware.control.schedule import Schedule
from hypocaust_firmware.wire import faults, topics
from hypocaust_firmware.wire.fields import FULL_SPEED_PM, NO_CLASS
from hypocaust_firmware.wire.settings import FROST_MC

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hypocaust_firmware.control.cap import Cap
    from hypocaust_firmware.control.hygiene import Hygiene
    from hypocaust_firmware.control.remote_probe import RemoteProbe
    from hypocaust_firmware.ports import Message

_FORMAT = 1
_HYSTERESIS_MK = 200
_ROOM_OVER_MK = 1000
_BOOST_MS = 3_600_000


class Regulator:
    def __init__(self, config: Config, control: Control) -> None:
        self.config = config
        self.control = control
        self.alarms: tuple[str, ...] = ()  # reported among the faults; they stop nothing
        self.news: object = None  # when this changes, a pull is due
        self._wish = Demand(config)
        self._schedule = Schedule(config)
        self._hygiene: Hygiene | None = None
        if config.tank:
            from hypocaust_firmware.control import hygiene

            self._hygiene = hygiene.Hygiene(config)
        self._limit_rooms = not config.tank and not getattr(control, "overheats", False)
        self._settings: object = None
        self._minute = self._quarter = -1
        self._target_mc = self._least_mc = FROST_MC
        self._off = self._backup = False
        self._tariff: Message | None = None
        self._remote_mc: int | None = None
        self._remote: RemoteProbe | None = None
        self._cap: Cap | None = None
        self._cap_w: int | None = None
        self._cap_until_ms = self._wanted_w = self._needed_w = 0
        self._demand = self._wish

    def step(self, view: View, demand: Demand) -> None:
        config, wish = self.config, self._wish
        minute = (view.unix_s or view.now_ms // 1000) // 60
        if minute != self._minute or view.settings is not self._settings:
            self._review(view, minute)
        own_mc = view.temp_mc
        view.temp_mc += view.offset_mk
        view.target_mc = self._target_mc
        if self._off:
            wish.stop()
        else:
            self.control.step(view, wish)
        demand.resistance, demand.speed_pm, demand.fill = wish.resistance, wish.speed_pm, wish.fill
        demand.accepts, demand.keeps, demand.slots = wish.accepts, wish.keeps, wish.slots
        demand.energy_j, demand.bounded = wish.energy_j, wish.bounded
        demand.pause_ms = wish.pause_ms

        if self._limit_rooms and view.temp_mc > view.target_mc + _ROOM_OVER_MK:
            demand.speed_pm, demand.fill, demand.accepts = [0] * config.boards, 0, NO_CLASS
        short_mk = self._least_mc - (own_mc if view.offset_mk > 0 else view.temp_mc)
        if view.alone and not config.resistance_w:  # the line is all or nothing
            short_mk, demand.fill = max(short_mk, view.target_mc - view.temp_mc), 0
        if short_mk > (-_HYSTERESIS_MK if self._backup else _HYSTERESIS_MK):
            self._backup = True
            if config.resistance_w:
                demand.resistance = True
            else:
                demand.speed_pm, demand.fill = [FULL_SPEED_PM] * config.boards, config.all_boards
        else:
            self._backup = False
        self._demand = demand
        if view.cap_w is not None or self._cap_w is not None:
            self._keep_to_cap(view, demand)

    def _review(self, view: View, minute: int) -> None:
        settings, hygiene = view.settings, self._hygiene
        boosted = view.boost
        self._target_mc, self._least_mc = self._schedule.review(view), FROST_MC
        self._off = settings["mode"] == "off"
        self.alarms = ()
        if minute // 15 != self._quarter or settings is not self._settings:
            self._quarter = minute // 15
            if hygiene and (self._tariff or settings["cheap_hours"] or view.cheap_s):
                from hypocaust_firmware.control import tariff

                tariff.review(view, self._tariff)
        self._minute, self._settings = minute, settings
        if hygiene:
            hygiene.review(view)
            if hygiene.overdue:
                self.alarms = (faults.HYGIENE_OVERDUE,)
            if view.boost:
                self._least_mc = self._target_mc - _HYSTERESIS_MK
            if hygiene.invited:
                self._target_mc = max(self._target_mc, hygiene.aim_mc)
            if hygiene.forced:
                self._least_mc = max(self._least_mc, hygiene.aim_mc - _HYSTERESIS_MK)
        elif settings["remote_probe"]:
            from hypocaust_firmware.control import remote_probe

            self._remote = self._remote or remote_probe.RemoteProbe(self.config, view.now_ms)
            if not self._remote.review(view, self._remote_mc):
                self.alarms = (faults.REMOTE_PROBE_LOST,)
        else:
            self._remote, view.offset_mk = None, 0
        self._remote_mc = None
        if self._off:
            self._target_mc = self._least_mc = FROST_MC
            view.boost = False
        if view.boost != boosted:
            self.news = view.boost

    def _keep_to_cap(self, view: View, demand: Demand) -> None:
        from hypocaust_firmware.control import cap

        if view.cap_w is not None:
            self._cap_w, self._cap_until_ms = view.cap_w, 0
        elif not self._cap_until_ms:
            self._cap_until_ms = view.now_ms + cap.patience_ms(self.config)
        elif view.now_ms >= self._cap_until_ms:
            self._cap_w = None
        self._measure(view, demand)
        self.news = (view.boost, self._cap_w, self._wanted_w, self._needed_w)
        if self._cap_w is not None:
            self._cap = self._cap or cap.Cap(self.config)
            self._cap.keep_to(self._cap_w, view, demand)
            # The site hands power on only once it hears that this heater has let go of it.
            self.news = (self.news, max(0, view.boards_w - self._cap_w) // 10)

    def _measure(self, view: View, demand: Demand) -> None:
        config = self.config
        self._needed_w = config.resistance_w if demand.resistance else 0
        self._wanted_w = self._needed_w + power.boards_w(config, view, demand)
        if demand.fill or (not config.tank and view.temp_mc < view.target_mc + _HYSTERESIS_MK):
            self._needed_w = self._wanted_w

    def boost(self, now_ms: int) -> None:
        """The button, while there is no clock: start an hour's boost, or end it."""
        schedule = self._schedule
        schedule.boost_until_ms = 0 if now_ms < schedule.boost_until_ms else now_ms + _BOOST_MS
        self._minute = -1

    def changed(self, view: View, changes: "Message") -> bool:
        """Note a patch that has been applied, and say whether there is news for the flash."""
        schedule = self._schedule
        before_s, self._minute = schedule.by_hand_until_s, -1
        if "boost_until_s" in changes:
            schedule.boost_until_ms = 0
        if "schedule" in changes:
            schedule.by_hand_until_s = 0
        elif "target_mc" in changes:
            schedule.review(view)
            schedule.by_hand_until_s = schedule.until_s
        return schedule.by_hand_until_s != before_s

    def hear(self, now_ms: int, leaf: str, message: "Message") -> None:
        """Take a tariff or a remote probe's reading."""
        if leaf == topics.TARIFF and self._hygiene:
            self._tariff, self._quarter = message, -1
        elif leaf == topics.PROBE:
            self._remote_mc, self._minute = message["temp_mc"], -1

    def describe(self, view: View, pull: "Message") -> None:
        if self._cap_w is None:
            self._measure(view, self._demand)
        else:
            pull["cap_w"] = self._cap_w
        stopped = not self._off and self._demand.keeps != self._wish.keeps  # by the safety layer
        pull["wanted_w"] = 0 if stopped else min(self._wanted_w, 100_000)
        pull["needed_w"] = min(self._needed_w, pull["wanted_w"])
        if view.boost:
            pull["mode"] = "boost"
        if view.offset_mk and pull["temp_mc"] is not None:
            pull["temp_mc"] += view.offset_mk
        if self._hygiene:
            pull["hygiene_age_s"] = self._hygiene.age_s
        if not (self._off or stopped):
            self.control.describe(view, pull)

    def remember(self) -> "Message":
        hygiene = self._hygiene
        return {
            "format": _FORMAT,
            "hygiene": [hygiene.age_s, hygiene.held_s] if hygiene else None,
            "by_hand_until_s": self._schedule.by_hand_until_s,
            "capped": self._cap_w is not None,
            "control": self.config.control,
            "learned": self.control.remember(),
        }

    def recall(self, kept: "Message") -> None:
        """A record that makes no sense costs what was learned, and never the heating."""
        try:
            if self._hygiene and kept["hygiene"]:
                age_s, held_s = kept["hygiene"]
                self._hygiene.age_s = max(0, int(age_s))
                self._hygiene.held_s = None if held_s is None else int(held_s)
            self._schedule.by_hand_until_s = int(kept["by_hand_until_s"])
            self._cap_w = 0 if kept["capped"] else None
            if kept["control"] == self.config.control and kept["learned"]:
                self.control.recall(kept["learned"])
        except (KeyError, TypeError, ValueError):
            pass
