"""What kind of input a file is, and the figures that show whether it was read as meant."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path
from statistics import fmean

from hypocaust.base.errors import BadInput
from hypocaust.formats import prices
from hypocaust.formats.tables.sheets import read_sheets
from hypocaust.install.enrol import inventory
from hypocaust_hil.plant.draws import DAY_S
from hypocaust_hil.scenario import draws, targets, weather, workload

_TOTALS = ("core_seconds", "litres", "mean_temperature_c", "mean_price")
_TOML_LINE = re.compile(r"^[ \t]*(\[\[?[\w.]+\]\]? *$|(?!sep=)\w+ *=)", re.MULTILINE)
_HEAD_CHARACTERS = 1_000_000
_MOST_LISTED = 10
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")

Figure = str | float | list[str] | None


@dataclass(frozen=True)
class Summary:
    kind: str
    rows: int
    skipped: int = 0
    figures: dict[str, Figure] = field(default_factory=dict)
    why_skipped: str = ""

    def as_json(self) -> dict[str, Figure]:
        counts: dict[str, Figure] = {"kind": self.kind, "rows": self.rows, "skipped": self.skipped}
        return counts | dict.fromkeys(_TOTALS) | self.figures

    def lines(self) -> list[str]:
        why = f" ({self.why_skipped})" if self.skipped else ""
        lines = [f"{self.kind}: rows used {self.rows:,}, skipped {self.skipped:,}{why}"]
        width = max(map(len, self.figures), default=0)
        for name, figure in self.figures.items():
            shown = _shown(figure, "\n" + " " * (width + 4))
            lines.append(f"  {name.replace('_', ' '):{width}}  {shown}")
        return lines


def _shown(figure: Figure, line_break: str) -> str:
    if isinstance(figure, list):
        more = [f"and {len(figure) - _MOST_LISTED:,} more"] * (len(figure) > _MOST_LISTED)
        return line_break.join(figure[:_MOST_LISTED] + more) or "none"
    if isinstance(figure, str):
        return figure if figure.isprintable() else ascii(figure)
    if figure is None:
        return "none"
    return f"{figure:,.0f}" if abs(figure) >= 100_000 else f"{figure:,.6g}"


def _workload(file: str) -> Summary:
    log = workload.read_workload(file)
    figures: dict[str, Figure] = {
        "core_seconds": round(log.core_seconds, 6),
        "instances": sum(job.instances for job in log.jobs),
        "users": len({job.user for job in log.jobs}),
        "days": round(log.jobs[-1].submit_s / DAY_S, 3),
        "jobs_in_first_day": sum(job.submit_s < DAY_S for job in log.jobs),
    }
    return Summary("workload", len(log.jobs), log.skipped, figures, "jobs that never ran")


def _draws(file: str) -> Summary:
    found = draws.read_draws(file)
    days = round(found.span_s / DAY_S)
    figures: dict[str, Figure] = {
        "litres": round(found.litres, 6),
        "households": len(found.households),
        "days": days,
        "first_day": _WEEKDAYS[found.first_weekday],
        "litres_a_household_a_day": round(found.litres / len(found.households) / days, 1),
    }
    return Summary("draws", found.rows, found.skipped, figures, "no water drawn")


def _weather(file: str) -> Summary:
    found = weather.read_weather(file)
    series, sun = found.temperatures_c, found.irradiances_w_m2
    times_s = [*series.times_s, series.times_s[0] + series.period_s]
    figures: dict[str, Figure] = {
        "mean_temperature_c": round(found.mean_temperature_c, 6),
        "coldest_c": round(min(series.values), 2),
        "warmest_c": round(max(series.values), 2),
        "mean_irradiance_w_m2": round(sum(sun.values) / len(sun.values), 1) if sun else None,
        "first_day": f"{found.start.day} {found.start:%B}",
        "days": round(found.span_s / DAY_S),
        "longest_step_h": round(max(b - a for a, b in pairwise(times_s)) / 3600, 2),
    }
    return Summary("weather", found.rows, found.skipped, figures, "no reading, or a repeated time")


def _targets(file: str) -> Summary:
    found = targets.read_targets(file)
    rooms = list(found.rooms.values())
    held_mc = [mc for room in rooms for mc in room.targets_mc]
    figures: dict[str, Figure] = {
        "rooms": len(rooms),
        "days": round(rooms[0].span_s / DAY_S),
        "first_day": _WEEKDAYS[found.first_weekday],
        "lowest_c": min(held_mc) / 1000,
        "highest_c": max(held_mc) / 1000,
        "mean_target_c": round(fmean(room.mean_mc for room in rooms) / 1000, 3),
    }
    return Summary("targets", found.rows, found.skipped, figures, "no target")


def _utc_interval(start_s: float, end_s: float) -> str:
    return "/".join(f"{datetime.fromtimestamp(t, UTC):%Y-%m-%dT%H:%MZ}" for t in (start_s, end_s))


def _prices(file: str) -> Summary:
    found = prices.read_prices(file, UTC, "per MWh")  # no figure here depends on the unit
    no_unit = f"not given; for `sim` and `serve`, {prices.UNIT_MEND}"
    no_zone = "not given, shown as UTC; for `serve`, head the column like 'time (Europe/Paris)'"
    figures: dict[str, Figure] = {
        "mean_price": round(found.mean_price, 9),
        "lowest_price": min(interval.price for interval in found.intervals),
        "highest_price": max(interval.price for interval in found.intervals),
        "unit": found.unit if found.states_unit else no_unit,
        "time_zone": str(found.zone) if found.states_zone else no_zone,
        "covers": _utc_interval(found.intervals[0].start_s, found.intervals[-1].end_s),
        "gaps": [_utc_interval(*gap) for gap in found.gaps],
    }
    return Summary(
        "prices", found.rows, found.skipped, figures, "no price, a repeat, or a later sequence"
    )


def _inventory(file: str) -> Summary:
    entries = inventory.read_inventory(Path(file))
    kinds = [entry.config["kind"] for entry in entries]
    figures: dict[str, Figure] = {
        "tanks": kinds.count("tank"),
        "rooms": kinds.count("room"),
        "sites": len({entry.site for entry in entries}),
    }
    return Summary("inventory", len(entries), 0, figures)


def _scenario(file: str) -> Summary:
    from hypocaust_hil.scenario.model import Scenario, load_scenario
    from hypocaust_hil.sim.simulation import Simulation

    scenario = load_scenario(file)
    # Building the run finds all that `sim` would refuse. Checking must not run anyone's code.
    own_code = scenario.control.endswith(".py") and Path(scenario.control).is_file()
    default = Scenario.model_fields["control"].default
    sim = Simulation(scenario.model_copy(update={"control": default}) if own_code else scenario)
    tanks, rooms = sim.world.tank_count, len(sim.world.rooms.specs)
    figures: dict[str, Figure] = {"name": scenario.name, "days": scenario.days}
    return Summary("scenario", tanks + rooms, 0, figures | {"tanks": tanks, "rooms": rooms})


_READERS: dict[str, Callable[[str], Summary]] = {
    "workload": _workload,
    "draws": _draws,
    "weather": _weather,
    "prices": _prices,
    "targets": _targets,
    "inventory": _inventory,
    "scenario": _scenario,
}


def _nearest_table(heads: list[str]) -> str | None:
    """The kind whose header fits best. Its reader will name any column that is missing."""
    if any(map(inventory.LAYOUT.fits, heads)):
        return "inventory"
    modules = {"draws": draws, "weather": weather, "prices": prices, "inventory": inventory}
    modules["targets"] = targets
    found = {kind: max(map(each.LAYOUT.found_in, heads), key=len) for kind, each in modules.items()}
    telling = [kind for kind in found if found[kind] - {"time", "date"}]
    return max(telling, key=lambda kind: len(found[kind]), default=None)


def _kind_of(file: str) -> str:
    path = Path(file)
    if path.suffix.lower() == ".toml" or (re.fullmatch(r"[\w-]{1,64}", file) and not path.exists()):
        return "scenario"
    heads = [sheet.text[:_HEAD_CHARACTERS] for sheet in read_sheets(file, workload.MAX_BYTES)]
    head = "".join(heads)
    if not head.strip():
        raise BadInput(f"{file}: is empty; save or download it again")
    tables = {
        "draws": draws.LAYOUT.fits,
        "weather": weather.is_weather,
        "prices": prices.LAYOUT.fits,
        "targets": targets.LAYOUT.fits,
    }
    fitting = [kind for kind, fits in tables.items() if any(map(fits, heads))]
    if len(fitting) > 1:
        raise BadInput(f"{file}: has the columns of {' and of '.join(fitting)}; choose with --as")
    if fitting:
        return fitting[0]
    if workload.is_workload(head) or ".swf" in path.name.lower():
        return "workload"
    if _TOML_LINE.search(head):
        return "scenario"
    if nearest := _nearest_table(heads):
        return nearest
    raise BadInput(
        f"{file}: is no SWF or Batsim log, and has no header with a time beside litres, "
        f"temperature, price or target; to learn what it lacks, add --as {'|'.join(_READERS)}"
    )


def summarise(file: str, kind: str | None = None) -> Summary:
    return _READERS[kind or _kind_of(file)](file)
