import asyncio
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from hypocaust.base.errors import Failure
from hypocaust.board.shell import AgentShell
from hypocaust.board.spool import DiskSpool
from hypocaust.core.agent.config import BoardConfig
from hypocaust.core.agent.events import Exited
from hypocaust.wire.work import AttemptId, Ending, Totals
from tests.support.agent import HEATER
from tests.support.links import eventually

WRITER = """if True:
    import asyncio, itertools, pathlib, sys
    from hypocaust.board.spool import DiskSpool
    from hypocaust.wire.work import AttemptId, Ending, Totals
    async def main():
        spool = DiskSpool(pathlib.Path(sys.argv[1]))
        for job in itertools.count(1):
            spool.keep(Ending(AttemptId(job, 0, 1), "completed", stdout="x" * 5000))
            spool.count(Totals(1, work_j=job))
            await spool.flush()
            print(job, flush=True)
    asyncio.run(main())
"""


def ending(job, own=False):
    return Ending(AttemptId(job, 0, 1, own), "completed", stdout="caf\u00e9")


async def test_endings_and_totals_outlive_the_agent_and_boot_rises(tmp_path, monkeypatch):
    with closing(DiskSpool(tmp_path / "spool.db")) as first:
        for each in ending(1), ending(1, own=True), ending(2):
            first.keep(each)
        await first.flush()
        first.forget([ending(1).id])
        first.count(Totals(first.totals.meter, work_j=9))
        await first.flush()
    monkeypatch.setattr("time.time_ns", lambda: 0)  # a board without a battery-backed clock
    with closing(DiskSpool(tmp_path / "spool.db")) as second:
        assert second.kept() == [ending(1, own=True), ending(2)]
        assert second.totals == first.totals and second.boot > first.boot


@pytest.mark.parametrize("torn", [False, True])
def test_sigkill_and_a_torn_write_leave_a_whole_earlier_state(tmp_path, torn):
    file = tmp_path / "spool.db"
    with subprocess.Popen([sys.executable, "-c", WRITER, file], stdout=subprocess.PIPE) as writer:
        for _ in range(20):
            flushed = int(writer.stdout.readline())
        writer.kill()
    if torn:
        log = tmp_path / "spool.db-wal"
        log.write_bytes(log.read_bytes()[:150_000] + b"\xff" * 3000)
    with closing(DiskSpool(file)) as spool:
        jobs = [each.id.job for each in spool.kept()]
        assert jobs == list(range(1, spool.totals.work_j + 1))
        assert torn or len(jobs) >= flushed


def test_a_ruined_spool_is_set_aside_and_the_meter_starts_again(tmp_path):
    with closing(DiskSpool(tmp_path / "spool.db")) as first:
        pass
    (tmp_path / "spool.db").write_bytes(b"ruin" * 2000)
    with closing(DiskSpool(tmp_path / "spool.db")) as second:
        assert second.totals.meter != first.totals.meter
    assert (tmp_path / "spool.damaged").read_bytes() == b"ruin" * 2000


def test_a_spool_in_use_or_from_a_newer_release_is_refused(tmp_path):
    file = tmp_path / "spool.db"
    with closing(DiskSpool(file)), pytest.raises(Failure, match="another agent"):
        DiskSpool(file)
    with closing(sqlite3.connect(file)) as database:
        database.execute("PRAGMA user_version = 99")
    before = file.read_bytes()
    with pytest.raises(Failure, match="newer"):
        DiskSpool(file)
    assert file.read_bytes() == before


async def test_a_full_disk_delays_an_ending_and_loses_none(tmp_path):
    big = Ending(AttemptId(1, 0, 1), "completed", stdout="x" * 60_000)
    with closing(DiskSpool(tmp_path / "spool.db")) as spool:
        spool._db.execute("PRAGMA max_page_count = 1")
        spool.keep(big)
        await spool.flush()
        assert spool.kept() == []
        spool._db.execute("PRAGMA max_page_count = 1000")
        await spool.flush()
        assert spool.kept() == [big]


async def test_no_ending_is_reported_before_it_is_on_disk(bench, tmp_path):
    class Instant:
        async def run(self, listener):
            self.launch = lambda launch: listener.handle(Exited(launch.attempt.id, 0))
            await asyncio.Event().wait()

    class Slow(DiskSpool):
        async def flush(self):
            await disk_ready.wait()
            await super().flush()

    disk_ready = asyncio.Event()
    link = type(bench.link)(bench.link.broker, "agent")
    with closing(Slow(tmp_path / "spool.db")) as spool:
        shell = asyncio.create_task(
            AgentShell(HEATER, BoardConfig(), link, Instant(), spool).run(0)
        )
        await link.up.wait()
        ids = [bench.start("true") for _ in range(5)]
        await eventually(lambda: bench.loads and bench.loads[-1].held == 5, "five endings")
        assert bench.reports == []
        disk_ready.set()
        await bench.ending(ids[-1])
        bench.assign(stored=ids[1:])
        await eventually(lambda: bench.loads[-1].held == 1, "the acknowledgement")
        shell.cancel()
        await asyncio.wait([shell])
        assert [each.id for each in spool.kept()] == ids[:1]
