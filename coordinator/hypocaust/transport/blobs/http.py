"""The server's half of a transfer, for any FastAPI route that has already authorised its caller.

HEAD tells an uploader where to resume, PUT takes the rest, and GET serves a file or a range.
"""

import asyncio
import hashlib
import os
import re
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import contextmanager
from typing import BinaryIO

from fastapi import HTTPException, Request, Response
from fastapi.responses import FileResponse, StreamingResponse
from starlette.requests import ClientDisconnect

from hypocaust.store.blobs.errors import BlobError, Busy, TooLarge
from hypocaust.store.blobs.store import BLOCK_BYTES, BlobStore, Partial
from hypocaust.transport.blobs.client import OFFSET_HEADER

SILENCE_S = 60
_BYTES = "application/octet-stream"


@contextmanager
def as_http_errors() -> Iterator[None]:
    try:
        yield
    except BlobError as error:
        raise HTTPException(error.status, str(error)) from None


def probe(store: BlobStore, digest: str, *, owner: str = "", visible: bool = True) -> Response:
    """Answer HEAD. A file that is not `visible` to this caller looks like one that is absent."""
    with as_http_errors():
        if visible and (size := store.size(digest)) is not None:
            store.touch(digest)
            return Response(headers={"Content-Length": str(size)})
        return Response(None, 404, {OFFSET_HEADER: str(store.received(digest, owner))})


def serve(
    store: BlobStore, digest: str, request: Request, spoiled: Callable[[], None] = lambda: None
) -> Response:
    """Answer GET. A file that turns out to be damaged is deleted, and `spoiled` is called."""
    with as_http_errors():
        file = store.open(digest)
    headers = {"Accept-Ranges": "bytes", "ETag": f'"{digest}"', "X-Content-Type-Options": "nosniff"}
    if "Range" in request.headers:  # a part cannot be checked here; its reader checks the whole
        file.close()
        part = FileResponse(store.path(digest), headers=headers, media_type=_BYTES)
        part.chunk_size = BLOCK_BYTES
        return part

    def damaged() -> None:
        store.delete(digest)
        spoiled()

    headers["Content-Length"] = str(os.fstat(file.fileno()).st_size)
    return StreamingResponse(_checked(file, digest, damaged), 200, headers, _BYTES)


def announced(request: Request) -> tuple[int, int]:
    """Where an upload resumes, and the size of the whole file."""
    offset = request.headers.get(OFFSET_HEADER, "0")
    length = request.headers.get("Content-Length")
    if length is None:
        raise HTTPException(411, "an upload needs a Content-Length")
    if not re.fullmatch(r"[0-9]{1,18} [0-9]{1,18}", f"{offset} {length}"):
        raise HTTPException(400, f"Content-Length and {OFFSET_HEADER} are numbers of bytes")
    return int(offset), int(offset) + int(length)


async def receive(
    store: BlobStore, digest: str, request: Request, *, limit_bytes: int, owner: str = ""
) -> int:
    """Take a PUT and return the file's size, once it is durable.

    The body is checked even if the store has the file, so success proves that `owner` has it too.
    """
    offset, size = announced(request)
    with as_http_errors():
        if size > limit_bytes:
            raise TooLarge(f"the file has {size:,} bytes, and the limit is {limit_bytes:,}")
        store.require(size - offset)
        with await asyncio.to_thread(store.partial, digest, owner) as partial:
            if offset == 0:
                partial.restart()
            elif offset != partial.offset:
                raise Busy(f"this upload resumes at byte {partial.offset}, not {offset}")
            await _take(request, partial)
            await asyncio.to_thread(partial.commit)
    return size


async def _take(request: Request, partial: Partial) -> None:
    body, block = request.stream(), bytearray()
    try:
        while piece := await asyncio.wait_for(anext(body), SILENCE_S):
            block += piece
            if len(block) >= BLOCK_BYTES:
                full, block = block, bytearray()
                await asyncio.to_thread(partial.write, full)
    except (ClientDisconnect, TimeoutError):
        raise HTTPException(408, "the upload broke off; resume it") from None
    await asyncio.to_thread(partial.write, block)


async def _checked(
    file: BinaryIO, digest: str, damaged: Callable[[], None]
) -> AsyncIterator[bytes]:
    """Runs one block behind, so that a damaged file is gone before its reader can ask again."""
    checksum, held = hashlib.sha256(), b""
    with file:
        while block := await asyncio.to_thread(file.read, BLOCK_BYTES):
            if held:
                yield held
            await asyncio.to_thread(checksum.update, block)
            held = block
    if checksum.hexdigest() != digest:
        damaged()
    yield held
