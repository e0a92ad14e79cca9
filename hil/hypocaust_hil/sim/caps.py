"""The checker `cap`: what a site's heaters really drew, against its cap."""

import math
from collections.abc import Iterable

from hypocaust_hil.plant.plant import Plant
from hypocaust_hil.sim.checks import Checks
from hypocaust_hil.sim.services import SimSite

_OVER = 1.02
_SETTLE_S = 600  # for heaters to hear of their shares, and for a relay's dwell to pass
# A heater that cannot hear its site gives up its share in the end, and a broken one may not obey.
_UNGOVERNED = {"heater-link", "relay-welded", "board-relay-welded", "boards-runaway"}


class CapWatch:
    def __init__(self, sites: Iterable[SimSite], plant: Plant, checks: Checks) -> None:
        self._sites = [site for site in sites if site.plan.cap_kw]
        self._plant, self._checks = plant, checks
        self._spent_j = {site.name: 0.0 for site in self._sites}
        self._governed_s = {site.name: 0.0 for site in self._sites}

    def check(self, span_s: float) -> None:
        boards, elements = self._plant.boards, self._plant.elements
        for site in self._sites:
            heaters, name = site.heaters.values(), site.name
            spent_j = math.fsum(
                boards.total_j[h.index] + elements.total_j[h.index] for h in heaters
            )
            power_w, self._spent_j[name] = (spent_j - self._spent_j[name]) / span_s, spent_j
            self._governed_s[name] += span_s
            if not (site.core and site.broker_up) or any(
                _UNGOVERNED & heater.faults.keys() for heater in heaters
            ):
                self._governed_s[name] = 0
            cap_w = 1000 * (site.plan.cap_kw or 0)
            standby_w = sum(heater.hardware.off_w * heater.hardware.boards for heater in heaters)
            if self._governed_s[name] > _SETTLE_S and power_w > cap_w * _OVER + standby_w:
                detail = f"{name} drew {power_w:.0f} W for {span_s:.0f} s, over its {cap_w:.0f} W"
                self._checks.fail("cap", detail, name)
