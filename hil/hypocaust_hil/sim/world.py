"""The physical side of a run: tanks, rooms, draws and weather, and the comfort they give."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime, time, timedelta

import numpy as np

from hypocaust_hil.inputs.draws import read_draws
from hypocaust_hil.inputs.prices import read_prices
from hypocaust_hil.inputs.weather import read_weather
from hypocaust_hil.plant.draws import DAY_S, Draw, household, tapping
from hypocaust_hil.plant.linear import Array
from hypocaust_hil.plant.rooms import Rooms, RoomSpec
from hypocaust_hil.plant.tanks import Tanks, TankSpec
from hypocaust_hil.plant.weather import Weather, daily_swing
from hypocaust_hil.sim.layout import HeaterPlan
from hypocaust_hil.sim.scenario import RoomGroup, Scenario, TankGroup
from hypocaust_hil.sim.stage import stream

_LARGEST_HOUSEHOLD = 5


class World:
    def __init__(self, scenario: Scenario, plans: Sequence[HeaterPlan]) -> None:
        self._scenario = scenario
        self._draws = read_draws(scenario.draws) if scenario.draws else None
        self.prices = read_prices(scenario.prices) if scenario.prices else None
        start = scenario.start
        if self._draws:  # the file's weekdays are kept, so that its weekends stay weekends
            start += timedelta(days=(self._draws.first_weekday - start.weekday()) % 7)
        self._weekday = start.weekday()
        self.start_ms = round(datetime.combine(start, time(), UTC).timestamp() * 1000)
        self.weather: Weather = daily_swing(**scenario.outdoors.model_dump())
        if scenario.weather:
            recorded = read_weather(scenario.weather)
            whole_year = recorded.span_s >= 365 * DAY_S
            self.weather = recorded.starting(start.month, start.day) if whole_year else recorded

        tanks = [(p.group, p) for p in plans if isinstance(p.group, TankGroup)]
        rooms = [plan.group for plan in plans if isinstance(plan.group, RoomGroup)]
        self.tank_count = len(tanks)
        self.tanks = Tanks(
            [
                TankSpec(
                    plan.hardware.volume_l,
                    ua_w_per_k=group.ua_w_per_k,
                    mains_c=plan.hardware.mains_mc / 1000,
                    start_c=group.start_c,
                )
                for group, plan in tanks
            ],
            [self._demand(group, plan.number, k) for k, (group, plan) in enumerate(tanks)],
        )
        self.rooms = Rooms([RoomSpec(start_c=group.start_c) for group in rooms])
        self.stored_at_start_j = self.stored_j()
        self.outdoor_c = self.weather.temperature_c(0)
        self.hottest_c: Array = self.tanks.hottest_c().copy()  # of each tank, ever

        self.day_c: Array = np.array([group.day_c for group in rooms])
        self._from_s = np.array([group.from_h * 3600 for group in rooms])
        self._span_s = np.array([(g.until_h - g.from_h) % 24 * 3600 or DAY_S for g in rooms])
        self.error_ks: Array = np.zeros(len(rooms))
        self.occupied_s: Array = np.zeros(len(rooms))

    def step(self, from_s: float, step_s: float, heat_j: Array) -> None:
        if self.tank_count:
            self.tanks.step(from_s, step_s, heat_j[: self.tank_count])
            np.maximum(self.hottest_c, self.tanks.hottest_c(), out=self.hottest_c)
        if self.rooms.specs:
            middle_s = from_s + step_s / 2
            self.outdoor_c = self.weather.temperature_c(middle_s)
            self.rooms.step(step_s, heat_j[self.tank_count :], self.outdoor_c)
            occupied_s = self.occupied(middle_s) * step_s
            self.occupied_s += occupied_s
            self.error_ks += np.abs(self.rooms.air_c - self.day_c) * occupied_s

    def occupied(self, at_s: float) -> Array:
        """For each room, whether its day's target applies."""
        occupied: Array = (at_s - self._from_s) % DAY_S < self._span_s
        return occupied

    def probes_mc(self) -> tuple[list[int], list[int]]:
        """For every heater: the lower probe or the air, and the upper probe or the heat sink."""
        if not self.rooms.specs:
            return self.tanks.probes_mc()
        air, sink = self.rooms.probes_mc()
        if not self.tank_count:
            return air, sink
        lower, upper = self.tanks.probes_mc()
        return lower + air, upper + sink

    def stored_j(self) -> float:
        return float(self.tanks.stored_j().sum() + self.rooms.stored_j().sum())

    def absorbed_j(self) -> float:
        """The heat that the plant can account for: stored, lost or drawn."""
        gone_j = self.tanks.lost_j.sum() + self.tanks.drawn_j.sum() + self.rooms.lost_j.sum()
        return self.stored_j() - self.stored_at_start_j + float(gone_j)

    def _demand(self, group: TankGroup, number: int, tank: int) -> Iterator[Draw]:
        draws: Iterator[Draw]
        shift_s = 0.0
        if group.demand_from_h >= self._scenario.days * 24:
            return
        if self._draws:
            draws = self._draws.stream(tank)
        elif group.demand == "none":
            return
        elif group.demand == "households":
            rng = stream(self._scenario, f"household/{tank}")
            draws, shift_s = household(tank % _LARGEST_HOUSEHOLD + 1, rng), self._weekday * DAY_S
        else:
            draws = tapping(group.demand, group.kwh_a_day, number * group.stagger_h * 3600)
        for draw in draws:
            if draw.start_s - shift_s >= group.demand_from_h * 3600:
                yield replace(
                    draw, start_s=draw.start_s - shift_s, litres=draw.litres * group.draw_scale
                )
