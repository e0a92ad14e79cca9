import contextlib
import gzip
import http.server
import json
import signal
import subprocess
import threading
import time

import httpx
import pytest

from hypocaust.base.errors import BadInput
from hypocaust.core.telemetry.points import line, series
from hypocaust.services.influx.database import Database
from tests.support import free_port, listening, program, until

START_MS = (int(time.time()) - 3600) * 1000


def numbered(first, last):
    return [line("probe", {"n": n}, START_MS + n) for n in range(first, last)]


def stored(influx, **options):
    return [row["n"] for row in influx.query("SELECT n FROM probe", **options)]


def test_killing_the_database_loses_nothing_within_the_bound_and_counts_the_rest(
    start_influx, writer_to
):
    influx = start_influx()
    writer = writer_to(influx.address, capacity=1000)
    writer.put(numbered(0, 500))
    assert writer.drain(60)

    writer.put(numbered(500, 700))  # these may be on their way as it dies
    influx.kill()
    writer.put(numbered(700, 1500))
    until(lambda: writer.problem, "the writer to notice")
    influx.start()
    assert writer.drain(60)
    assert stored(influx) == list(range(1500))
    assert writer.counts() == (1500, 0, 0, 0)

    influx.kill()
    writer.put(numbered(1500, 2750))
    influx.start()
    assert writer.drain(60)
    assert stored(influx) == [*range(1500), *range(1750, 2750)]
    assert writer.counts() == (2500, 0, 250, 0)
    assert not writer.problem


def test_a_frozen_database_holds_up_nobody(start_influx, writer_to):
    influx = start_influx()
    writer = writer_to(influx.address, capacity=100)
    influx.process.send_signal(signal.SIGSTOP)
    for n in range(5000):
        writer.put(numbered(n, n + 1))
    counts = writer.counts()
    assert counts.written == 0 and counts.buffered <= 200 and sum(counts) == 5000
    assert not writer.drain(0.1)
    influx.process.send_signal(signal.SIGCONT)
    assert writer.drain(60)
    assert stored(influx)[-100:] == list(range(4900, 5000))


def test_any_name_stays_one_tag_or_one_string(start_influx, writer_to):
    influx = start_influx()
    names = ["a b,c=d", 'say "hi"', "two\nlines n=1", "ends\\", "\\,x", "Zoë 🔥", "", "#", "\ud800"]
    writer = writer_to(f"{influx.address}/odd%20%22name%22")
    writer.put(
        [
            line(series("probe", who=name), {"n": n, "text": name, "x": float("nan")}, START_MS + n)
            for n, name in enumerate(names)
        ]
    )
    assert writer.drain(60)
    rows = influx.query("SELECT * FROM probe", 'odd "name"')
    texts = [name.replace("\n", "\ufffd").replace("\ud800", "\ufffd") for name in names]
    assert [row["text"] for row in rows] == texts
    assert [row["who"] for row in rows] == [each.replace("\\", "\uff3c") or "-" for each in texts]


def test_a_refused_point_is_counted_and_a_large_batch_is_halved(start_influx, writer_to):
    influx = start_influx("max-body-size = 2000")
    writer = writer_to(influx.address)
    writer.put(numbered(0, 2000))
    assert writer.drain(60)
    writer.put([line("probe", {"n": "not a number"}, START_MS + 9000), *numbered(2000, 2010)])
    assert writer.drain(60)
    assert stored(influx) == list(range(2010))
    assert writer.counts() == (2010, 0, 0, 1)
    assert "field type conflict" in writer.problem


@pytest.mark.parametrize("login", ["ada:p%40ss@", ""], ids=["in the URL", "as the token"])
def test_points_wait_while_the_login_is_wrong(start_influx, writer_to, monkeypatch, login):
    monkeypatch.setenv("INFLUX_TOKEN", "other" if login else "ada:p@ss")
    influx = start_influx("auth-enabled = true")
    writer = writer_to(f"http://{login}127.0.0.1:{influx.port}")
    writer.put(numbered(0, 10))
    until(lambda: "check the login" in writer.problem, "the refusal")
    influx.query("CREATE USER ada WITH PASSWORD 'p@ss' WITH ALL PRIVILEGES")
    assert writer.drain(60)
    assert stored(influx, auth=("ada", "p@ss")) == list(range(10))


def test_the_version_2_route_stores_points_on_a_real_server(tmp_path, writer_to):
    address = f"127.0.0.1:{(port := free_port())}"
    flags = [f"-httpListenAddr={address}", f"-storageDataPath={tmp_path}", "-loggerLevel=ERROR"]
    server = subprocess.Popen([program("victoria-metrics"), *flags])

    def get(path, **params):
        return httpx.get(f"http://{address}{path}", params=params, timeout=60).text

    def exported():
        get("/internal/force_flush")
        return get("/api/v1/export", match="heater_temp_c")

    try:
        until(lambda: listening(port), "VictoriaMetrics to listen")
        writer = writer_to(f"http://token@{address}")
        writer.put([line(series("heater", heater="t-1"), {"temp_c": 54.5}, START_MS)])
        assert writer.drain(60)
        found = json.loads(until(exported, "the point"))
    finally:
        server.kill()
        server.wait()
    assert found["metric"]["heater"] == "t-1"
    assert (found["values"], found["timestamps"]) == ([54.5], [START_MS])
    assert "db" not in found["metric"]  # it labels what comes by /write?db=


@contextlib.contextmanager
def serving(handler):
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def test_points_are_not_taken_for_stored_when_a_web_page_answers(writer_to):
    class Page(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(200)
            self.send_header("content-type", "text/html; charset=utf-8")
            self.end_headers()

    with serving(Page) as address:
        writer = writer_to(f"http://{address}/orgs/1/hypocaust")
        writer.put(numbered(0, 3))
        until(lambda: writer.problem or writer.counts().written, "an answer")
        assert "check the port and the path" in writer.problem
    assert writer.counts() == (0, 3, 0, 0)


def test_a_busy_server_is_left_alone_for_as_long_as_it_asks(writer_to):
    requests = []

    class Busy(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            body = gzip.decompress(self.rfile.read(int(self.headers["Content-Length"])))
            requests.append((time.monotonic(), self.path, self.headers["Authorization"], body))
            self.send_response({1: 429, 2: 500}.get(len(requests), 204))
            if len(requests) == 1:
                self.send_header("Retry-After", "1")
            self.end_headers()

    with serving(Busy) as address:
        writer = writer_to(f"http://se%2Fcret==@{address}/db/heat?org=co-op")
        writer.put(numbered(0, 1))
        assert writer.drain(60)
    path = "/db/api/v2/write?bucket=heat&org=co-op&precision=ms"
    sent = (path, "Token se/cret==", numbered(0, 1)[0].encode())
    assert [request[1:] for request in requests] == [sent] * 3
    assert requests[1][0] - requests[0][0] >= 1


@pytest.mark.parametrize(
    ("url", "says"),
    [
        ("localhost:8086", "not understood"),
        ("http://secret@localhost:eighty", "bad host or port"),
        ("http://secret/x@localhost:8086", "percent-encode"),
        ("http://localhost:8086?token=secret", "no option but org"),
        ("http://secret%0A@localhost", "copy it again"),
    ],
)
def test_a_bad_url_is_explained_without_its_secret(url, says):
    with pytest.raises(BadInput, match=says) as caught:
        Database.parse(url)
    assert "secret" not in str(caught.value)


def test_the_token_may_come_from_the_environment_and_is_never_shown(monkeypatch):
    monkeypatch.setenv("INFLUX_TOKEN", "secret\n")
    database = Database.parse("https://127.0.0.1:8181/")
    assert database.authorization == "Token secret"
    assert str(database) == "https://127.0.0.1:8181/hypocaust" and "secret" not in repr(database)
