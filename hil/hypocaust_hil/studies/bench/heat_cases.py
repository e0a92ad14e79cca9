"""The rows of `bench heat`: which scenario each one runs, and with what changes."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hypocaust_firmware.wire import settings

Changes = dict[str, Any]

DEFAB = {"control": "defab", "policy": "rla"}
QARNOT = {"control": "qarnot", "policy": "standard"}
THERMOSTAT = {"control": "thermostat"}
FIXED = {"control": str(Path(__file__).with_name("fixed_reserve.py"))}
NO_OUTLOOK = {"control": str(Path(__file__).with_name("no_outlook.py"))}
DAYS = 28
COMFORTS = range(1, 6)
SHIPPED_COMFORT: int = settings.defaults("tank")["comfort"]

_REFERENCE: list[Changes] = [{"count": 10}]
_SERVER = {"boards": 4, "cores": 16, "core_w": 8, "idle_w": 45, "off_w": 2}
_SERVERS: list[Changes] = [  # half have cpufreq, and half are slowed by duty cycling
    {"count": 5, "config": _SERVER, "power_exponent": exponent, "boot_s": 55, "shutdown_s": 20}
    for exponent in (3, 1)
]


@dataclass(frozen=True)
class Case:
    table: str
    name: str
    scenario: str
    changes: Changes

    @property
    def seeded(self) -> bool:
        """Otherwise a seed changes nothing but the delays of messages."""
        return self.scenario.startswith("homes") and "draws" not in self.changes

    @property
    def must_hold(self) -> bool:
        """Whether it runs the defaults, which may break no checker. Their rivals may."""
        return not {"control", "policy"} & self.changes.keys() and not any(
            "settings" in group for group in self.changes.get("tanks", ())
        )

    def runs(self, seeds: int, days: float | None) -> list[tuple[str, Changes]]:
        changes = self.changes | ({"days": days} if days else {})
        count = seeds if self.seeded else 1
        return [(self.scenario, changes | {"seed": seed}) for seed in range(1, 1 + count)]


def cases(draws: Path | None, workload: Path | None) -> Iterator[Case]:
    """Without a workload, the rows on a job log are left out."""
    office: Changes = {"days": DAYS, "timing.step_s": 60, "tanks": _REFERENCE}
    if draws:
        office["draws"] = str(draws)
    log = office | {"workload": str(workload)}
    tables = {"office": _rivals(office)}
    if workload:
        tables["log"] = _rivals(log)
        tables["log-estimates"] = _rivals(log | {"log.estimates": "logged"})
    tables["servers"] = _rivals(office | {"tanks": _SERVERS})
    tables["comfort"] = {
        f"{control} {comfort}": _at_comfort(changes, comfort)
        for control, changes in (("adaptive", office), ("thermostat", office | THERMOSTAT))
        for comfort in COMFORTS
    } | {"defab": office | DEFAB}
    tables["ideas"] = {
        "defaults": office,
        "no outlook": office | NO_OUTLOOK,
        "no learning": office | FIXED,
    }
    if workload:
        tables["ideas"] |= {"log, defaults": log, "log, rla": log | {"policy": "rla"}}
    tables["stress"] = {
        "draws doubled": _each_tank(office, draw_scale=2),
        "told 20 % more": _each_tank(office, believes={"volume_l": 240}),
    }
    for table, rows in tables.items():
        yield from (Case(table, name, "homes-office", changes) for name, changes in rows.items())
    for scenario, rival in (("tapping", DEFAB), ("homes-bursts", DEFAB), ("rooms-winter", QARNOT)):
        yield Case("defaults", scenario, scenario, {})
        yield Case("baselines", scenario, scenario, rival)


def _rivals(changes: Changes) -> dict[str, Changes]:
    return {
        "defaults": changes,
        "ceiling": _each_tank(changes, ceiling_c=65),
        "defab": changes | DEFAB,
        "thermostat": changes | THERMOSTAT,
    }


def _at_comfort(changes: Changes, comfort: int) -> Changes:
    if comfort == SHIPPED_COMFORT:
        return changes
    return _each_tank(changes, settings={"comfort": comfort})


def _each_tank(changes: Changes, **keys: object) -> Changes:
    return changes | {"tanks": [group | keys for group in changes["tanks"]]}
