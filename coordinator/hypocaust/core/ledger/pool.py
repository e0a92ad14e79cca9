"""The virtual energy pool: within a slot, one site's surplus covers another's deficit for a fee.

Pooled energy still crosses the grid, so the pool lowers the bill and not the grid energy.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import astuple, dataclass

from hypocaust.core.ledger.rates import J_PER_KWH, Rates

SLOT_MS = 900_000


@dataclass(frozen=True, slots=True)
class Flow:
    solar_w: float
    load_w: float
    forecast_w: float = 0


@dataclass(frozen=True, slots=True)
class Balance:
    own_j: float = 0  # solar energy used where it was made
    from_pool_j: float = 0
    bought_j: float = 0
    to_pool_j: float = 0
    sold_j: float = 0

    def __add__(self, other: "Balance") -> "Balance":
        return Balance(*(a + b for a, b in zip(astuple(self), astuple(other), strict=True)))

    @property
    def grid_j(self) -> float:
        return self.from_pool_j + self.bought_j

    def unpooled(self) -> "Balance":
        return Balance(self.own_j, bought_j=self.grid_j, sold_j=self.to_pool_j + self.sold_j)

    def cost(self, price: float, rates: Rates) -> float:
        """At `price` for each kWh bought."""
        paid = self.bought_j * price + self.from_pool_j * (rates.pool_fee or 0)
        return (paid - self.sold_j * rates.injection) / J_PER_KWH


class Pool:
    def __init__(self, shared: bool) -> None:
        self.now: Mapping[str, Flow] = {}
        self.totals: dict[str, Balance] = {}  # of the slots that are settled
        self._shared = shared
        self._slot: dict[str, list[float]] = defaultdict(lambda: [0, 0, 0])

    def add(self, flows: Mapping[str, Flow], seconds: float) -> None:
        self.now = flows
        for site, flow in flows.items():
            own_w, slot = min(flow.solar_w, flow.load_w), self._slot[site]
            slot[0] += own_w * seconds
            slot[1] += (flow.load_w - own_w) * seconds
            slot[2] += (flow.solar_w - own_w) * seconds

    def settle(self) -> dict[str, Balance]:
        """Close the slot. Each site has a part in the pool in proportion to its need or surplus."""
        deficit_j = sum(slot[1] for slot in self._slot.values())
        surplus_j = sum(slot[2] for slot in self._slot.values())
        pooled_j = min(deficit_j, surplus_j) if self._shared else 0
        settled = {}
        for site, (own_j, short_j, spare_j) in self._slot.items():
            taken_j = pooled_j and short_j * (pooled_j / deficit_j)
            given_j = pooled_j and spare_j * (pooled_j / surplus_j)
            settled[site] = Balance(own_j, taken_j, short_j - taken_j, given_j, spare_j - given_j)
            self.totals[site] = self.totals.get(site, Balance()) + settled[site]
        self._slot.clear()
        return settled
