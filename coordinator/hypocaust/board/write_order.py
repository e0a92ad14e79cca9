"""Tells how much a job has printed since it last wrote its checkpoint.

The two can be microseconds apart, so no clock orders them. One inotify queue, which watches both
the job's pipes and its checkpoint folder, does.
"""

import asyncio
import ctypes
import logging
import os
import stat
import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from hypocaust.board.output import Capture
from hypocaust.board.workspace import walk

_MODIFY, _MOVED_TO, _CREATE, _IS_FOLDER = 0x2, 0x80, 0x100, 0x4000_0000
_ONLY_A_REAL_FOLDER = 0x0300_0000
_FOLDERS_MAX = 256  # watches are rationed for the whole board
_EVENT = struct.Struct("iIII")
_libc = ctypes.CDLL(None)

log = logging.getLogger(__name__)


class WriteOrder:
    def __init__(self, folder: Path, streams: Sequence[Capture]) -> None:
        self._root, self._queue = folder, -1
        self._folders: dict[int, Path] = {}
        self._pipes: dict[int, Capture] = {}
        self._polled = self._before = {stream: stream.size_bytes for stream in streams}
        self._printed_since: set[Capture] = set()
        self._renames = False  # a job that renames files into place has written nothing till then

    def ahead_bytes(self, stream: Capture) -> int:
        """Never too few. It is too many by what was unread at the time of the write."""
        self._poll()
        return stream.size_bytes - self._before[stream] if stream in self._printed_since else 0

    @contextmanager
    def watching(self) -> Iterator[None]:
        self._poll()
        self._before = self._polled
        self._queue = _libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        if self._queue < 0:
            log.warning("inotify is not to be had, so a resumed job may print some output twice")
            yield
            return
        loop = asyncio.get_running_loop()
        try:
            for stream in self._before:
                stream.on_open, stream.on_read = partial(self._watch_pipe, stream), self._poll
            self._watch_folder(self._root)
            for entry in walk(self._root):
                if entry.kind == stat.S_IFDIR:
                    self._watch_folder(self._root / entry.name)
            loop.add_reader(self._queue, self._poll)
            yield
            self._poll()
        finally:
            loop.remove_reader(self._queue)
            os.close(self._queue)
            self._queue = -1

    def _watch_pipe(self, stream: Capture, pipe: int) -> None:
        path = b"/proc/self/fd/%d" % pipe
        self._pipes[_libc.inotify_add_watch(self._queue, path, _MODIFY)] = stream

    def _watch_folder(self, path: Path) -> None:
        if len(self._folders) < _FOLDERS_MAX:
            mask = _MODIFY | _MOVED_TO | _CREATE | _ONLY_A_REAL_FOLDER
            self._folders[_libc.inotify_add_watch(self._queue, bytes(path), mask)] = path

    def _poll(self) -> None:
        """Whatever had been read by the last poll was printed before anything that is new now."""
        events = b""
        with suppress(OSError):  # there are none, or the job has ended
            events = os.read(self._queue, 1 << 16)
        at = 0
        while at < len(events):
            watch, mask, _, name_bytes = _EVENT.unpack_from(events, at)
            at += _EVENT.size + name_bytes
            if watch in self._pipes and mask & _MODIFY:
                self._printed_since.add(self._pipes[watch])
            elif watch in self._folders and mask & (_MODIFY | _MOVED_TO | _CREATE):
                self._written(self._folders[watch], mask, events[at - name_bytes : at])
        if len(events) < 1 << 15:  # else there may be more
            self._polled = {stream: stream.size_bytes for stream in self._polled}

    def _written(self, folder: Path, mask: int, name: bytes) -> None:
        self._renames |= bool(mask & _MOVED_TO)
        if mask & _IS_FOLDER:
            self._watch_folder(folder / os.fsdecode(name.rstrip(b"\0")))
        if mask & _MOVED_TO or not self._renames:
            self._before = self._polled
            self._printed_since.clear()
