"""`hypocaust sim`: a scenario in virtual time."""

from typing import Annotated

import typer

from hypocaust_hil.sim import options as o


def command(
    name: o.ScenarioName,
    policy: o.PolicyName = None,
    order: o.OrderName = None,
    control: o.ControlName = None,
    seed: o.Seed = None,
    days: o.Days = None,
    workload: o.WorkloadFile = None,
    draws: o.DrawsFile = None,
    weather: o.WeatherFile = None,
    prices: o.PricesFile = None,
    influx: Annotated[str | None, typer.Option(help="Write telemetry to this InfluxDB.")] = None,
    as_json: o.AsJson = False,
) -> None:
    """Simulate a fleet in virtual time, with the production controller and schedulers."""
    from hypocaust_hil.sim.scenario import load_scenario
    from hypocaust_hil.sim.simulation import Simulation

    changes = o.given(policy=policy, order=order, control=control, seed=seed, days=days)
    changes |= o.given(workload=workload, draws=draws, weather=weather, prices=prices)
    observers = []
    if influx:
        from hypocaust_hil.sim.influx import InfluxExport

        observers.append(InfluxExport(influx))
    o.show(Simulation(load_scenario(name, changes), observers).run(), as_json)
