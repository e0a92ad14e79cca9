"""What `/readyz` and a standby say when storage is not what it should be."""

import contextlib
import shutil

import httpx
import psutil
import psycopg
import pytest

from tests.support import free_port, hypocaust, until
from tests.support.postgres import Postgres, postgres
from tests.support.services import Services


def problems(service):
    """Empty if it is ready."""
    answer = httpx.get(service.url + "/readyz", timeout=30)
    assert (answer.status_code == 200) == (not answer.json()["problems"])
    return "; ".join(answer.json()["problems"])


@pytest.fixture
def own_postgres():
    server = Postgres()
    yield server
    server.stop()


@contextlib.contextmanager
def frozen(server):
    """Its sockets stay open and the kernel still answers on them, as when its disk hangs."""
    with psycopg.connect(server.url()) as connection:
        main = psutil.Process(connection.info.backend_pid).parent()
    main.suspend()
    until(lambda: main.status() == psutil.STATUS_STOPPED, "the server to start no more processes")
    processes = [main, *main.children()]
    try:
        for process in processes:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.suspend()
        yield
    finally:
        for process in processes:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.resume()


def test_it_is_not_ready_while_it_cannot_store_a_record_or_a_result(tmp_path, own_postgres):
    with Services(tmp_path) as services:
        serve = services.serve(database=own_postgres.new_database())
        with frozen(own_postgres):
            until(lambda: "the database does not answer" in problems(serve), "the freeze", 20)
            assert serve.health("/healthz") == 200
            with serve.api() as api:
                assert api.get("/jobs").status_code == 503
                assert api.post("/jobs", json={"command": ["true"]}).status_code == 503
        serve.ready()

        for folder in (serve.home / "blobs", serve.home / "cache"):
            folder.rename(tmp_path / "unmounted")
            until(lambda: "results cannot be stored" in problems(serve), f"{folder} to be missed")
            (tmp_path / "unmounted").rename(folder)
            serve.ready()
        assert serve.client().submit(["true"]).id == 1

        with frozen(own_postgres):
            until(lambda: problems(serve), "the second freeze", 20)
            assert serve.stop() == 0


def test_it_stops_while_a_statement_hangs_on_a_server_that_takes_new_connections(tmp_path):
    """The server is not given up while the service runs, since the statement may be only slow."""
    url = postgres().new_database()
    with Services(tmp_path) as services:
        serve = services.serve(database=url)
        job = serve.client().submit(["true"])
        with psycopg.connect(url) as other:
            other.execute("LOCK TABLE counters")
            until(lambda: "the database does not answer" in problems(serve), "the hang")
            assert serve.stop() == 0
        serve.start()
        assert [each.id for each in serve.ready().client().jobs()] == [job.id]


def test_a_standby_leads_only_with_the_leaders_files_or_when_told_to(tmp_path, mosquitto, home):
    (tmp_path / "data").write_text("an input")
    assert hypocaust("enrol", "t1", "--kind", "tank").returncode == 0
    shared = {"broker": mosquitto.url, "database": postgres().new_database()}
    with Services(tmp_path) as services:
        leader = services.serve(**shared)
        leader.client().submit(["true"], inputs=[tmp_path / "data"])
        other = tmp_path / "standby"
        standby = services.serve(wait=False, home=other, **shared)
        lack = "cannot see the leader's job files and device keys"
        until(lambda: lack in standby.log, "the standby to say so while the leader lives", 120)
        until(lambda: standby.health() and lack in problems(standby), "its readiness to say so")

        leader.kill()
        forced = services.serve(home=tmp_path / "forced", accept_missing_files=True, **shared)
        # The new leader has no device keys, so from its first mark nobody lacks those.
        assert lack in forced.log and "cannot see the leader's job files" in problems(standby)
        assert "taking over" not in standby.log
        standby.kill()
        forced.kill()

        # The first home has what the last leader lacked, which is no reason to refuse it.
        leader.start()
        leader.ready()
        (other / "provision").symlink_to(home / "provision")
        standby.start()
        until(lambda: standby.health() and "job files" in problems(standby), "the standby", 120)
        leader.kill()
        assert "device keys" not in problems(standby)
        shutil.copytree(home / "blobs", other / "blobs", dirs_exist_ok=True)
        assert [job.id for job in standby.ready().client().jobs()] == [1]


@pytest.mark.parametrize("query", ["", "?target_session_attrs=read-write"])
def test_a_url_with_several_hosts_finds_the_one_that_can_write(tmp_path, own_postgres, query):
    name = postgres().new_database().rpartition("/")[2]
    own_postgres.run(f"CREATE DATABASE {name}")
    own_postgres.run(f"ALTER DATABASE {name} SET default_transaction_read_only = on")
    hosts = ",".join(f"127.0.0.1:{p}" for p in (free_port(), own_postgres.port, postgres().port))
    with Services(tmp_path) as services:
        serve = services.serve(database=f"postgresql://test:hunter%2F2@{hosts}/{name}{query}")
        job = serve.client().submit(["true"])
        assert serve.client().job(job.id).state == "waiting"
        saved = hypocaust("backup", tmp_path / "backup.tar")
        assert "saved 1 job" in saved.stdout, saved.stderr
        assert "hunter" not in serve.log
