"""`hypocaust serve` as an operator meets it."""

import socket

import pytest

from hypocaust.client import Client
from hypocaust.install.enrol.authority import Authority
from tests.support import hypocaust, until
from tests.support.postgres import postgres
from tests.support.services import Services


def test_an_agent_finds_the_embedded_broker_and_outlasts_a_clean_restart(tmp_path):
    with Services(tmp_path) as services:
        serve = services.serve()
        services.tanks("t1")
        services.agent("t1")
        client = serve.client()
        job = client.submit(["sh", "-c", "sleep 2; echo $HYPOCAUST_INDEX"], array="1-3")
        until(lambda: client.job(job.id).running, "the job to start")

        assert serve.stop() == 0
        serve.start()
        serve.ready()
        outputs = sorted(result.stdout for result in client.results(job.id, wait=True))
        assert outputs == ["1\n", "2\n", "3\n"]
        assert "Traceback" not in serve.log
        assert (serve.home / "broker.json").stat().st_mode & 0o077 == 0


def test_https_and_readiness_without_a_broker(tmp_path, mosquitto):
    cert, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    Authority(tmp_path / "ca").certify("localhost", cert, key)
    (tmp_path / "data").write_text("an input")
    with Services(tmp_path) as services:
        serve = services.serve(broker=mosquitto.url, tls_cert=cert, tls_key=key)
        with Client() as client:  # finds the address, the token and whom to trust
            assert client.submit(["true"], inputs=[tmp_path / "data"]).state == "waiting"
        mosquitto.kill()
        until(lambda: serve.health("/readyz") == 503, "the broker to be missed")
        assert serve.health("/healthz") == 200
        assert mosquitto.password not in serve.log


def test_a_standby_takes_over_the_queue_when_the_leader_is_killed(tmp_path, mosquitto):
    shared = {"broker": mosquitto.url, "database": postgres().new_database()}
    with Services(tmp_path) as services:
        leader = services.serve(**shared)
        standby = services.serve(wait=False, home=tmp_path / "standby", **shared)
        services.tanks("t1", broker=mosquitto.url)
        services.agent("t1", broker=mosquitto.url)
        until(lambda: "standing by" in standby.log and standby.health() == 503, "the standby", 120)
        assert (standby.health("/healthz"), standby.health("/v1/jobs")) == (200, 503)
        client = leader.client()
        job = client.submit(["sh", "-c", "sleep 1; echo $HYPOCAUST_INDEX"], array="1-4")
        until(lambda: client.job(job.id).running, "the job to start")

        leader.kill()
        results = standby.ready().client().results(job.id, wait=True)
        assert sorted(result.stdout for result in results) == ["1\n", "2\n", "3\n", "4\n"]
        leader.start()
        until(lambda: "standing by" in leader.log, "the old leader to stand by", 120)
        assert leader.stop() == 0


@pytest.mark.parametrize(
    ("flags", "status", "complaint"),
    [
        (["--broker", "mqtt://127.0.0.1"], 2, "has no login"),
        (["--prices", "absent.csv", "--port", "0"], 2, "absent.csv"),
        (["--port", "TAKEN"], 1, "choose another --host or --port"),
    ],
)
def test_a_service_that_cannot_start_says_why_in_one_line(flags, status, complaint):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        ran = hypocaust("serve", *(flag.replace("TAKEN", port) for flag in flags), timeout=120)
    assert (ran.returncode, ran.stderr.count("\n")) == (status, 1), ran.stderr
    assert complaint in ran.stderr
