"""Gathers the ledger's entries and the solar balance between two samples."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import asdict

from hypocaust.core.ledger.core import KINDS, REFUNDED, Ledger
from hypocaust.core.ledger.pool import Balance, Pool
from hypocaust.core.ledger.rates import J_PER_KWH, Rates
from hypocaust.core.telemetry.points import Fields, line, series
from hypocaust.wire.records import Record


class Energy:
    def __init__(self, ledger: Ledger, rates: Rates, pool: Pool) -> None:
        self.ledger = ledger
        self._rates, self._pool = rates, pool
        self._sites_j: dict[str, Counter[str]] = defaultdict(Counter)
        self._homes_j: Counter[str] = Counter()
        self._accounts_j: Counter[str] = Counter()
        self._settled: dict[str, Balance] = {}

    def recorded(self, records: Iterable[Record]) -> None:
        for entry in self.ledger.book(records):
            self._sites_j[entry.site][entry.kind] += entry.joules
            if entry.kind in REFUNDED:
                self._homes_j[entry.heater] += entry.joules
            if entry.kind == "jobs" and entry.account:
                self._accounts_j[entry.account] += entry.joules

    def take_homes(self) -> Counter[str]:
        """What each heater's boards have drawn since the last time."""
        taken, self._homes_j = self._homes_j, Counter()
        return taken

    def take_accounts(self) -> Counter[str]:
        """What each account's jobs have drawn since the last time."""
        taken, self._accounts_j = self._accounts_j, Counter()
        return taken

    def refund(self, joules: int) -> Fields:
        return {"refunded_j": joules, "refund": _money(joules, self._rates.refund)}

    def bill(self, joules: int) -> Fields:
        return {"jobs_j": joules, "bill": _money(joules, self._rates.bill)}

    def lines(self, now_ms: int) -> Iterator[str]:
        sites, self._sites_j = self._sites_j, defaultdict(Counter)
        for site, joules in sites.items():
            uses = {f"{kind}_j": joules[kind] for kind in KINDS} | {"total_j": joules.total()}
            refund = self.refund(sum(joules[kind] for kind in REFUNDED))
            yield line(series("energy", site=site), {**uses, **refund}, now_ms)
        for site, flow in self._pool.now.items():
            before = asdict(self._settled.get(site, Balance()))
            after = self._settled[site] = self._pool.totals.get(site, Balance())
            gained = {name: total_j - before[name] for name, total_j in asdict(after).items()}
            yield line(series("solar", site=site), asdict(flow) | gained, now_ms)


def _money(joules: int, rate: float | None) -> float | None:
    return None if rate is None else joules / J_PER_KWH * rate
