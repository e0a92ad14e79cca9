"""A coordinator whose wall clock is wrong, or is put right while it runs."""

import time
from datetime import UTC, datetime

from cryptography import x509

from tests.support import hypocaust, until
from tests.support.clocks import DAY_S, FakeClock
from tests.support.services import Services

WRITES = ["sh", "-c", "echo said; echo $0 > results/r"]


def restart(serve, clock, ahead_s):
    assert serve.stop() == 0
    clock.set(ahead_s)
    with clock.applied():
        serve.start()
    serve.ready()


def stamp_s(client):
    """What the coordinator takes the time to be, less the true time."""
    job = client.submit(["true"])
    client.cancel(job.id)
    return job.submitted_ms / 1000 - time.time()


def step(client, clock, ahead_s):
    clock.set(ahead_s)
    until(lambda: time.sleep(0.2) or abs(stamp_s(client) - ahead_s) < 600, "the new date")


def test_a_wrong_clock_deletes_nothing_early_and_time_that_passes_still_does(tmp_path):
    clock = FakeClock(tmp_path)
    with Services(tmp_path) as services:
        with clock.applied():  # Logs last a few seconds, and so show when retention has run.
            serve = services.serve(keep_logs_days=2 / DAY_S)
        services.tanks("t1")
        services.agent("t1")
        client = serve.client()

        def finished(word):
            return client.wait(client.submit([*WRITES, word]).id, 60).id

        def logs_expire(job):
            until(lambda: [each.stdout for each in client.results(job)] == [""], "logs to expire")

        def kept(job):
            return [path.read_text() for path in client.fetch(job, tmp_path / f"{time.time()}")]

        fresh = finished("fresh")
        restart(serve, clock, 40 * DAY_S)
        logs_expire(fresh)
        assert kept(fresh) == ["fresh\n"]
        assert "+40.00 days" in serve.log

        step(client, clock, -40 * DAY_S)
        backdated = finished("backdated")
        step(client, clock, 0)
        logs_expire(finished("last"))
        assert (kept(fresh), kept(backdated)) == (["fresh\n"], ["backdated\n"])


def test_a_step_neither_ends_a_live_sites_work_nor_stalls_a_silent_ones(tmp_path, mosquitto):
    clock = FakeClock(tmp_path)
    with Services(tmp_path) as services:
        with clock.applied():
            serve = services.serve(broker=mosquitto.url, silence_s=15)
        fleet = {"fleet_broker": mosquitto.url, "fleet_url": serve.url}
        broker = services.mosquitto("north").url
        site = services.site("north", broker=broker, fleet_token=serve.site_token("north"), **fleet)
        services.tanks("far", broker=broker)
        services.agent("far", broker=broker, site=site.url)
        client = serve.client()
        job = client.submit(["sleep", "86400"]).id
        until(lambda: client.job(job).running, "the job to start")
        with serve.api() as api:
            api.put("/sites/north/drain", json={"within_ms": 3_600_000}).raise_for_status()

            step(client, clock, 40 * DAY_S)
            [drain] = api.get("/drains").json()["items"]
        assert 3000 < drain["deadline_ms"] / 1000 - time.time() - 40 * DAY_S < 3602
        assert (drain["running"], serve.attempts(job, 1)) == (1, [])

        site.kill()
        step(client, clock, -DAY_S)
        [attempt] = until(lambda: serve.attempts(job, 1), "the work to be taken back", 45)
        assert (attempt["outcome"], attempt["reason"]) == ("lost", "its site fell silent")
        until(lambda: not next(client.heaters()).online, "its heater to be missed")
        assert "Traceback" not in serve.log


def test_a_certificate_issued_by_a_clock_that_was_ahead_is_replaced(tmp_path, home):
    hypocaust("broker", check=True)
    (clock := FakeClock(tmp_path)).set(40 * DAY_S)
    with clock.applied():
        hypocaust("broker", "--host", "127.0.0.1", check=True)
    hypocaust("broker", check=True)
    certificate = x509.load_pem_x509_certificate((home / "provision/cert.pem").read_bytes())
    assert certificate.not_valid_before_utc < datetime.now(UTC)


def test_a_step_forward_does_not_fade_fair_share(tmp_path, mosquitto):
    clock = FakeClock(tmp_path)
    with Services(tmp_path) as services:
        with clock.applied():
            serve = services.serve(broker=mosquitto.url)
        services.tanks("t1", broker=mosquitto.url)
        services.agent("t1", broker=mosquitto.url)
        client = serve.client()
        [result] = client.results(client.submit(["sleep", "1"]).id, wait=True)
        step(client, clock, 40 * DAY_S)
        time.sleep(2.5)  # two sweeps, at which usage fades
        with serve.api() as api:
            [standing] = api.get("/share").json()["items"]
        assert standing["usage"] > 0.99 * result.energy_j > 0
