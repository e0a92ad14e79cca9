"""What is passed on, in `serve` and `sim` alike: prices, the sun, and the outlook for work."""

from collections.abc import Callable, Mapping

from hypocaust.core.fleet.core import Fleet
from hypocaust.core.ledger.pool import SLOT_MS, Flow, Pool
from hypocaust.core.ledger.rates import Rates
from hypocaust.formats.forecast import Forecast
from hypocaust.policies.placement.solar import Solar
from hypocaust.wire.heater import Pull, Tariff, WorkOutlook

TARIFF_RENEW_S = 1800  # which also mends a lost message
_OUTLOOK_LEASE_MS = 3_600_000
_OUTLOOK_STEP_PM = 50  # a smaller change is no news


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


class OutlookFeed:
    """Tells each tank the planner's outlook at its next pull: when it changes, and to renew it."""

    def __init__(self, send: Callable[[str, WorkOutlook], bool]) -> None:
        self._send = send
        self._minute = self._work_pm = -1
        self._told: dict[str, tuple[int, int, int]] = {}  # to which boot, what, and when

    def on_pull(self, now_ms: int, fleet: Fleet | None, heater: str, pull: Pull) -> None:
        if fleet is None or pull.kind != "tank":
            return
        if now_ms // 60_000 != self._minute:
            self._minute, self._work_pm = now_ms // 60_000, fleet.planner.work_pm(now_ms)
        boot, told_pm, told_ms = self._told.get(heater, (None, 0, 0))
        if (
            boot != pull.boot
            or abs(told_pm - self._work_pm) >= _OUTLOOK_STEP_PM
            or abs(now_ms - told_ms) >= _OUTLOOK_LEASE_MS // 3
        ) and self._send(heater, WorkOutlook(_OUTLOOK_LEASE_MS, self._work_pm, now_ms // 1000)):
            self._told[heater] = pull.boot, self._work_pm, now_ms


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
