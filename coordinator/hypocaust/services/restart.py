"""Fits a stored queue to the clock that a new fleet core will run on."""

from dataclasses import replace

from sqlalchemy import Connection, update

from hypocaust.core.fleet.core import Fleet
from hypocaust.store.ledger.tables import meters
from hypocaust.store.tables import drains, open_instances, unsettled_attempts
from hypocaust.wire.records import Snapshot


def shift_marks(writer: Connection, step_ms: int) -> None:
    """Move the marks from which time-outs are counted, after a step of the clock."""
    for table, names in (
        (open_instances, ("granted_ms", "started_ms")),
        (drains, ("deadline_ms",)),
        (unsettled_attempts, ("granted_ms",)),
        (meters, ("settled_ms",)),
    ):
        writer.execute(update(table).values({name: table.c[name] + step_ms for name in names}))


def fit_to_clock(snapshot: Snapshot, now_ms: int, earlier: Fleet | None, step_ms: int) -> None:
    """Jobs keep the ages that they had in the `earlier` core, and nothing lies in the future.

    The store keeps its stamps. Otherwise a clock that was set back would put new jobs ahead of old
    ones, and leave a lost grant unnoticed until it had caught up.
    """
    known = earlier.jobs if earlier else {}
    for place, (added, progress) in enumerate(snapshot.jobs):
        at_ms = known[added.job].submitted_ms + step_ms if added.job in known else added.at_ms
        if (at_ms := min(at_ms, now_ms)) != added.at_ms:
            snapshot.jobs[place] = replace(added, at_ms=at_ms), progress
    for instance in snapshot.instances:
        instance.granted_ms = min(instance.granted_ms, now_ms)
        instance.started_ms = instance.started_ms and min(instance.started_ms, now_ms)


def carry_silences(core: Fleet, earlier: Fleet, step_ms: int) -> None:
    """A site that was silent before a step has been silent no more and no less after it."""
    for name in core.sites.keys() & earlier.sites.keys():
        core.sites[name].heard_ms = earlier.sites[name].heard_ms + step_ms
