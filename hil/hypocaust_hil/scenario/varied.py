"""Homes as varied as real ones, drawn from a scenario's seed: what `[varied]` stands for.

Each home has a random stream, a site and a fleet of its own, so it lives the same life alone as
among others. It comes out as an ordinary `[[tanks]]` or `[[rooms]]` entry. The ranges are our
assumptions, and docs/design/plant.md lists them.
"""

from random import Random
from typing import Any

from hypocaust_hil.scenario.model import Scenario, changed

Table = dict[str, Any]

_FIGURES = ("boards", "cores", "idle_w", "core_w", "off_w")
# Work asks only for cores, so the workstation's 350 W GPU is spread over its sixteen of 8 W.
_TANK_MACHINES = ((4, 16, 45, 8, 2), (1, 16, 60, 30, 2), (1, 4, 7, 2, 1))
_RADIATOR = (3, 8, 25, 14, 1)
_OFF_PEAK_H = ((22, 6), (23, 7), (0, 7), (1, 8))
_LITRES_AN_OCCUPANT = 50  # of tank
_SPAN_H = 14 * 24  # in which things happen, so that a shorter run is the start of a longer one
_RUN_S = 7200


def with_homes_drawn(scenario: Scenario) -> Scenario:
    """The scenario with `[varied]` written out. Any other is returned as it is."""
    if (varied := scenario.varied) is None:
        return scenario
    lists: dict[str, list[Table]] = {key: [] for key in ("tanks", "rooms", "sites")}
    lists["work"] = [each.model_dump() for each in scenario.work]
    lists["faults"] = [each.model_dump() for each in scenario.faults]
    for name in varied.names:
        rng, tank = Random(f"{scenario.seed}/home/{name}"), name.startswith("tank")
        home = (_tank(rng) | varied.each_tank) if tank else (_room(rng) | varied.each_room)
        lists["tanks" if tank else "rooms"].append(home | {"name": name, "site": name})
        lists["sites"].append({"name": name})
        if kind := rng.choice(("office", "spells", None)):
            lists["work"].append({"kind": kind, "name": name, "apart": name, "run_s": _RUN_S})
        lists["faults"] += [each | {"target": name} for each in _outages(rng)]
    return changed(scenario, lists | {"varied": None})


def _between(rng: Random, low: float, high: float) -> float:
    return round(rng.uniform(low, high), 2)


def _heater(rng: Random, machine: tuple[int, ...]) -> Table:
    """The boards, the supply and the probes. The installer does not know how boards slow down."""
    config = dict(zip(_FIGURES, machine, strict=True))
    believes: dict[str, int] = {}
    for name in ("idle_w", "core_w", "off_w"):
        error_w = int(config[name] * 0.2)
        believes[name] = config[name] + rng.randint(-error_w, error_w)
    return {
        "config": config,
        "believes": believes,
        "power_exponent": rng.choice((1, 3)),
        "boards_measure": rng.random() < 0.5,
        "boot_s": _between(rng, 20, 90),
        "shutdown_s": _between(rng, 10, 30),
        "voltage": _between(rng, 0.9, 1.1),
        "main_probe": _probe(rng),
        "second_probe": _probe(rng),
    }


def _probe(rng: Random) -> Table:
    most_k = 5 if rng.random() < 0.1 else 1
    return {
        "offset_k": _between(rng, -most_k, most_k),
        "lag_s": rng.randint(0, 600),
        "noise_steps": 0 if rng.random() < 0.25 else _between(rng, 0, 1),
    }


def _tank(rng: Random) -> Table:
    volume_l = rng.randint(15, 300)
    occupants = max(1, round(volume_l / _LITRES_AN_OCCUPANT))
    fitted = volume_l / _LITRES_AN_OCCUPANT / occupants
    tank: Table = _heater(rng, rng.choice(_TANK_MACHINES)) | {
        "volume_l": volume_l,
        "start_c": _between(rng, 45, 55),
        "element_height": _between(rng, 0.05, 0.5),
        "ua_w_per_k": _between(rng, 0.7, 3),
        "air_c": _between(rng, 5, 30),
        "mains_c": _between(rng, 5, 25),
        "occupants": occupants,
        "draw_scale": round(fitted * rng.uniform(0.5, 1.5), 2),
    }
    tank["config"]["resistance_w"] = 100 * rng.randint(12, 36)
    if rng.random() < 0.1:
        tank["pipes_w"] = _between(rng, 0, 500)
    if rng.random() < 0.5:
        tank["thermostat_c"] = _between(rng, 55, 75)
    if rng.random() < 0.2:
        tank["off_peak_h"] = from_h, until_h = rng.choice(_OFF_PEAK_H)
        spans_h = [(from_h, until_h)] if from_h < until_h else [(0, until_h), (from_h, 24)]
        tank["settings"] = {"cheap_hours": [[60 * first, 60 * last] for first, last in spans_h]}
    if rng.random() < 0.25:
        tank["guests"] = [_spell(rng, 24, 96) | {"occupants": rng.randint(1, occupants + 1)}]
    if rng.random() < 0.15:
        tank["away"] = [_spell(rng, 168, 168)]
    if rng.random() < 0.2:
        tank["running_taps"] = [
            _spell(rng, 0.5, 8) | {"l_per_min": _between(rng, 0.5, 8)}
            for _ in range(rng.randint(1, 2))
        ]
    return tank


def _room(rng: Random) -> Table:
    swing_k = _between(rng, 1, 7)
    mean_c = _between(rng, -15 + swing_k, 35 - swing_k)
    room = _heater(rng, _RADIATOR) | {
        "loss_scale": _between(rng, 0.5, 3),
        "outdoors": {"mean_c": mean_c, "swing_k": swing_k},
        "start_c": max(18, mean_c),
    }
    if rng.random() < 0.5:
        room |= {"day_c": rng.randint(19, 22), "night_c": rng.randint(15, 18)}
    if rng.random() < 0.6:
        room["sun"] = {
            "room_w": _between(rng, 0, 600),
            "probe_k": _between(rng, 0, 12) * (rng.random() < 0.4),
            "sink_w": _between(rng, 0, 200) * (rng.random() < 0.4),
            "from_h": _between(rng, 8, 14),
            "for_h": _between(rng, 1, 5),
            "share_of_days": _between(rng, 0.3, 1),
        }
    if rng.random() < 0.7:
        room["people_w"] = _between(rng, 50, 250)
    if rng.random() < 0.15:
        room["stove"] = {"power_w": _between(rng, 500, 2000), "share_of_days": 0.5 * (mean_c < 12)}
    if rng.random() < 0.15:
        room["second_heater"] = {
            "power_w": _between(rng, 500, 2000),
            "target_c": _between(rng, 16, 22),
        }
    if rng.random() < 0.3:
        every_s = rng.choice((600, 3600, 4 * 3600, None))
        room["thermometer"] = {"change_k": rng.choice((0.1, 0.2, 0.5)), "every_s": every_s}
    return room


def _spell(rng: Random, least_h: float, most_h: float) -> Table:
    for_h = _between(rng, least_h, most_h)
    return {"at_h": _between(rng, 0, _SPAN_H - for_h), "for_h": for_h}


def _outages(rng: Random) -> list[Table]:
    outages = []
    if rng.random() < 0.15:
        outages.append(_spell(rng, 0.05, 8) | {"kind": "power-cut"})
    if rng.random() < 0.15:
        outages.append(_spell(rng, 24, 24) | {"kind": "broker-down"})
    if rng.random() < 0.15:  # only a controller that restarts misses its time server
        day = _spell(rng, 24, 24)
        outages.append(day | {"kind": "time-server-down"})
        outages.append(day | {"kind": "power-cut", "for_h": 0.05})
    return outages
