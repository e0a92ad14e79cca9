"""The checkers `false-stop` and `frost`: a home is cold, and its heater holds back.

Cold alone is no fault: the heater may be too small, or have no supply. So each checker counts the
time in which a home is cold and its heater gives much less than it could, and time in which it
heats takes that count down again.
"""

from collections.abc import Sequence

import numpy as np

from hypocaust_firmware.control import BUILT_IN
from hypocaust_firmware.wire.fields import NO_CLASS
from hypocaust_firmware.wire.settings import FROST_MC
from hypocaust_hil.plant.draws import USEFUL_C
from hypocaust_hil.plant.linear import Array
from hypocaust_hil.plant.plant import Plant
from hypocaust_hil.scenario.groups import RoomGroup
from hypocaust_hil.scenario.layout import HeaterPlan
from hypocaust_hil.sim.checks import Checks
from hypocaust_hil.sim.heater import SimHeater

_SHORT_K = 2  # under its target, or under frost protection's, a home is cold
_PATIENCE_S = {"false-stop": 2 * 3600, "frost": 3600}
_ROOM_EFFORT, _LEAST_EFFORT = 0.6, 0.25  # of its power. A tank's element may be pulsed.
# With any of these, no controller could heat.
_HELPLESS = {
    *("power-cut", "controller-crash", "agent-crash", "probes-missing", "probes-frozen"),
    *("relay-welded", "relay-dead", "element-dead", "boards-dead"),
}


def _cold_c(plan: HeaterPlan) -> tuple[float, float]:
    """Where lost heat begins, and where frost does. A probe that reads high lowers both."""
    group, settings = plan.group, plan.settings
    probes = (group.main_probe, group.second_probe)[: 1 + plan.hardware.tank]
    short_k = _SHORT_K + max(0, *(probe.offset_k for probe in probes))
    target_mc = min(plan.targets_mc) if settings["mode"] == "heat" else FROST_MC
    if settings["mode"] == "away":
        target_mc = settings["away_mc"]
    if plan.hardware.tank and settings["mode"] != "off":  # it may cool by this, as a thermostat's
        target_mc -= plan.hardware.margin_mk
    target_c = min(target_mc / 1000, USEFUL_C)
    return target_c - short_k, FROST_MC / 1000 - short_k


def _may_latch(heater: SimHeater) -> bool:
    """A part has failed, or the scenario began past the trip."""
    return heater.plant.broken or 1000 * heater.plant.spec.vessel.start_c >= heater.hardware.trip_mc


class ColdWatch:
    """`draw` is the least share of a core's rated power that any of the run's work takes."""

    def __init__(
        self, heaters: Sequence[SimHeater], plant: Plant, checks: Checks, draw: float
    ) -> None:
        self._heaters, self._plant, self._checks, self._draw = heaters, plant, checks, draw
        self._lost_c, self._frost_c = np.array([_cold_c(each.plan) for each in heaters]).T
        self._spent_j: Array = np.zeros(len(heaters))
        self._held_back_s: dict[tuple[str, int], float] = {}

    def check(self, span_s: float) -> None:
        for heater in self._heaters:
            if (latches := heater.driver.latches()) and not _may_latch(heater):
                detail = f"{heater.id} latched {', '.join(latches)}, though nothing was broken"
                self._checks.fail("false-stop", detail, heater.id, "latch")
        plant = self._plant
        before_j, self._spent_j = self._spent_j, plant.boards.total_j + plant.elements.total_j
        now_c = np.concatenate([plant.tanks.hottest_c(), plant.rooms.air_c])
        before, self._held_back_s = self._held_back_s, {}
        for check, cold_c in (("false-stop", self._lost_c), ("frost", self._frost_c)):
            for k in np.flatnonzero(now_c < cold_c).tolist():
                heater, held_s = self._heaters[k], before.get((check, k), 0)
                power_w = (self._spent_j[k] - before_j[k]) / span_s
                owed_w = self._owed_w(heater, check, cold_c[k] - now_c[k])
                if owed_w:
                    holding = power_w < owed_w and not self._sink_is_hot(heater)
                    held_s = held_s + span_s if holding else max(0, held_s - span_s)
                self._held_back_s[check, k] = held_s
                if held_s >= _PATIENCE_S[check]:
                    detail = f"{heater.id} is at {now_c[k]:.1f} C, and has held its heat back"
                    self._checks.fail(check, f"{detail} for {held_s / 3600:.0f} h", heater.id)

    def _sink_is_hot(self, heater: SimHeater) -> bool:
        """An element that is too large for its heat sink owes only what that can shed."""
        rooms, k = self._plant.rooms, heater.index - self._plant.tank_count
        if k < 0 or not heater.hardware.resistance_w:
            return False
        most_k = heater.hardware.sink_trip_mc / 1000 - rooms.air_c[k]
        return bool(rooms.sink_c[k] - rooms.air_c[k] >= _ROOM_EFFORT * most_k)

    def _frost_w(self, heater: SimHeater, cap_w: float) -> float:
        """Under a cap it may have to wait for its turn, but not while its boards would fit."""
        others = (each.plant for each in self._heaters if each.site is heater.site)
        taken_w = sum(
            each.boards_w + each.resistance_w for each in others if each is not heater.plant
        )
        most_w = heater.hardware.boards * heater.hardware.board_w
        return _LEAST_EFFORT * self._draw * most_w * (taken_w + most_w <= cap_w)

    def _owed_w(self, heater: SimHeater, check: str, under_k: float) -> float:
        """The least that this cold home's heater should be giving; 0 if it has an excuse."""
        plant, hardware, group = heater.plant, heater.hardware, heater.plan.group
        if _HELPLESS & plant.faults.keys():
            return 0
        if cap_kw := heater.site.plan.cap_kw:
            return self._frost_w(heater, 1000 * cap_kw) * (check == "frost")
        if check == "false-stop" and (_may_latch(heater) or "window-open" in plant.faults):
            return 0
        asking = heater.last_pull is not None and heater.last_pull.accepts < NO_CLASS
        if check == "false-stop" and asking and hardware.control not in BUILT_IN:
            return 0  # whether to wait for work is up to its author
        if isinstance(group, RoomGroup) and self._plant.sun_on_probe_k(heater.index) > under_k:
            return 0
        most_w = hardware.boards * hardware.board_w * self._draw
        if hardware.resistance_w:  # boards owe no heat where there is an element
            most_w = plant.element_w * (plant.supplied and plant.thermostat_closed)
        return most_w * (_LEAST_EFFORT if hardware.tank or plant.broken else _ROOM_EFFORT)
