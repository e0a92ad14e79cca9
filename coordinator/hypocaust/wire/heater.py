"""Messages to and from a controller. Every bound comes from the firmware's own table."""

from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from hypocaust.wire.stamps import Stamp
from hypocaust_firmware.wire.fields import BOARDS_MAX, BOUNDS, CORES_MAX, FORECAST_HOURS, NO_CLASS
from hypocaust_firmware.wire.topics import NAME_MAX

ANY_SLOTS = BOUNDS["slots"][1]


def bound(name: str) -> Any:
    low, high = BOUNDS[name]
    return Field(ge=low, le=high)


Name = Annotated[str, Field(pattern=rf"^[A-Za-z0-9][A-Za-z0-9_-]{{0,{NAME_MAX - 1}}}$")]
Word = Annotated[str, Field(max_length=64)]
Counter = Annotated[int, bound("seq")]
Temperature = Annotated[int, bound("temp_mc")]
Watts = Annotated[int, bound("power_w")]
Period = Annotated[int, bound("lease_ms")]
Boards = Annotated[int, bound("up")]
Speed = Annotated[int, bound("speed_pm")]
PriorityClass = Annotated[int, bound("accepts")]


@dataclass(slots=True)
class Pull:
    """A controller's request for work, with its state. It replaces the one before.

    It asks in watts, or in slots of one core each, or in both.
    """

    boot: Counter
    seq: Counter
    ttl_ms: Period
    kind: Literal["tank", "room"]
    boards: Annotated[int, bound("boards")]
    cores: Annotated[int, Field(default=0, ge=0, le=CORES_MAX)]  # 0: as each board says
    accepts: PriorityClass
    slots: Annotated[int, Field(default=ANY_SLOTS, ge=0, le=ANY_SLOTS)]
    energy_j: Counter
    heat_j_per_s: Annotated[int, Field(default=0, ge=0, le=BOUNDS["heat_j_per_s"][1])]
    capacity_j_per_k: Annotated[int, bound("capacity_j_per_k")]
    temp_mc: Temperature | None
    target_mc: Temperature
    up: Boards
    holding: Boards = 0
    asleep: Boards = 0
    bounded: bool = False
    mflop_per_core: Counter = 0
    core_pm: Annotated[int, bound("core_pm")] = 1000
    upper_mc: Temperature | None = None
    sink_mc: Temperature | None = None
    speed_pm: Speed = 1000
    boards_w: Watts = 0
    resistance_w: Watts = 0
    faults: Annotated[tuple[Word, ...], Field(max_length=16)] = ()
    latched: bool = False  # the first of its faults stands until its button is held
    mode: Word = "heat"
    revision: Counter = 0
    meter: Counter = 0
    resistance_j: Counter = 0
    resistance_metered: bool = False  # else resistance_j is what was commanded
    boards_j: Counter = 0
    standby_j: Counter = 0
    uptime_s: Counter = 0
    control: Word = ""
    version: Word = ""
    dropped: Counter = 0
    free_bytes: Counter | None = None  # of a microcontroller's heap
    forecast_j: Annotated[list[Counter], Field(max_length=FORECAST_HOURS)] = field(
        default_factory=list
    )
    backup_j: Counter = 0
    wanted_w: Watts = 0
    needed_w: Watts = 0  # of wanted_w, what comfort needs now
    cap_w: Watts | None = None  # the share of the site's cap that it keeps to
    usable_l: Annotated[int, bound("usable_l")] | None = None
    drawn_l: Counter | None = None
    hygiene_age_s: Counter | None = None
    pc: bool = False  # it is `hypocaust heat`: no button, and a thermometer in place of probes
    flat_out: bool = False  # it has long given all that it can, and is too small for its room
    work_w: Watts | None = None  # the most that work may draw, at full speed

    @model_validator(mode="after")
    def _states_a_demand(self) -> Self:
        if self.work_w is None and not (self.cores and self.heat_j_per_s):
            raise ValueError("a pull needs work_w, or else cores, slots and heat_j_per_s")
        if self.work_w == 0:
            self.slots = 0
        return self

    @property
    def open_slots(self) -> int:
        """For display. A controller that asks only in watts has none."""
        return min(self.slots, self.boards * self.cores) if self.accepts < NO_CLASS else 0

    @property
    def stamp(self) -> Stamp:
        return self.boot, self.seq, self.meter


@dataclass(slots=True)
class Throttle:
    """A controller's lease to its boards."""

    boot: Counter
    seq: Counter
    lease_ms: Period
    speed_pm: Annotated[list[Speed], Field(max_length=BOARDS_MAX)]
    fill: Boards = 0
    filler: bool = False
    keeps: PriorityClass = 0
    pause_ms: Period = 1_800_000
    off: Boards = 0  # these are to shut down, since their mains will be cut
    sleep_ms: Annotated[int, bound("sleep_ms")] = 0  # so is one left this long without a lease
    fill_pm: Speed | None = None  # the filler's speed, where it is to be slower than its board's

    @property
    def stamp(self) -> Stamp:
        return self.boot, self.seq, 0


@dataclass(slots=True)
class Load:
    """An agent's word to its controller: sent on change, and in answer to each throttle."""

    board: Annotated[int, bound("board")]
    busy: Annotated[int, bound("busy")]
    power_w: Watts
    filling: Annotated[int, bound("filling")] = 0
    held: Annotated[int, bound("held")] = 0
    queued_ms: Counter = 0
    down: Annotated[int, bound("down")] = 0  # 1 once it has handed all back, and is shutting down


@dataclass(slots=True)
class Advice:
    """A site's lease to a controller: boards that work is waiting for, and its share of a cap."""

    lease_ms: Period
    wake: Boards = 0
    cap_w: Watts | None = None


@dataclass(slots=True)
class Tariff:
    """Prices for consecutive intervals, in hundredths of the currency per MWh."""

    start_s: Counter
    step_s: Annotated[int, bound("step_s")]
    prices: Annotated[list[Annotated[int, bound("price")]], Field(max_length=48)]


@dataclass(slots=True)
class WorkOutlook:
    """How much work a tank may expect in the coming hours, as a share of all it could take."""

    lease_ms: Annotated[int, bound("lease_ms")]
    work_pm: Annotated[int, bound("work_pm")]
    unix_s: Annotated[int, bound("unix_s")]  # tells a tank that has no clock when its night is


@dataclass(slots=True)
class Patch:
    """A request to change some settings, once, and only until it expires."""

    id: Word
    expires_s: Counter
    changes: dict[str, Any]


@dataclass(slots=True)
class Answer:
    id: Word
    applied: bool
    reason: Annotated[str, Field(max_length=200)] = ""


@dataclass(slots=True)
class Settings:
    """A controller's whole settings, and its answer to the patch that prompted them."""

    revision: Counter
    settings: dict[str, Any]
    answer: Answer | None = None
