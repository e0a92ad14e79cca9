"""A file that someone may change while a service runs."""

import asyncio
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Generic, TypeVar

from hypocaust.base.errors import BadInput

T = TypeVar("T")

log = logging.getLogger(__name__)


class WatchedFile(Generic[T]):
    """A file and its parser, which may raise BadInput. `subject` names the content in the log."""

    def __init__(self, path: Path, parse: Callable[[Path], T], subject: str) -> None:
        self.path, self._parse, self._subject = path, parse, subject
        self._stamp: tuple[int, int, int] | None = None

    def read(self) -> T:
        """The content at start-up, when a bad file should stop the service."""
        self._stamp = self._stamp_now()
        return self._parse(self.path)

    async def read_if_changed(self) -> T | None:
        """None unless there is good new content. Each bad version is logged once."""
        earlier, self._stamp = self._stamp, self._stamp_now()
        if self._stamp == earlier:
            return None
        try:
            if self._stamp is None:
                raise BadInput(f"{self.path} is gone")
            return await asyncio.to_thread(self._parse, self.path)
        except BadInput as problem:
            log.warning("keeping the earlier %s: %s", self._subject, problem)
            return None

    def _stamp_now(self) -> tuple[int, int, int] | None:
        try:
            status = self.path.stat()
        except OSError:
            return None
        return status.st_ino, status.st_mtime_ns, status.st_size
