"""`statement`, `share` and the solar routes, against a real API."""

import asyncio
import csv
import json
from dataclasses import replace

import pytest

from hypocaust.base.clock import now_ms
from hypocaust.base.home import Home
from hypocaust.core.ledger.pool import SLOT_MS
from hypocaust.core.ledger.rates import Rates
from hypocaust.services.solar import SolarService
from hypocaust.wire.records import Metered
from hypocaust.wire.site import Reading
from hypocaust.wire.work import Totals
from tests.support.api import Api, echo
from tests.support.commands import run  # noqa: F401
from tests.support.records import save

# ruff: noqa: F811

KWH = 3_600_000
RATES = Rates(bill=0.5, refund=0.25, grid=0.2)
EVER = ("--from", "2020-01-01")
FORMULA = '=HYPERLINK("x");+1'


def one_kwh_at_the_second_try(attempt):
    ending = replace(echo(attempt), energy_j=KWH, source="rapl")
    return ending if attempt.id.number > 1 else replace(ending, outcome="killed")


@pytest.fixture
def api(home):
    with Api(Home(home), order="priority", script=one_kwh_at_the_second_try, rates=RATES) as api:
        api.tokens = {"lab": api.account("lab", shares=3)}
        api.tokens |= {name: api.account(name, parent="lab") for name in ("ada", "bob")}
        api.tokens["flat"] = api.account("flat", "household", heaters=("tank",))
        for name, array in (("ada", "1-2"), ("bob", "1")):
            client = api.client_of(api.tokens[name])
            client.wait(client.submit(["true"], array=array, name=FORMULA).id)
        totals = Totals(1, filler_j=KWH, idle_j=KWH, resistance_j=5 * KWH)
        readings = [Reading(name, 0, totals) for name in ("tank", "other")]
        save(api.store, Metered(now_ms(), "home", readings))
        yield api


def as_user(monkeypatch, api, name):
    monkeypatch.setenv("HYPOCAUST_URL", api.url)
    monkeypatch.setenv("HYPOCAUST_TOKEN", api.tokens[name])


def test_customers_pay_for_kept_work_and_homes_are_refunded_all_but_the_resistance(api, run):
    def lines(*flags):
        found = json.loads(run("statement", *EVER, *flags, "--json").out)
        return [(each["item"], each["source"], each["amount"]) for each in found["lines"]]

    assert lines() == [("ada", "rapl", 1), ("bob", "rapl", 0.5)]
    assert lines("--account", "ada", "--rate", 2) == [("1", "rapl", 4)]
    assert lines("--job", 2) == [("1/1", "rapl", 0), ("1/2", "rapl", 0.5)]
    assert lines("--home", "flat") == [("tank", "model", 0.5), ("tank", "rapl", 1.5)]
    assert lines("--home", "other") == [("other", "model", 0.5)]
    assert [item for item, _, _ in lines("--homes")] == ["flat", "flat", "other"]
    assert lines("--to", "2020-02-01") == []
    total = run("statement", *EVER, "--home", "flat").out.splitlines()[-1].split()
    assert total[:2] == ["total", "model+rapl"]
    assert list(map(float, total[2:])) == [3, 3, 1, 1, 5, 8, 2]

    [row] = csv.DictReader(run("statement", *EVER, "--account", "ada", "--csv").out.splitlines())
    assert row["name"] == "'=HYPERLINK(\"x\");'+1"
    assert [float(row[key]) for key in ("jobs_kwh", "wasted_kwh", "amount")] == [2, 2, 1]

    for flags, complaint in (
        (("--month", "March"), "such as 2025-03"),
        (("--from", "03/04/2025"), "such as 2025-03-31"),
        (("--from", "2025-03-02", "--to", "2025-03-01"), "after its last day"),
        (("--account", "eve"), "no account called eve"),
        (("--home", "ada"), "no household or heater called ada"),
        (("--homes", "--solar"), "only one of"),
    ):
        assert complaint in run("statement", *flags, status=2).err


def test_each_sees_only_their_own(api, run, monkeypatch):
    as_user(monkeypatch, api, "flat")
    assert run("statement").out.startswith("Refund for flat at 0.25 a kWh")
    assert (
        api.connect(api.tokens["flat"]).get("/v1/statements/refund?home=other").status_code == 404
    )
    as_user(monkeypatch, api, "bob")
    assert run("statement").out.startswith("Bill for bob at 0.5 a kWh")
    assert [each["account"] for each in json.loads(run("share", "--json").out)] == ["lab", "bob"]
    bob = api.connect(api.tokens["bob"])
    asked = ("bill?account=ada", "bill?job=1", "refund?home=tank", "solar")
    assert [bob.get(f"/v1/statements/{each}").status_code for each in asked] == [404, 404, 403, 403]
    assert bob.put("/v1/sites/home/solar", json={"slots": []}).status_code == 403


def test_share_and_jobs_explain_the_ranking(api, run):
    lines = run("share").out.splitlines()
    [ada] = (line for line in lines if line.startswith(" ada"))
    expected = [1, 0.3, 2, 2 / 3, 2 / 3, 2 ** (-2 / 3 / 0.3)]
    assert list(map(float, ada.split()[1:])) == pytest.approx(expected, abs=1e-3)
    api.hold()
    for name in ("ada", "bob"):
        api.client_of(api.tokens[name]).submit(["true"], array="1-9")
    heading, bob, ada = (line.split() for line in run("jobs", "--priority").out.splitlines())
    assert [word.lower() for word in heading[-4:]] == ["score", "priority", "fair_share", "age"]
    assert float(bob[-4]) > float(ada[-4])


def test_a_forecast_is_kept_and_fills_the_solar_accounts(api, run):
    start_ms = now_ms() // SLOT_MS * SLOT_MS
    slot = {"start_ms": start_ms, "end_ms": start_ms + 9 * SLOT_MS, "mean_w": 4000, "sd_w": 0}
    refused = api.http.put("/v1/sites/home/solar", json={"slots": [slot, slot]})
    assert (refused.status_code, "overlaps" in refused.text) == (422, True)
    api.http.put("/v1/sites/home/solar", json={"slots": [slot]}).raise_for_status()

    solar = api.parts.solar = SolarService(api.store, api.fleet, RATES, None)  # as after a restart
    assert api.http.get("/v1/sites/home/solar").json() == {"slots": [slot]}
    site = api.fleet.core.sites["home"]
    site.power_w, site.heard_ms = 5000, start_ms + 9 * SLOT_MS
    asyncio.run(solar.sample(start_ms + 3 * SLOT_MS))
    site.power_w = 2**53  # a fault, which must not reach the accounts
    asyncio.run(solar.sample(start_ms + 4 * SLOT_MS))
    total = json.loads(run("statement", "--solar", *EVER, "--json").out)["total"]
    assert (total["own_j"], total["bought_j"], total["cost"]) == (KWH, KWH / 4, 0.05)

    api.http.delete("/v1/sites/home/solar").raise_for_status()
    assert api.http.get("/v1/sites/home/solar").status_code == 404


def test_a_forecast_file_finds_its_site_in_any_letter_case(api, tmp_path):
    rows = "HOME,2024-05-13T12:00Z,1\nHome,2024-05-13T13:00Z,2\n"
    (file := tmp_path / "pv.csv").write_text("site,time,mean_w\n" + rows)
    solar, sites = SolarService(api.store, api.fleet, RATES, file), api.fleet.core.sites
    assert [slot.mean_w for slot in solar.feed.forecasts["home"].slots] == [1, 2]
    sites["hoME"] = sites["home"]
    asyncio.run(solar.sample(now_ms()))
    assert list(solar.feed.forecasts) == ["hoME"]
