"""Messages between the fleet and a site."""

from dataclasses import dataclass, field
from typing import Annotated

from pydantic import Field

from hypocaust.wire.board import Stop
from hypocaust.wire.heater import Counter, Name, PriorityClass
from hypocaust.wire.stamps import Stamp
from hypocaust.wire.work import (
    Attempt,
    AttemptId,
    AttemptStatus,
    Digest,
    Ending,
    File,
    Saved,
    Totals,
)
from hypocaust_firmware.wire.fields import NO_CLASS

OFFERS_MAX = 64
ENDINGS_PER_REPORT = 256
PerClass = tuple[Counter, Counter, Counter, Counter]


@dataclass(slots=True)
class Offer:
    """An open pull, less the work that the site has already bound to that heater."""

    heater: Name
    accepts: Annotated[PriorityClass, Field(lt=NO_CLASS)]
    slots: PerClass  # instances of each class it would take, pre-emption included
    free: Counter  # of those, the ones that pre-empt nothing
    room_ms: Counter  # work that reaches its target
    bounded: bool  # it takes no more than room_ms
    temp_mc: int  # hypothetical: once all its work is done
    target_mc: int
    mk_per_work_h: Counter  # the rise that an hour of work adds
    core_w: Counter
    asked_ms: Counter  # since when it has been asking
    memory_mb: Counter | None = None  # the most that one more instance may use
    backup_ms: Counter = 0  # work that would displace resistance heat
    forecast_ms: Counter = 0  # work it expects to take over its forecast
    queued_ms: Counter = 0  # work bound to it and not yet done

    def after(self, work_ms: int) -> "Offer":
        """What would be left once it had taken one more instance."""
        a, b, c, d = self.slots
        return Offer(
            self.heater,
            self.accepts,
            (a and a - 1, b and b - 1, c and c - 1, d and d - 1),
            self.free and self.free - 1,
            max(0, self.room_ms - work_ms),
            self.bounded,
            self.temp_mc + self.mk_per_work_h * work_ms // 3_600_000,
            self.target_mc,
            self.mk_per_work_h,
            self.core_w,
            self.asked_ms,
            self.memory_mb,
            max(0, self.backup_ms - work_ms),
            max(0, self.forecast_ms - work_ms),
            self.queued_ms + work_ms,
        )


@dataclass(slots=True)
class Reading:
    """The counters of a controller (board is None) or of an agent."""

    heater: Name
    board: Counter | None
    totals: Totals


@dataclass(slots=True, frozen=True)
class Rating:
    """What each of a heater's boards is built for, and the most that any of them can hold."""

    heater: Name
    boards: Counter
    cores: Counter
    board_w: Counter  # with every core busy
    core_pm: Counter
    memory_mb: Counter | None = None  # None until every board has said
    network_mb: Counter | None = None  # the same, of the boards that allow the network; 0 if none
    site: str = ""  # filled in by the fleet


@dataclass(slots=True)
class SiteReport:
    boot: Counter
    seq: Counter
    epoch: Counter  # of the last grant heard
    seen: Counter  # the sequence number of that grant
    slots: PerClass
    offers: Annotated[list[Offer], Field(max_length=2 * OFFERS_MAX + 1)]
    disk_bytes: Counter = 0
    free_bytes: Counter = 0  # not holding any dataset
    datasets: list[Digest] | None = None  # None: as before
    moved_bytes: Counter = 0  # fetched since this boot
    pressure: Counter = 0  # cores that local jobs are expected to need
    power_w: Counter = 0
    draining: bool = False
    started: list[AttemptStatus] = field(default_factory=list)
    endings: Annotated[list[Ending], Field(max_length=ENDINGS_PER_REPORT)] = field(
        default_factory=list
    )
    held: list[AttemptStatus] | None = None  # in periodic reports: all that the site answers for
    readings: list[Reading] = field(default_factory=list)
    saved: list[Saved] = field(default_factory=list)
    ratings: list[Rating] = field(default_factory=list)  # when new, and with endings and readings

    @property
    def stamp(self) -> Stamp:
        return self.boot, self.seq, 0


@dataclass(slots=True)
class Drain:
    """Take no new work, and stop what still runs after within_ms. None is the whole site."""

    heater: Name | None
    within_ms: Counter


@dataclass(slots=True)
class Grant:
    epoch: Counter
    seq: Counter
    attempts: list[Attempt] = field(default_factory=list)
    stops: list[Stop] = field(default_factory=list)
    stored: list[AttemptId] = field(default_factory=list)
    copies: list[File] = field(default_factory=list)
    drains: list[Drain] | None = None  # all that are in force; None: as before
