"""What the fleet is told of the world outside: electricity prices, and the sun.

`serve` takes both from files and `sim` from its plant, and each passes them on through these.
"""

from collections.abc import Callable, Mapping

from hypocaust.core.fleet.core import Fleet
from hypocaust.core.ledger.pool import SLOT_MS, Flow, Pool
from hypocaust.core.ledger.rates import Rates
from hypocaust.formats.forecast import Forecast
from hypocaust.policies.placement.solar import Solar
from hypocaust.wire.heater import Tariff

TARIFF_RENEW_S = 1800  # which also mends a lost message


class TariffFeed:
    """Tells each heater the tariff at its next pull, so a large fleet is not told all at once.

    `send` takes a heater's name, and returns False if the message was dropped.
    """

    def __init__(self, send: Callable[[str, Tariff], bool]) -> None:
        self._send = send
        self._tariff: Tariff | None = None
        self._told: dict[str, int] = {}  # to which boot of each controller

    def renew(self, tariff: Tariff | None) -> None:
        """Call it when the prices change, and every TARIFF_RENEW_S."""
        self._tariff = tariff
        self._told.clear()

    def on_pull(self, heater: str, boot: int) -> None:
        if self._tariff and self._told.get(heater) != boot and self._send(heater, self._tariff):
            self._told[heater] = boot


class SolarFeed:
    """Hands each site's forecast to the policy, and sets its load against its PV in the pool."""

    def __init__(self, rates: Rates, now_ms: int) -> None:
        self.pool = Pool(shared=rates.pool_fee is not None)
        self.forecasts: dict[str, Forecast] = {}
        self.sampled_ms = now_ms

    def tell(self, fleet: Fleet | None) -> None:
        """Call it often: the policy is made anew whenever the fleet restarts."""
        if fleet and isinstance(fleet.policy, Solar):
            fleet.policy.forecasts = self.forecasts

    def sample(
        self, now_ms: int, loads_w: Mapping[str, float], measured_w: Mapping[str, float]
    ) -> bool:
        """Count the time since the last sample. True if a slot has ended, and wants settling.

        Where nothing measures a site's panels, the forecast stands for their output.
        """
        before_ms, self.sampled_ms = self.sampled_ms, now_ms
        flows = {}
        for site, load_w in loads_w.items():
            forecast = self.forecasts.get(site)
            expected_w = forecast.expected_w(now_ms - 1) if forecast else 0
            flows[site] = Flow(measured_w.get(site, expected_w), load_w, expected_w)
        self.pool.add(flows, min(SLOT_MS, max(0, now_ms - before_ms)) / 1000)
        return now_ms // SLOT_MS != before_ms // SLOT_MS
