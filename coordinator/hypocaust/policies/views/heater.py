"""A heater as its site sees it: the last pull, less the work that is bound to it."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Literal

from hypocaust.policies.views.headroom import Headroom
from hypocaust.wire.board import Stop
from hypocaust.wire.heater import Pull
from hypocaust.wire.reasons import Reason
from hypocaust.wire.resources import (
    ONE_CORE,
    REFERENCE_PM,
    Allocator,
    Capacity,
    Kind,
    Lack,
    Resources,
)
from hypocaust.wire.site import Offer, Rating
from hypocaust.wire.stamps import Stamp
from hypocaust.wire.work import Attempt, AttemptId, Files
from hypocaust_firmware.wire.fields import CORES_MAX, NO_CLASS

State = Literal["new", "unbound", "waiting", "starting", "running", "ended"]

_REFUSAL_MS = 120_000
FILL_S = 1500  # a tank asks for the watts that would fill it in about this time
_FILL_MARGIN_MK = 3000
_ELEMENT_MS = 6 * 3_600_000
_ASSUMED_CORE_W = 10  # until a board says, where its controller does not


@dataclass(slots=True, eq=False)
class Task:
    """An attempt at a site. Policies may read it, and change nothing."""

    attempt: Attempt
    arrived_ms: int
    heater: "Heater | None" = None
    core: int | None = None  # counted across the heater's boards; one, however many it takes
    state: State = "new"  # core/site/lifecycle.py tells them apart
    turn: tuple[float, ...] = ()  # its place among the heater's waiting tasks
    started_ms: int = 0  # when the start was first sent
    sent_ms: int = 0  # when the start, or the stop, was last sent
    speed_pm: int = 1000  # the policy's limit
    stop: Stop | None = None  # once its board has been asked to stop it
    missing: set[str] | None = None  # datasets that are not here yet
    done_ms: int = 0
    done_at_ms: int = 0
    energy_j: int = 0
    delayed_ms: int = 0
    needs: Resources = ONE_CORE
    width: int = 1  # the busy cores that would give as much heat, in its heater
    paused: bool = False
    moves: int = 0  # of its reservation

    @property
    def heat_ms(self) -> int:
        """Its estimate, as work for one core."""
        return self.attempt.work_ms * self.width

    @property
    def files(self) -> Files:
        """Those that must be at the site before it starts."""
        return self.attempt.program.inputs + self.attempt.checkpoint

    @property
    def board(self) -> int | None:
        """The board that has been told to run it, if one has."""
        if self.heater is None or self.core is None or self.state == "waiting":
            return None
        return self.core // self.heater.stride

    def left_ms(self, now_ms: int) -> int:
        """The work thought to be left. One that has outrun its estimate is given a quarter more."""
        work_ms, done_ms = self.attempt.work_ms, self.done_ms
        if self.state == "running" and self.heater:
            pull = self.heater.pull
            speed_pm = min(pull.speed_pm, self.speed_pm)
            done_ms += (now_ms - self.done_at_ms) * speed_pm * pull.core_pm // 1_000_000
        return max(0, work_ms - done_ms) if 16 * done_ms <= 17 * work_ms else done_ms // 4


@dataclass(slots=True, eq=False)
class Reservation:
    """A board that is kept for a waiting task: see core/site/reservations.py."""

    task: Task
    board: int
    since_ms: int
    wait_ms: int  # the work that should be left of those in its way
    clear_ms: int  # the time that this takes
    then: Headroom  # what will be left beside it
    cooling_ms: int = 0  # until its tank should ask for its watts; meanwhile nothing fills in

    @property
    def due_ms(self) -> int:
        return min(max(self.clear_ms, self.cooling_ms), 2**53)


@dataclass(slots=True, eq=False)
class BoardView:
    """What has been heard from one agent since this site started."""

    reported: Stamp | None = None
    expires_ms: int = 0
    said: object = None  # of what it has and draws
    core_w: int = 0
    full: bool = False
    polled_ms: int = 0
    woken_ms: int = 0  # 0 unless it has been asked to wake
    shunned_until_ms: int = 0
    failures: int = 0
    owing: int = 0  # its endings that the site holds
    acked: dict[AttemptId, int] | None = None


@dataclass(slots=True, eq=False)
class Heater:
    """A heater at a site. Policies may read it, and change nothing."""

    id: str
    pull: Pull
    expires_ms: int
    asked_ms: int
    running: dict[int, Task] = field(default_factory=dict)  # by core; "starting" ones too
    waiting: list[Task] = field(default_factory=list)  # in turn
    waiting_ms: int = 0  # this and queued_ms are work for one core
    running_cores: int = 0
    waiting_cores: int = 0
    picky: int = 0  # tasks that need more than any one core
    reservation: Reservation | None = None
    offer: Offer | None = None
    boards: dict[int, BoardView] = field(default_factory=dict)
    queued_ms: int = 0  # the work left of its tasks at the last pull, and all bound since
    usable: int = 0  # bit n: board n is up or can be woken, and the site knows what it runs
    open: bool = True  # its pull is fresh, and it is not being drained
    rated: bool = False  # its rating has been passed on since it last changed
    refusals: dict[tuple[int, bool], tuple[int, Reason]] | None = None  # by job, until when
    power_w: int = 0  # its part of the site's draw; nothing once it has fallen silent
    wake: int = 0
    advised_ms: int = 0
    allocators: list[Allocator] = field(init=False)  # by board
    stride: int = field(init=False)  # board n's cores are numbered from n times this
    capacities: tuple[tuple[Capacity, int], ...] = field(init=False)  # and the boards with each
    kinds: frozenset[Kind] = field(init=False)
    most_memory_mb: int = field(init=False)
    measured_pm: int = 0  # the mean speed of the boards that have measured theirs
    _stated: Pull | None = None  # as it came, while `pull` is at that speed
    # `survey` works these out.
    order: tuple[int, ...] = ()  # the usable boards, those that are up first
    capacity: int = 0  # how many cores may be busy at once
    work_w: float = 0  # how much its work may draw
    core_w: float = 1
    heat_j_per_s: int = 1  # from a second of reference work
    nearly_full: bool = False  # a tank that will ask for more if it is left to cool
    most_cores: int = 0  # the capacity that it may then have
    element_ms: int = -_ELEMENT_MS  # when its resistance was last on while it was left to cool
    _rating: tuple[tuple[int, int], Rating] | None = None

    def __post_init__(self) -> None:
        self.stride = self.pull.cores or CORES_MAX
        self.allocators = [_shared(Capacity(self.stride))] * self.pull.boards
        self._take_stock()

    def equip(self, number: int, has: Capacity) -> None:
        """Take note of what a board has."""
        old = self.allocators[number]
        self.allocators[number] = _shared(has, old.cores, old.memory_mb, old.gpus)
        self._rating = None
        self._take_stock()
        speeds = [each.has.measured_pm for each in self.allocators if each.has.measured_pm]
        self.measured_pm = sum(speeds) // len(speeds) if speeds else 0
        self.pull, self._stated = self._stated or self.pull, None
        if speeds:
            self.pull = self.at_measured_speed(self.pull)

    def at_measured_speed(self, pull: Pull) -> Pull:
        """The pull with the boards' speed in place of the controller's guess.

        A core's watts stay as they were. Heat is in whole joules, so the speed takes the rounding.
        """
        self._stated = pull
        core_mw = self._heat_j_per_s(pull) * pull.core_pm
        heat = max(1, round(core_mw / self.measured_pm))
        return replace(pull, heat_j_per_s=heat, core_pm=max(1, round(core_mw / heat)))

    def _take_stock(self) -> None:
        counts = Counter(each.has for each in self.allocators)
        self.capacities = tuple(counts.items())
        self.kinds = frozenset(has.kind for has in counts)
        self.most_memory_mb = max(has.memory_mb for has in counts)

    def board(self, number: int) -> BoardView:
        return self.boards.get(number) or self.boards.setdefault(number, BoardView())

    def usable_boards(self) -> list[int]:
        return sorted(self.order)

    def cores(self) -> list[int]:
        """The cores that can be given work."""
        return [core for board in self.usable_boards() for core in self._cores_of(board)]

    def free_cores(self, board: int) -> Iterator[int]:
        return (core for core in self._cores_of(board) if core not in self.running)

    def _cores_of(self, board: int) -> range:
        first = board * self.stride
        return range(first, first + self.allocators[board].has.cores)

    def refuse(self, id: AttemptId, reason: Reason, now_ms: int) -> None:
        """One of its boards could not run this job, so the job should try others for a while."""
        live = {job: why for job, why in (self.refusals or {}).items() if why[0] > now_ms}
        self.refusals = live | {(id.job, id.own): (now_ms + _REFUSAL_MS, reason)}

    def refusal(self, id: AttemptId, now_ms: int) -> Reason | None:
        until_ms, reason = (self.refusals or {}).get((id.job, id.own), (0, None))
        return reason if now_ms < until_ms else None

    def overtaken_by(self, local: Task) -> list[Task]:
        """The fleet's waiting tasks that a local one would go before."""
        klass = local.attempt.priority_class
        return [
            t for t in self.waiting if not t.attempt.local and t.attempt.priority_class <= klass
        ]

    def tasks(self) -> list[Task]:
        return [*self.running.values(), *self.waiting]

    @property
    def accepts(self) -> int:
        return self.pull.accepts if self.open else NO_CLASS

    @property
    def room_ms(self) -> int:
        """Work that it still needs to reach its target. Negative if it has too much."""
        return self.pull.energy_j * 1000 // self.heat_j_per_s - self.queued_ms

    def rating(self) -> Rating:
        """It goes with every ending and reading, and seldom changes."""
        pull = self._stated or self.pull
        figures = pull.heat_j_per_s or self._heat_j_per_s(pull), pull.core_pm
        if self._rating is None or self._rating[0] != figures:
            self._rating = figures, self._rate(pull)
        return self._rating[1]

    def _rate(self, pull: Pull) -> Rating:
        each = tuple(allocator.has for allocator in self.allocators)
        said = [has for has in each if has.gpus is not None]
        cores = pull.cores or (max(has.cores for has in each))
        busy = pull.cores or max((has.cores for has in said), default=1)
        board_w = -(-busy * (self._heat_j_per_s(pull) + 1) * pull.core_pm // 1000)
        board_w += max(((has.gpus or 0) * has.gpu_w for has in said), default=0)
        known = each if len(said) == len(each) else ()
        fastest = max(has.measured_pm for has in each)
        return Rating(
            self.id, pull.boards, cores, board_w, pull.core_pm, known, measured_pm=fastest
        )

    def survey(self, now_ms: int) -> None:
        """Work out which boards are usable, and how much of them the controller asks for."""
        pull = self.pull
        usable, unknown = pull.up | pull.asleep, self.to_ask
        for number, board in self.boards.items():
            if unknown and board.reported:
                unknown &= ~(1 << number)
            if board.woken_ms:
                usable |= 1 << number
            if now_ms < board.shunned_until_ms or (board.full and now_ms < board.expires_ms):
                usable &= ~(1 << number)
        self.usable = usable & ~unknown & ((1 << pull.boards) - 1)
        self.order = _in_order(self.usable, pull.up)
        self.heat_j_per_s = pull.heat_j_per_s or self._heat_j_per_s(pull)
        self.core_w = core_w = self.heat_j_per_s * pull.core_pm / 1000
        cores = 0
        for number in self.order:
            cores += self.allocators[number].has.cores
        self.nearly_full = pull.kind == "tank" and self._is_nearly_full(now_ms)
        self.most_cores = cores
        if pull.work_w is not None:
            self.work_w = pull.work_w
            if (asked := int(pull.work_w / core_w + 1e-6)) < cores:
                cores = asked
        else:  # a controller that asks for every core asks for all the heat there is
            flat_out = pull.slots >= pull.boards * pull.cores
            self.work_w = math.inf if flat_out else pull.slots * core_w
        self.capacity = cores if cores < pull.slots else pull.slots
        if not self.nearly_full:
            self.most_cores = self.capacity

    @property
    def to_ask(self) -> int:
        """The boards that must have reported before they are given work."""
        return self.pull.holding if self.pull.cores else self.pull.holding | self.pull.up

    def headroom(self) -> Headroom:
        """What is left beside the tasks that run."""
        watts = self.work_w - self.running_cores * self.core_w
        if self.picky:
            watts -= sum(each.gpus * each.has.gpu_w for each in self.allocators)
        cores = self.capacity - self.running_cores
        return Headroom(self.allocators.copy(), self.order, cores, watts, self.core_w)

    def headroom_for(self, task: Task) -> int | None:
        """The board on which the task could start now."""
        return self.headroom().board_for(task.needs)

    def lack(self, task: Task) -> Lack | None:
        """Why no board that the task may use could run it, even if it were idle."""
        numbers = self.order if task.core is None else [task.core // self.stride]
        lacks = [self.allocators[number].has.lack(task.needs) for number in numbers]
        return lacks[0] if lacks and all(lacks) else None

    def lasts_ms(self, work_ms: int) -> int:
        """The time that one of its cores takes over that work, at full speed."""
        return work_ms * REFERENCE_PM // max(1, self.pull.core_pm)

    def width(self, task: Task) -> int:
        if not task.needs.gpus:
            return task.needs.cores
        return max(each.has.width(task.needs, self.core_w) for each in self.allocators)

    def _is_nearly_full(self, now_ms: int) -> bool:
        """Only its forecast says that demand follows the room in it. If its resistance comes on
        first, leaving it to cool would only burn electricity, and is not tried again for hours.
        """
        pull = self.pull
        if not pull.forecast_j or pull.cap_w is not None or not self.open:
            return False
        if pull.resistance_w and self.reservation and self.reservation.cooling_ms:
            self.element_ms = now_ms
        room_j: float = pull.energy_j - pull.capacity_j_per_k * _FILL_MARGIN_MK // 1000
        for board in self.allocators if room_j >= 0 else ():
            has = board.has
            room_j -= FILL_S * (has.cores * self.core_w + (has.gpus or 0) * has.gpu_w)
        return room_j < 0 and now_ms - self.element_ms >= _ELEMENT_MS

    def _heat_j_per_s(self, pull: Pull) -> int:
        if pull.heat_j_per_s:
            return pull.heat_j_per_s
        core_w = max((board.core_w for board in self.boards.values()), default=0)
        return max(1, (core_w or _ASSUMED_CORE_W) * 1000 // pull.core_pm)


# Most boards are like many others, and an allocator is never changed, so like ones are one object.
_shared = lru_cache(maxsize=1024)(Allocator)


@lru_cache(maxsize=4096)
def _in_order(usable: int, up: int) -> tuple[int, ...]:
    numbers = (number for number in range(usable.bit_length()) if usable >> number & 1)
    return tuple(sorted(numbers, key=lambda number: not up >> number & 1))
