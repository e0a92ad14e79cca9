"""Turns a scenario's groups into named heaters, each with a site, hardware and settings."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from hypocaust.base.errors import BadInput
from hypocaust.board.hosted.pc import PC_INSTALLATION, PC_SETTINGS
from hypocaust_firmware.config import Config
from hypocaust_firmware.wire import settings as rules
from hypocaust_firmware.wire.installation import LIMITS
from hypocaust_hil.scenario.groups import RoomGroup, TankGroup
from hypocaust_hil.scenario.model import Scenario
from hypocaust_hil.scenario.targets import Recording, TargetsFile

_EVERY_DAY = 127
_METER_PIN = 35


@dataclass(frozen=True)
class HeaterPlan:
    id: str
    site: str
    group: TankGroup | RoomGroup
    number: int  # within its group
    hardware: Config  # what is really there
    config: dict[str, Any]  # what its controller is told
    settings: dict[str, Any]
    recording: Recording | None = None  # of a room's targets, in place of day_c and night_c

    @property
    def day_c(self) -> float:
        """What a room's occupants want."""
        stated_c = self.group.day_c if isinstance(self.group, RoomGroup) else None
        if stated_c is None or self.recording:
            return float(self.settings["target_mc"] / 1000)
        return stated_c

    @property
    def night_c(self) -> float:
        stated_c = self.group.night_c if isinstance(self.group, RoomGroup) else None
        return self.day_c if stated_c is None or self.recording else stated_c

    @property
    def targets_mc(self) -> list[int]:
        """Every target that its settings hold, or will."""
        if self.recording:
            return self.recording.targets_mc
        return [self.settings["target_mc"], *(entry[2] for entry in self.settings["schedule"])]


def lay_out(scenario: Scenario, targets: TargetsFile | None = None) -> list[HeaterPlan]:
    """Tanks first, then rooms."""
    plans: list[HeaterPlan] = []
    kinds: dict[str, Sequence[TankGroup | RoomGroup]] = {
        "tank": scenario.tanks,
        "room": scenario.rooms,
    }
    for kind, groups in kinds.items():
        sites, first = _sites_in_turn(scenario), len(plans)
        for position, group in enumerate(groups):
            try:
                for number in range(group.count):
                    id = group.name or f"{kind}-{len(plans) - first + 1}"
                    plans.append(
                        _plan(scenario, id, kind, group, number, group.site or next(sites))
                    )
            except ValueError as error:
                raise BadInput(f"{scenario.name}: {kind}s.{position}: {error}") from None
    if twice := [id for id, count in Counter(plan.id for plan in plans).items() if count > 1]:
        raise BadInput(f"{scenario.name}: two heaters are named {twice[0]}")
    return _replaying(scenario, plans, targets) if targets else plans


def _replaying(scenario: Scenario, plans: list[HeaterPlan], file: TargetsFile) -> list[HeaterPlan]:
    tanks = [plan for plan in plans if plan.hardware.tank]
    if not (rooms := plans[len(tanks) :]):
        raise BadInput(f"{scenario.targets}: targets are for rooms, and {scenario.name} has none")
    replayed = []
    for plan, recording in zip(rooms, file.for_rooms([room.id for room in rooms]), strict=True):
        if 0 < (ceiling_mc := Config(plan.config).ceiling_mc) < max(recording.targets_mc):
            problem = f"a target of {plan.id} is over its ceiling of {ceiling_mc / 1000:g} C"
            raise BadInput(f"{scenario.targets}: {problem}; lower it")
        settings = plan.settings | {"target_mc": recording.at(0), "schedule": []}
        replayed.append(replace(plan, settings=settings, recording=recording))
    return tanks + replayed


def _sites_in_turn(scenario: Scenario) -> Iterator[str]:
    """Every site gets one heater, then more in proportion to its weight."""
    given = [0] * len(scenario.sites)
    while True:
        turn = min(range(len(given)), key=lambda k: given[k] / scenario.sites[k].weight)
        given[turn] += 1
        yield scenario.sites[turn].name


def _plan(
    scenario: Scenario, id: str, kind: str, group: TankGroup | RoomGroup, number: int, site: str
) -> HeaterPlan:
    timing = scenario.timing
    values: dict[str, Any] = {
        "id": id,
        "kind": kind,
        "control": scenario.control,
        "tick_ms": timing.step_s * 1000,
        "renew_ms": timing.renew_s * 1000,
        "report_ms": timing.report_s * 1000,
    }
    settings: dict[str, Any] = {}
    if isinstance(group, TankGroup):
        if group.volume_l:
            values["volume_l"] = group.volume_l
        if group.ceiling_c:
            values["ceiling_mc"] = round(group.ceiling_c * 1000)
        if group.resistance_meter:
            values["pins"] = {"resistance_meter": _METER_PIN}
    else:
        settings = _room_settings(group)
        values |= PC_INSTALLATION if group.pc else {}
    untold = {"power_exponent": group.power_exponent} if group.power_exponent else {}
    hardware = Config(values | group.config | untold)
    told = values | group.config | group.believes
    for name in group.config | group.believes:
        if name not in LIMITS:
            raise ValueError(f"{name} is not part of a controller's configuration")
    settings = rules.patched(
        rules.defaults(kind), settings | group.settings, kind, Config(told).ceiling_mc
    )
    return HeaterPlan(id, site, group, number, hardware, told, settings)


def _room_settings(group: RoomGroup) -> dict[str, Any]:
    settings: dict[str, Any] = {"remote_probe": True} if group.thermometer else {}
    if group.pc:
        settings = dict(PC_SETTINGS)
    if group.day_c is not None:
        settings["target_mc"] = round(group.day_c * 1000)
    if group.night_c is not None:
        day_mc = (rules.defaults("room") | group.settings | settings)["target_mc"]
        settings["schedule"] = [
            [_EVERY_DAY, round(group.from_h * 60) % 1440, day_mc],
            [_EVERY_DAY, round(group.until_h * 60) % 1440, round(group.night_c * 1000)],
        ]
    return settings
