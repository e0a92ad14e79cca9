"""Bills and refunds: the ledger's figures for a period, set out in lines and priced."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import astuple, dataclass
from datetime import date
from typing import Literal, NamedTuple

from hypocaust.ledger.core import KINDS, REFUNDED, Kind
from hypocaust.ledger.pool import Balance
from hypocaust.ledger.rates import J_PER_KWH, Rates

DAY_MS = 86_400_000
TOTAL = "total"
_EPOCH = date(1970, 1, 1)
_MONEY_DIGITS = 6


class Period(NamedTuple):
    """Whole days of UTC, both included."""

    first: date
    last: date

    @property
    def days(self) -> tuple[int, int]:
        return (self.first - _EPOCH).days, (self.last - _EPOCH).days


class Figure(NamedTuple):
    item: str
    name: str
    kind: Kind
    source: str
    joules: int


@dataclass(frozen=True, slots=True)
class Line:
    """One item's energy from one source: a model, or a kind of instrument."""

    item: str
    name: str
    source: str
    jobs_j: int
    wasted_j: int
    filler_j: int
    idle_j: int
    resistance_j: int
    payable_j: int
    amount: float | None


@dataclass(frozen=True, slots=True)
class Statement:
    kind: Literal["bill", "refund"]
    subject: str | None  # None: everyone
    items: Literal["account", "job", "attempt", "home", "heater"]
    first_day: date
    last_day: date
    rate: float | None  # money for a kWh
    lines: list[Line]
    total: Line


@dataclass(frozen=True, slots=True)
class SiteLine:
    site: str
    source: str
    own_j: int
    from_pool_j: int
    bought_j: int
    to_pool_j: int
    sold_j: int
    cost: float | None
    cost_without_pool: float | None


@dataclass(frozen=True, slots=True)
class SolarStatement:
    first_day: date
    last_day: date
    lines: list[SiteLine]
    total: SiteLine


def priced(figures: Iterable[Figure], refund: bool, rate: float | None) -> tuple[list[Line], Line]:
    """A home is refunded all that its boards drew. A customer pays only for work that was kept."""
    sums: dict[tuple[str, str, str], Counter[str]] = defaultdict(Counter)
    total: Counter[str] = Counter()
    for item, name, kind, source, joules in figures:
        sums[item, name, source][kind] += int(joules)
        total[kind] += int(joules)

    def line(item: str, name: str, source: str, joules: Counter[str]) -> Line:
        payable_j = sum(joules[kind] for kind in REFUNDED) if refund else joules["jobs"]
        amount = None if rate is None else round(payable_j * rate / J_PER_KWH, _MONEY_DIGITS)
        jobs_j, wasted_j, filler_j, idle_j, resistance_j = (joules[kind] for kind in KINDS)
        energy = jobs_j, wasted_j, filler_j, idle_j, resistance_j
        return Line(item, name, source, *energy, payable_j, amount)

    sources = "+".join(sorted({source for _, _, source in sums}))
    return [line(*key, joules) for key, joules in sums.items()], line(TOTAL, "", sources, total)


def solar_statement(sites: Mapping[str, Balance], period: Period, rates: Rates) -> SolarStatement:
    def cost(balance: Balance) -> float | None:
        return None if rates.grid is None else round(balance.cost(rates.grid, rates), _MONEY_DIGITS)

    def line(site: str, balance: Balance) -> SiteLine:
        own_j, from_pool_j, bought_j, to_pool_j, sold_j = map(round, astuple(balance))
        energy = own_j, from_pool_j, bought_j, to_pool_j, sold_j
        return SiteLine(site, "forecast", *energy, cost(balance), cost(balance.unpooled()))

    total = line(TOTAL, sum(sites.values(), Balance()))
    return SolarStatement(*period, [line(*each) for each in sites.items()], total)
