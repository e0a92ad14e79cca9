from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from hypocaust.api.backend import Limits
from hypocaust.base.home import Home
from hypocaust.client import Client, Refused, Unavailable
from hypocaust.wire.work import Chunk, Ending
from tests.support.api import Api
from tests.support.postgres import new_database


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_an_acknowledged_job_and_its_key_outlive_a_restart(home, tmp_path, kind):
    url = new_database(kind, tmp_path)
    with Api(Home(home), url, script=None) as api:
        job = api.client.submit(["true"], array="1-9:2%2", key="once")
        running = api.running(job.id, 2)
        assert "cap of 2" in api.client.job(job.id).reason
        token = api.token
    with Api(Home(home), url) as api, Client() as client:
        assert api.token == token
        assert client.submit(["true"], array="1-9:2%2", key="once").id == job.id
        api.on_loop(api.site.report, *(Ending(id, "completed") for id in running))
        assert sorted(each.index for each in client.results(job.id, wait=True)) == [1, 3, 5, 7, 9]
        assert [(each.id, each.state) for each in client.jobs()] == [(job.id, "completed")]


def test_simultaneous_requests_with_one_key_make_one_job(api):
    with ThreadPoolExecutor(8) as pool:
        jobs = list(pool.map(lambda _: api.client.submit(["true"], key="k").id, range(8)))
    assert jobs == [1] * 8
    with pytest.raises(Refused, match="job 1 has this key, and is different"):
        api.client.submit(["false"], key="k")


def test_lists_come_in_pages_that_miss_nothing(api):
    ids = [api.client.submit(["true"]).id for _ in range(4)]
    page = api.http.get("/v1/jobs?limit=3").json()
    api.client.submit(["true"])
    last = api.http.get(f"/v1/jobs?limit=3&cursor={page['next']}").json()
    assert [job["id"] for job in page["items"] + last["items"]] == ids[::-1]
    assert last["next"] is None
    api.site.cores = 500
    big = api.client.wait(api.client.submit(["true"], array="1-1100").id)
    assert sorted(each.index for each in api.client.results(big.id)) == list(range(1, 1101))


def test_one_account_cannot_fill_the_queue(home):
    with Api(Home(home), script=None) as api:
        api.backend.limits = Limits(unfinished_instances=10)
        ada, bob = (api.connect(api.account(name)) for name in ("ada", "bob"))
        job = {"command": ["true"], "array": "1-6"}
        first = ada.post("/v1/jobs", json=job).json()["id"]
        refused = ada.post("/v1/jobs", json=job)
        assert refused.status_code == 429 and "10 unfinished instances" in refused.text
        assert bob.post("/v1/jobs", json=job).status_code == 201
        ada.post(f"/v1/jobs/{first}/cancel")
        assert ada.post("/v1/jobs", json=job).status_code == 201


def test_each_limit_has_a_clear_refusal(home):
    with Api(Home(home), script=None, pending_max=100) as api:
        api.backend.limits = Limits(unfinished_jobs=1, requests_per_s=1e-6)
        ada = api.connect(token := api.account("ada", storage_bytes=5))

        def refusal(status, **request):
            answer = ada.post("/v1/jobs", **request)
            assert answer.status_code == status
            return answer.json()["detail"]

        job = {"command": ["true"]}
        assert "1,048,576 bytes" in refusal(413, json={"command": ["x" * 30_000] * 40})
        assert "1,048,576 bytes" in refusal(413, content=iter([b" " * 600_000] * 2))
        assert "limit of 1,000,000" in refusal(422, json=job | {"array": "0-1000000"})
        assert "limited to 100 instances" in refusal(429, json=job | {"array": "1-101"})
        assert refusal(422, json=job | {"time_limit": 1}).startswith("time_limit: ")
        assert ada.post("/v1/jobs", json=job).status_code == 201
        assert "1 unfinished jobs" in refusal(429, json=job)
        assert ada.put("/v1/blobs/" + "0" * 64, content=b"123456").status_code == 413
        api.store.reserve_bytes = 2**62
        assert api.http.post("/v1/jobs", json=job).status_code == 507

        api.backend.limits = Limits(requests_per_s=1e-6, request_burst=2)
        assert [ada.get("/v1/me").status_code for _ in range(3)] == [200, 200, 429]
        with pytest.raises(Unavailable, match="too many requests"):
            api.client_of(token).job(1)
        assert api.connect(api.account("bob")).get("/v1/me").status_code == 200


def test_a_job_after_a_failed_one_is_cancelled_and_says_why(api):
    api.site.script = lambda attempt: Ending(attempt.id, "failed", exit_status=3)
    first = api.client.wait(api.client.submit(["false"], retries=2).id)
    attempts = api.http.get(f"/v1/jobs/{first.id}/instances/1/attempts").json()["items"]
    assert (first.state, len(attempts)) == ("failed", 3)
    second = api.client.submit(["true"], after=[first.id])
    assert second.state == "cancelled" and str(first.id) in second.reason


def test_waiting_for_results_outlasts_a_break_in_its_very_first_request(api, monkeypatch):
    job, send, breaks = api.client.submit(["true"]), httpx.Client.send, [httpx.ReadError("reset")]

    def flaky(*arguments, **keywords):
        if breaks:
            raise breaks.pop()
        return send(*arguments, **keywords)

    monkeypatch.setattr(httpx.Client, "send", flaky)
    assert [each.state for each in api.client.results(job.id, wait=True)] == ["completed"]


def test_output_is_followed_while_the_instance_runs(api):
    api.hold()
    job = api.client.submit(["true"])
    [id] = api.running(job.id)
    with pytest.raises(TimeoutError):
        api.client.wait(job.id, 0.01)
    output = api.client.output(job.id, wait=True)
    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(next, output)
        api.on_loop(api.fleet.jobs.on_output, Chunk(id, "stdout", 0, "one "))
        assert first.result(15).text == "one "  # sooner than a poll would end by itself
    api.on_loop(api.site.report, Ending(id, "completed", stdout="one two"))
    rest, result = output
    assert (rest.text, result.stdout) == ("two", "one two")
