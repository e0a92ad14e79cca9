"""Fits a stored queue to the clock that a new fleet core will run on."""

from dataclasses import replace

from sqlalchemy import Column, Connection, func, select, update

from hypocaust.base.clock import STEP_MS
from hypocaust.core.fleet.core import Fleet
from hypocaust.store.ledger.tables import meters
from hypocaust.store.tables import drains, open_instances, unsettled_attempts
from hypocaust.wire.records import Snapshot

_GRANTS = open_instances.c.granted_ms, open_instances.c.started_ms, unsettled_attempts.c.granted_ms


def shift_marks(writer: Connection, step_ms: int) -> None:
    """Move the marks from which time-outs are counted, after a step of the clock."""
    _shift(writer, step_ms, *_GRANTS, drains.c.deadline_ms, meters.c.settled_ms)


def rewind_marks(writer: Connection, now_ms: int) -> None:
    """If the clock was set back during a stop, attempts keep the time that they are known to have
    had. Their energy is believed only as far as that time allows."""
    marks = *_GRANTS, meters.c.settled_ms
    latest_ms = max(writer.scalar(select(func.max(mark))) or 0 for mark in marks)
    if latest_ms > now_ms + STEP_MS:
        _shift(writer, now_ms - latest_ms, *_GRANTS, drains.c.deadline_ms)
        ahead = update(meters).where(meters.c.settled_ms > now_ms)
        writer.execute(ahead.values(settled_ms=None))


def _shift(writer: Connection, step_ms: int, *marks: Column[int]) -> None:
    for mark in marks:
        writer.execute(update(mark.table).values({mark: mark + step_ms}))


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
