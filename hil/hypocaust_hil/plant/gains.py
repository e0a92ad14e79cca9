"""What a room meets besides its heater: the sun, people, other heat, and a remote thermometer."""

import math
from random import Random

from hypocaust_hil.plant.traits import RoomTraits, Thermometer, within

_SECOND_HEATER_BAND_K = 1


class Gains:
    def __init__(self, traits: RoomTraits, seed: str) -> None:
        self._traits, self._seed = traits, seed
        self._day = -1
        self._sunny = self._lit = self._second_on = False

    def at(self, since_midnight_s: float, air_c: float) -> tuple[float, float, float]:
        """Watts into the air, watts into the heat sink, and kelvin on the air probe."""
        traits, (day, hour) = self._traits, divmod(since_midnight_s / 3600, 24)
        sun, stove, second = traits.sun, traits.stove, traits.second_heater
        if day != self._day:
            self._day, rng = int(day), Random(f"{self._seed}/day/{int(day)}")
            self._sunny = rng.random() < (sun.share_of_days if sun else 0)
            self._lit = rng.random() < (stove.share_of_days if stove else 0)
        air_w = traits.people_w if within(hour, traits.from_h, traits.until_h) else 0
        if stove and self._lit and within(hour, stove.from_h, stove.until_h):
            air_w += stove.power_w
        if second:
            self._second_on = air_c < second.target_c + _SECOND_HEATER_BAND_K * (
                self._second_on - 0.5
            )
            air_w += second.power_w * self._second_on
        if sun and self._sunny and (part := (hour - sun.from_h) % 24 / sun.for_h) < 1:
            light = math.sin(math.pi * part)
            return air_w + sun.room_w * light, sun.sink_w * light, sun.probe_k * light
        return air_w, 0, 0


class RemoteThermometer:
    def __init__(self, terms: Thermometer) -> None:
        self._change_k, self._every_s = terms.change_k, terms.every_s or math.inf
        self._told_c, self._told_s = math.inf, 0.0

    def report_mc(self, now_s: float, air_c: float) -> int | None:
        """What it publishes now, in tenths of a kelvin, if anything."""
        if abs(air_c - self._told_c) < self._change_k and now_s - self._told_s < self._every_s:
            return None
        self._told_c, self._told_s = air_c, now_s
        return round(air_c * 10) * 100
