"""`hypocaust sim`: a scenario in virtual time."""

from hypocaust_hil.commands import _options as o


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
    targets: o.TargetsFile = None,
    out: o.OutFolder = None,
    overwrite: o.Overwrite = False,
    influx: o.Influx = None,
    as_json: o.AsJson = False,
) -> None:
    """Simulate a fleet in virtual time, with the production controller and schedulers."""
    from hypocaust_hil.scenario.model import load_scenario
    from hypocaust_hil.studies.run import run_scenario

    changes = o.given(
        policy=policy, order=order, control=control, seed=seed, days=days, targets=targets
    )
    changes |= o.given(workload=workload, draws=draws, weather=weather, prices=prices)
    o.show(run_scenario(load_scenario(name, changes), out, overwrite, o.exports(influx)), as_json)
