"""A scenario's faults, written out or drawn from its seed, each with its target."""

from collections.abc import Sequence
from random import Random
from typing import get_args

from hypocaust.base.errors import BadInput
from hypocaust_hil.scenario.layout import HeaterPlan
from hypocaust_hil.scenario.model import Fault, FleetFault, HeaterFault, Scenario, SiteFault

HEATER_FAULTS = get_args(HeaterFault)
SITE_FAULTS = get_args(SiteFault)
# What `[chaos]` draws from. Its order decides what a seed gives, so it does not follow the lists.
_CHAOS = (
    *("probe-missing", "probes-missing", "probe-frozen", "relay-welded", "relay-dead"),
    *("window-open", "power-cut", "controller-crash", "agent-crash", "heater-link"),
    *SITE_FAULTS,
    *get_args(FleetFault),
)


def plan_faults(scenario: Scenario, heaters: Sequence[HeaterPlan], rng: Random) -> list[Fault]:
    faults = []
    for position, fault in enumerate(scenario.faults):
        targets = _targets(fault.kind, scenario, heaters)
        if not targets or (fault.target is not None and fault.target not in targets):
            raise BadInput(
                f"{scenario.name}: faults.{position}: {fault.kind} cannot strike"
                f" {fault.target or 'anything here'}; heaters are named tank-1, room-1 and so on"
            )
        for target in targets if fault.target is None else [fault.target]:
            faults.append(fault.model_copy(update={"target": target}))
    if chaos := scenario.chaos:
        kinds = [kind for kind in _CHAOS if _targets(kind, scenario, heaters)]
        for number in range(chaos.count):
            kind = kinds[number] if number < len(kinds) else rng.choice(kinds)
            # From seconds to the longest, evenly on a log scale: short faults have their own races.
            for_h = min(chaos.longest_h, chaos.until_h) * 500 ** -rng.random()
            faults.append(
                Fault(
                    kind=kind,
                    at_h=rng.uniform(0, chaos.until_h - for_h),
                    for_h=for_h,
                    target=rng.choice(_targets(kind, scenario, heaters)),
                    share=rng.uniform(0.05, 0.5),
                )
            )
    return faults


def _targets(kind: str, scenario: Scenario, heaters: Sequence[HeaterPlan]) -> list[str | None]:
    if kind in SITE_FAULTS:
        return [site.name for site in scenario.sites]
    if kind not in HEATER_FAULTS:
        return [None]
    return [
        heater.id
        for heater in heaters
        if not (kind.startswith(("relay", "element")) and not heater.hardware.resistance_w)
        and not (kind == "window-open" and heater.hardware.tank)
    ]
