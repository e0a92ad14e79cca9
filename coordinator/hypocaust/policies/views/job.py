"""A job as the fleet holds it: a cursor into its array, and the instances that are open."""

from collections import Counter, deque
from dataclasses import dataclass, field

from hypocaust.wire.indices import Indices
from hypocaust.wire.records import Instance, JobAdded, Progress, State
from hypocaust.wire.resources import Resources
from hypocaust.wire.work import DEFAULT_WORK_MS, FILE_CHARACTERS, AttemptId
from hypocaust_firmware.wire.fields import class_of

_SIZE_BITS = 5


@dataclass(slots=True)
class Returns:
    """How often one site has handed a job back, and until when it is therefore passed over."""

    times: int
    until_ms: int
    reason: str


@dataclass(slots=True, eq=False)
class Job:
    """Orders and policies may read these fields, and change none."""

    added: JobAdded
    progress: Progress
    id: int = field(init=False)
    account: str = field(init=False)
    submitted_ms: int = field(init=False)
    priority: int = field(init=False)
    priority_class: int = field(init=False)
    indices: range | Indices = field(init=False)
    size: int = field(init=False)  # instances
    lacks_inputs: bool = field(init=False)  # other jobs' results have yet to be gathered for it
    memory_mb: int = field(init=False)  # as stated; 0 if it is not
    resources: Resources = field(init=False)  # of one instance
    datasets: frozenset[str] = field(init=False)
    dataset_bytes: int = field(init=False)
    work_ms: int = field(init=False)  # the current estimate for one instance
    fit_ms: int = field(init=False)  # that, rounded up by at most 1/16 so that like jobs group
    bulk_kb: int = field(init=False)  # of one attempt's message, roughly
    out: int = 0  # instances at sites
    paused: int = 0  # of those
    open: dict[int, Instance] = field(default_factory=dict)
    requeued: deque[Instance] | None = None
    needs: set[int] | None = None  # jobs that must complete first
    returns: dict[str, Returns] | None = None  # by site
    lost: dict[int, set[tuple[int, str]]] | None = None  # by index: attempts that may yet answer
    disks_filled: Counter[int] | None = None  # by index
    closed_as: State = "cancelled"  # what becomes of instances that come back once it is closed
    ticket: int = 0  # its place in the queue; 0 when it is not there

    def __post_init__(self) -> None:
        self.read_spec()

    def read_spec(self) -> None:
        added, spec = self.added, self.added.spec
        self.id, self.account, self.submitted_ms = added.job, added.account, added.at_ms
        self.priority, self.priority_class = spec.priority, class_of(spec.priority)
        self.indices = spec.array.indices
        self.size = len(self.indices)
        self.lacks_inputs = bool(spec.input_from) and spec.gathered is None
        self.memory_mb = spec.program.memory_mb or 0
        self.resources = spec.program.needs()
        sizes = {file.digest: file.size_bytes for file in spec.program.inputs}
        self.datasets = frozenset(sizes) if sizes else _NO_DATASETS
        self.dataset_bytes = sum(sizes.values())
        words = sum(map(len, spec.program.command)) + FILE_CHARACTERS * len(spec.program.inputs)
        words += sum(len(name) + len(value) for name, value in spec.program.env)
        self.bulk_kb = 1 + words // 1024
        self.estimate()

    def estimate(self) -> None:
        """Finished instances know better than the customer's guess."""
        progress = self.progress
        if progress.completed:
            self.work_ms = max(1, progress.measured_ms // progress.completed)
        else:
            self.work_ms = self.added.spec.work_ms or DEFAULT_WORK_MS
        shift = max(0, self.work_ms.bit_length() - _SIZE_BITS)
        self.fit_ms = -(-self.work_ms >> shift) << shift

    @property
    def waiting(self) -> int:
        """Instances that are in the queue."""
        fresh = 0 if self.progress.closed else self.size - self.progress.cursor
        return fresh + (len(self.requeued) if self.requeued else 0)

    @property
    def capped(self) -> bool:
        cap = self.added.spec.array.cap
        return cap is not None and self.out >= cap

    @property
    def ready(self) -> bool:
        return self.waiting > 0 and not (self.needs or self.lacks_inputs or self.capped)

    def next_instance(self) -> Instance:
        if self.requeued:
            return self.requeued.popleft()
        instance = Instance(self.id, self.indices[self.progress.cursor])
        self.progress.cursor += 1
        self.open[instance.index] = instance
        return instance

    def lose(self, instance: Instance, site: str) -> None:
        self.lost = self.lost or {}
        self.lost.setdefault(instance.index, set()).add((instance.number, site))

    def was_lost(self, id: AttemptId, site: str) -> bool:
        """Only the site that was given an attempt may bring it back."""
        return self.lost is not None and (id.number, site) in self.lost.get(id.instance, ())

    def requeue(self, instance: Instance) -> None:
        if self.requeued is None:
            self.requeued = deque()
        self.requeued.append(instance)

    def unqueue(self, instance: Instance) -> None:
        assert self.requeued is not None
        self.requeued.remove(instance)


_NO_DATASETS: frozenset[str] = frozenset()
