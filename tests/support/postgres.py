"""A real PostgreSQL on loopback, started once for a whole test run."""

import atexit
import functools
import itertools
import os
import shutil
import signal
import subprocess
import tempfile

import psycopg

from tests.support import free_port, program, until


class Postgres:
    def __init__(self):
        initdb = program("initdb")
        self.port = free_port()
        self._names = itertools.count()
        # It refuses to run as root, and another user cannot enter pytest's folders.
        self._folder = tempfile.mkdtemp(prefix="hypocaust-postgres-")
        self._as = {"user": "nobody" if os.getuid() == 0 else None, "cwd": self._folder}
        if self._as["user"]:
            shutil.chown(self._folder, "nobody")
        setup = [initdb, "-D", "data", "-U", "test", "-A", "trust", "-E", "UTF8", "--no-sync"]
        subprocess.run(setup, check=True, capture_output=True, **self._as)
        options = ["-p", str(self.port), "-h", "127.0.0.1", "-k", "", "-F"]
        self._process = subprocess.Popen(
            [program("postgres"), "-D", "data", *options], stderr=subprocess.DEVNULL, **self._as
        )
        until(self._answers, "PostgreSQL to start")

    def _answers(self):
        try:
            return self.run("SELECT 1")
        except psycopg.OperationalError:
            return None

    def url(self, name="postgres"):
        return f"postgresql://test@127.0.0.1:{self.port}/{name}"

    def run(self, statement):
        with psycopg.connect(self.url(), autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def new_database(self):
        name = f"test{next(self._names)}"
        self.run(f"CREATE DATABASE {name}")
        return self.url(name)

    def end_sessions(self, url):
        name = url.rpartition("/")[2]
        sessions = f"pg_stat_activity WHERE datname = '{name}'"
        self.run(f"SELECT pg_terminate_backend(pid, 30000) FROM {sessions}")

    def stop(self):
        self._process.send_signal(signal.SIGQUIT)
        self._process.wait()
        shutil.rmtree(self._folder)


@functools.cache
def postgres():
    server = Postgres()
    atexit.register(server.stop)
    return server


def new_database(kind, folder):
    """The URL of an empty database: "sqlite" or "postgres"."""
    return f"sqlite:///{folder}/test.db" if kind == "sqlite" else postgres().new_database()
