"""A heater as its site sees it: the last pull, less the work that is bound to it."""

from dataclasses import dataclass, field
from typing import Literal

from hypocaust.wire.board import Stop
from hypocaust.wire.heater import Pull
from hypocaust.wire.reasons import Reason
from hypocaust.wire.site import Offer, Rating
from hypocaust.wire.stamps import Stamp
from hypocaust.wire.work import Attempt, AttemptId, Files
from hypocaust_firmware.wire.fields import NO_CLASS

State = Literal["new", "unbound", "waiting", "starting", "running", "ended"]

_REFUSAL_MS = 120_000


@dataclass(slots=True, eq=False)
class Task:
    """An attempt at a site. Policies may read it, and change nothing."""

    attempt: Attempt
    arrived_ms: int
    heater: "Heater | None" = None
    core: int | None = None  # counted across the heater's boards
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

    @property
    def files(self) -> Files:
        """Those that must be at the site before it starts."""
        return self.attempt.program.inputs + self.attempt.checkpoint

    @property
    def board(self) -> int | None:
        """The board that has been told to run it, if one has."""
        if self.heater is None or self.core is None or self.state == "waiting":
            return None
        return self.core // self.heater.pull.cores

    def left_ms(self, now_ms: int) -> int:
        """The work thought to be left. One that has outrun its estimate is given a quarter more."""
        work_ms, done_ms = self.attempt.work_ms, self.done_ms
        if self.state == "running" and self.heater:
            pull = self.heater.pull
            speed_pm = min(pull.speed_pm, self.speed_pm)
            done_ms += (now_ms - self.done_at_ms) * speed_pm * pull.core_pm // 1_000_000
        return max(0, work_ms - done_ms) if 16 * done_ms <= 17 * work_ms else done_ms // 4


@dataclass(slots=True, eq=False)
class BoardView:
    """What has been heard from one agent since this site started."""

    reported: Stamp | None = None
    expires_ms: int = 0
    memory_mb: int = 0
    network: bool = True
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
    waiting_ms: int = 0
    offer: Offer | None = None
    boards: dict[int, BoardView] = field(default_factory=dict)
    queued_ms: int = 0  # the work left of its tasks at the last pull, and all bound since
    usable: int = 0  # bit n: board n is up or can be woken, and the site knows what it runs
    open: bool = True  # its pull is fresh, and it is not being drained
    rated: bool = False  # its rating has been passed on since it last changed
    counts_memory: bool = False  # one of its boards has said how much it has
    refusals: dict[tuple[int, bool], tuple[int, Reason]] | None = None  # by job, until when
    power_w: int = 0  # its part of the site's draw; nothing once it has fallen silent
    wake: int = 0
    advised_ms: int = 0

    def board(self, number: int) -> BoardView:
        return self.boards.get(number) or self.boards.setdefault(number, BoardView())

    def usable_boards(self) -> list[int]:
        return [number for number in range(self.pull.boards) if self.usable >> number & 1]

    def cores(self) -> list[int]:
        """The cores that can be given work."""
        each = self.pull.cores
        return [board * each + core for board in self.usable_boards() for core in range(each)]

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
    def capacity(self) -> int:
        """How many tasks may run at once."""
        return min(self.pull.slots, self.usable.bit_count() * self.pull.cores)

    @property
    def room_ms(self) -> int:
        """Work that it still needs to reach its target. Negative if it has too much."""
        return self.pull.energy_j * 1000 // self.pull.heat_j_per_s - self.queued_ms

    def rating(self) -> Rating:
        pull = self.pull
        board_w = -(-pull.cores * (pull.heat_j_per_s + 1) * pull.core_pm // 1000)
        boards = [board for board in self.boards.values() if board.memory_mb]
        memory_mb = network_mb = None
        if len(boards) >= pull.boards:
            memory_mb = max(board.memory_mb for board in boards)
            network_mb = max(board.memory_mb * board.network for board in boards)
        built = pull.boards, pull.cores, board_w, pull.core_pm
        return Rating(self.id, *built, memory_mb, network_mb)

    def survey(self, now_ms: int) -> None:
        """Work out which boards are usable."""
        pull = self.pull
        usable, unknown = pull.up | pull.asleep, pull.holding
        for number, board in self.boards.items():
            bit = 1 << number
            if board.reported:
                unknown &= ~bit
            if board.woken_ms:
                usable |= bit
            if now_ms < board.shunned_until_ms or (board.full and now_ms < board.expires_ms):
                usable &= ~bit
        self.usable = usable & ~unknown & ((1 << pull.boards) - 1)

    def free_memory_mb(self, number: int) -> int | None:
        board = self.boards.get(number)
        if board is None or not board.memory_mb:
            return None
        used_mb = sum(
            task.attempt.program.memory_mb or 0
            for core, task in self.running.items()
            if core // self.pull.cores == number
        )
        return max(0, board.memory_mb - used_mb)

    def could_hold(self, task: Task) -> bool:
        """Whether a board that the task may use would have the memory for it, if it were idle."""
        memory_mb = task.attempt.program.memory_mb
        if not memory_mb:
            return True
        numbers = self.usable_boards() if task.core is None else [task.core // self.pull.cores]
        boards = (self.boards.get(number) for number in numbers)
        return any(not (board and 0 < board.memory_mb < memory_mb) for board in boards)

    def make_offer(self, backlog: int) -> Offer | None:
        pull, queued_ms = self.pull, self.queued_ms
        if not self.open or pull.accepts == NO_CLASS or pull.temp_mc is None:
            return None
        capacity = self.capacity
        free = capacity * (1 + backlog) - len(self.running) - len(self.waiting)
        takes = [free] * NO_CLASS
        if capacity and not pull.bounded:  # a heater that counts its joules pre-empts nothing
            for task in self.running.values():
                for klass in range(task.attempt.priority_class + 1, NO_CLASS):
                    takes[klass] += 1
        if takes[-1] <= 0:
            return None
        a, b, c, d = (n if n > 0 and k >= pull.accepts else 0 for k, n in enumerate(takes))
        heat = pull.heat_j_per_s
        return Offer(
            self.id,
            pull.accepts,
            (a, b, c, d),
            free if free > 0 else 0,
            _counter(pull.energy_j * 1000 // heat - queued_ms),
            pull.bounded,
            pull.temp_mc + queued_ms * heat // pull.capacity_j_per_k,
            pull.target_mc,
            heat * 3_600_000 // pull.capacity_j_per_k,
            heat * pull.core_pm // 1000,
            self.asked_ms,
            self._most_memory_mb() if self.counts_memory else None,
            _counter(pull.backup_j * 1000 // heat - queued_ms),
            _counter(sum(pull.forecast_j) * 1000 // heat - queued_ms),
            _counter(queued_ms),
        )

    def _most_memory_mb(self) -> int | None:
        each = [self.free_memory_mb(number) for number in self.usable_boards()]
        return None if None in each else max((mb or 0 for mb in each), default=0)


def _counter(value: int) -> int:
    """Within the wire's bounds, whatever one device has claimed."""
    return 0 if value < 0 else value if value < 2**53 else 2**53
