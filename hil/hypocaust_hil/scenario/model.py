"""Scenario files: the fleet, its demand, its work and its faults, in TOML."""

import os
from collections.abc import Mapping
from datetime import date
from importlib import metadata
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, ValidationError, ValidationInfo, field_validator, model_validator

from hypocaust.base.errors import BadInput
from hypocaust.core.ledger.rates import Rates
from hypocaust.core.site.config import SiteConfig
from hypocaust.formats.prices import Unit
from hypocaust.formats.textfile import read_toml
from hypocaust.policies import DEFAULT_ORDER, DEFAULT_POLICY
from hypocaust.wire.codec import first_problem
from hypocaust.wire.heater import Name
from hypocaust.wire.resources import Cores, Gpus
from hypocaust.wire.work import ARRAY_MAX
from hypocaust_hil.plant.heater import Breakage
from hypocaust_hil.plant.sections import Amount, Positive, Section, Share
from hypocaust_hil.plant.traits import Outdoors
from hypocaust_hil.scenario.groups import HEATERS_MAX, RoomGroup, TankGroup, Varied
from hypocaust_hil.scenario.savings import Assumptions

INPUT_FILES = ("workload", "draws", "weather", "prices", "targets")
_SITE = SiteConfig()
_PLUG_POINTS = {
    "policy": "hypocaust.policies",
    "order": "hypocaust.orders",
    "control": "hypocaust.controls",
}

Mbit = Annotated[float, Field(ge=0.001, le=1e9)]
Count = Annotated[int, Field(ge=1, le=ARRAY_MAX)]
Priority = Annotated[int, Field(ge=-1000, le=1000)]

HeaterFault = Literal[
    Breakage,
    "window-open",
    "power-cut",
    "controller-crash",
    "agent-crash",
    "heater-link",
    "time-server-down",
]
SiteFault = Literal["site-crash", "site-link", "broker-down"]
FleetFault = Literal["fleet-crash", "lost-messages", "repeated-messages", "late-messages"]


class Timing(Section):
    """Changes are always sent at once. These heartbeats only matter when something is lost."""

    step_s: Annotated[int, Field(ge=1, le=60)] = 30
    renew_s: Annotated[int, Field(ge=1, le=3600)] = 300
    report_s: Annotated[int, Field(ge=1, le=3600)] = 300
    boot_s: Annotated[float, Field(ge=0, le=100)] = 20


class SitePlan(Section):
    name: Name
    weight: Positive = 1  # its share of the heaters that name no site
    disk_gb: Positive = _SITE.disk_bytes / 1e9
    link_mbit: Mbit = 100
    pv_kw: Amount = 0
    cap_kw: Positive | None = None
    local_delay_s: Amount = _SITE.local_delay_ms / 1000


class Datasets(Section):
    count: Annotated[int, Field(ge=1, le=10_000)]
    mean_gb: Positive = 1
    popular: Share = 0  # of jobs that need the most popular one, as well as another


class Work(Section):
    """A stream of jobs. `batch` comes at from_h; the others run from from_h until until_h."""

    kind: Literal["ample", "spells", "office", "batch", "poisson"]
    name: Name | None = None  # seeds it, in place of its position in the file
    from_h: Amount = 0
    until_h: Amount | None = None
    account: Name = "customer"
    priorities: Annotated[list[tuple[Priority, Positive]], Field(min_length=1)] = [(-1, 1)]
    run_s: Annotated[float, Field(ge=0.01, le=1e7)] = 1200  # the median, at top speed
    job_spread: Annotated[float, Field(ge=0, le=3)] = 0  # log-normal sigma between jobs
    instance_spread: Annotated[float, Field(ge=0, le=3)] = 0  # and within one
    longest_s: Positive = 1e7
    instances: Count = 1  # of a batch; the mean array size of poisson
    load: Annotated[float, Field(ge=1e-6, le=100)] | None = None  # poisson: worth this of the cores
    per_day: Annotated[float, Field(ge=1e-6, le=1e7)] | None = None  # or this many instances
    on_h: Annotated[float, Field(ge=0.01)] = 4
    off_h: Annotated[float, Field(ge=0.01)] = 8
    estimates: bool = True
    draw: Annotated[float, Field(gt=0, le=1)] = 1  # of a core's rated power
    failures: Share = 0
    retries: Annotated[int, Field(ge=0, le=100)] = 0
    memory_mb: list[Count] = []  # each job takes one of these
    cores: Annotated[list[Cores], Field(min_length=1)] = [1]  # and one of these
    gpus: Gpus = 0
    checkpoint_mb: Amount | None = None
    datasets: Datasets | None = None
    local: Name | None = None  # the site it is submitted to
    apart: Name | None = None  # or a site that leaves the fleet for one of its own, which gets this

    @model_validator(mode="after")
    def _has_a_rate(self) -> "Work":
        if self.kind == "poisson" and (self.load is None) == (self.per_day is None):
            raise ValueError("poisson work needs either load or per_day")
        if self.local and self.apart:
            raise ValueError("work is either local or apart")
        return self


class Log(Section):
    """How a workload file is played."""

    from_day: Amount = 0
    estimates: Literal["exact", "logged", "none"] = "exact"


class Fault(Section):
    kind: HeaterFault | SiteFault | FleetFault
    at_h: Amount
    for_h: Positive = 1e6  # to the end
    target: Name | None = None  # a heater or a site; by default, every one it can strike
    share: Share = 0.2  # of messages


class Chaos(Section):
    """Seeded faults: every kind once, then at random. All are healed by until_h."""

    count: Annotated[int, Field(ge=0, le=10_000)]
    until_h: Positive
    longest_h: Positive = 1
    invariants: bool = False  # each core checks itself after every event, which is slow


class AccountPlan(Section):
    name: Name
    parent: Name | None = None
    shares: Count = 1


Figure = Literal["mean_wait_s", "mean_bounded_slowdown", "data_moved_gb"]


class Published(Section):
    """Someone else's figures for this scenario, which `compare` prints beside ours."""

    source: str
    note: str = ""
    policies: dict[str, dict[Figure, Annotated[list[float], Field(min_length=1)]]]


class Scenario(Section):
    format: Literal[1] = 1
    name: str = ""
    about: str = ""
    seed: Annotated[int, Field(ge=0)] = 1
    days: Annotated[float, Field(gt=0, le=3660)] = 1
    start: Annotated[date, Field(ge=date(1980, 1, 1), le=date(2200, 1, 1))] = date(2024, 1, 1)
    until_done: bool = False  # end as soon as all the work has
    must_finish: bool = False  # work left at the end is a violation
    control: str = "adaptive"
    policy: str = DEFAULT_POLICY
    order: str = DEFAULT_ORDER
    policy_options: dict[str, Any] = {}
    order_options: dict[str, Any] = {}
    workload: str | None = None
    draws: str | None = None
    weather: str | None = None
    prices: str | None = None
    targets: str | None = None
    price_unit: Unit | None = None  # for a file whose heading gives none
    uplink_mbit: Mbit = 10_000  # the fleet's link, which all sites share
    rates: Rates = Rates()
    savings: Assumptions = Assumptions()
    timing: Timing = Timing()
    outdoors: Outdoors = Outdoors()
    log: Log = Log()
    sites: Annotated[list[SitePlan], Field(min_length=1)] = [SitePlan(name="home")]
    tanks: list[TankGroup] = []
    rooms: list[RoomGroup] = []
    varied: Varied | None = None
    accounts: list[AccountPlan] = []
    work: list[Work] = []
    faults: list[Fault] = []
    chaos: Chaos | None = None
    published: Published | None = None

    @field_validator(*_PLUG_POINTS)
    @classmethod
    def _names_in_any_case(cls, name: str, info: ValidationInfo) -> str:
        return _spelt(info.field_name or "", name)

    @model_validator(mode="after")
    def _hangs_together(self) -> "Scenario":
        groups = [*self.tanks, *self.rooms]
        if self.varied and (groups or self.sites != [SitePlan(name="home")]):
            raise ValueError("[varied] draws the tanks, rooms and sites; give none beside it")
        if not (self.varied or 0 < sum(group.count for group in groups) <= HEATERS_MAX):
            raise ValueError(f"give 1 to {HEATERS_MAX:,} heaters, under [[tanks]] or [[rooms]]")
        names = [site.name for site in self.sites]
        if len(set(names)) < len(names):
            raise ValueError("two sites have the same name")
        for name in [group.site for group in groups] + [w.local or w.apart for w in self.work]:
            if name is not None and name not in names:
                raise ValueError(f"there is no site named {name}; add it under [[sites]]")
        if min(self.timing.renew_s, self.timing.report_s) < self.timing.step_s:
            raise ValueError("timing.renew_s and timing.report_s must be at least timing.step_s")
        return self


def _spelt(plug_point: str, name: str) -> str:
    """Built-in names are in lower case. Files and installed plug-ins keep their own spelling."""
    word = name.strip().lower()
    if word == name or "." in name:
        return name
    return name if name in metadata.entry_points(group=_PLUG_POINTS[plug_point]).names else word


def built_in() -> dict[str, Path]:
    folder = Path(__file__).with_name("built_in")
    return {path.stem: path for path in sorted(folder.glob("*.toml"))}


def load_scenario(name: str | Path, changes: Mapping[str, Any] | None = None) -> Scenario:
    """Read a built-in scenario or a file. `changes` are by dotted key, such as `tanks.0.count`."""
    path = built_in().get(str(name), Path(name))
    if not os.path.exists(path):
        raise BadInput(f"{name} is neither a file nor one of {', '.join(built_in())}")
    values: dict[str, Any] = {"name": path.stem} | read_toml(path)
    if isinstance(values.get("format"), int) and values["format"] > 1:
        raise BadInput(f"{name} was written for a newer release: upgrade hypocaust to run it")
    for key in (*INPUT_FILES, "control", "order"):
        value = values.get(key)
        if isinstance(value, str) and (
            key in INPUT_FILES or value.lower().endswith((".py", ".toml"))
        ):
            values[key] = str(path.parent / value)
    return changed(_validated(values, str(name)), changes or {})


def changed(scenario: Scenario, changes: Mapping[str, Any]) -> Scenario:
    values = scenario.model_dump()
    for key in ("policy", "order"):
        if _spelt(key, str(changes.get(key, values[key]))) != values[key]:
            values[f"{key}_options"] = {}  # they were meant for the one that is replaced
    for key, value in changes.items():
        *parents, last = key.split(".")
        try:
            place: Any = values
            for part in parents:
                place = place[int(part) if isinstance(place, list) else part]
            place[int(last) if isinstance(place, list) else last] = value
        except (KeyError, IndexError, ValueError, TypeError):
            raise BadInput(f"{scenario.name} has no setting {key}") from None
    return _validated(values, scenario.name)


def _validated(values: dict[str, Any], source: str) -> Scenario:
    try:
        return Scenario.model_validate(values)
    except ValidationError as error:
        problem = first_problem(error).replace("Extra inputs are not permitted", "no such setting")
        raise BadInput(f"{source}: {problem}") from None
