"""The observers that every run has: where its electricity came from, and what the ledger says."""

from collections import Counter
from datetime import UTC, datetime
from typing import Any

import numpy as np

from hypocaust.core.feeds import SolarFeed
from hypocaust.core.ledger.core import KINDS, Ledger
from hypocaust.core.ledger.pool import Balance
from hypocaust.core.ledger.rates import J_PER_KWH
from hypocaust.wire.records import Record
from hypocaust_hil.plant.sun import Forecaster, Panels
from hypocaust_hil.sim.observer import Observer, Run
from hypocaust_hil.sim.stage import stream
from hypocaust_hil.sim.summary import Summary, ratio

_FORECAST_EVERY_S = 900


class Supply(Observer):
    """Each site's PV, forecasts of it for the policy, and what the rest of the load costs."""

    def __init__(self) -> None:
        self._arrays: dict[str, tuple[Panels, Forecaster]] = {}
        self._stepped_s = self._settled_s = self._forecast_s = 0.0
        self._cost = self._unpooled_cost = self._unpriced_s = 0.0

    def start(self, sim: Run) -> None:
        scenario, start_ms = sim.scenario, sim.clock.start_ms
        self.feed = SolarFeed(scenario.rates, sim.clock.now_ms)
        self._sites = [plan.name for plan in scenario.sites]
        numbers = {name: number for number, name in enumerate(self._sites)}
        self._site_of = np.array([numbers[heater.site.name] for heater in sim.heaters])
        self._priced = sim.world.prices is not None or scenario.rates.grid is not None
        day = datetime.fromtimestamp(start_ms / 1000, UTC).timetuple().tm_yday
        for plan in scenario.sites:
            if rated_w := plan.pv_kw * 1000:
                clouds = stream(scenario, f"clouds/{plan.name}")
                panels = Panels(rated_w, day, sim.world.weather, clouds)
                self._arrays[plan.name] = panels, Forecaster(rated_w, day, start_ms)

    def step(self, sim: Run) -> None:
        if not (self._arrays or self._priced):
            return
        now_s = sim.clock.elapsed_s
        step_s, self._stepped_s = now_s - self._stepped_s, now_s
        loads_w = np.bincount(self._site_of, sim.heat_j, len(self._sites)) / step_s
        middle_s, solar_w = now_s - step_s / 2, {}
        for site, (panels, forecaster) in self._arrays.items():
            solar_w[site] = panels.output_w(middle_s)
            forecaster.see(middle_s, solar_w[site])
        site_loads_w = dict(zip(self._sites, loads_w.tolist(), strict=True))
        if self.feed.sample(sim.clock.now_ms, site_loads_w, solar_w):
            self._settle(sim)
        if now_s >= self._forecast_s:
            self._forecast_s = now_s + _FORECAST_EVERY_S
            self.feed.forecasts = {site: f.forecast(now_s) for site, (_, f) in self._arrays.items()}
        self.feed.tell(sim.fleet.core)

    def finish(self, sim: Run, summary: Summary) -> None:
        self._settle(sim)
        total = sum(self.feed.pool.totals.values(), Balance())
        summary["energy_kwh"]["grid"] = total.grid_j / J_PER_KWH if self._arrays else None
        summary["cost"] = self._cost if self._priced else None
        summary["unpriced_s"] = self._unpriced_s if sim.world.prices else None
        summary["solar"] = self._describe(total) if self._arrays else None

    def _settle(self, sim: Run) -> None:
        rates, prices = sim.scenario.rates, sim.world.prices
        from_s, self._settled_s = self._settled_s, self._stepped_s
        price = prices.per_kwh((from_s + self._settled_s) / 2) if prices else rates.grid
        if prices and price is None:
            self._unpriced_s += self._settled_s - from_s
            price = prices.mean_price * prices.to_per_kwh
        slot = sum(self.feed.pool.settle().values(), Balance())
        self._cost += slot.cost(price or 0, rates)
        self._unpooled_cost += slot.unpooled().cost(price or 0, rates)

    def _describe(self, total: Balance) -> dict[str, Any]:
        return {
            "produced_kwh": (total.own_j + total.to_pool_j + total.sold_j) / J_PER_KWH,
            "own_kwh": total.own_j / J_PER_KWH,
            "pooled_kwh": total.from_pool_j / J_PER_KWH,
            "bought_kwh": total.bought_j / J_PER_KWH,
            "sold_kwh": total.sold_j / J_PER_KWH,
            "cost_without_pool": self._unpooled_cost if self._priced else None,
        }


class Audit(Observer):
    """Keeps the coordinator's ledger from the stored records, and sets it against the plant."""

    def __init__(self) -> None:
        self._ledger = Ledger()
        self._kinds_j: Counter[str] = Counter()
        self._accounts_j: Counter[str] = Counter()

    def start(self, sim: Run) -> None:
        self._stage = sim.stage

    def records(self, now_ms: int, queue: str, records: list[Record]) -> None:
        for entry in self._ledger.book(records, queue):
            self._kinds_j[entry.kind] += entry.joules
            if entry.account and entry.kind == "jobs":
                self._accounts_j[entry.account] += entry.joules
        if self._stage.checks_cores:
            self._stage.checks.invariants("the ledger", self._ledger.invariants())

    def finish(self, sim: Run, summary: Summary) -> None:
        sites = (site for queue in sim.queues if queue.core for site in queue.core.sites.values())
        running_j = sum(placed.energy_j for site in sites for placed in site.placed.values())
        kwh: dict[str, float] = {kind: self._kinds_j[kind] / J_PER_KWH for kind in KINDS}
        kwh["running"] = running_j / J_PER_KWH
        kwh["total"], plant_kwh = sum(kwh.values()), summary["energy_kwh"]["total"]
        summary["ledger"] = {
            "energy_kwh": kwh,
            "error": ratio(kwh["total"] - plant_kwh, plant_kwh),
            "accounts_kwh": {a: j / J_PER_KWH for a, j in sorted(self._accounts_j.items())},
        }
