"""Readiness by trial: a service is ready only if it can store a record and a result file now."""

import asyncio
import secrets
import time
from collections.abc import Awaitable, Callable, Sequence

from hypocaust.services.fleet import FleetService
from hypocaust.store import snapshot
from hypocaust.store.blobs.errors import BlobError
from hypocaust.store.blobs.store import BlobStore
from hypocaust.store.database import DiskFull, Unavailable
from hypocaust.store.store import Store

PATIENCE_S = 3
_FRESH_S = 0.25  # Anyone may ask, so the cost must not grow with the asking.


class Trial:
    """One try at a time, shared by all who ask. One that hangs is a problem until it ends."""

    def __init__(self, subject: str, attempt: Callable[[], Awaitable[str | None]]) -> None:
        self._subject, self._attempt = subject, attempt
        self._task: asyncio.Future[str | None] | None = None
        self._began_s = 0.0

    async def problem(self) -> str | None:
        if self._task is None or (self._task.done() and self._age_s() > _FRESH_S):
            self._task, self._began_s = asyncio.ensure_future(self._attempt()), time.monotonic()
        task = self._task
        await asyncio.wait([task], timeout=max(0, PATIENCE_S - self._age_s()))
        return task.result() if task.done() else f"{self._subject} does not answer"

    def _age_s(self) -> float:
        return time.monotonic() - self._began_s


class Health:
    """The parts that a service needs. `/readyz` and the operator's page both ask here."""

    def __init__(
        self,
        store: Store,
        files: Sequence[BlobStore],
        fleet: FleetService,
        linked: Callable[[], bool],
    ) -> None:
        self.linked = linked  # to the broker. Without it, nothing known of a heater is fresh.
        self._fleet = fleet
        self._database, self._disk = database_trial(store), files_trial(files)

    async def parts(self) -> dict[str, str | None]:
        """Each part's problem, or None. Anyone may read these words."""
        database, disk = await asyncio.gather(self._database.problem(), self._disk.problem())
        return {
            "database": database,
            "disk": disk,
            "broker": None if self.linked() else "no link to the broker",
            "queue": "the queue is not running" if self._fleet.problem else None,
        }

    async def problems(self) -> list[str]:
        return [problem for problem in (await self.parts()).values() if problem]


def database_trial(store: Store) -> Trial:
    async def attempt() -> str | None:
        try:
            await store.write(lambda writer: snapshot.advance(writer, "trials"))
            await store.read(lambda reader: snapshot.counter(reader, "trials"))
            await asyncio.to_thread(store.check_room)
        except DiskFull:
            return "the database's disk is full"
        except (Unavailable, OSError):  # Its own words may name a host or a user.
            return "the database cannot be used"
        return None

    return Trial("the database", attempt)


def files_trial(stores: Sequence[BlobStore]) -> Trial:
    def attempt() -> str | None:
        try:
            for blobs in stores:
                blobs.require(1)
                blobs.delete(blobs.add_bytes(secrets.token_bytes(32)))
        except OSError as error:
            return f"results cannot be stored: {error.strerror}"
        except BlobError:
            return "results cannot be stored: the disk is full"
        return None

    return Trial("the disk for results", lambda: asyncio.to_thread(attempt))
