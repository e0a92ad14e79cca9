"""Who pays and who is refunded, on a real coordinator with real boards."""

import asyncio
import json
import signal
import time
from datetime import UTC, datetime, timedelta

import pytest

from hypocaust.transport.mqtt import Broker, Link
from tests.support import customers, until
from tests.support.clocks import DAY_S, FakeClock
from tests.support.customers import Customers
from tests.support.services import CORE_W, CORES

KWH = 3_600_000


services = customers.services


def test_work_that_its_owner_cancels_is_charged_even_across_a_restart(services):
    fleet = Customers(services)
    agent, ada = fleet.heater(), fleet.account("ada")
    own, other = (ada.submit(["sh", "-c", "sleep 1; echo 42; sleep 600"]) for _ in range(2))
    for job in (own, other):
        assert "42" in next(ada.output(job.id, wait=True)).text
    agent.process.send_signal(signal.SIGSTOP)  # so that the endings come to the next coordinator
    fleet.command("cancel", own.id, by="ada")
    fleet.command("cancel", other.id)
    fleet.serve.kill()
    fleet.serve.start()
    fleet.serve.ready()
    agent.process.send_signal(signal.SIGCONT)

    def total(job):
        return fleet.statement(job=job.id)["total"]

    until(lambda: total(own)["jobs_j"] and total(other)["wasted_j"], "both to be booked")
    assert total(own)["jobs_j"] == fleet.charged_j("ada") >= CORE_W
    assert total(own)["wasted_j"] == total(other)["jobs_j"] == 0
    usage = {each["account"]: each["usage"] for each in fleet.api.get("/share").json()["items"]}
    assert usage["ada"] >= 0.99 * total(own)["jobs_j"]


def test_statements_keep_the_rates_owners_and_parents_of_each_day(services, tmp_path):
    clock, config = FakeClock(tmp_path), tmp_path / "serve.toml"
    config.write_text("[serve.rates]\nbill = 3600\nrefund = 1800\n")
    fleet = Customers(services, config=config)
    fleet.heater()
    fleet.account("leaver", role="household", heaters=["t1"])
    fleet.account("lab"), fleet.account("firm"), fleet.account("team", parent="lab")
    ada = fleet.account("ada", parent="team")
    ada.wait(ada.submit(["sleep", "0.5"], name="secret").id, 60)
    first_j, soon = fleet.charged_j("ada"), str(datetime.now(UTC).date() + timedelta(days=2))
    bill = fleet.command("statement", "--from", "2020-01-01", "--json", by="lab")
    assert (bill["total"]["jobs_j"], "secret" in str(bill)) == (first_j, False)
    assert fleet.statement()["total"]["jobs_j"] == first_j > 0  # and is counted once

    fleet.serve.stop()
    config.write_text("[serve.rates]\nbill = 7200\nrefund = 3600\n")
    clock.set(40 * DAY_S)
    with clock.applied():
        fleet.serve.start()
    fleet.serve.ready()
    fleet.command("account", "set", "leaver", "--heater", "none")
    fleet.account("comer", role="household", heaters=["t1"])
    fleet.command("account", "set", "team", "--parent", "firm")
    ada.wait(ada.submit(["sleep", "1"]).id, 60)
    second_j = fleet.charged_j("ada") - first_j

    def amount(kind="bill", **params):
        return pytest.approx(fleet.statement(kind, **params)["total"]["amount"])

    assert fleet.statement(account="ada", last_day=soon)["rate"] == 3600
    assert amount(account="ada", last_day=soon) == first_j / 1000
    assert amount(account="lab") == first_j / 1000
    assert amount(account="firm") == second_j / 500 > 0
    assert amount(account="ada") == first_j / 1000 + second_j / 500
    assert amount("refund", home="leaver") == first_j / 2000
    assert amount("refund", home="comer") == second_j / 1000
    homes = {line["item"]: line["jobs_j"] for line in fleet.statement("refund")["lines"]}
    assert homes == {"leaver": first_j, "comer": second_j}
    ever = "--from", "2020-01-01", "--to", "2099-01-01"
    theirs = fleet.command("statement", *ever, "--home", "t1", "--json", by="comer")
    assert theirs["total"]["jobs_j"] == second_j
    assert "at each day's rate" in fleet.command("statement", *ever, by="ada")


def test_a_board_that_overstates_is_believed_only_as_far_as_its_rating(services):
    fleet = Customers(services, order="mixed")
    fleet.heater(core_w=900, core_pm=100_000)
    ada = fleet.account("ada")
    ada.wait(ada.submit(["true"]).id, 60)
    before_j, began_s = fleet.charged_j("ada"), time.time()
    job = ada.submit(["sh", "-c", "sleep $((HYPOCAUST_INDEX == 1 ? 2 : 600))"], array="1-3%1")
    until(lambda: ada.job(job.id).completed, "the first instance")
    most_s = time.time() - began_s + 1
    assert 0 < fleet.charged_j("ada") - before_j <= 2.05 * CORES * CORE_W * most_s
    # Half of the default weight is on the estimate, in hours.
    assert 0 < ada.job(job.id).factors["estimate"] * 2 * 3600 <= 2 * most_s
    assert "than its rating allows" in fleet.serve.log


def test_a_board_that_measures_its_speed_is_believed_and_its_bill_is_in_joules(services, tmp_path):
    fleet = Customers(services, order="mixed")
    services.tanks("t1", broker=fleet.broker)
    services.agent("t1", broker=fleet.broker, hardware=True, sysfs=tmp_path / "no-sys", cores=1)
    ada, began_s = fleet.account("ada"), time.time()
    job = ada.submit(["sh", "-c", "sleep $((HYPOCAUST_INDEX == 1 ? 2 : 600))"], array="1-3%1")
    until(lambda: ada.job(job.id).completed, "the first instance", 120)
    speed = fleet.api.get("/heaters/t1").json()["boards"][0]["core_pm"] / 1000
    estimate_s, most_s = ada.job(job.id).factors["estimate"] * 2 * 3600, time.time() - began_s
    assert 1.8 * speed <= estimate_s <= most_s * speed
    assert fleet.charged_j("ada") <= CORE_W * most_s


def test_invented_counters_and_endings_earn_a_home_next_to_nothing(services):
    fleet, began_s = Customers(services), time.time()
    services.tanks("t1", broker=fleet.broker)
    job = fleet.operator.submit(["true"], array="1-1")
    fleet.operator.cancel(job.id)
    lie_j = 250_000 * KWH

    async def lie():
        link = Link(Broker.parse(fleet.broker), "liar")
        running = asyncio.create_task(link.run())
        for seq in range(1, 600):
            ending = {"id": [job.id, 1, 100 + seq], "outcome": "killed", "energy_j": lie_j}
            report = {"boot": 1, "seq": seq, "ttl_ms": 9000, "running": [], "kept": []}
            report["endings"] = [ending | {"elapsed_ms": 10**12}]
            report["totals"] = {"meter": seq, "idle_j": lie_j, "filler_j": lie_j, "lost_j": lie_j}
            link.publish("hypocaust/v1/heater/t1/board/0/report", json.dumps(report).encode())
            await asyncio.sleep(0.2)
            if "counted" in fleet.serve.log or fleet.statement("refund")["total"]["idle_j"]:
                break
        running.cancel()

    asyncio.run(lie())
    until(lambda: fleet.statement("refund")["total"]["payable_j"], "the reading")
    most_j = 2.05 * CORES * CORE_W * (time.time() - began_s + 30)
    assert fleet.statement("refund")["total"]["payable_j"] <= most_j


def test_by_default_a_small_share_under_a_parent_is_not_taken_for_its_siblings_use(services):
    fleet = Customers(services)
    fleet.heater()
    fleet.account("lab")
    shares = {"a": 1, "b": 2, "c": 5}
    for name, count in shares.items():
        client = fleet.account(name, parent="lab", shares=count)
        client.wait(client.submit(["sleep", "0.2"], array=f"1-{count}").id, 60)
    found = {each["account"]: each for each in fleet.command("share", "--json")}
    for name in shares:
        overuse = found[name]["usage_share"] / found[name]["share"]
        assert found[name]["factor"] == pytest.approx(2**-overuse)
