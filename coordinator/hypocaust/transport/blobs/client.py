"""Moves files to and from `URL/{digest}`: streamed, checked, and resumed after a broken link.

Calls block. Asynchronous callers wrap them in `hypocaust.transport.blobs.threads.in_thread`.
"""

import hashlib
import ssl
import time
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from threading import Event
from typing import BinaryIO

import httpx

from hypocaust.base.backoff import Backoff
from hypocaust.store.blobs.errors import (
    BlobError,
    Busy,
    Corrupt,
    DiskFull,
    Missing,
    Refused,
    TooLarge,
    Unreachable,
)
from hypocaust.store.blobs.store import BlobStore, Partial

OFFSET_HEADER = "Upload-Offset"
_TIMEOUT = httpx.Timeout(60, connect=10)
_RANGE_BYTES = 4 << 20
_PIECE_BYTES = 256 << 10
_BACKOFF_S = (0.1, 30.0)
_ERRORS = {kind.status: kind for kind in (Refused, Missing, Busy, TooLarge, Corrupt, DiskFull)}


class BlobClient:
    """Gives up after `patience_s` without progress; never, if that is None.

    TLS is always verified: against `ca` if given, else against the system's authorities.
    """

    def __init__(
        self,
        url: str,
        *,
        token: str | None = None,
        login: tuple[str, str] | None = None,
        ca: Path | ssl.SSLContext | None = None,
        patience_s: float | None = 60,
    ) -> None:
        self._url = url.rstrip("/")
        self._token, self._login, self._ca = token, login, ca
        self._patience_s = patience_s

    @cached_property
    def _http(self) -> httpx.Client:
        headers = {"Accept-Encoding": "identity"}
        if self._token:
            headers["Authorization"] = f"Bearer {self._token}"
        return httpx.Client(
            auth=self._login,
            headers=headers,
            verify=self._ca
            if isinstance(self._ca, ssl.SSLContext)
            else ssl.create_default_context(cafile=self._ca),
            timeout=_TIMEOUT,
            trust_env=False,
        )

    def close(self) -> None:
        if "_http" in vars(self):
            self._http.close()

    def fetch(self, digest: str, size: int, store: BlobStore, stop: Event | None = None) -> None:
        """Download into a store."""
        store.require(size - store.received(digest))
        self._download(digest, size, lambda: store.partial(digest), stop or Event())

    def save(self, digest: str, size: int, target: Path) -> None:
        """Download to a path, which appears only once it is whole."""
        beside = target.with_name(f".{digest[:16]}.part")
        self._download(digest, size, lambda: Partial(beside, target, digest), Event())

    def read(self, digest: str, size: int) -> Iterator[bytes]:
        """A file's blocks as they come. The last is given only if the whole was right."""
        checksum, offset, block, stop = hashlib.sha256(), 0, b"", Event()

        def fetch_block() -> None:
            nonlocal block
            span = {"Range": f"bytes={offset}-{offset + _RANGE_BYTES - 1}"}
            # Streamed, because an answer that held its body would keep it until a collection.
            with self._http.stream("GET", f"{self._url}/{digest}", headers=span) as answer:
                self._check(answer)
                block = b"".join(answer.iter_raw())

        while offset < size:
            self._persist(fetch_block, lambda: 0, stop)
            checksum.update(block)
            offset += len(block)
            if not block or (offset >= size and checksum.hexdigest() != digest):
                raise Corrupt(f"file {digest[:12]} is damaged: it does not match its SHA-256")
            yield block

    def upload(
        self,
        digest: str,
        source: Path | None,
        stop: Event | None = None,
        *,
        size: int | None = None,
        headers: Mapping[str, str] = {},
        progress: Callable[[int], None] = lambda _: None,
    ) -> None:
        """Send a file, unless it is there already. Without a source, only check that it is.

        With `size`, the file is that much of the source's beginning.
        """
        stop = stop or Event()
        url = f"{self._url}/{digest}"
        offset = 0

        def send() -> None:
            nonlocal offset
            answer = self._http.head(url, headers=headers)
            if answer.status_code != Missing.status:
                self._check(answer)
                return
            if source is None:
                raise Missing(f"there is no file {digest[:12]}")
            with source.open("rb") as file:
                end = file.seek(0, 2) if size is None else size
                held = answer.headers.get(OFFSET_HEADER, "")
                offset = file.seek(int(held) if held.isdecimal() and int(held) <= end else 0)
                span = {"Content-Length": str(end - offset), OFFSET_HEADER: str(offset)}
                content = _until(stop, _next(file, end - offset, progress))
                self._check(self._http.put(url, content=content, headers={**headers, **span}))

        self._persist(send, lambda: offset, stop)

    def _download(self, digest: str, size: int, begin: Callable[[], Partial], stop: Event) -> None:
        offset = 0

        def receive() -> None:
            nonlocal offset
            with begin() as partial:
                try:
                    if partial.offset < size:
                        self._get(digest, size, partial, stop)
                finally:
                    offset = partial.offset
                partial.commit()

        try:
            self._persist(receive, lambda: offset, stop)
        except Corrupt:
            # Either our first part or their copy was bad. A whole second pass tells which.
            self._persist(receive, lambda: offset, stop)

    def _get(self, digest: str, size: int, partial: Partial, stop: Event) -> None:
        headers = {"Range": f"bytes={partial.offset}-"} if partial.offset else {}
        with self._http.stream("GET", f"{self._url}/{digest}", headers=headers) as answer:
            if answer.status_code == httpx.codes.REQUESTED_RANGE_NOT_SATISFIABLE:
                return  # it is shorter than we were told; the checksum decides
            self._check(answer)
            if answer.status_code != httpx.codes.PARTIAL_CONTENT:
                partial.restart()
            for block in _until(stop, answer.iter_raw()):
                if partial.offset + len(block) > size:
                    partial.restart()
                    raise TooLarge(f"file {digest[:12]} is larger than its stated {size:,} bytes")
                partial.write(block)

    def _persist(self, step: Callable[[], None], progress: Callable[[], int], stop: Event) -> None:
        best, since_s, backoff = 0, time.monotonic(), Backoff(*_BACKOFF_S)
        while True:
            try:
                return step()
            except httpx.TransportError as error:
                problem: BlobError = Unreachable(f"cannot reach {self._url}: {error}")
                if "CERTIFICATE_VERIFY_FAILED" in str(error):
                    raise BlobError(f"{problem}; check the certificate and the CA") from None
            except (Busy, Unreachable) as error:
                problem = error
            if progress() > best:
                best, since_s = progress(), time.monotonic()
                backoff.reset()
            spent = self._patience_s is not None and time.monotonic() - since_s >= self._patience_s
            if spent or stop.wait(backoff.next_s()):
                raise problem

    def _check(self, answer: httpx.Response) -> None:
        status = answer.status_code
        if answer.is_success:
            return
        answer.read()
        try:
            detail = str(answer.json()["detail"])
        except (ValueError, KeyError, TypeError):
            detail = f"{self._url} answered {status} {answer.reason_phrase}"
        passing = answer.is_server_error or status in (408, 429)
        raise _ERRORS.get(status, Unreachable if passing else BlobError)(detail)


def _next(file: BinaryIO, left: int, progress: Callable[[int], None]) -> Iterator[bytes]:
    while block := file.read(min(left, _PIECE_BYTES)):
        left -= len(block)
        yield block
        progress(len(block))


def _until(stop: Event, content: Iterator[bytes]) -> Iterator[bytes]:
    for block in content:
        if stop.is_set():
            raise BlobError("the transfer was stopped")
        yield block
