"""The ways in which one home differs from another, and that no controller is told.

A scenario's `[[tanks]]` and `[[rooms]]` and the fixture's `plant=` take these same keys. The
defaults are the reference tank and room.
"""

from typing import Annotated

from pydantic import Field

from hypocaust_hil.plant.sections import Amount, Celsius, Hour, Positive, Section, Share

Watts = Annotated[float, Field(ge=0, le=10_000)]


def within(hour: float, from_h: float, until_h: float) -> bool:
    """Whether a time of day is in a daily span, which may pass midnight. Equal ends are all day."""
    return (hour - from_h) % 24 < ((until_h - from_h) % 24 or 24)


class Probe(Section):
    offset_k: Annotated[float, Field(ge=-20, le=20)] = 0
    lag_s: Annotated[float, Field(ge=0, le=7200)] = 0
    noise_steps: Annotated[float, Field(ge=0, le=16)] = 0  # at most this many 1/16 K either way


class Outdoors(Section):
    mean_c: Celsius = 5
    swing_k: Annotated[float, Field(ge=0, le=30)] = 4
    warmest_h: Hour = 15


class Spell(Section):
    at_h: Amount
    for_h: Positive

    def holds(self, at_s: float) -> bool:
        return 0 <= at_s / 3600 - self.at_h < self.for_h


class Guests(Spell):
    occupants: Annotated[int, Field(ge=1, le=50)] = 2


class RunningTap(Spell):
    l_per_min: Annotated[float, Field(gt=0, le=100)] = 4


class Sun(Section):
    """Its strength at the height of a clear day's spell, which rises and falls as half a sine."""

    room_w: Watts = 0
    probe_k: Annotated[float, Field(ge=0, le=40)] = 0
    sink_w: Watts = 0
    from_h: Hour = 10
    for_h: Annotated[float, Field(gt=0, le=24)] = 4
    share_of_days: Share = 1


class Stove(Section):
    power_w: Watts
    from_h: Hour = 18
    until_h: Hour = 22
    share_of_days: Share = 1


class SecondHeater(Section):
    power_w: Watts
    target_c: Celsius = 19  # of its own thermostat


class Thermometer(Section):
    """A remote one. It reports a change of `change_k`, and otherwise every `every_s`, or never."""

    change_k: Annotated[float, Field(ge=0, le=10)] = 0.2
    every_s: Positive | None = None


class Traits(Section):
    voltage: Annotated[float, Field(ge=0.5, le=1.5)] = 1  # of the rated one
    main_probe: Probe = Probe()  # a tank's lower one, or a room's air probe
    second_probe: Probe = Probe()  # a tank's upper one, or the heat sink's
    off_peak_h: tuple[Hour, Hour] | None = None  # the element has a supply only between these


class TankTraits(Traits):
    start_c: Annotated[float, Field(ge=0, le=90)] = 60
    ua_w_per_k: Annotated[float, Field(ge=0, le=100)] = 1.5
    pipes_w: Watts = 0  # lost as well, from water at 60 C in air at 20 C
    air_c: Celsius = 20
    mains_c: Annotated[float, Field(ge=0, le=30)] | None = None  # by default, config.json's
    element_height: Annotated[float, Field(ge=0, lt=1)] = 0
    thermostat_c: Annotated[float, Field(ge=20, le=95)] | None = None
    occupants: Annotated[int, Field(ge=1, le=50)] | None = None
    draw_scale: Annotated[float, Field(gt=0, le=10)] = 1
    guests: tuple[Guests, ...] = ()
    away: tuple[Spell, ...] = ()
    running_taps: tuple[RunningTap, ...] = ()


class RoomTraits(Traits):
    start_c: Celsius = 18
    loss_scale: Annotated[float, Field(ge=0, le=20)] = 1
    outdoors: Outdoors | None = None  # by default, the weather that all rooms share
    from_h: Hour = 6  # it is occupied from then
    until_h: Hour = 22
    people_w: Watts = 0
    sun: Sun | None = None
    stove: Stove | None = None
    second_heater: SecondHeater | None = None
    thermometer: Thermometer | None = None

    @property
    def has_gains(self) -> bool:
        return bool(self.people_w or self.sun or self.stove or self.second_heater)
