"""Turns the fleet's records into entries of joules. No I/O: the store and the simulator share it.

Attempts are booked from their endings, and everything else from devices' lifetime counters. An
entry bears the time at which the coordinator heard of it, so a day that is over never changes.
"""

from collections import OrderedDict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, TypeVar, get_args

from hypocaust.wire.energy import BELIEVED_MAX_J, believed
from hypocaust.wire.records import AttemptEnded, JobAdded, Metered, Progress, Record, Refunded
from hypocaust.wire.site import Reading
from hypocaust.wire.work import AttemptId, Source, Totals

Kind = Literal["jobs", "wasted", "filler", "idle", "resistance"]
KINDS: tuple[Kind, ...] = get_args(Kind)
REFUNDED: tuple[Kind, ...] = ("jobs", "wasted", "filler", "idle")

METERS_KEPT = 4
_REMEMBERED, _REMEMBERED_MS = 50_000, 86_400_000  # ended jobs and attempts, against repeats

Device = tuple[str, int | None]  # a heater, and one of its boards or None for its controller
Dated = TypeVar("Dated", "_EndedJob", AttemptEnded)
K = TypeVar("K")


@dataclass(slots=True)
class Entry:
    at_ms: int
    site: str
    heater: str
    kind: Kind
    source: Source
    joules: int  # negative when it takes back an earlier entry
    job: int | None = None
    account: str | None = None  # filled in by Ledger; the store looks it up by the job


@dataclass(slots=True)
class Mark:
    """How far a device has been booked."""

    settled_ms: int  # what its rating allows has been used up until then
    meters: list[Totals] = field(default_factory=list)  # the highest readings of its last few
    excess_j: int = 0  # claimed beyond its rating, and not booked; this is not stored


Marks = dict[Device, Mark]


class _EndedJob(NamedTuple):
    at_ms: int
    account: str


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


def refund_entries(refunded: list[AttemptEnded]) -> Iterator[Entry]:
    """What was charged for these attempts becomes waste."""
    return attempt_entries(refunded, [replace(each, charged=True) for each in refunded])


def meter_entries(metered: Metered, marks: Marks, from_zero: bool = True) -> list[Entry]:
    """Book what each counter has gained over its mark, and raise the mark.

    So a reading that is repeated, late, or set back by a power cut adds nothing. Without
    `from_zero`, a device's first reading only sets its mark.
    """
    entries = []
    for reading in metered.readings:
        totals, device = reading.totals, (reading.heater, reading.board)
        if (mark := marks.get(device)) is None:
            known = [] if from_zero else [replace(totals)]
            mark = marks[device] = Mark(metered.at_ms - metered.slack_ms, known)
        for kind, joules in _gains(metered, reading, mark):
            # A controller can meter its resistance, but never the boards that it has off.
            source = "model" if reading.board is None and kind == "idle" else totals.source
            entries.append(Entry(metered.at_ms, metered.site, reading.heater, kind, source, joules))
    return entries


_COUNTERS: tuple[tuple[Kind, str], ...] = (
    ("wasted", "lost_j"),
    ("filler", "filler_j"),
    ("idle", "idle_j"),
    ("resistance", "resistance_j"),
)


def _gains(metered: Metered, reading: Reading, mark: Mark) -> list[tuple[Kind, int]]:
    """All that is refunded must fit in the board's rating over the time since it last gained.

    An attempt that dies with its agent turns up in one piece, however long it ran. So the energy
    of open attempts is set against the rating as it grows, and a loss may draw on it.
    """
    totals, most_w = reading.totals, metered.most_w.get(reading.heater)
    for seen in mark.meters:
        if seen.meter == totals.meter:
            break
    else:
        mark.meters.append(seen := Totals(totals.meter))
        del mark.meters[:-METERS_KEPT]
    if mark.settled_ms > metered.at_ms:  # the clock was set back
        mark.settled_ms = metered.at_ms - metered.slack_ms
    span_ms = metered.at_ms - mark.settled_ms
    allowed_j = left_j = BELIEVED_MAX_J if most_w is None else most_w * span_ms // 1000
    gains = []
    for kind, counter in _COUNTERS:
        total_j, seen_j = getattr(totals, counter), getattr(seen, counter)
        if total_j <= seen_j:
            continue
        setattr(seen, counter, total_j)
        gained_j = believed(total_j - seen_j)
        if kind in REFUNDED:
            vouched_j = min(gained_j, seen.open_j) if kind == "wasted" else 0
            fresh_j = gained_j - vouched_j if gained_j - vouched_j < left_j else left_j
            seen.open_j, left_j = seen.open_j - vouched_j, left_j - fresh_j
            mark.excess_j += gained_j - vouched_j - fresh_j
            gained_j = vouched_j + fresh_j
        if gained_j:
            gains.append((kind, gained_j))
    if totals.work_j > seen.work_j:
        seen.work_j = totals.work_j
    if totals.work_j == seen.work_j and totals.open_j != seen.open_j:
        grown_j = min(totals.open_j - seen.open_j, left_j)
        seen.open_j += grown_j
        left_j -= max(0, grown_j)
    if most_w and left_j < allowed_j:
        mark.settled_ms = metered.at_ms - min(metered.slack_ms, left_j * 1000 // most_w)
    return gains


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
            elif type(record) is Refunded:
                entries += self._owned(queue, refund_entries(record.attempts))
            elif type(record) is Metered:
                entries += meter_entries(record, self._marks, self._from_zero)
            elif type(record) is JobAdded:
                self._open[queue, record.job] = record.account
            elif type(record) is Progress and record.ended_ms and (queue, record.job) in self._open:
                job = queue, record.job
                _remember(self._ended, job, _EndedJob(record.ended_ms, self._open.pop(job)))
        return entries

    def invariants(self) -> dict[str, bool]:
        """What must hold after every event, by name. Only tests and chaos runs ask."""
        meters = [mark.meters for mark in self._marks.values()]
        return {
            "a device has a few meters, each marked once": all(
                len({each.meter for each in some}) == len(some) <= METERS_KEPT for some in meters
            ),
            "no loss draws on more than was open": all(
                each.open_j >= 0 for some in meters for each in some
            ),
            "a job is open or ended, not both": self._ended.keys().isdisjoint(self._open),
        }

    def _judged(self, queue: str, record: AttemptEnded) -> list[Entry]:
        ending = record.ending
        earlier = self._verdicts.get((queue, record.id))
        if ending.outcome == "lost" or (earlier and (earlier.charged or not record.charged)):
            return []
        if ending.stdout or ending.stderr or ending.files:
            record = replace(record, ending=replace(ending, stdout="", stderr="", files=()))
        _remember(self._verdicts, (queue, record.id), record)
        return list(self._owned(queue, attempt_entries([record], [earlier] if earlier else ())))

    def _owned(self, queue: str, entries: Iterable[Entry]) -> Iterator[Entry]:
        for entry in entries:
            job = queue, entry.job or 0
            account = self._ended[job].account if job in self._ended else self._open.get(job)
            yield replace(entry, account=account)


def _remember(memory: OrderedDict[K, Dated], key: K, value: Dated) -> None:
    memory[key] = value
    memory.move_to_end(key)
    since_ms = value.at_ms - _REMEMBERED_MS
    while len(memory) > _REMEMBERED or next(iter(memory.values())).at_ms < since_ms:
        memory.popitem(last=False)
