"""The ledger in the store. It is written in the transaction that stores the records it comes from,
and remembers nothing between two, so a crash or a rollback can neither lose nor double a joule.
"""

import json
import logging
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import astuple, fields
from datetime import date
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, func, select

from hypocaust.base.errors import BadInput
from hypocaust.core.ledger.core import (
    Entry,
    Mark,
    Marks,
    attempt_entries,
    meter_entries,
    refund_entries,
)
from hypocaust.core.ledger.pool import Balance
from hypocaust.core.ledger.statement import DAY_MS, Figure, Period
from hypocaust.store import rows
from hypocaust.store.journal import Stored
from hypocaust.store.ledger import tables
from hypocaust.store.ledger.terms import History, Key, Terms
from hypocaust.store.tables import attempts, jobs
from hypocaust.wire.codec import adapter, decode
from hypocaust.wire.energy import believed
from hypocaust.wire.records import Metered
from hypocaust.wire.work import JobSpec, Totals

FIGURES_MAX = 200_000
_CONTROLLER = -1
_NAMES_PER_QUERY = 500
_MARKS = adapter(list[Totals])

log = logging.getLogger(__name__)


def book(connection: Connection, stored: Stored) -> None:
    """For Store.observers."""
    by_heater: Counter[rows.Row] = Counter()
    by_job: Counter[rows.Row] = Counter()
    entries = *attempt_entries(stored.attempts, stored.replaced), *refund_entries(stored.refunded)
    for entry in (*entries, *_metered(connection, stored.metered)):
        day = entry.at_ms // DAY_MS
        by_heater[day, entry.heater.replace("\0", ""), entry.kind, entry.source] += entry.joules
        if entry.job is not None:
            by_job[day, entry.job, entry.kind, entry.source] += entry.joules
    for table, sums in ((tables.heaters, by_heater), (tables.jobs, by_job)):
        rows.put(connection, table, [(*key, joules) for key, joules in sums.items()], "add")


def _metered(connection: Connection, metered: Sequence[Metered]) -> list[Entry]:
    names = list({reading.heater for each in metered for reading in each.readings})
    before, marks = {}, Marks()
    for start in range(0, len(names), _NAMES_PER_QUERY):
        some = tables.meters.c.heater.in_(names[start : start + _NAMES_PER_QUERY])
        for heater, board, text, at_ms in connection.execute(select(tables.meters).where(some)):
            before[heater, board] = text, at_ms
            settled_ms = metered[0].at_ms - DAY_MS if at_ms is None else at_ms
            device = heater, None if board == _CONTROLLER else board
            marks[device] = Mark(settled_ms, _MARKS.validate_json(text))
    entries = [entry for each in metered for entry in meter_entries(each, marks)]
    for (heater, _), mark in marks.items():
        if mark.excess_j:
            log.warning(
                "%s counted %d J more than its rating allows; not booked", heater, mark.excess_j
            )
    after = {
        (heater, _CONTROLLER if board is None else board): (
            _MARKS.dump_json(mark.meters, exclude_defaults=True).decode(),
            mark.settled_ms,
        )
        for (heater, board), mark in marks.items()
    }
    raised = [(*device, *mark) for device, mark in after.items() if mark != before.get(device)]
    rows.put(connection, tables.meters, raised, "replace")
    return entries


def book_sites(connection: Connection, at_ms: int, settled: Mapping[str, Balance]) -> None:
    sums = [(at_ms // DAY_MS, site, *map(round, astuple(each))) for site, each in settled.items()]
    rows.put(connection, tables.sites, sums, "add")


def load_terms(connection: Connection) -> Terms:
    found = connection.execute(select(tables.terms))
    return Terms({(topic, name): list(map(tuple, json.loads(text))) for topic, name, text in found})


def save_terms(connection: Connection, histories: Mapping[Key, History]) -> None:
    changed = [(*key, json.dumps(history)) for key, history in histories.items()]
    rows.put(connection, tables.terms, changed, "replace")


def charged_since(connection: Connection, first: date) -> dict[str, int]:
    """The joules that each account has been charged, from that day on."""
    c = tables.jobs.c
    query = select(jobs.c.account, func.sum(c.joules)).group_by(jobs.c.account)
    since = c.day >= Period(first, first).days[0]
    found = connection.execute(query.where(jobs.c.id == c.job, c.kind == "jobs", since))
    return {account: int(joules) for account, joules in found}


def knows(connection: Connection, heater: str) -> bool:
    query = select(tables.meters.c.heater).where(tables.meters.c.heater == heater)
    return connection.scalar(query.limit(1)) is not None


def by_heater(connection: Connection, period: Period, only: Sequence[str] | None) -> list[Figure]:
    c = tables.heaters.c
    query = _sums(tables.heaters, period, c.heater)
    found = _bounded(connection, query if only is None else query.where(c.heater.in_(only)))
    return [Figure(heater, "", *rest) for heater, *rest in found]


def by_account(connection: Connection, period: Period) -> list[Figure]:
    query = _sums(tables.jobs, period, jobs.c.account).where(jobs.c.id == tables.jobs.c.job)
    return [Figure(account, "", *rest) for account, *rest in _bounded(connection, query)]


def by_job(connection: Connection, period: Period, account: str) -> list[Figure]:
    query = _sums(tables.jobs, period, jobs.c.id, jobs.c.spec)
    query = query.where(jobs.c.id == tables.jobs.c.job, jobs.c.account == account)
    found = _bounded(connection, query)
    return [Figure(str(job), decode(JobSpec, spec).name, *rest) for job, spec, *rest in found]


def by_attempt(connection: Connection, period: Period, job: int) -> list[Figure]:
    c, (first, last) = attempts.c, period.days
    query = (
        select(c.instance, c.number, c.outcome, c.charged, c.source, c.energy_j)
        .where(c.job == job, c.ended_ms.between(first * DAY_MS, (last + 1) * DAY_MS - 1))
        .order_by(c.instance, c.number)
    )
    return [
        Figure(f"{index}/{number}", outcome, "jobs" if kept else "wasted", source, believed(joules))
        for index, number, outcome, kept, source, joules in _bounded(connection, query)
    ]


def by_site(connection: Connection, period: Period) -> dict[str, Balance]:
    c = tables.sites.c
    sums = (func.sum(c[part.name]) for part in fields(Balance))
    query = select(c.site, *sums).where(c.day.between(*period.days)).group_by(c.site)
    found = _bounded(connection, query.order_by(c.site))
    return {site: Balance(*map(int, parts)) for site, *parts in found}


def _sums(table: Any, period: Period, *item: ColumnElement[Any]) -> Select[Any]:
    key = (*item, table.c.kind, table.c.source)
    query = select(*key, func.sum(table.c.joules)).where(table.c.day.between(*period.days))
    return query.group_by(*key).order_by(item[0], table.c.source)


def check_size(figures: int) -> None:
    if figures > FIGURES_MAX:
        raise BadInput(f"a statement holds {FIGURES_MAX:,} figures; choose a shorter period")


def _bounded(connection: Connection, query: Select[Any]) -> Iterator[Any]:
    for count, row in enumerate(connection.execute(query.limit(FIGURES_MAX + 1)), 1):
        check_size(count)
        yield row
