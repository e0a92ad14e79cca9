"""Turns a group of the fleet's records into a few statements.

Within a group only the last word on each job and instance is written, so an instance that is
granted, started and ended between two commits never touches the table of open ones.
"""

from collections.abc import Sequence
from dataclasses import astuple, dataclass, field, replace
from typing import Any

from sqlalchemy import Connection, select, tuple_, update

from hypocaust.store import rows, tables
from hypocaust.wire.codec import adapter, encode
from hypocaust.wire.records import (
    REFUND_DUE,
    AttemptEnded,
    CheckpointLost,
    DrainSet,
    InputsGathered,
    Instance,
    InstanceEnded,
    JobAdded,
    Metered,
    OrderState,
    Progress,
    Record,
    Refunded,
    Settled,
    Unsettled,
)
from hypocaust.wire.site import Rating
from hypocaust.wire.work import AttemptId, Ending, File, Files

_FILES = adapter(tuple[File, ...])
_KEYS_PER_QUERY = 200


@dataclass(slots=True)
class Stored:
    """What a transaction added to the account of energy. Repeats are already left out."""

    attempts: list[AttemptEnded] = field(default_factory=list)
    refunded: list[AttemptEnded] = field(default_factory=list)  # charged before, and no longer
    # Attempts stored earlier as lost or as wasted, as they were then. `attempts` has them anew.
    replaced: list[AttemptEnded] = field(default_factory=list)
    metered: list[Metered] = field(default_factory=list)


def files_from(text: str | None) -> Files:
    return _FILES.validate_json(text) if text else ()


def attempt_from(row: Sequence[Any]) -> AttemptEnded:
    """`row` has the table's columns in order. Reading them by name takes several times as long."""
    job, instance, number, _, ended_ms, site, heater, outcome, reason, source, charged = row[:11]
    exit_status, cpu_ms, work_ms, elapsed_ms, energy_j, files, stdout, stderr, output = row[11:]
    ending = Ending(
        AttemptId(job, instance, number),
        outcome,
        reason,
        exit_status,
        stdout.decode() if stdout else "",
        stderr.decode() if stderr else "",
        cpu_ms,
        work_ms,
        elapsed_ms,
        energy_j,
        source,
        files_from(files),
        heater=heater,
        output=files_from(output),
    )
    return AttemptEnded(ended_ms, site, ending, charged)


class Group:
    """Rows for these records. It numbers results and attempts from `seq` + 1."""

    def __init__(self, records: Sequence[Record], seq: int) -> None:
        self._jobs: list[rows.Row] = []
        self._specs: dict[int, str] = {}
        self._progress: dict[int, Progress] = {}
        self._open: dict[tuple[int, int], Instance] = {}
        self._results: dict[tuple[int, int], rows.Row] = {}
        self._attempts: dict[tuple[int, int, int], tuple[int, AttemptEnded]] = {}
        self._files: set[rows.Row] = set()
        self._drains: dict[tuple[str, str], int | None] = {}
        self._orders: dict[str, str] = {}
        self._metered: list[Metered] = []
        self._lost: list[CheckpointLost] = []
        self._ratings: dict[str, str] = {}
        self._unsettled: dict[rows.Row, Unsettled | None] = {}
        for number, record in enumerate(records, seq + 1):
            self._add(number, record)

    def _add(self, seq: int, record: Record) -> None:
        match record:
            case Instance():
                self._open[record.job, record.index] = record
            case Progress():
                self._progress[record.job] = record
            case AttemptEnded():
                earlier = self._attempts.get(record.id[:3])
                if earlier is None or _supersedes(record, earlier[1]):
                    self._attempts[record.id[:3]] = seq, record
            case InstanceEnded():
                key = record.job, record.index
                self._open.pop(key, None)
                self._results.setdefault(
                    key, (*key, seq, record.at_ms, record.state, record.number)
                )
            case JobAdded():
                spec = encode(record.spec).decode()
                self._jobs.append((record.job, record.account, spec, record.key, record.at_ms))
                self._progress.setdefault(record.job, Progress(record.job))
                self._refer(record.job, record.spec.program.inputs, "input")
            case InputsGathered():
                self._specs[record.job] = encode(record.spec).decode()
                self._refer(record.job, record.spec.program.inputs, "input")
            case DrainSet():
                self._drains[record.site, record.heater or ""] = record.deadline_ms
            case OrderState():
                self._orders[record.order] = record.state
            case Metered():
                self._metered.append(record)
            case CheckpointLost():
                self._lost.append(record)
            case Rating():
                self._ratings[record.heater] = encode(record).decode()
            case Unsettled():
                self._unsettled[record.key] = record
            case Settled():
                self._unsettled[record.key] = None

    def _refer(self, job: int, files: Files, kind: str) -> str | None:
        if not files:
            return None
        self._files.update((job, file.digest, kind) for file in files)
        return _FILES.dump_json(files, exclude_defaults=True).decode()

    def write(self, connection: Connection) -> Stored:
        rows.put(connection, tables.jobs, self._jobs)
        for job, spec in self._specs.items():
            connection.execute(update(tables.jobs).where(tables.jobs.c.id == job).values(spec=spec))
        counts = [_progress_row(each) for each in self._progress.values()]
        rows.put(connection, tables.progress, counts, "replace")
        still_open = [self._instance_row(each) for each in self._open.values()]
        rows.put(connection, tables.open_instances, still_open, "replace")
        rows.remove(connection, tables.open_instances, list(self._results))
        rows.put(connection, tables.results, list(self._results.values()), "keep")
        stored = self._write_attempts(connection)
        rows.put(connection, tables.job_files, list(self._files), "keep")
        rows.put(connection, tables.job_sizes, _size_rows(stored.attempts), "add")
        stored.refunded = [each for lost in self._lost for each in _refund(connection, lost)]
        if stored.refunded:
            self._orders[REFUND_DUE] = encode(Refunded(stored.refunded)).decode()
        rows.put(connection, tables.order_states, list(self._orders.items()), "replace")
        rows.put(connection, tables.heater_ratings, list(self._ratings.items()), "replace")
        owed = self._unsettled
        rows.put(
            connection,
            tables.unsettled_attempts,
            [astuple(each) for each in owed.values() if each],
            "replace",
        )
        rows.remove(connection, tables.unsettled_attempts, [key for key in owed if not owed[key]])
        for key, deadline_ms in self._drains.items():
            if deadline_ms is None:
                rows.remove(connection, tables.drains, [key])
            else:
                rows.put(connection, tables.drains, [(*key, deadline_ms)], "replace")
        return stored

    def _write_attempts(self, connection: Connection) -> Stored:
        table, heard = tables.attempts, self._attempts
        new = [self._attempt_row(*each) for each in heard.values()]
        if rows.put(connection, table, new, "keep") == len(new):
            return Stored([record for _, record in heard.values()], metered=self._metered)
        # Some were there already. A row that bears our seq is one that went in just now.
        stored, keys = Stored(metered=self._metered), list(heard)
        for start in range(0, len(keys), _KEYS_PER_QUERY):
            batch = keys[start : start + _KEYS_PER_QUERY]
            query = select(table).where(
                table.c.job.in_({key[0] for key in batch}),
                table.c.instance.in_({key[1] for key in batch}),
                tuple_(*table.primary_key).in_(batch),
            )
            for row in connection.execute(query).all():
                seq, record = heard[row.job, row.instance, row.number]
                if row.seq == seq:
                    stored.attempts.append(record)
                elif _supersedes(record, earlier := attempt_from(row)):
                    rows.put(connection, table, [self._attempt_row(seq, record)], "replace")
                    stored.attempts.append(record)
                    stored.replaced.append(earlier)
        return stored

    def _instance_row(self, instance: Instance) -> rows.Row:
        return (
            instance.job,
            instance.index,
            instance.number,
            instance.site,
            instance.granted_ms,
            instance.started_ms,
            instance.heater,
            instance.failures,
            instance.rejections,
            instance.delayed_ms,
            self._refer(instance.job, instance.checkpoint, "checkpoint"),
            instance.done_ms,
        )

    def _attempt_row(self, seq: int, record: AttemptEnded) -> rows.Row:
        ending = record.ending
        return (
            *ending.id[:3],
            seq,
            record.at_ms,
            record.site,
            ending.heater.replace("\0", ""),
            ending.outcome,
            ending.reason,
            ending.source,
            record.charged,
            ending.exit_status,
            ending.cpu_ms,
            ending.work_ms,
            ending.elapsed_ms,
            ending.energy_j,
            self._refer(ending.id.job, ending.files, "result"),
            ending.stdout.encode(errors="replace") or None,
            ending.stderr.encode(errors="replace") or None,
            self._refer(ending.id.job, ending.output, "output"),
        )


def _refund(connection: Connection, lost: CheckpointLost) -> list[AttemptEnded]:
    c = tables.attempts.c
    paid = c.job == lost.job, c.instance == lost.index, c.outcome == "killed", c.charged
    change = update(tables.attempts).where(*paid).values(charged=False).returning(tables.attempts)
    return [replace(attempt_from(row), at_ms=lost.at_ms) for row in connection.execute(change)]


def _size_rows(attempts: Sequence[AttemptEnded]) -> list[rows.Row]:
    sums: dict[int, tuple[int, int]] = {}
    for record in attempts:
        logs, files = record.ending.kept_bytes
        logs_before, files_before = sums.get(record.id.job, (0, 0))
        sums[record.id.job] = logs_before + logs, files_before + files
    return [(job, *sizes) for job, sizes in sums.items() if any(sizes)]


def _supersedes(new: AttemptEnded, old: AttemptEnded) -> bool:
    found = old.ending.outcome == "lost" and new.ending.outcome != "lost"
    return found or (new.charged and not old.charged)


def _progress_row(counts: Progress) -> rows.Row:
    return (
        counts.job,
        counts.cursor,
        counts.completed,
        counts.failed,
        counts.cancelled,
        min(counts.measured_ms, 2**62),  # A sum of what devices claim.
        counts.closed,
        counts.reason,
        counts.ended_ms,
        False,
        False,
    )
