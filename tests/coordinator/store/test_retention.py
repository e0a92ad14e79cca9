import pytest

from hypocaust.base.clock import now_ms
from hypocaust.store import queries, retention, rows, tables
from hypocaust.store.blobs.store import BlobStore
from hypocaust.wire.records import Instance, InstanceEnded, Progress
from hypocaust.wire.work import File
from tests.support.records import added, ask, attempt, save

DAY_MS = 86_400_000
KEEP = retention.Retention(logs_days=10, results_days=20, datasets_days=5)


@pytest.fixture
def blobs(tmp_path):
    return BlobStore(tmp_path / "blobs")


def stored(blobs, name):
    return File(name, blobs.add_bytes(name.encode()), len(name))


def as_of(at_ms):
    return lambda age_ms: at_ms - age_ms


def names(blobs):
    return {blobs.path(entry.digest).read_text() for entry in blobs.entries()}


async def test_each_kind_expires_on_its_own_day_and_the_energy_stays(store, blobs, monkeypatch):
    monkeypatch.setattr(retention, "_ROWS_PER_TRANSACTION", 2)
    now = now_ms()
    data, result, unused = (stored(blobs, name) for name in ("data", "result", "unused"))
    stored(blobs, "stray")
    with store.writing() as connection:
        rows.put(connection, tables.uploads, [(f.digest, "ada", 1, now) for f in (data, unused)])
    save(store, added(1, 5, [data]), Progress(1, 5, 5, ended_ms=now + 2 * DAY_MS))
    for index in range(1, 6):
        ended = attempt(1, index, stdout="log", files=(result,), energy_j=7)
        save(store, ended, InstanceEnded(1, index, now, "completed", 1))

    for day, files, log in [
        (0, {"data", "result", "unused", "stray"}, "log"),
        (2, {"data", "result", "unused"}, "log"),
        (6, {"data", "result"}, "log"),
        (8, {"result"}, "log"),
        (13, {"result"}, ""),
        (23, set(), ""),
    ]:
        await retention.expire(store, blobs, KEEP, as_of(now + day * DAY_MS))
        results, _ = ask(store, queries.results_after, 1, 0, None, 10)
        endings = [each.attempt.ending for each in results]
        assert names(blobs) == files
        assert [(each.stdout, each.energy_j) for each in endings] == [(log, 7)] * 5
        job = ask(store, queries.job, 1)
        assert (job.logs_expired, job.files_expired) == (not log, not files)


async def test_an_unfinished_job_keeps_all_but_its_older_checkpoints(store, blobs):
    data, result, old, new = (stored(blobs, name) for name in ("data", "result", "old", "new"))
    save(store, added(1, 2, [data]), added(2, 1, [data]), Progress(2, 1, 1, ended_ms=1))
    save(store, attempt(1, 1, stdout="log", files=(result,)), Instance(1, 2, checkpoint=(old,)))
    save(store, Instance(1, 2, checkpoint=(new,)))
    await retention.expire(store, blobs, KEEP, as_of(now_ms() + 999 * DAY_MS))
    assert names(blobs) == {"data", "result", "new"}
    assert ask(store, queries.attempts_of, 1, 1, 0, 1)[0].ending.stdout == "log"


async def test_a_large_replaced_checkpoint_goes_after_an_hour_and_not_a_day(store, blobs):
    old, new = (File(name, blobs.add_bytes(name.encode() * 2**20), 2**20) for name in "on")
    save(store, added(1, 1), Instance(1, 1, checkpoint=(old,)))
    save(store, Instance(1, 1, checkpoint=(new,)))
    for hours, kept in [(0.5, {old.digest, new.digest}), (1.5, {new.digest})]:
        await retention.expire(store, blobs, KEEP, as_of(now_ms() + round(hours * 3_600_000)))
        assert {entry.digest for entry in blobs.entries()} == kept
