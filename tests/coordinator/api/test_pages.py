"""The routes behind the pages give no role more than /v1 does."""

import json

import pytest

from hypocaust.base.home import Home
from hypocaust.core.ledger.rates import Rates
from tests.support.api import Api


@pytest.fixture
def api(home):
    with Api(Home(home), rates=Rates()) as api:
        for name in ("tank-29", "tank-3"):
            api.add_heater(name, "tank")
        yield api


def test_each_role_reads_only_its_own_part(api):
    paths = "data", "health", "heaters/tank-3", "heaters/tank-29"
    family = api.account("family", "household", heaters=("tank-3",))
    for token, statuses in {
        "wrong": [401, 401, 401, 401, 401],
        api.account("ada"): [403, 200, 403, 403, 403],
        api.account("site.a", "site"): [403, 403, 403, 403, 403],
        family: [403, 200, 200, 404, 403],
        api.account("auditor", "read-only"): [200, 200, 200, 200, 403],
        api.token: [200, 200, 200, 200, 200],
    }.items():
        http = api.connect(token)
        answers = [*(http.get(f"/status/{p}") for p in paths), http.post("/status/qr", json="a")]
        assert [answer.status_code for answer in answers] == statuses
    assert {"jobs", "households"}.isdisjoint(api.connect(family).get(f"/status/{paths[2]}").json())
    assert api.http.put("/status/session").status_code == 403  # No cookie holds an operator's.


def test_a_household_sees_its_own_drain_and_nothing_of_its_site(api):
    family, path = api.account("family", "household", heaters=("tank-3",)), "/status/heaters/tank-3"
    api.http.put("/v1/sites/home/drain", json={})
    theirs, whole = api.connect(family).get(path).json(), api.http.get(path).json()
    assert whole["drain"]["site"] and "cap_w" in whole["latest"]
    assert not theirs["drain"] and "drained" not in theirs["concerns"]
    assert "cap_w" not in theirs["latest"]
    api.http.put("/v1/heaters/tank-3/drain", json={})
    assert api.connect(family).get(path).json()["drain"]["site"] is False


def test_only_the_pages_own_files_are_served(api):
    assert "frame-ancestors 'none'" in api.http.get("/status").headers["Content-Security-Policy"]
    for name in ("..%2Fapp.py", "%2E%2E", "none.js", "a%00.js"):
        assert api.http.get(f"/status/static/{name}").status_code == 404


def test_heaters_are_listed_by_their_numbers_across_pages(api):
    first = api.http.get("/v1/heaters?limit=1").json()
    second = api.http.get("/v1/heaters", params={"cursor": first["next"]}).json()
    assert [each["id"] for each in first["items"] + second["items"]] == ["tank-3", "tank-29"]


def test_a_misspelt_heater_is_named_with_the_one_that_was_meant(api, run):
    made = run("account", "create", "flat", "--role", "household", "--heater", "tnak-29")
    assert "no heater called tnak-29" in made.err and "Did you mean tank-29?" in made.err
    assert run("account", "set", "flat", "--heater", "tank-29").err == ""


def test_a_printed_link_carries_a_working_token(api, run):
    api.account("flat", "household")
    link = run("account", "link", "flat", "--url", "https://heat.example/").out.strip()
    address, token = link.split("#token=")
    assert address == "https://heat.example/status"
    assert api.connect(token).get("/v1/me").json()["account"] == "flat"
    assert json.loads(run("account", "link", "flat", "--json").out)["link"].startswith(api.url)
    assert "--url" in run("account", "link", "flat", "--url", "heat.example", status=2).err
