"""The rules that hold for a tank under every control: hygiene, frost, and how hot it may be made.

The hotter probe stops the element at the target, wherever in the tank the element is. Where the
element cannot give the heat, the boards fill in. Boards that give heat even while idle lose their
power at the ceiling.
"""

from hypocaust_firmware.config import Config
from hypocaust_firmware.control.base import Demand, View
from hypocaust_firmware.control.hygiene import Hygiene
from hypocaust_firmware.control.rules import CUT, HYSTERESIS_MK, SECOND_FROST_MC, Rules
from hypocaust_firmware.wire import faults, topics
from hypocaust_firmware.wire.fields import NO_CLASS
from hypocaust_firmware.wire.settings import FROST_MC

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hypocaust_firmware.ports import Message
    from hypocaust_firmware.safety.guard import Guard

_OUTLOOK_MS = 3_600_000  # the longest that one is believed
_OVER_MK = 100
_RESUME_MK = 3000
_HOLD_RESUME_MK = 300  # closer, while a hold or a boost is being made
_OFFSETS_MK = 2000  # two probes in the same water may differ by this
_NOISE_MK = 300  # in ten minutes of a probe's slope
_DRAW_MK = 2000
_RISE_MK, _CREEP_MK = 250, 700
_LAYERED_MK = 6000
_HOT_MC = 50_000
_THAW_MC = 20_000  # against frost the hotter probe may go this far, since it may be stuck
_LEAVE_MK = 300
_CUT_MK = 700
_RETURN_MK = 1000


class TankRules(Rules):
    def __init__(self, config: Config, guard: "Guard") -> None:
        super().__init__(config, guard)
        self.hygiene = Hygiene(config)
        self._tariff: Message | None = None
        self._outlook: Message | None = None  # until the next review takes it in
        self._outlook_until_ms = 0
        self._booted_s = 0  # by the coordinator's clock
        self._quarter: object = None
        self._stopped = False  # the element, by the hotter probe
        self._risen_mc = self._coldest_mc = self._creep_mc = 0

    def hear(self, leaf: str, message: "Message") -> None:
        if leaf == topics.TARIFF:
            self._tariff, self._quarter = message, None
        elif leaf == topics.OUTLOOK:
            self._outlook = message

    def remember(self) -> "Message":
        hygiene = self.hygiene
        return {"hygiene": [hygiene.age_s, hygiene.held_s], "by_day": self.guard.physics.by_day}

    def recall(self, kept: "Message") -> None:
        self.guard.physics.by_day = kept.get("by_day")
        if kept["hygiene"]:
            age_s, held_s = kept["hygiene"]
            self.hygiene.age_s = max(0, int(age_s))
            self.hygiene.held_s = None if held_s is None else int(held_s)

    def review(self, view: View, minute: int, target_mc: int) -> int:
        settings, hygiene, guard = view.settings, self.hygiene, self.guard
        outlook, now_ms = self._outlook, view.now_ms
        if outlook:
            self._outlook_until_ms = now_ms + min(outlook["lease_ms"], _OUTLOOK_MS)
            self._booted_s = outlook.get("unix_s", 0) - now_ms // 1000
            view.work_pm, self._outlook = outlook["work_pm"], None
        if (minute // 15, settings) != self._quarter:
            self._quarter = (minute // 15, settings)
            if self._tariff or settings["cheap_hours"] or view.cheap_s or not guard.supplied:
                from hypocaust_firmware.control import tariff

                supply = tariff.review(view, self._tariff, self._booted_s)
                guard.supplied, guard.physics.midday = supply
        if now_ms >= self._outlook_until_ms:
            view.work_pm = 0
        coldest_mc = min(view.temp_mc, view.upper_mc or FROST_MC)
        self.frost = coldest_mc < SECOND_FROST_MC + 1000 * self.frost
        hygiene.review(view)
        self.alarms = (faults.HYGIENE_OVERDUE,) if hygiene.overdue else ()
        self.least_mc = target_mc - HYSTERESIS_MK if view.boost else FROST_MC
        roof_mc = max(target_mc, self.config.ceiling_mc, settings["hygiene_mc"])
        self._creep_mc = roof_mc + _CREEP_MK
        if hygiene.invited:
            target_mc = max(target_mc, hygiene.aim_mc)
        if hygiene.forced:
            self.least_mc = max(self.least_mc, hygiene.aim_mc - HYSTERESIS_MK)
        guard.roof_mc = max(roof_mc, target_mc)
        return target_mc

    def prepare(self, view: View) -> None:
        physics, upper_mc = self.guard.physics, view.upper_mc or view.temp_mc
        view.reduced = self.guard.main.trusted_mc is None or view.upper_mc is None
        view.no_heat, view.off_peak = physics.no_heat, physics.off_peak
        layered = upper_mc - view.temp_mc > _LAYERED_MK
        view.upper_for_boards_mc = upper_mc - _LAYERED_MK // 2 * layered

    def overrule(self, view: View, demand: Demand, target_mc: int) -> None:
        high, roof_mc = self.guard.physics.element < 0, self.guard.roof_mc
        fill = self.back_up(demand, self.least_mc - view.temp_mc)
        self._limit_element(view, high)
        if demand.resistance:
            if self.insisting:
                fill = view.no_heat or high
            else:
                fill = view.no_heat and (view.upper_mc or view.temp_mc) < _HOT_MC
            demand.resistance = not self._stopped
        if self.over or self.config.idle_w or (view.boards_w and not max(demand.speed_pm)):
            self._limit_boards(view, demand, roof_mc)
        if fill and not self.over and view.upper_for_boards_mc <= roof_mc + _LEAVE_MK:
            self.fill(demand)

    def _limit_element(self, view: View, high: bool) -> None:
        """`high` says that the element is known to be over the lower probe."""
        hottest_mc, coldest_mc = view.temp_mc, view.upper_mc or view.temp_mc
        if hottest_mc < coldest_mc:
            hottest_mc, coldest_mc = coldest_mc, hottest_mc
        limit_mc, insisting = max(view.target_mc + _OVER_MK, _THAW_MC * self.frost), self.insisting
        # An upper probe's lead is taken for an offset only if the element reaches the lower one.
        guard = self.guard
        low = guard.physics.element > 0
        level = low or hottest_mc == view.temp_mc
        if insisting and level and hottest_mc - coldest_mc <= _OFFSETS_MK + 1000:
            # Nor is a gap that a draw is opening, or that heat is closing.
            moving_mk = max(0, abs(guard.main.lead_mk - guard.upper.lead_mk) - _NOISE_MK)
            limit_mc += max(0, min(_OFFSETS_MK, hottest_mc - coldest_mc - 2 * moving_mk))
        # Under a hot top, an element that is not known to be low may only be heating that top.
        top_mc = limit_mc if high else max(limit_mc, self._creep_mc) + 99_000 * low
        if hottest_mc <= limit_mc - (_HOLD_RESUME_MK if insisting else _RESUME_MK):
            self._stopped, self._risen_mc = False, 0
        elif coldest_mc < min(self._coldest_mc - _DRAW_MK, hottest_mc - _LAYERED_MK) and (
            hottest_mc <= top_mc
        ):
            # There is cold water to heat under a hot top, until it is hot or the top rises.
            self._stopped, self._risen_mc = False, 0 if high else hottest_mc + _RISE_MK
            self._coldest_mc = coldest_mc
        elif hottest_mc > limit_mc:
            caught_up = coldest_mc + guard.main.lead_mk > limit_mc
            self._stopped |= caught_up or hottest_mc > self._risen_mc
        if coldest_mc > self._coldest_mc:
            self._coldest_mc = coldest_mc

    def _limit_boards(self, view: View, demand: Demand, roof_mc: int) -> None:
        over_mk = view.temp_mc - max(view.target_mc, self.config.ceiling_mc)
        over_mk = max(over_mk, view.upper_for_boards_mc - roof_mc)
        if over_mk >= _CUT_MK:
            self.over = CUT
        elif over_mk >= _LEAVE_MK and self.config.idle_w:
            self.over = max(1, self.over)
        elif over_mk <= -_RETURN_MK:
            self.over = 0
        if self.over:
            demand.pause()
            demand.keeps = NO_CLASS
