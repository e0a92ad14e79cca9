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
from hypocaust_firmware.wire.fields import FULL_SPEED_PM
from hypocaust_firmware.wire.settings import FROST_MC

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hypocaust_firmware.control import ceiling as _ceiling
    from hypocaust_firmware.control import hygiene as _hygiene
    from hypocaust_firmware.control.cap import Cap
    from hypocaust_firmware.control.remote_probe import RemoteProbe
    from hypocaust_firmware.ports import Message
    from hypocaust_firmware.safety.guard import Guard

_FORMAT = 1
_HYSTERESIS_MK = 200
_ROOM_OVER_MK = 1000
_SECOND_FROST_MC = 6000
_HOT_MC = 50_000
_LAYERED_MK = 6000
_DAY_MS = 86_400_000
_BOOST_MS = 3_600_000


class Regulator:
    def __init__(self, config: Config, control: Control) -> None:
        self.config = config
        self.control = control
        self.alarms: tuple[str, ...] = ()  # reported among the faults; they stop nothing
        self.news: object = None  # when this changes, a pull is due
        self.over = 0  # how far over its ceiling the heater is, as Loads counts it
        self.unsaved = False  # what a power cut must not lose has changed
        self._wish = Demand(config)
        self.schedule = Schedule(config)
        self.hygiene: _hygiene.Hygiene | None = None
        self.ceiling: _ceiling.Ceiling | None = None
        if config.tank:
            from hypocaust_firmware.control.ceiling import Ceiling
            from hypocaust_firmware.control.hygiene import Hygiene

            self.hygiene, self.ceiling = Hygiene(config), Ceiling(config)
        self._limit_rooms = not config.tank and not getattr(control, "overheats", False)
        self._settings: object = None
        self._minute = self._quarter = -1
        self._target_mc = self._least_mc = FROST_MC
        self._off = self._backup = self._frost = False
        self._tariff: Message | None = None
        self._remote_mc: int | None = None
        self._remote: RemoteProbe | None = None
        self._cap: Cap | None = None
        self._cap_w: int | None = None
        self._cap_until_ms = self._wanted_w = self._needed_w = 0
        self._demand = self._wish

    def step(self, view: View, demand: Demand, guard: "Guard") -> None:
        config, wish, ceiling = self.config, self._wish, self.ceiling
        minute = (view.unix_s or view.now_ms // 1000) // 60
        if minute != self._minute or view.settings is not self._settings:
            self._review(view, minute, guard)
        own_mc = view.temp_mc
        view.temp_mc += view.offset_mk
        view.target_mc = self._target_mc
        if ceiling:
            upper_mc = view.upper_mc or own_mc
            view.upper_for_boards_mc = upper_mc - _LAYERED_MK // 2 * (
                upper_mc - own_mc > _LAYERED_MK
            )
        if self._off:
            wish.stop()
        else:
            self.control.step(view, wish)
        demand.resistance, demand.speed_pm, demand.fill = wish.resistance, wish.speed_pm, wish.fill
        demand.accepts, demand.keeps, demand.slots = wish.accepts, wish.keeps, wish.slots
        demand.energy_j, demand.bounded = wish.energy_j, wish.bounded
        demand.pause_ms = wish.pause_ms

        if self._limit_rooms:
            over_mk = view.temp_mc - view.target_mc
            if over_mk > _ROOM_OVER_MK:
                demand.pause()
            over_mk = min(over_mk, view.temp_mc - self._target_mc)  # an open window is no ceiling
            if over_mk > _ROOM_OVER_MK:
                self.over = int(config.idle_w > 0 or view.boards_w > 0 or self.over)
            elif over_mk < _ROOM_OVER_MK // 2:
                self.over = 0
        short_mk = self._least_mc - (own_mc if view.offset_mk > 0 else view.temp_mc)
        if self._frost:  # by the second probe: the first may be stuck, or in the sun
            short_mk = max(short_mk, 1000)
        if view.alone and not config.resistance_w:  # the line is all or nothing
            short_mk, demand.fill = max(short_mk, view.target_mc - view.temp_mc), 0
        self._backup = fill = short_mk > (-_HYSTERESIS_MK if self._backup else _HYSTERESIS_MK)
        if fill and config.resistance_w:
            demand.resistance, fill = True, False
        if ceiling:
            high = guard.physics.element < 0
            ceiling.element(view, self._backup, high)
            if demand.resistance:  # the boards fill in where the element cannot
                if self._backup:
                    fill = view.no_heat or high
                else:
                    fill = view.no_heat and (view.upper_mc or view.temp_mc) < _HOT_MC
                demand.resistance = not ceiling.stopped
            self.over = ceiling.boards(view, demand, guard.roof_mc, self.over)
            fill = fill and not self.over and view.upper_for_boards_mc <= guard.roof_mc + 300
        elif fill:
            self.over = 0
        if fill:
            demand.speed_pm, demand.fill = [FULL_SPEED_PM] * config.boards, config.all_boards
        self._demand = demand
        if view.cap_w is not None or self._cap_w is not None:
            self._keep_to_cap(view, demand)

    def _review(self, view: View, minute: int, guard: "Guard") -> None:
        settings, hygiene, schedule = view.settings, self.hygiene, self.schedule
        boosted, before = view.boost, (schedule.now_mc, schedule.by_hand_until_s)
        self._target_mc, self._least_mc = schedule.review(view), FROST_MC
        self.unsaved |= (schedule.now_mc, schedule.by_hand_until_s) != before
        second_mc = view.upper_mc if hygiene else guard.physics.air_mc
        self._frost = second_mc is not None and second_mc < _SECOND_FROST_MC + 1000 * self._frost
        self._off = settings["mode"] == "off"
        self.alarms = ()
        if minute // 15 != self._quarter or settings is not self._settings:
            self._quarter = minute // 15
            if hygiene and (self._tariff or settings["cheap_hours"] or view.cheap_s):
                from hypocaust_firmware.control import tariff

                tariff.review(view, self._tariff)
        self._minute, self._settings = minute, settings
        if hygiene:
            hygiene.review(view, max(guard.main.lifeless_ms, guard.upper.lifeless_ms))
            if hygiene.overdue:
                self.alarms = (faults.HYGIENE_OVERDUE,)
            if view.boost:
                self._least_mc = self._target_mc - _HYSTERESIS_MK
            if hygiene.invited:
                self._target_mc = max(self._target_mc, hygiene.aim_mc)
            if hygiene.forced:
                self._least_mc = max(self._least_mc, hygiene.aim_mc - _HYSTERESIS_MK)
            guard.roof_mc = max(self._target_mc, self.config.ceiling_mc, settings["hygiene_mc"])
            guard.supplied = not settings["cheap_hours"] or view.cheap_s > 0 or not view.local_s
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
        schedule = self.schedule
        schedule.boost_until_ms = 0 if now_ms < schedule.boost_until_ms else now_ms + _BOOST_MS
        self._minute = -1

    def changed(self, view: View, changes: "Message") -> None:
        """Note a patch that has been applied."""
        schedule, self._minute = self.schedule, -1
        if "boost_until_s" in changes:
            schedule.boost_until_ms = 0
        if "schedule" in changes:
            schedule.by_hand_until_s = schedule.now_mc = schedule.next_mc = 0
            self.unsaved = True
        elif "target_mc" in changes and view.settings["schedule"]:
            schedule.review(view)
            schedule.by_hand_until_s = schedule.until_s or 1
            schedule.by_hand_ms, self.unsaved = view.now_ms + _DAY_MS, True

    def hear(self, now_ms: int, leaf: str, message: "Message") -> None:
        """Take a tariff or a remote probe's reading."""
        if leaf == topics.TARIFF and self.hygiene:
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
        if self.hygiene:
            pull["hygiene_age_s"] = self.hygiene.age_s
        if not (self._off or stopped):
            self.control.describe(view, pull)

    def remember(self, view: View) -> "Message":
        hygiene, schedule, self.unsaved = self.hygiene, self.schedule, False
        left_s = (schedule.by_hand_ms - view.now_ms) // 1000
        if view.local_s:
            left_s = schedule.by_hand_until_s - view.local_s
        return {
            "format": _FORMAT,
            "hygiene": [hygiene.age_s, hygiene.held_s] if hygiene else None,
            "by_hand_until_s": schedule.by_hand_until_s,
            "scheduled": [schedule.now_mc, schedule.next_mc, max(0, left_s)],
            "capped": self._cap_w is not None,
            "control": self.config.control,
            "learned": self.control.remember(),
        }

    def recall(self, kept: "Message") -> None:
        """A record that makes no sense costs what was learned, and never the heating."""
        try:
            if self.hygiene and kept["hygiene"]:
                age_s, held_s = kept["hygiene"]
                self.hygiene.age_s = max(0, int(age_s))
                self.hygiene.held_s = None if held_s is None else int(held_s)
            schedule = self.schedule
            schedule.by_hand_until_s = int(kept["by_hand_until_s"])
            schedule.now_mc, schedule.next_mc, left_s = map(int, kept.get("scheduled", (0, 0, 0)))
            schedule.by_hand_ms = 1000 * left_s
            self._cap_w = 0 if kept["capped"] else None
            if kept["control"] == self.config.control and kept["learned"]:
                self.control.recall(kept["learned"])
        except (KeyError, TypeError, ValueError):
            pass
