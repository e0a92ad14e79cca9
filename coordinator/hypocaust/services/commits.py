"""The fleet's order of record, commit, send.

Records gather while the commit before them is under way, then go to disk together.
"""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from hypocaust.core.fleet.events import Send
from hypocaust.store.database import Unavailable
from hypocaust.wire.records import Record
from hypocaust.wire.site import Grant


@dataclass(slots=True)
class _Group:
    sends: list[Send] = field(default_factory=list)
    settled: asyncio.Event = field(default_factory=asyncio.Event)
    failure: Unavailable | None = None


class GroupCommits:
    def __init__(
        self, write: Callable[[list[Record]], Awaitable[None]], send: Callable[[str, Grant], None]
    ) -> None:
        self.records: list[Record] = []  # those of the next commit; add to it
        self.count = 0
        self._write, self._send = write, send
        self._next = _Group()
        self._writing: _Group | None = None

    @property
    def due(self) -> bool:
        return bool(self.records or self._next.sends)

    def send_when_stored(self, send: Send) -> None:
        if self.due or self._writing:
            self._next.sends.append(send)
        else:
            self._send(send.site, send.grant)

    async def stored(self) -> None:
        """Wait until every record so far is on disk. Raises Unavailable if they never will be."""
        if group := self._next if self.records else self._writing:
            await group.settled.wait()
            if group.failure:
                raise group.failure

    async def commit(self) -> list[Record]:
        """Store what has gathered, send what waited for it, and return the records."""
        records, group = self.records, self._next
        self.records, self._next, self._writing = [], _Group(), group
        if records:
            await self._write(records)
            self.count += 1
        self._writing = None
        if group.failure is None:
            for each in group.sends:
                self._send(each.site, each.grant)
        group.settled.set()
        return records

    def abandon(self, cause: Unavailable) -> None:
        """Send nothing more of what was decided, and fail whoever waits for it."""
        for group in (self._writing, self._next):
            if group:
                group.failure = cause
                group.settled.set()
        self.records, self._next, self._writing = [], _Group(), None
