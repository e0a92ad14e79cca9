"""The physical side of a run: the plant with its draws and weather, and the comfort it gives."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, time, timedelta

import numpy as np

from hypocaust.formats.prices import read_prices
from hypocaust_hil.plant.draws import DAY_S, Draw, household, tapping
from hypocaust_hil.plant.heater import HeaterSpec
from hypocaust_hil.plant.linear import Array
from hypocaust_hil.plant.plant import Plant
from hypocaust_hil.plant.use import lived, shifted
from hypocaust_hil.plant.weather import Weather, daily_swing
from hypocaust_hil.scenario.draws import read_draws
from hypocaust_hil.scenario.groups import RoomGroup, TankGroup
from hypocaust_hil.scenario.layout import HeaterPlan
from hypocaust_hil.scenario.model import Scenario
from hypocaust_hil.scenario.weather import read_weather
from hypocaust_hil.sim.stage import stream

_LARGEST_HOUSEHOLD = 5


class World:
    def __init__(
        self, scenario: Scenario, plans: Sequence[HeaterPlan], weekday: int | None = None
    ) -> None:
        """`weekday` is the one on which the rooms' recorded targets begin."""
        self._scenario = scenario
        self._draws = read_draws(scenario.draws) if scenario.draws else None
        self.prices = None
        if scenario.prices:  # time 0 is midnight on the file's own clock, so any zone will do
            prices = read_prices(scenario.prices, UTC, scenario.price_unit)
            self.prices = prices.from_first_midnight()
        start = scenario.start
        weekday = self._draws.first_weekday if self._draws else weekday
        if weekday is not None:  # a file's weekdays are kept, so that its weekends stay weekends
            start += timedelta(days=(weekday - start.weekday()) % 7)
        self._weekday = start.weekday()
        self.start_ms = round(datetime.combine(start, time(), UTC).timestamp() * 1000)
        self.weather: Weather = daily_swing(**scenario.outdoors.model_dump())
        if scenario.weather:
            recorded = read_weather(scenario.weather)
            whole_year = recorded.span_s >= 365 * DAY_S
            self.weather = recorded.starting(start.month, start.day) if whole_year else recorded

        self.plant = plant = Plant([self._spec(*each) for each in enumerate(plans)], self.start_ms)
        self.tanks, self.rooms, self.tank_count = plant.tanks, plant.rooms, plant.tank_count
        self.outdoor_c = self.weather.temperature_c(0)
        self.hottest_c: Array = self.tanks.hottest_c().copy()  # of each tank, ever

        rooms = [plan.group for plan in plans if isinstance(plan.group, RoomGroup)]
        self.day_c: Array = np.array([plan.day_c for plan in plans[self.tank_count :]])
        self._night_c = np.array([plan.night_c for plan in plans[self.tank_count :]])
        self._from_s = np.array([group.from_h * 3600 for group in rooms])
        self._span_s = np.array([(g.until_h - g.from_h) % 24 * 3600 or DAY_S for g in rooms])
        self.error_ks: Array = np.zeros(len(rooms))
        self.occupied_s: Array = np.zeros(len(rooms))

    def advance(self, now_ms: int) -> None:
        step_s = (now_ms - self.plant.now_ms) / 1000
        middle_s = (now_ms - self.start_ms) / 1000 - step_s / 2
        if self.rooms.specs:
            self.outdoor_c = self.weather.temperature_c(middle_s)
        self.plant.advance(now_ms, self.outdoor_c)
        if self.tank_count:
            np.maximum(self.hottest_c, self.tanks.hottest_c(), out=self.hottest_c)
        if self.rooms.specs:
            occupied_s = self.occupied(middle_s) * step_s
            self.occupied_s += occupied_s
            self.error_ks += np.abs(self.rooms.air_c - self.day_c) * occupied_s

    def want(self, heater: int, target_c: float) -> None:
        """From now on, this room's occupants want that, whatever the hour."""
        self.day_c[heater - self.tank_count] = self._night_c[heater - self.tank_count] = target_c

    def targets_c(self, at_s: float) -> Array:
        return np.where(self.occupied(at_s), self.day_c, self._night_c)

    def occupied(self, at_s: float) -> Array:
        """For each room, whether its day's target applies."""
        occupied: Array = (at_s - self._from_s) % DAY_S < self._span_s
        return occupied

    def _spec(self, index: int, plan: HeaterPlan) -> HeaterSpec:
        group, seed = plan.group, f"{self._scenario.seed}/{plan.id}"
        if isinstance(group, RoomGroup):
            return HeaterSpec.of(plan.hardware, group, seed=seed)
        from_s = group.demand_from_h * 3600
        usual = (draw for draw in self._usual(group, plan.number, index) if draw.start_s >= from_s)
        return HeaterSpec.of(plan.hardware, group, lived(usual, group, seed), seed)

    def _usual(self, group: TankGroup, number: int, tank: int) -> Iterable[Draw]:
        if group.demand_from_h >= self._scenario.days * 24:
            return ()
        if self._draws:
            return self._draws.stream(tank)
        if group.demand == "none":
            return ()
        if group.demand != "households":
            return tapping(group.demand, group.kwh_a_day, number * group.stagger_h * 3600)
        rng = stream(self._scenario, f"household/{group.name or tank}")
        occupants = group.occupants or tank % _LARGEST_HOUSEHOLD + 1
        return shifted(household(occupants, rng), self._weekday * DAY_S)
