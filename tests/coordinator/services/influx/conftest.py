import pytest

from hypocaust.services.influx.database import Database
from hypocaust.services.influx.writer import Writer
from tests.support.influx import Influx


@pytest.fixture
def start_influx(tmp_path):
    servers = []

    def start(http=""):
        servers.append(Influx(tmp_path / "influx", http))
        return servers[-1]

    yield start
    for server in servers:
        server.kill()


@pytest.fixture
def writer_to(monkeypatch):
    monkeypatch.setattr("hypocaust.services.influx.writer.BACKOFF_S", (0.02, 0.2))
    monkeypatch.delenv("INFLUX_TOKEN", raising=False)
    writers = []

    def make(url, **options):
        writers.append(Writer(Database.parse(url), **options))
        return writers[-1]

    yield make
    for writer in writers:
        writer.close()
