"""Fair-share, the ledger, solar supply and rejection, with whole simulated fleets."""

from collections import defaultdict
from random import Random
from statistics import fmean

import pytest

from hypocaust.core.site.scheduler import REJECTIONS_MAX
from hypocaust.wire.records import Instance
from hypocaust_hil.plant.sun import Forecaster, Panels, clear_sky
from hypocaust_hil.plant.weather import daily_swing
from hypocaust_hil.scenario.model import changed, load_scenario
from hypocaust_hil.scenario.weather import read_weather
from hypocaust_hil.sim.observer import Observer
from hypocaust_hil.sim.simulation import Simulation
from hypocaust_hil.studies.learn.trial import plain_fleet
from tests.support import shared_data

MAY = 127


class Watcher(Observer):
    def __init__(self):
        self.waits_s, self.rejections = defaultdict(list), 0

    def finished(self, finished):
        self.waits_s[finished.job.account].append(finished.wait_s)

    def records(self, now_ms, queue, records):
        counts = (each.rejections for each in records if isinstance(each, Instance))
        self.rejections = max([self.rejections, *counts])


def simulate(scenario, **changes):
    watcher = Watcher()
    summary = Simulation(changed(scenario, changes), [watcher]).run()
    assert summary["violations"] == []
    return summary, watcher


def eight_cores():
    return changed(plain_fleet(8), {"tanks.0.config.core_w": 20, "timing.report_s": 300})


@pytest.mark.parametrize(("usage", "least", "most"), [("energy", 0, 0.7), ("cpu", 0.97, 1.03)])
def test_the_account_that_draws_less_waits_less_unless_cpu_time_counts(usage, least, most):
    work = [
        {"kind": "batch", "account": name, "draw": draw, "instances": 200, "run_s": 600}
        | {"instance_spread": 0.1}
        for name, draw in (("hot", 1), ("green", 0.4))
    ]
    _, watcher = simulate(eight_cores(), work=work, order_options={"usage": usage}, until_done=True)
    assert least < fmean(watcher.waits_s["green"]) / fmean(watcher.waits_s["hot"]) < most


@pytest.mark.parametrize(
    ("options", "lab"), [({"formula": "classic"}, None), ({}, None), ({}, "lab")]
)
def test_under_saturation_energy_follows_the_shares(options, lab):
    plans = {"a": (1, lab, 1, 900), "b": (2, lab, 0.4, 1500), "c": (5, None, 0.7, 600)}
    accounts = [{"name": name, "shares": p[0], "parent": p[1]} for name, p in plans.items()]
    accounts += [{"name": f"idle-{k}", "parent": lab if k % 2 else None} for k in range(100)]
    accounts += [{"name": "lab", "shares": 3}]
    work = [
        {"kind": "ample", "account": name, "draw": draw, "run_s": run_s, "instance_spread": 0.3}
        for name, (_, _, draw, run_s) in plans.items()
    ]
    summary, _ = simulate(
        eight_cores(), accounts=accounts, work=work, order_options=options, days=3
    )
    received = summary["ledger"]["accounts_kwh"]
    parts = [received[name] / sum(received.values()) for name in plans]
    assert parts == pytest.approx([1 / 8, 2 / 8, 5 / 8], rel=0.05)


def test_in_chaos_the_ledger_agrees_with_the_plant():
    summary, _ = simulate(load_scenario("chaos"))
    plant, ledger = summary["energy_kwh"], summary["ledger"]["energy_kwh"]
    assert ledger["total"] == pytest.approx(plant["total"], rel=0.01)
    assert ledger["jobs"] == pytest.approx(plant["jobs"], rel=0.01)
    for kind in ("wasted", "filler", "idle", "resistance"):
        assert ledger[kind] == pytest.approx(plant[kind], abs=0.005 * plant["total"])
    assert (plant["grid"], summary["cost"], summary["solar"]) == (None, None, None)


@pytest.mark.parametrize("policy", ["reject-flow", "reject-weighted", "reject-energy"])
def test_rejected_instances_all_finish_in_the_end(policy):
    work = {"kind": "poisson", "load": 3, "run_s": 200, "job_spread": 1.2, "until_h": 1}
    summary, watcher = simulate(
        plain_fleet(2),
        policy=policy,
        policy_options={"epsilon": 0.5},
        work=[work],
        until_done=True,
    )
    assert summary["jobs"]["completed"] == summary["jobs"]["submitted"] > 20
    assert 0 < watcher.rejections <= REJECTIONS_MAX


def test_solar_buys_less_than_round_robin_when_one_site_has_the_sun():
    sites = [{"name": "sunny", "pv_kw": 4}, {"name": "sunnier", "pv_kw": 8}, {"name": "shaded"}]
    small = {"days": 1, "sites": sites, "tanks.0.count": 3, "tanks.0.start_c": 52}
    runs = [
        simulate(load_scenario("solar", small | {"work.0.from_h": 8}), policy=policy)[0]
        for policy in ("solar", "round-robin")
    ]
    solar, baseline = (run["energy_kwh"]["grid"] for run in runs)
    assert solar < 0.9 * baseline
    assert runs[0]["solar"]["produced_kwh"] == runs[1]["solar"]["produced_kwh"]
    kwh, supply = runs[1]["energy_kwh"], runs[1]["solar"]
    assert kwh["grid"] + supply["own_kwh"] == pytest.approx(kwh["total"])
    assert supply["pooled_kwh"] + supply["bought_kwh"] == pytest.approx(kwh["grid"])
    paid = 0.2 * supply["bought_kwh"] + 0.05 * supply["pooled_kwh"] - 0.06 * supply["sold_kwh"]
    assert runs[1]["cost"] == pytest.approx(paid)
    assert runs[1]["cost"] < supply["cost_without_pool"]


def test_cost_follows_a_price_file_and_says_what_it_did_not_cover(tmp_path):
    (prices := tmp_path / "prices.csv").write_text(
        "time,price per kWh\n2024-01-01 00:00,0.1\n2024-01-01 01:00,0.5\n"
    )
    work = [{"kind": "ample"}]
    summary, _ = simulate(eight_cores(), prices=str(prices), work=work, days=0.125)
    assert summary["cost"] == pytest.approx(0.16 * (0.1 + 0.5 + 0.3), rel=0.02)
    assert summary["unpriced_s"] == 3600


def test_forecasts_from_the_past_alone_beat_the_average_sky_and_are_not_exact():
    panels = Panels(4000, MAY, daily_swing(5, 4), Random(1))
    outputs_w = {t_s: panels.output_w(t_s) for t_s in range(0, 10 * 86_400, 900)}
    clear = {t_s: clear_sky(MAY, t_s) for t_s in outputs_w}
    usual_w = sum(outputs_w.values()) / sum(clear.values())
    forecaster, ours, average = Forecaster(4000, MAY, 0), [], []
    for t_s in list(outputs_w)[:-2]:
        forecaster.see(t_s, outputs_w[t_s])
        then_s = t_s + 1800
        ours.append(abs(forecaster.forecast(t_s).expected_w(then_s * 1000) - outputs_w[then_s]))
        average.append(abs(usual_w * clear[then_s] - outputs_w[then_s]))
    assert 0.2 < fmean(ours) / fmean(average) < 0.8


def test_recorded_sunlight_keeps_its_mean_under_a_sites_own_clouds():
    weather = read_weather(shared_data("pvgis_tmy_45N_8E.csv"))
    panels, times_s = Panels(1000, 1, weather, Random(1)), range(0, 365 * 86_400, 3600)
    recorded = fmean(map(weather.irradiance_w_m2, times_s))
    assert fmean(map(panels.output_w, times_s)) == pytest.approx(recorded, rel=0.1)
