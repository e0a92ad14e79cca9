"""What a home saves in a year, against another heater at home plus a data centre for its work.

The other heater gives only the heat that the home had a use for, and the data centre does only the
work that was finished. Whatever else the boards spent counts against them.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

YEAR_DAYS = 365
_MEASURES = {"kwh": "electricity", "money": "money", "co2_kg": "CO2"}
_RIVALS = ("electric_heater", "heat_pump")

Assumed = dict[str, float]  # the keys of a scenario's [savings]
Costs = dict[str, float]  # by measure


@dataclass(frozen=True)
class HomeYear:
    id: str
    electricity_kwh: float
    heat_kwh: float  # that was wanted
    work_kwh: float


def years_per_run(days: float, tank: bool, assumed: Assumed) -> float:
    """A room is heated for a season, unless the run itself covers more of the year."""
    return (YEAR_DAYS if tank else max(assumed["heating_days"], min(days, YEAR_DAYS))) / days


def savings(homes: Sequence[HomeYear], assumed: Assumed) -> dict[str, Any]:
    """The summary's `savings`: the mean home's year in each of three ways, and each home's gain."""
    mean = HomeYear(
        "",
        fmean(home.electricity_kwh for home in homes),
        fmean(home.heat_kwh for home in homes),
        fmean(home.work_kwh for home in homes),
    )
    costs, saved = _costs(mean, assumed), _saved(mean, assumed)
    beyond_pump_kwh = mean.electricity_kwh - mean.heat_kwh / assumed["cop"]
    return {
        "assumptions": assumed,
        "heat_kwh": mean.heat_kwh,
        "work_kwh": mean.work_kwh,
        "hypocaust": costs["hypocaust"],
        **{rival: costs[rival] | {"saved": saved[rival]} for rival in _RIVALS},
        "heat_pump_wins": saved["heat_pump"]["kwh"] < 0,
        "verdict": _verdict(saved["heat_pump"]),
        "break_even_efficiency": (
            beyond_pump_kwh / (mean.work_kwh * assumed["pue"]) if mean.work_kwh else None
        ),
        "homes": [{"id": home.id} | _saved(home, assumed) for home in homes],
    }


def _costs(home: HomeYear, assumed: Assumed) -> dict[str, Costs]:
    def of(home_kwh: float, centre_kwh: float) -> Costs:
        grams = home_kwh * assumed["grid_g_per_kwh"] + centre_kwh * assumed["data_centre_g_per_kwh"]
        return {
            "kwh": home_kwh + centre_kwh,
            "money": home_kwh * assumed["home_price"] + centre_kwh * assumed["data_centre_price"],
            "co2_kg": grams / 1000,
        }

    centre_kwh = home.work_kwh * assumed["board_efficiency"] * assumed["pue"]
    return {
        "hypocaust": of(home.electricity_kwh, 0),
        "electric_heater": of(home.heat_kwh, centre_kwh),
        "heat_pump": of(home.heat_kwh / assumed["cop"], centre_kwh),
    }


def _saved(home: HomeYear, assumed: Assumed) -> dict[str, Costs]:
    costs = _costs(home, assumed)
    return {
        rival: {
            measure: costs[rival][measure] - ours for measure, ours in costs["hypocaust"].items()
        }
        for rival in _RIVALS
    }


def _verdict(saved: Costs) -> str:
    lost = [word for measure, word in _MEASURES.items() if saved[measure] < 0]
    won = [word for measure, word in _MEASURES.items() if saved[measure] > 0]
    if lost:
        rest = f"; Hypocaust wins on {_listed(won)}" if won else ""
        return f"The heat pump wins on {_listed(lost)}{rest}."
    return f"Hypocaust beats the heat pump on {_listed(won)}." if won else "They are level."


def _listed(words: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(words[:-1]), words[-1])))
