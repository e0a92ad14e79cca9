"""One account cannot spoil a real fleet for the rest."""

import hashlib
import socket
import time

import pytest

from hypocaust.client import Refused
from tests.support import customers, files_named, until
from tests.support.customers import Customers

MB = 2**20
RESULT = ["sh", "-c", "echo made; head -c 1500000 /dev/urandom > results/frame"]


services = customers.services


def test_cores_and_time_are_limited_for_an_account_and_those_under_it(services):
    fleet = Customers(services)
    fleet.heater()
    fleet.account("lab")
    ada, bob, eve = *(fleet.account(n, parent="lab") for n in ("ada", "bob")), fleet.account("eve")
    fleet.command("account", "set", "lab", "--max-cores", "1")
    first, second = ada.submit(["sleep", "600"], array="1-5"), bob.submit(["sleep", "600"])
    until(lambda: ada.job(first.id).running, "the first to run")
    assert eve.wait(eve.submit(["true"]).id, 60).state == "completed"
    assert (ada.job(first.id).running, bob.job(second.id).running) == (1, 0)
    assert "lab is at its limit of 1 cores" in bob.job(second.id).reason

    fleet.command("account", "set", "lab", "--max-time", "1s")
    ada.cancel(first.id)
    assert bob.wait(second.id, 60).state == "failed"
    assert next(bob.results(second.id)).reason == "time limit"
    with pytest.raises(Refused, match="may ask for up to 1 s"):
        bob.submit(["true"], time_limit_s=2)
    assert "such as 1200" in fleet.command("account", "set", "lab", "--budget-kwh", "1,5", status=2)


def test_a_budget_stops_what_runs_and_holds_what_waits_until_it_is_raised(services):
    fleet = Customers(services)
    fleet.heater()
    ada, bob = fleet.account("ada"), fleet.account("bob")
    fleet.command("account", "set", "ada", "--budget-kwh", "0.00005")  # 180 J
    job = ada.submit(["sh", "-c", "[ $HYPOCAUST_ATTEMPT -gt 1 ] || sleep 600"])

    def stopped():
        bob.wait(bob.submit(["sleep", "1"]).id, 60)  # a board reports whenever it starts something
        return "budget" in ada.job(job.id).reason

    until(stopped, "the budget to stop it")
    assert fleet.command("account", "usage", "--json", by="ada")["month_j"] >= 180
    fleet.serve.kill()
    fleet.serve.start()
    fleet.serve.ready()
    assert bob.wait(bob.submit(["true"]).id, 60).state == "completed"
    assert "budget" in fleet.command("submit", "true", by="ada", status=2)
    assert ada.job(job.id).state == "waiting"
    fleet.command("account", "set", "ada", "--budget-kwh", "none")
    assert ada.wait(job.id, 60).state == "completed"


def test_storage_counts_results_and_delete_frees_them_but_keeps_the_bill(services, home, tmp_path):
    fleet = Customers(services)
    fleet.heater()
    ada, bob = fleet.account("ada"), fleet.account("bob")
    assert fleet.command("account", "usage", "ada", "--json")["storage_bytes"] >= 256 * MB
    fleet.command("account", "set", "ada", "--storage", "1M")
    (shared := tmp_path / "shared").write_text("both have this")
    first = ada.submit(RESULT, inputs=[shared])
    second = ada.submit(["true"], after=[first.id])
    fleet.held(ada, second, "hypocaust delete")
    assert "bytes of storage" in fleet.command("submit", "true", by="ada", status=2)
    theirs = bob.wait(bob.submit(RESULT, inputs=[shared]).id, 60)
    [frame], charged_j = next(ada.results(first.id)).files, fleet.charged_j("ada")

    assert "has not ended" in fleet.command("delete", first.id, second.id, by="ada", status=2)
    assert fleet.api.delete(f"/jobs/{second.id}").status_code == 409
    assert "no job" in fleet.command("delete", first.id, by="bob", status=2)
    assert files_named(home, frame.digest)
    fleet.command("delete", first.id, by="ada")
    assert not files_named(home, frame.digest)
    assert fleet.statement(job=first.id)["total"]["jobs_j"] == charged_j > 0
    assert "deleted" in fleet.command("logs", first.id, by="ada", status=1)
    assert ada.wait(second.id, 60).state == "completed"
    assert fleet.command("account", "usage", "--json", by="ada")["stored_bytes"] == 0
    assert [path.stat().st_size for path in bob.fetch(theirs.id, tmp_path / "got")] == [1_500_000]
    assert fleet.api.head(f"/blobs/{hashlib.sha256(shared.read_bytes()).hexdigest()}").is_success


def test_results_far_past_the_storage_are_kept_and_the_rest_wait_for_room(services):
    fleet = Customers(services)
    fleet.heater()
    ada = fleet.account("ada", storage_bytes=MB)
    job = ada.submit(RESULT, array="1-16")
    # A core takes new work while its last result uploads, so more than two may have started.
    until(lambda: ada.job(job.id).completed >= 2, "those that had started to be kept", 30)
    fleet.held(ada, job, "hypocaust delete")
    assert ada.job(job.id).completed < 16
    fleet.command("account", "set", "ada", "--storage", "default")
    assert ada.wait(job.id, 60).completed == 16
    assert [len(result.files) for result in ada.results(job.id)] == [1] * 16
    assert [len(fleet.serve.attempts(job.id, index)) for index in range(1, 17)] == [1] * 16


def test_what_a_cancelled_job_printed_does_not_outlive_its_deletion(services):
    fleet = Customers(services)
    fleet.heater()
    ada = fleet.account("ada")
    job = ada.submit(["sh", "-c", "seq 100000; sleep 600"])
    next(ada.output(job.id, wait=True))
    ada.cancel(job.id)
    ada.delete(job.id)
    until(lambda: fleet.charged_j("ada"), "its ending")
    until(lambda: not fleet.serve.attempts(job.id, 1)[0]["stdout"], "its output to go")


def test_unfinished_uploads_count_against_storage(services):
    fleet = Customers(services)
    fleet.account("ada", storage_bytes=3 * MB)
    token = {"Authorization": f"Bearer {fleet.tokens['ada']}"}
    with socket.create_connection(("127.0.0.1", fleet.serve.port)) as broken:
        head = f"PUT /v1/blobs/{'0' * 64} HTTP/1.1\r\nHost: here\r\nContent-Length: {3 * MB}\r\n"
        broken.sendall(f"{head}Authorization: {token['Authorization']}\r\n\r\n".encode())
        broken.sendall(bytes(3 * MB - 1))

        def received():
            return int(fleet.api.head(f"/blobs/{'0' * 64}", headers=token).headers["Upload-Offset"])

        until(lambda: received() >= 2 * MB, "the first part")
    content = bytes(MB + 1)
    route = f"/blobs/{hashlib.sha256(content).hexdigest()}"
    assert fleet.api.put(route, content=content, headers=token).status_code == 413
    assert fleet.api.get("/accounts/ada/usage").json()["stored_bytes"] >= 2 * MB


def test_no_number_of_accounts_can_fill_the_queue(services):
    fleet = Customers(services)
    for name in ("ada", "bob", "eve"):
        assert fleet.account(name).submit(["true"], array="1-1000000").instances == 10**6


def test_a_newcomer_goes_ahead_of_thousands_of_jobs_that_differ_in_memory(services):
    fleet = Customers(services)
    new = fleet.account("new")
    for memory_mb in range(100, 1600):  # an operator's requests are not rationed
        fleet.api.post("/jobs", json={"command": ["sleep", "0.2"], "memory_mb": memory_mb})
    fleet.heater(memory_mb=4000)
    until(lambda: fleet.operator.job(3).completed, "the hog to have used something")

    def hogs_done():
        return len(fleet.statement(account="operator")["lines"])

    job, before = new.submit(["true"]), hogs_done()
    ended_ms = new.wait(job.id, 120).ended_ms
    overtook = [fleet.operator.job(id).ended_ms for id in range(before + 1, before + 30)]
    assert sum(bool(each and each < ended_ms) for each in overtook) < 20


def test_a_job_that_no_board_could_run_ends_with_the_reason(services):
    fleet = Customers(services)
    early = fleet.operator.submit(["true"], memory_mb=3000)
    fleet.heater(memory_mb=2000)
    assert "no board has 3000 MB" in fleet.operator.wait(early.id, 60).reason
    said = fleet.command("submit", "--wait", "--network", "true", status=1)
    assert "failed (it needs the network, which no board allows)" in said

    fleet.command("enrol", "big", "--kind", "tank")  # it has never been heard, so it might
    time.sleep(2)  # the coordinator looks at the registry once a second, and says nothing
    job = fleet.operator.submit(["true"], memory_mb=3000)
    assert fleet.operator.wait(fleet.operator.submit(["sleep", "3"]).id, 60).completed
    assert fleet.operator.job(job.id).state == "waiting"
    fleet.heater("big", memory_mb=4000)
    assert fleet.operator.wait(job.id, 60).state == "completed"


def test_a_job_that_every_board_hands_back_ends_with_the_reason(services, tmp_path):
    fleet = Customers(services, silence_s=2, report_s=0.3)
    services.tanks("t1", broker=fleet.broker)
    services.agent("t1", broker=fleet.broker)  # with no site's address, it can fetch no input
    (data := tmp_path / "data").write_text("input")
    job = fleet.operator.wait(fleet.operator.submit(["true"], inputs=[data]).id, 90)
    assert (job.state, job.reason[:26]) == ("failed", "every heater hands it back")


def test_a_job_whose_input_is_lost_fails_with_the_reason(services, home, tmp_path):
    fleet = Customers(services, silence_s=2, report_s=0.3)
    (data := tmp_path / "data").write_text("input")
    job = fleet.operator.submit(["true"], inputs=[data], array="1-9")
    for path in files_named(home, hashlib.sha256(b"input").hexdigest()):
        path.unlink()
    fleet.command("enrol", "off", "--kind", "tank")  # which will never try it
    fleet.heater()
    job = fleet.operator.wait(job.id, 60)
    assert (job.state, job.failed) == ("failed", 9) and "upload it again" in job.reason
