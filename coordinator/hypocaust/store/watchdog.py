"""Frees the calls that wait on a PostgreSQL server which has frozen.

Its kernel still acknowledges every packet, so no TCP time-out fires, and its own time-outs have
frozen with it. A slow statement is no fault, so a server is given up only if it does not answer a
new connection either, or if the service is stopping and can wait no longer.
"""

import socket
import threading
from contextlib import suppress
from typing import Any
from weakref import WeakSet

import psycopg
from sqlalchemy import URL, Engine, event

_LOOK_EVERY_S = 1


class Watchdog:
    def __init__(self, url: URL, engines: list[Engine], patience_s: float) -> None:
        found = engines[0].dialect.create_connect_args(url)[1]
        self._login: dict[str, Any] = {**found, "connect_timeout": max(2, round(patience_s))}
        self._connections: WeakSet[psycopg.Connection[Any]] = WeakSet()
        self._lock, self._closed = threading.Lock(), threading.Event()
        self._frozen = self._given_up = False
        for engine in engines:
            event.listen(engine, "do_connect", self._refuse_while_frozen)
            event.listen(engine, "connect", self._note, insert=True)  # before its first statement
        threading.Thread(target=self._watch, name="store-watchdog", daemon=True).start()

    def close(self) -> None:
        self._closed.set()

    def give_up_after(self, seconds: float) -> None:
        """Then every call fails for good, even one to a server that takes new connections."""

        def give_up() -> None:
            if not self._closed.wait(seconds):
                self._given_up = True
                for server in {at for _, at in self._open()}:
                    self._cut(server)

        threading.Thread(target=give_up, name="store-deadline", daemon=True).start()

    def _refuse_while_frozen(self, *_: object) -> None:
        if self._frozen or self._given_up:
            raise psycopg.OperationalError("it does not answer")

    def _note(self, connection: psycopg.Connection[Any], _: object) -> None:
        with self._lock:
            self._connections.add(connection)
        self._refuse_while_frozen()  # It may have been on its way while the others were cut.

    def _watch(self) -> None:
        busy: set[tuple[str, int]] = set()
        while not self._closed.wait(_LOOK_EVERY_S):
            active = psycopg.pq.TransactionStatus.ACTIVE
            before = busy
            busy = {at for each, at in self._open() if each.pgconn.transaction_status == active}
            for host, port in before & busy:
                if self._is_silent(host=host, port=port):
                    self._frozen = True
                    self._cut((host, port))
            self._frozen = self._frozen and self._is_silent()

    def _open(self) -> list[tuple[psycopg.Connection[Any], tuple[str, int]]]:
        """Each connection, with its server's address."""
        found = []
        with self._lock:
            for each in self._connections:
                with suppress(psycopg.OperationalError):  # it is closed
                    found.append((each, (each.info.host, each.info.port)))
        return found

    def _is_silent(self, **server: Any) -> bool:
        try:
            psycopg.connect(**self._login | server).close()
        except psycopg.Error as error:
            return isinstance(error, psycopg.errors.ConnectionTimeout)
        return False

    def _cut(self, server: tuple[str, int]) -> None:
        for connection in (each for each, at in self._open() if at == server):
            with (
                suppress(OSError, psycopg.OperationalError),
                socket.socket(fileno=socket.dup(connection.fileno())) as line,
            ):
                line.shutdown(socket.SHUT_RDWR)
