"""One coordinator writes at a time, and only to a database that it understands."""

import asyncio
import importlib
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from hypocaust.base.errors import BadInput
from hypocaust.store import database, tables
from hypocaust.store.database import Deposed, InUse, Unavailable
from hypocaust.store.store import Store
from tests.support import free_port
from tests.support.postgres import postgres
from tests.support.records import added, restart, save


def test_a_second_coordinator_is_refused_while_the_first_lives(url):
    with Store(url) as first:
        with pytest.raises(InUse, match="another coordinator is using"):
            Store(url)
        save(first, added(1))
    with Store(url, standing_by=lambda: None) as second:
        assert len(restart(second).jobs) == 1


def test_a_link_to_the_file_is_the_same_database(tmp_path):
    (tmp_path / "alias.db").symlink_to("real.db")
    with Store(f"sqlite:///{tmp_path}/real.db"), pytest.raises(InUse):
        Store(f"sqlite:///{tmp_path}/alias.db")


def test_a_newer_database_is_refused_untouched(url):
    with Store(url) as store, store.writing() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")

    def state():
        with database.looking_at(url) as connection:
            rows = connection.execute(tables.counters.select()).all()
        return rows, store.file and store.file.read_bytes()

    before = state()
    with pytest.raises(BadInput, match=r"newer release .* untouched"):
        Store(url)
    assert state() == before


def test_files_that_are_not_ours_are_refused_untouched(tmp_path):
    theirs, text = tmp_path / "theirs.db", tmp_path / "notes.txt"
    with closing(sqlite3.connect(theirs)) as connection:
        connection.execute("CREATE TABLE recipes (name)")
    text.write_text("not a database\n" * 100)
    for file, cause in ((theirs, "another program"), (text, "not a database")):
        before = file.read_bytes()
        with pytest.raises(BadInput, match=cause):
            Store(f"sqlite:///{file}")
        assert file.read_bytes() == before


def test_a_bad_url_is_explained_without_its_password():
    for url in ("mysql://a:hunter2@127.0.0.1/x", "hunter2", "sqlite://"):
        with pytest.raises(BadInput, match="sqlite:///PATH or postgresql://"):
            Store(url)
    with pytest.raises(BadInput, match="cannot open postgresql://") as caught:
        Store(f"postgresql://a:hunter2@127.0.0.1:{free_port()}/x")
    assert "hunter2" not in str(caught.value)


def test_the_migrations_build_the_tables_that_the_code_expects(store):
    importlib.import_module("hypocaust.store.ledger.tables")
    with store.reading() as connection:
        context = MigrationContext.configure(connection)
        assert compare_metadata(context, tables.metadata) == []


def test_a_standby_takes_over_from_a_silent_leader_which_never_writes_again():
    url, waiting = postgres().new_database(), threading.Event()
    Store(url).close()
    with Store(url, lambda: None, silence_s=2) as old, ThreadPoolExecutor() as pool:
        save(old, added(1))
        with pool.submit(Store, url, waiting.set).result(60) as new:
            assert waiting.is_set()
            with pytest.raises(Unavailable):
                save(old, added(2))
            with pytest.raises(Deposed):
                save(old, added(2))
            save(new, added(3))
        with pytest.raises(Deposed):  # not even once the database is free again
            asyncio.run(old.keep_claim())
    with Store(url, lambda: None) as last:
        assert [job.job for job, _ in restart(last).jobs] == [1, 3]


def test_a_leader_that_only_lost_its_connection_carries_on_and_holds_the_lock_again():
    url = postgres().new_database()
    with Store(url) as store:
        postgres().end_sessions(url)
        with pytest.raises(Unavailable):
            save(store, added(1))
        save(store, added(2))
        assert [job.job for job, _ in restart(store).jobs] == [2]
        with pytest.raises(InUse):
            Store(url)
