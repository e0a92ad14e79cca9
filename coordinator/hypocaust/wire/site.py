"""Messages between the fleet and a site."""

import math
from bisect import bisect_left
from dataclasses import dataclass, field
from typing import Annotated

from pydantic import Field

from hypocaust.wire.board import Stop
from hypocaust.wire.heater import ANY_SLOTS, Counter, Name, PriorityClass
from hypocaust.wire.resources import ONE_CORE, Allocator, Capacity, MeasuredSpeed, Resources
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
from hypocaust_firmware.wire.fields import BOARDS_MAX, FORECAST_HOURS, HIGH, NO_CLASS

LENGTHS_MS = (300_000, 1_800_000, 10_800_000)  # these part brief, short, long and lasting work
OFFERS_MAX = 64
KINDS_MAX = 64
ENDINGS_PER_REPORT = 256
PerClass = tuple[Counter, Counter, Counter, Counter]
Lasting = tuple[Counter, Counter, Counter]


def length_of(work_ms: int) -> int:
    """Its place in a Lasting, or -1 if it is brief."""
    return bisect_left(LENGTHS_MS, work_ms) - 1


def less_lasting(lasting: Lasting, cores: int, work_ms: int) -> Lasting:
    """Work that is not brief takes the place of its like and of longer work, never of shorter."""
    if work_ms <= LENGTHS_MS[0]:
        return lasting
    short, long, longer = lasting
    return (
        max(0, short - cores * (work_ms <= LENGTHS_MS[1])),
        max(0, long - cores * (work_ms <= LENGTHS_MS[2])),
        max(0, longer - cores),
    )


@dataclass(slots=True)
class Offer:
    """An open pull, less the work that the site has already bound to that heater."""

    heater: Name
    accepts: Annotated[PriorityClass, Field(lt=NO_CLASS)]
    slots: PerClass  # cores that it would give each class, pre-emption included
    free: Counter  # of those, the ones that pre-empt nothing
    room_ms: Counter  # work that reaches its target, on one core
    bounded: bool  # it takes no more than room_ms
    temp_mc: int  # hypothetical: once all its work is done
    target_mc: int
    mk_per_work_h: Counter  # the rise that an hour of work adds
    core_w: Counter
    asked_ms: Counter  # since when it has been asking
    boards: Annotated[tuple[Allocator, ...], Field(max_length=BOARDS_MAX)] = ()  # (): not said
    backup_ms: Counter = 0  # work that would displace resistance heat
    forecast_ms: Counter = 0  # work it expects to take over its forecast
    queued_ms: Counter = 0  # work bound to it and not yet done
    most_cores: Counter = ANY_SLOTS  # that it would come to keep busy for one instance
    most_w: Counter | None = None  # the same in watts; None is all that its boards can draw
    free_w: Counter | None = None  # of those, what is left
    reserved: PriorityClass | None = None  # the class of an instance that a board is kept for
    gap_ms: Counter | None = None  # up to that class, it takes only instances this short
    stores: bool = False  # a tank: once it is full, work may be paused for hours
    lasting: Lasting | None = None  # for each of LENGTHS_MS, the cores left for longer work

    @property
    def memory_mb(self) -> int | None:
        """The most that one more instance may use now. None if a board has not said."""
        if not (self.boards and all(board.has.memory_mb for board in self.boards)):
            return None
        return max(0, *(board.has.memory_mb - board.memory_mb for board in self.boards))

    def longest_ms(self, klass: int) -> float:
        """The longest one-core instance of this class that it would take."""
        longest_ms = self.room_ms if self.bounded else math.inf
        if self.lasting and not self.lasting[-1] and klass < HIGH:
            short, long, _ = self.lasting
            longest_ms = max(self.room_ms, LENGTHS_MS[2 if long else 1 if short else 0])
        if self.gap_ms is None or self.reserved is None or klass > self.reserved:
            return longest_ms
        return min(longest_ms, self.gap_ms)

    def takes(self, needs: Resources, klass: int, work_ms: int) -> bool:
        """Whether it would take such an instance as things stand."""
        if self.slots[klass] < needs.cores:
            return False
        if (self.bounded or self.gap_ms is not None) and work_ms > self.longest_ms(klass):
            return False
        outlasts = self.lasting and klass < HIGH and work_ms > max(self.room_ms, LENGTHS_MS[0])
        if outlasts and self.lasting and not self.lasting[length_of(work_ms)]:
            return False
        return needs is ONE_CORE or not self.boards or self._board(needs, work_ms) is not None

    def could_hold(self, needs: Resources, klass: int, work_ms: int) -> bool:
        """Whether it would make room for one, by pre-empting or by keeping a board for it."""
        if not self.slots[klass] or (self.reserved is not None and klass <= self.reserved):
            return False
        return any(self.suits(board.has, needs, work_ms) for board in self.boards)

    def suits(self, has: Capacity, needs: Resources, work_ms: int) -> bool:
        """Whether that board has all that such an instance needs, and its heat is wanted."""
        return (
            needs.cores <= self.most_cores
            and not has.lack(needs)
            and (self.most_w is None or has.watts(needs, self.core_w) <= self.most_w)
            and (not self.bounded or work_ms * has.width(needs, self.core_w) <= self.room_ms)
        )

    def width(self, needs: Resources) -> int:
        """The number of busy cores that would give as much heat as such an instance."""
        if not needs.gpus:
            return needs.cores
        return max((b.has.width(needs, self.core_w) for b in self.boards), default=needs.cores)

    def after(self, needs: Resources, klass: int, work_ms: int) -> "Offer":
        """What would be left once it had taken one more instance."""
        boards, reserved, gap_ms, free_w = self.boards, self.reserved, self.gap_ms, self.free_w
        cores = width = needs.cores
        if needs is not ONE_CORE and boards:  # for one that is, the slots say enough
            width = self.width(needs)
            if (at := self._board(needs, work_ms)) is None:
                reserved, gap_ms = klass, 0  # how much may fill in is for its site to say
            else:
                boards = (*boards[:at], boards[at].plus(needs), *boards[at + 1 :])
        a, b, c, d = self.slots
        heat_ms, free = work_ms * width, self.free - cores
        queued_ms = self.queued_ms + heat_ms
        return Offer(
            self.heater,
            self.accepts,
            (
                a - cores if a > cores else 0,
                b - cores if b > cores else 0,
                c - cores if c > cores else 0,
                d - cores if d > cores else 0,
            ),
            free if free > 0 else 0,
            self.room_ms - heat_ms if self.room_ms > heat_ms else 0,
            self.bounded,
            self.temp_mc + self.mk_per_work_h * heat_ms // 3_600_000,
            self.target_mc,
            self.mk_per_work_h,
            self.core_w,
            self.asked_ms,
            boards,
            self.backup_ms - heat_ms if self.backup_ms > heat_ms else 0,
            self.forecast_ms - heat_ms if self.forecast_ms > heat_ms else 0,
            queued_ms if queued_ms < 2**53 else 2**53,
            self.most_cores,
            self.most_w,
            free_w and max(0, free_w - width * self.core_w),
            reserved,
            gap_ms,
            self.stores,
            self.lasting and less_lasting(self.lasting, width, work_ms),
        )

    def _board(self, needs: Resources, work_ms: int) -> int | None:
        for at, board in enumerate(self.boards):
            has, free_w = board.has, math.inf if self.free_w is None else self.free_w
            fits = not board.lack(needs) and has.watts(needs, self.core_w) <= free_w
            if fits and self.suits(has, needs, work_ms):
                return at
        return None


@dataclass(slots=True)
class Reading:
    """The counters of a controller (board is None) or of an agent."""

    heater: Name
    board: Counter | None
    totals: Totals


@dataclass(slots=True, frozen=True)
class Rating:
    """What each of a heater's boards is built for, and what each of them has."""

    heater: Name
    boards: Counter
    cores: Counter
    board_w: Counter  # with every core and GPU busy
    core_pm: Counter
    capacities: Annotated[tuple[Capacity, ...], Field(max_length=BOARDS_MAX)] = ()  # once all said
    site: str = ""  # filled in by the fleet
    measured_pm: MeasuredSpeed = 0  # its fastest board's; in an enrolment, the most to be believed


@dataclass(slots=True)
class Outlook:
    """The work that a site's heaters with one kind of board expect to take, hour by hour."""

    board: Capacity  # the largest of them
    work_ms: Annotated[list[Counter], Field(max_length=FORECAST_HOURS)]  # on one core


@dataclass(slots=True)
class SiteReport:
    boot: Counter
    seq: Counter
    epoch: Counter  # of the last grant heard
    seen: Counter  # the sequence number of that grant
    slots: PerClass
    offers: Annotated[list[Offer], Field(max_length=2 * OFFERS_MAX + KINDS_MAX + 1)]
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
    outlook: Annotated[list[Outlook], Field(max_length=KINDS_MAX)] | None = None  # None: as before
    unled: Counter = 0  # heaters whose boards are heard, and whose controller is not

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
    ratings: list[Rating] = field(default_factory=list)  # of boards that the site has yet to hear
