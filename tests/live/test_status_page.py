"""The status page of a real `serve`, in headless Chromium."""

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from hypocaust.base.home import Home
from tests.support import program, until
from tests.support.pulls import Listener
from tests.support.services import Services

MARKUP = "<script>window.hacked=1</script><img src=x onerror=hacked=1>"
LONG_MS = 3_600_000

expect.set_options(timeout=60_000)


@pytest.fixture
def page():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"))
        page = browser.new_page(viewport={"width": 360, "height": 740})
        errors = []
        page.on("pageerror", lambda error: errors.append(error))
        yield page
        browser.close()
    assert not errors


@pytest.fixture
def data():
    """Making a client takes longer than a request, and these are asked for again and again."""

    def get(serve, token, **params):
        headers = {"Authorization": f"Bearer {token}"}
        return client.get(f"{serve.url}/status/data", headers=headers, params=params)

    with httpx.Client(timeout=60, headers={"Connection": "close"}) as client:
        yield get


def token_for(serve, operator, name, **account):
    with httpx.Client(base_url=serve.url, headers={"Authorization": f"Bearer {operator}"}) as api:
        api.post("/v1/accounts", json={"name": name} | account).raise_for_status()
        return api.post(f"/v1/accounts/{name}/tokens", json={}).raise_for_status().json()["token"]


def test_the_page_shows_each_role_its_part_of_a_large_fleet(tmp_path, mosquitto, page, data):
    with Services(tmp_path) as services, Listener(mosquitto.url) as heaters:
        serve = services.serve(broker=mosquitto.url, home_assistant_heaters=0)
        token = Home.find().access().token
        requested = []
        page.on("request", lambda request: requested.append(request.url))

        page.goto(serve.url)
        page.get_by_label("Token").fill("wrong")
        page.get_by_role("button", name="Show the fleet").click()
        expect(page.get_by_role("alert")).to_contain_text("unknown or revoked")
        assert httpx.get(f"{serve.url}/status/data").status_code == 401
        page.goto(f"{serve.url}/status#token={token}")
        expect(page.locator("#range")).to_have_text("No heater has been heard from yet.")
        assert token not in page.url

        for first in range(0, 10_000, 500):  # in lots, or Mosquitto would drop some
            for n in range(first, first + 500):
                heaters.send_pull(f"tank-{n:04}", ttl_ms=LONG_MS, boards_w=100, accepts=4, slots=0)
            until(lambda n=n: data(serve, token, find=f"tank-{n:04}").json()["matches"], "a lot")
        hot = {"temp_mc": 91_000, "faults": ("over-temperature", MARKUP)}
        heaters.send_pull("tank-7777", seq=2, ttl_ms=LONG_MS, accepts=4, slots=0, **hot)
        serve.client().submit(["true"], name=MARKUP, array="1-3")

        cards = page.locator(".heater")
        expect(cards.first).to_contain_text("tank-7777")
        expect(cards.first).to_contain_text("91.0 °C")
        expect(cards.first).to_contain_text(MARKUP)
        expect(page.locator(".job bdi")).to_have_text(MARKUP)
        expect(page.locator(".job")).to_contain_text("0 of 3 ended")
        expect(page.locator("#totals dd")).to_have_text(
            ["10,000 of 10,000", "1", "999.9 kW", "0 W", "0", "3"]
        )
        assert page.locator("main script, main img").count() == 0
        assert page.evaluate("window.hacked") is None
        assert page.evaluate("document.documentElement.scrollWidth") <= 360

        expect(cards.first.get_by_role("img", name="Temperature and power")).to_be_visible()

        heaters.client.publish("hypocaust/v1/heater/tank-0500/online", "false")  # its will
        expect(cards.nth(1)).to_contain_text("tank-0500")
        expect(page.locator("#totals dd").first).to_have_text("9,999 of 10,000")

        page.get_by_role("button", name="Next").click()
        expect(page.locator("#range")).to_have_text("25 to 48 of 10,000")
        page.get_by_role("searchbox").fill("TANK-999")
        expect(cards).to_have_count(10)

        assert data(serve, token_for(serve, token, "studio")).status_code == 403
        household = token_for(serve, token, "flat", role="household", heaters=["tank-0042"])
        seen = data(serve, household).json()
        assert (seen["totals"]["heaters"], seen["queue"]) == (1, None)
        page.get_by_role("searchbox").fill("")
        page.goto(f"{serve.url}/status#token={household}")
        expect(page.locator(".heater h3")).to_have_text(["tank-0042"])
        expect(page.locator("#queue-section")).to_be_hidden()

        serve.kill()
        expect(page.get_by_role("alert")).to_contain_text("does not answer")
        assert all(url.startswith(serve.url) for url in requested)
