"""Turns a control's wish into the demand. The precedence is frost, off, hygiene, the schedule.

The schedule gives the target, the control states a wish, and the tank's or the room's rules
overrule it where they must. The site's cap comes last, and limits them all. Whatever changes slowly
is reviewed once a minute. The heap is small, so code that only some heaters need is imported when
they first need it.
"""

from hypocaust_firmware.config import Config
from hypocaust_firmware.control import power
from hypocaust_firmware.control.base import Control, Demand, View
from hypocaust_firmware.control.schedule import Schedule
from hypocaust_firmware.wire.faults import HYGIENE_OVERDUE
from hypocaust_firmware.wire.settings import FROST_MC

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hypocaust_firmware.control import room_rules, tank_rules
    from hypocaust_firmware.control.cap import Cap
    from hypocaust_firmware.ports import Message
    from hypocaust_firmware.safety.guard import Guard

_FORMAT = 1


class Regulator:
    __slots__ = (
        "_cap", "_minute", "_off", "_settings", "_tank", "_target_mc", "_wish", "config", "control",
        "news", "rules", "schedule",
    )  # fmt: skip

    def __init__(self, config: Config, control: Control, guard: "Guard") -> None:
        self.config, self.control = config, control
        self.schedule = Schedule(config)
        self.rules: tank_rules.TankRules | room_rules.RoomRules
        self._tank: tank_rules.TankRules | None = None
        if config.tank:
            from hypocaust_firmware.control.tank_rules import TankRules

            self.rules = self._tank = TankRules(config, guard)
        else:
            from hypocaust_firmware.control.room_rules import RoomRules

            self.rules = RoomRules(config, guard, not getattr(control, "overheats", False))
        self.news: object = None  # when this changes, a pull is due
        self._wish = Demand(config)
        self._cap: Cap | None = None
        self._settings: object = None
        self._minute, self._target_mc, self._off = -1, FROST_MC, False

    def step(self, view: View, demand: Demand) -> None:
        wish = self._wish
        if self._tank:
            self._tank.prepare(view)
        minute = (view.unix_s or view.now_ms // 1000) // 60
        if minute != self._minute or view.settings is not self._settings:
            self._review(view, minute)
        if view.offset_mk:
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
        self.rules.overrule(view, demand, self._target_mc)
        if view.cap_w is not None or self._cap:
            self._cap = cap = self._cap or self._new_cap()
            self.news = (view.boost, cap.keep_to_share(view, demand, self.rules))
            if cap.share_w is None:
                self._cap = None

    def _new_cap(self) -> "Cap":
        from hypocaust_firmware.control import cap

        return cap.Cap(self.config)

    def _review(self, view: View, minute: int) -> None:
        self._minute, boosted = minute, view.boost
        if view.settings is not self._settings:
            self._settings, self._off = view.settings, view.settings["mode"] == "off"
        self._target_mc = self.rules.review(view, minute, self.schedule.review(view))
        if self._off:
            self._target_mc = self.rules.least_mc = FROST_MC
            view.boost = False
        if view.boost != boosted:
            self.news = view.boost

    def stale(self) -> None:
        """Something has been heard or changed, so the next step does not wait for the minute."""
        self._minute = -1

    def describe(self, view: View, demand: Demand, pull: "Message", stopped: bool) -> None:
        """Add to a pull. `stopped` says that the safety layer has stopped the heater."""
        if self._cap:
            pull["cap_w"], (wanted_w, needed_w) = self._cap.share_w, self._cap.asked_w
        else:
            wanted_w, needed_w = power.wish_w(self.config, view, demand)
        pull["wanted_w"] = wanted_w = 0 if stopped else min(wanted_w, 100_000)
        pull["needed_w"] = min(needed_w, wanted_w)
        if view.boost:
            pull["mode"] = "boost"
        if view.offset_mk and pull["temp_mc"] is not None:
            pull["temp_mc"] += view.offset_mk
        if self._tank:
            hygiene = self._tank.hygiene
            if stopped:  # so no review counts the time
                hygiene.grow_older(view, True)
                self._tank.alarms = (HYGIENE_OVERDUE,) * hygiene.overdue
            pull["hygiene_age_s"] = hygiene.age_s
        if not (self._off or stopped):
            self.control.describe(view, pull)

    def remember(self, view: View) -> "Message":
        kept = {
            "format": _FORMAT,
            "by_hand_until_s": self.schedule.by_hand_until_s,
            "scheduled": self.schedule.remember(view),
            "capped": self._cap is not None,
            "control": self.config.control,
            "learned": self.control.remember(),
        }
        kept.update(self.rules.remember())
        return kept

    def recall(self, kept: "Message") -> None:
        """A record that makes no sense costs what was learned, and never the heating."""
        try:
            self.rules.recall(kept)
            self.schedule.recall(kept["by_hand_until_s"], kept.get("scheduled", (0, 0, 0, 0)))
            self._cap = self._new_cap() if kept["capped"] else None
            if kept["control"] == self.config.control and kept["learned"]:
                self.control.recall(kept["learned"])
        except (KeyError, OverflowError, TypeError, ValueError):
            pass
