"""The pages of a real `serve`, with real controllers and a real board, in headless Chromium."""

import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from hypocaust.base.home import Home
from hypocaust.client import Client
from hypocaust.wire.codec import encode
from hypocaust.wire.topics import site_topic
from hypocaust_hil.demo.homes import Dwelling
from hypocaust_hil.plant.rooms import RoomSpec
from hypocaust_hil.plant.tanks import TankSpec
from tests.support import browser as browsers
from tests.support import hypocaust, until
from tests.support.browser import LAPTOP, PHONE, check_usable, press
from tests.support.heat import Heat
from tests.support.pulls import Listener, pull
from tests.support.services import CORE_W, CORES, Services

MARKUP = "<script>window.hacked=1</script><img src=x onerror=hacked=1>"
LONG_MS = 3_600_000
APPLIED = "Applied by the heater"

browser, visit = browsers.browser, browsers.visit
both_widths = pytest.mark.parametrize("device", [PHONE, LAPTOP], ids=["phone", "laptop"])


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    """`worker` has a board and wants heat. The others are there to be looked at and set."""
    folder = tmp_path_factory.mktemp("pages")
    home, config = folder / "home", folder / "serve.toml"
    config.write_text("[serve.rates]\nbill = 3600\nrefund = 1800\n")
    (sheet := folder / "heaters.csv").write_text("id,kind\ntank-3,tank\nlounge,room\nboxed,room\n")
    enrolled = hypocaust("enrol", sheet, env={"HYPOCAUST_HOME": str(home)})
    assert enrolled.returncode == 0, enrolled.stderr
    common = {"cores": CORES, "core_w": CORE_W, "renew_ms": 2000, "report_ms": 2000}
    dwellings = [
        Dwelling(common | {"id": "worker", "kind": "tank"}, TankSpec(start_c=30)),
        Dwelling(common | {"id": "tank-3", "kind": "tank"}, TankSpec(start_c=55)),
        Dwelling(common | {"id": "lounge", "kind": "room"}, RoomSpec(start_c=15)),
    ]
    with Services(folder) as services:
        broker = services.mosquitto("main")
        serve = services.serve(home=home, broker=broker.url, config=config)
        services.homes(dwellings, broker.url)
        services.agent("worker", home=home, broker=broker.url, site=serve.url)
        api = services.enter_context(serve.api())
        until(lambda: api.get("/heaters/tank-3/settings").is_success, "the heaters")

        def link(name, **account):
            api.post("/accounts", json={"name": name} | account)
            token = api.post(f"/accounts/{name}/tokens", json={}).json()["token"]
            return f"{serve.url}/status#token={token}"

        yield SimpleNamespace(
            serve=serve,
            broker=broker,
            api=api,
            link=link,
            family=link("family", role="household", heaters=["tank-3", "lounge", "worker"]),
            operator=link("admin", role="operator"),
            settings=lambda name: api.get(f"/heaters/{name}/settings").json()["settings"],
        )


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def link(page, name):
    return page.get_by_role("link", name=name, exact=True)


def group(page, name):
    return page.get_by_role("group", name=name, exact=True)


def tile(page, name):
    return page.locator(".tiles > div", has=page.get_by_text(name, exact=True)).locator("dd")


@both_widths
def test_a_household_sets_its_heaters_by_keyboard_and_sees_what_was_applied(fleet, visit, device):
    usual = {"mode": "heat", "target_mc": 60_000, "comfort": 3, "filler": False, "schedule": []}
    fleet.api.patch("/heaters/tank-3/settings", json=usual | {"time_zone": "UTC0"})
    page = visit(fleet.family, device)
    expect(page.locator("h1")).to_contain_text("There is hot water")
    expect(page.locator(".verdict")).to_contain_text(re.compile(r"about \d showers.*at 40.°C"))
    assert "token" not in page.url

    def applied(name, **settings):
        until(lambda: settings.items() <= fleet.settings("tank-3").items(), name)
        expect(group(page, name).get_by_role("status").last).to_contain_text(APPLIED)

    for _ in range(2):
        press(button(page, "Cooler"))
    applied("Target", target_mc=58_000)
    press(button(page, "Boost for an hour"))
    press(button(page, "Stop the boost"))
    applied("Boost", boost_until_s=0)
    press(page.get_by_role("combobox", name="Comfort"), "ArrowDown")
    applied("Comfort", comfort=4)
    press(page.get_by_label("Allow spare work"), "Space")
    applied("Spare work (filler)", filler=True)

    press(button(page, "Set a schedule"))
    press(group(page, "Step 1").get_by_label("Sunday"), "Space")
    group(page, "Step 2").get_by_label("From").fill("06:30")
    press(button(page, "Save the schedule"))
    expect(page.locator(".schedule")).to_contain_text("two temperatures on the same day")
    check_usable(page)
    group(page, "Step 2").get_by_label("From").fill("21:15")
    press(button(page, "Save the schedule"))
    steps, paris = [[63, 390, 58_000], [127, 1275, 55_000]], "CET-1CEST,M3.5.0,M10.5.0/3"
    applied("Weekly schedule", schedule=steps, time_zone=paris)

    for now, then in (("On", "away"), ("Away", "off")):
        press(page.get_by_role("radio", name=now), "ArrowRight")
        applied("Heating", mode=then)
    fleet.api.patch("/heaters/tank-3/settings", json=usual)
    press(link(page, "lounge"))
    expect(page.locator("h1")).to_contain_text("The room is cold")


def test_a_household_is_told_of_a_refusal_and_of_what_to_do_about_a_fault(fleet, visit):
    fleet.api.patch("/heaters/tank-3/settings", json={"target_mc": 55_000, "hygiene": False})
    with Listener(fleet.broker.url) as heaters:
        said = {"upper_mc": 85_000, "faults": ("over-temperature", MARKUP), "latched": True}
        heaters.send_pull("tank-29", ttl_ms=LONG_MS, accepts=4, slots=0, **said)
        page = visit(fleet.link("hot", role="household", heaters=["tank-29", "tank-3", "boxed"]))
        expect(page.locator("h1")).to_contain_text("needs attention")
    expect(page.locator(".notice").first).to_contain_text("The taps may scald")
    expect(page.locator(".notice").first).to_contain_text("held for three seconds")
    expect(page.locator(".notice").last).to_contain_text(MARKUP)
    link(page, "boxed").click()
    expect(page.locator("h1")).to_contain_text("not in touch")
    link(page, "tank-3").click()
    button(page, "Cooler").click()
    expect(group(page, "Target")).to_contain_text("Not applied. A tank target under 55 C needs")
    expect(page.locator("output")).to_have_text("55 °C")
    fleet.api.patch("/heaters/tank-3/settings", json={"target_mc": 60_000, "hygiene": True})


def test_the_owner_of_a_pc_sees_that_its_program_is_off_and_turns_it_on(tmp_path, visit):
    (room := tmp_path / "room").write_text("18,4")
    with Heat(tmp_path, "--thermometer", room, "--name", "den", "--", "sleep", 600) as heat:
        url = heat.says(r"Page +(\S+)")[1]
        page = visit(f"{url}#token={(Home.find().path / 'heat/owner-token').read_text()}")
        expect(page.locator("h1")).to_contain_text("The room is a little cool")
        press(page.get_by_label("Run it for heat"), "Space")
        expect(page.locator(".verdict")).to_contain_text("Your program is switched off")
        heat.says(r"sleep paused +\(filler is set off")
        seen = len(heat.log)
        press(page.get_by_label("Run it for heat"), "Space")
        heat.says(r"sleep at \d+ %", seen)
        check_usable(page)


@both_widths
def test_a_customer_follows_a_job_to_its_end_and_its_bill(fleet, visit, device):
    name = f"studio-{device['color_scheme']}"
    address = fleet.link(name, budget_j=36_000_000)
    script = "echo made > results/a.txt; sleep .2; echo $0 >&2; [ $HYPOCAUST_INDEX = 1 ]"
    with Client(fleet.serve.url, token := address.partition("=")[2]) as client:
        mixed = client.submit(["sh", "-c", script, "trouble"], name=MARKUP, array="1-4")
        client.wait(mixed.id, timeout_s=120)
        client.submit(["sh", "-c", "echo step one; sleep 600"], name="long", array="1-3")
    page = visit(f"{fleet.serve.url}/status", device)
    page.get_by_label("Token").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.locator("form")).to_contain_text("unknown or revoked")
    page.get_by_label("Token").fill(token)
    page.keyboard.press("Enter")

    rows = page.locator(".job")
    expect(rows.locator("bdi")).to_have_text(["long", MARKUP])
    expect(rows.last.locator(".legend li")).to_have_text(["1 completed", "3 failed"])
    expect(rows.first).to_contain_text("Why it waits: ")
    check_usable(page)
    press(link(page, "long"))
    expect(page.locator(".terminal").first).to_have_text("step one")
    press(button(page, "Cancel job"))
    expect(page.locator(".heading .badge")).to_contain_text("cancelled")

    press(link(page, "Jobs"))
    press(link(page, MARKUP))
    press(page.get_by_label("Only those that failed"), "Space")
    expect(page.locator(".result")).to_have_count(3)
    press(page.locator("summary").first)
    expect(page.locator(".terminal").first).to_have_text("trouble")
    with page.expect_download() as saved:
        press(button(page, "a.txt").first)
    assert saved.value.path().read_text() == "made\n"
    check_usable(page)
    assert "worker" not in page.inner_text("body") and page.evaluate("window.hacked") is None
    press(button(page, "Retry the failed instances"))
    expect(page.locator(".legend li")).to_have_text(["3 failed"])
    press(link(page, f"job {mixed.id}"))
    expect(page.locator(".result")).to_have_count(4)
    press(button(page, "Delete output and files"))
    expect(page.locator("main")).to_contain_text("output and files have been deleted")

    press(link(page, "Bill"))
    owed = fleet.api.get("/statements/bill", params={"account": name}).json()["total"]["amount"]
    assert owed > 0
    expect(tile(page, "Charged")).to_contain_text("Wh")
    expect(page.locator("tbody")).to_contain_text(MARKUP)
    expect(page.get_by_role("region", name="Quotas")).to_contain_text("of 10.0 kWh")
    check_usable(page)
    page.goto(f"{fleet.serve.url}/status#/heaters/worker")
    expect(page.locator("h1")).to_have_text("Jobs")


@both_widths
def test_an_operator_finds_drains_and_hands_over_a_heater(fleet, visit, device):
    page = visit(fleet.operator, device)
    expect(page.get_by_role("list", name="Services")).to_contain_text("Database well")
    expect(page.locator(".heater", has_text="lounge")).to_contain_text("cold")
    expect(page.locator(".heater", has_text="tank-3")).to_contain_text(re.compile(r"top.*L.at.40"))
    check_usable(page)
    press(link(page, "lounge"))
    press(button(page, "Drain this heater"))
    expect(page.locator(".heading .badges")).to_contain_text("drained")
    assert [each["heater"] for each in fleet.api.get("/drains").json()["items"]] == ["lounge"]
    press(button(page, "Put back in service"))
    expect(button(page, "Drain this heater")).to_be_visible()
    press(page.get_by_label("Allow spare work"), "Space")
    expect(group(page, "Spare work (filler)")).to_contain_text("only the household")
    expect(page.get_by_label("Allow spare work")).not_to_be_checked()

    press(button(page, "Make a sign-in link"))
    expect(page.get_by_role("img", name="QR code")).to_have_js_property("complete", True)
    check_usable(page)
    phone = visit(page.get_by_label("Sign-in link").input_value())
    expect(link(phone, "lounge")).to_be_visible()
    press(page.get_by_role("button", name="Revoke").last)
    expect(phone.locator("form")).to_contain_text("no longer works")

    with fleet.serve.client() as client:
        for number in range(21):
            name = f"{device['color_scheme']} {number}"
            client.cancel(client.submit(["sleep", "600"], name=name).id)  # it must not end first
    press(link(page, "Jobs"))
    page.get_by_role("searchbox").fill(f"{device['color_scheme'].upper()} ")
    page.get_by_label("Show").select_option("Cancelled")
    page.wait_for_url(re.compile("find="))
    expect(page.locator(".job")).to_have_count(20)
    press(button(page, "Next"))
    expect(page.locator(".job bdi").first).to_have_text(f"{device['color_scheme']} 0")
    press(link(page, "API"))
    page.get_by_role("searchbox").fill("post /v1/jobs submit")
    expect(page.locator("summary")).to_have_count(1)
    press(page.locator("summary"))
    expect(page.get_by_text("time_limit_ms")).to_be_visible()
    check_usable(page)


def test_a_read_only_account_is_offered_nothing_to_change(fleet, visit):
    page = visit(fleet.link("auditor", role="read-only"))
    link(page, "worker").click()
    boards = page.get_by_role("region", name="Boards")
    expect(boards).to_contain_text(re.compile("core.*duty-cycling; energy is estimated"))
    assert page.locator("main :is(button, input, select):enabled").count() == 0
    check_usable(page)


def test_a_browser_stays_signed_in_until_it_signs_out_whatever_another_site_does(fleet, visit):
    page, url = visit(fleet.family), fleet.serve.url
    expect(button(page, "Sign out")).to_be_visible()
    [cookie] = page.context.cookies()
    assert cookie["httpOnly"] and cookie["expires"] > 0 and cookie["path"] == "/status"
    before = fleet.settings("tank-3")

    class Neighbour(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()

    # Another port of the same host is the hardest case: to a browser it is the same site.
    with HTTPServer(("127.0.0.1", 0), Neighbour) as neighbour:
        threading.Thread(target=neighbour.serve_forever, daemon=True).start()
        other = page.context.new_page()
        other.goto(f"http://127.0.0.1:{neighbour.server_port}/")
        read = other.evaluate(
            """url => Promise.allSettled([
                ["PATCH", "/v1/heaters/tank-3/settings", {}, '{"mode": "off"}'],
                ["DELETE", "/status/session", {}],
                ["GET", "/status/session", {}],
                ["GET", "/status/session", {"X-Hypocaust": "page"}],
            ].map(([method, path, headers, body]) =>
                fetch(url + path, {method, headers, body, credentials: "include"})))
            .then(all => all.map(each => each.status))""",
            url,
        )
        neighbour.shutdown()
    assert set(read) == {"rejected"} and fleet.settings("tank-3") == before
    assert page.request.get(f"{url}/v1/me").status == 401  # The cookie opens nothing else.
    other.goto(fleet.link("stranger"))
    button(other, "Stay as family").click()
    expect(link(other, "lounge")).to_be_visible()

    page.reload()
    button(page, "Sign out").click()
    expect(other.locator("h1")).to_have_text("Sign in")
    page.reload()
    expect(page.locator("h1")).to_have_text("Sign in")
    check_usable(page)


def test_no_page_pretends_through_a_broker_outage_and_a_restart(fleet, visit):
    def each(pages, part, text):
        for page in pages:
            expect(page.locator(part).first).to_contain_text(text)

    homes, desks, studios = (
        [visit(address, device) for device in (PHONE, LAPTOP)]
        for address in (fleet.family, fleet.operator, fleet.link("patient"))
    )
    desk = desks[1]
    with Listener(fleet.broker.url) as heaters:  # It was never enrolled, and now falls silent.
        for seq in (1, 2):
            heaters.send_pull("passer", seq=seq, ttl_ms=1000, accepts=4, slots=0)
        expect(desk.locator(".heater", has_text="passer")).to_contain_text("silent")
    known = tile(desk, "Online").inner_text().split()[2]
    each(homes, "h1", "There is hot water")

    fleet.broker.kill()
    each(desks, ".alerts", "No link to the broker")
    for name in ("Online", "Need attention"):
        expect(tile(desk, name)).to_have_text("not known")
    each(studios, ".alerts", "The service has a fault")
    each(homes, "h1", "cannot be reached")
    homes[0].get_by_role("radio", name="Off").click()
    expect(group(homes[0], "Heating")).to_contain_text("Not confirmed")
    expect(homes[0].get_by_role("radio", name="On")).to_be_checked()
    for page in (homes[1], desks[0]):
        check_usable(page)

    def chart():
        return fleet.api.get(f"{fleet.serve.url}/status/heaters/tank-3").json()["history"]

    began_ms = chart()[0][0] - chart()[0][1]
    assert fleet.serve.stop() == 0
    fleet.broker.start()  # now, as controllers back off for as long as it is away
    each(homes + desks + studios, ".alerts", "may no longer be true")
    desk.route("**/status/data*", lambda route: route.fulfill(status=502, body="<h1>nginx</h1>"))
    each([desk], ".alerts", "cannot be reached (error 502")
    desk.unroute("**/status/data*")

    fleet.serve.start()
    each(homes, "h1", "There is hot water")
    expect(tile(desk, "Online")).to_contain_text(f"3 of {known}")
    expect(desk.locator(".heater", has_text="passer")).to_contain_text("last heard")
    expect(desk.locator(".heater", has_text="boxed")).to_contain_text("no report yet")
    assert chart()[0][0] - chart()[0][1] == began_ms
    for page in homes + desks + studios:
        expect(page.locator(".alerts")).to_be_empty()


def test_the_worst_of_10_000_heaters_come_first_and_a_refresh_keeps_selected_text(
    tmp_path, mosquitto, visit
):
    with Services(tmp_path) as services, Listener(mosquitto.url) as heaters:
        serve = services.serve(broker=mosquitto.url, home_assistant_heaters=0)
        api = services.enter_context(serve.api())

        def report(number, **said):
            topic = site_topic(f"site-{number // 1000}", f"up/tank-{number}/pull")
            heaters.client.publish(topic, encode(pull(ttl_ms=LONG_MS, boards_w=100, **said)))

        for first in range(0, 10_000, 500):  # in lots, or Mosquitto would drop some
            for number in range(first, first + 500):
                report(number, holding=number % 2)
            until(lambda n=number: api.get(f"/heaters/tank-{n}").is_success, "a lot")
        report(7777, seq=2, holding=1, temp_mc=91_000, faults=("over-temperature", MARKUP))
        page = visit(f"{serve.url}/status#token={Home.find().access().token}")
        cards = page.locator(".heater")
        expect(cards.first).to_contain_text(MARKUP)
        expect(page.locator(".site h2")).to_have_text([f"site-{n}" for n in (7, 0, 1, 2, 3, 4)])
        expect(tile(page, "Online")).to_have_text("10,000 of 10,000")
        expect(tile(page, "Computing")).to_have_text("500.0 kWand 500.0 kW without a job")

        link(page, "All 1,000 at site-0").click()
        expect(cards.locator("h3")).to_have_text([f"tank-{n}" for n in range(24)])
        expect(cards.first).to_contain_text("idle 100 W")
        link(page, "tank-3").select_text()
        report(900, seq=2, temp_mc=10_000)
        expect(cards.first).to_contain_text("tank-900")
        assert page.evaluate("getSelection().toString()") == "tank-3"
        button(page, "Next").click()
        expect(page.locator(".pager")).to_contain_text("25 to 48 of 1,000")
        page.get_by_role("searchbox").fill("TANK-99")
        expect(cards).to_have_count(11)
        assert page.evaluate("window.hacked") is None
