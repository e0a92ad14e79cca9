"""A scenario's heaters: `[[tanks]]`, `[[rooms]]` and `[varied]`.

What is left out of a controller's configuration or settings is left to the firmware.
"""

from typing import Annotated, Any, Literal

from pydantic import Field, model_validator

from hypocaust.wire.heater import Name
from hypocaust.wire.resources import Gpus
from hypocaust_hil.plant.sections import Amount, Celsius, Hour, Section
from hypocaust_hil.plant.traits import RoomTraits, TankTraits

HEATERS_MAX = 100_000
_VARIED_MAX = 1000  # of each kind

Seconds = Annotated[float, Field(ge=0, le=600)]


class Heaters(Section):
    count: Annotated[int, Field(ge=1, le=HEATERS_MAX)] = 1
    name: Name | None = None
    site: Name | None = None
    memory_mb: Annotated[int, Field(ge=0)] = 0  # on each board; 0 is no limit
    gpus: Gpus = 0  # on each board; together they draw the config's gpu_w
    config: dict[str, int] = {}  # the hardware, as the installer describes it to the controller
    believes: dict[str, int] = {}  # where the controller was told something else
    settings: dict[str, Any] = {}
    power_exponent: Annotated[int, Field(ge=1, le=3)] | None = None  # the controller is not told
    boards_measure: bool = True  # or else agents report by the figures that the controller believes
    boot_s: Seconds | None = None  # by default, timing.boot_s
    shutdown_s: Seconds = 0

    @model_validator(mode="after")
    def _names_one(self) -> "Heaters":
        if self.name and self.count > 1:
            raise ValueError("a name is for one heater; leave out name or count")
        return self


class TankGroup(Heaters, TankTraits):
    volume_l: Annotated[int, Field(ge=10, le=5000)] | None = None
    ceiling_c: Annotated[float, Field(ge=40, le=75)] | None = None
    demand: Literal["none", "households", "S", "M", "L"] = "households"
    kwh_a_day: Annotated[float, Field(gt=0, le=500)] | None = None
    stagger_h: Hour = 0
    demand_from_h: Amount = 0
    resistance_meter: bool = False


class RoomGroup(Heaters, RoomTraits):
    pc: bool = False  # heated as `hypocaust heat` does it, by its thermometer alone
    day_c: Celsius | None = None
    night_c: Celsius | None = None  # outside the hours in which it is occupied

    @model_validator(mode="after")
    def _can_be_a_pc(self) -> "RoomGroup":
        if self.pc and not self.thermometer:
            raise ValueError("a PC has no probes; give it a thermometer")
        if self.pc and (fixed := sorted({"boards", "resistance_w"} & self.config.keys())):
            raise ValueError(f"a PC is one board with no resistance; leave out {fixed[0]}")
        return self


class Varied(Section):
    """Homes drawn from the seed, named tank-1, room-1 and so on."""

    tanks: Annotated[int, Field(ge=0, le=_VARIED_MAX)] = 0
    rooms: Annotated[int, Field(ge=0, le=_VARIED_MAX)] = 0
    only: list[Name] = []  # run just these of them
    each_tank: dict[str, Any] = {}  # keys of [[tanks]] that replace what was drawn
    each_room: dict[str, Any] = {}

    @property
    def names(self) -> list[str]:
        counts = {"tank": self.tanks, "room": self.rooms}
        names = [f"{kind}-{k + 1}" for kind, count in counts.items() for k in range(count)]
        return [name for name in names if not self.only or name in self.only]

    @model_validator(mode="after")
    def _has_homes(self) -> "Varied":
        if unknown := sorted(set(self.only) - set(self.names)):
            raise ValueError(f"{unknown[0]} is not among {self.tanks} tanks and {self.rooms} rooms")
        if not self.names:
            raise ValueError("give a number of tanks or of rooms")
        return self
