"""Turns the fleet's records into entries of joules. No I/O: the store and the simulator share it.

Attempts are booked from their endings, and everything else from devices' lifetime counters. An
entry bears the time at which the coordinator heard of it, so a day that is over never changes.
"""

from collections import OrderedDict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, TypeVar, get_args

from hypocaust.fleet.records import AttemptEnded, JobAdded, Metered, Progress, Record
from hypocaust.wire.work import AttemptId, Source, Totals

Kind = Literal["jobs", "wasted", "filler", "idle", "resistance"]
KINDS: tuple[Kind, ...] = get_args(Kind)
REFUNDED: tuple[Kind, ...] = ("jobs", "wasted", "filler", "idle")

_BELIEVED_J = 10**12  # 3 kW for ten years; millions of these still sum within 64 bits
METERS_KEPT = 4
_REMEMBERED, _REMEMBERED_MS = 50_000, 86_400_000  # ended jobs and attempts, against repeats
_COUNTERS: dict[str, Kind] = {
    "lost_j": "wasted",
    "filler_j": "filler",
    "idle_j": "idle",
    "resistance_j": "resistance",
}

Device = tuple[str, int | None]  # a heater, and one of its boards or None for its controller
Marks = dict[Device, list[Totals]]  # the highest readings of each device's last few meters
Dated = TypeVar("Dated", "_EndedJob", AttemptEnded)
K = TypeVar("K")


@dataclass(frozen=True, slots=True)
class Entry:
    at_ms: int
    site: str
    heater: str
    kind: Kind
    source: Source
    joules: int  # negative when it takes back an earlier entry
    job: int | None = None
    account: str | None = None  # filled in by Ledger; the store looks it up by the job


class _EndedJob(NamedTuple):
    at_ms: int
    account: str


def believed(joules: int) -> int:
    """More than a heater can draw is a fault in the device, and nobody pays or is paid for it."""
    return joules if joules <= _BELIEVED_J else 0


def attempt_entries(
    attempts: Iterable[AttemptEnded], replaced: Iterable[AttemptEnded] = ()
) -> Iterator[Entry]:
    """`replaced` holds the earlier verdicts on those of the attempts that were judged twice."""
    earlier = {record.id: record for record in replaced}
    for record in attempts:
        for verdict, sign in ((earlier.get(record.id), -1), (record, 1)):
            if verdict and (joules := believed((ending := verdict.ending).energy_j)):
                kind: Kind = "jobs" if verdict.charged else "wasted"
                where = record.at_ms, verdict.site, ending.heater
                yield Entry(*where, kind, ending.source, sign * joules, ending.id.job)


def meter_entries(metered: Metered, marks: Marks, from_zero: bool = True) -> list[Entry]:
    """Book what each counter has gained over its mark, and raise the mark.

    So a reading that is repeated, late, or set back by a power cut adds nothing. Without
    `from_zero`, a device's first reading only sets its mark.
    """
    entries = []
    for reading in metered.readings:
        totals, device = reading.totals, (reading.heater, reading.board)
        if not from_zero and device not in marks:
            marks[device] = [replace(totals)]
        meters = marks.setdefault(device, [])
        mark = next((each for each in meters if each.meter == totals.meter), None)
        if mark is None:
            meters.append(mark := Totals(totals.meter))
            del meters[:-METERS_KEPT]
        for counter, kind in _COUNTERS.items():
            if (gained_j := getattr(totals, counter) - getattr(mark, counter)) > 0:
                setattr(mark, counter, getattr(totals, counter))
                # A controller can meter its resistance, but never the boards that it has off.
                source = "model" if reading.board is None and kind == "idle" else totals.source
                where = metered.at_ms, metered.site, reading.heater
                if believed(gained_j):
                    entries.append(Entry(*where, kind, source, gained_j))
    return entries


class Ledger:
    """For those who follow the records without the store, which otherwise weeds out repeats.

    `resumed` says that devices ran before it began, and that their past is not to be booked.
    """

    def __init__(self, resumed: bool = False) -> None:
        self._from_zero = not resumed
        self._marks: Marks = {}
        self._open: dict[tuple[str, int], str] = {}  # each job's account
        self._ended: OrderedDict[tuple[str, int], _EndedJob] = OrderedDict()
        self._verdicts: OrderedDict[tuple[str, AttemptId], AttemptEnded] = OrderedDict()

    def know(self, job: int, account: str) -> None:
        """Learn of a job that was submitted before this ledger began."""
        if ("", job) not in self._ended:
            self._open["", job] = account

    def book(self, records: Iterable[Record], queue: str = "") -> list[Entry]:
        """`queue` names the site, if the records are from its own queue of local jobs."""
        entries: list[Entry] = []
        for record in records:
            if type(record) is AttemptEnded:
                entries += self._judged(queue, record)
            elif type(record) is Metered:
                entries += meter_entries(record, self._marks, self._from_zero)
            elif type(record) is JobAdded:
                self._open[queue, record.job] = record.account
            elif type(record) is Progress and record.ended_ms and (queue, record.job) in self._open:
                job = queue, record.job
                _remember(self._ended, job, _EndedJob(record.ended_ms, self._open.pop(job)))
        return entries

    def _judged(self, queue: str, record: AttemptEnded) -> list[Entry]:
        ending, job = record.ending, (queue, record.id.job)
        earlier = self._verdicts.get((queue, record.id))
        if ending.outcome == "lost" or (earlier and (earlier.charged or not record.charged)):
            return []
        if ending.stdout or ending.stderr or ending.files:
            record = replace(record, ending=replace(ending, stdout="", stderr="", files=()))
        _remember(self._verdicts, (queue, record.id), record)
        account = self._ended[job].account if job in self._ended else self._open.get(job)
        entries = attempt_entries([record], [earlier] if earlier else ())
        return [replace(entry, account=account) for entry in entries]


def _remember(memory: OrderedDict[K, Dated], key: K, value: Dated) -> None:
    memory[key] = value
    memory.move_to_end(key)
    since_ms = value.at_ms - _REMEMBERED_MS
    while len(memory) > _REMEMBERED or next(iter(memory.values())).at_ms < since_ms:
        memory.popitem(last=False)
