"""Bills and refunds: the ledger's figures for a period, set out in lines and priced."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import astuple, dataclass
from datetime import date
from itertools import chain
from typing import Literal, NamedTuple

from hypocaust.core.ledger.core import KINDS, REFUNDED, Kind
from hypocaust.core.ledger.pool import Balance
from hypocaust.core.ledger.rates import J_PER_KWH, Rates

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
    rate: float | None = None  # of its day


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
    rate: float | None  # money for a kWh; None also if it changed within the period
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


def priced(figures: Iterable[Figure], refund: bool, rated: bool) -> tuple[list[Line], Line]:
    """A home is refunded all that its boards drew. A customer pays only for what was charged.

    `rated` says that some day of the period had a rate. A day without one adds no money.
    """
    payable = REFUNDED if refund else ("jobs",)
    sums: dict[tuple[str, str, str], Counter[str]] = defaultdict(Counter)
    by_rate: dict[tuple[str, str, str] | None, Counter[float]] = defaultdict(Counter)
    total: Counter[str] = Counter()
    for item, name, kind, source, joules, rate in figures:
        sums[item, name, source][kind] += int(joules)
        total[kind] += int(joules)
        if rate and kind in payable:
            by_rate[item, name, source][rate] += int(joules)
            by_rate[None][rate] += int(joules)

    def line(key: tuple[str, str, str], joules: Counter[str], paid: Counter[float]) -> Line:
        money = sum(each_j * rate for rate, each_j in paid.items()) / J_PER_KWH
        jobs_j, wasted_j, filler_j, idle_j, resistance_j = (joules[kind] for kind in KINDS)
        energy = jobs_j, wasted_j, filler_j, idle_j, resistance_j
        amount = round(money, _MONEY_DIGITS) if rated else None
        return Line(*key, *energy, sum(joules[kind] for kind in payable), amount)

    sources = "+".join(sorted({source for _, _, source in sums}))
    lines = [line(key, joules, by_rate[key]) for key, joules in sums.items()]
    return lines, line((TOTAL, "", sources), total, by_rate[None])


def solar_statement(
    spans: Sequence[tuple[Mapping[str, Balance], Rates]], period: Period
) -> SolarStatement:
    """`spans` are the parts of the period, each with its sites' balances and its rates."""

    def cost(parts: list[tuple[Balance, Rates]]) -> float | None:
        if all(rates.grid is None for _, rates in spans):
            return None
        costs = (each.cost(rates.grid, rates) for each, rates in parts if rates.grid is not None)
        return round(sum(costs), _MONEY_DIGITS)

    def line(site: str, parts: list[tuple[Balance, Rates]]) -> SiteLine:
        balance = sum((each for each, _ in parts), Balance())
        own_j, from_pool_j, bought_j, to_pool_j, sold_j = map(round, astuple(balance))
        energy = own_j, from_pool_j, bought_j, to_pool_j, sold_j
        unpooled = [(each.unpooled(), rates) for each, rates in parts]
        return SiteLine(site, "forecast", *energy, cost(parts), cost(unpooled))

    by_site = defaultdict(list)
    for sites, rates in spans:
        for site, balance in sites.items():
            by_site[site].append((balance, rates))
    lines = [line(site, by_site[site]) for site in sorted(by_site)]
    return SolarStatement(*period, lines, line(TOTAL, list(chain(*by_site.values()))))
