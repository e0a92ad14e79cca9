"""The server's half of a transfer, for any FastAPI route that has already authorised its caller.

HEAD tells an uploader where to resume, PUT takes the rest, and GET serves a file or one range.
"""

import asyncio
import hashlib
import os
import re
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import contextmanager
from typing import BinaryIO

from fastapi import HTTPException, Request, Response
from fastapi.responses import StreamingResponse
from starlette.requests import ClientDisconnect

from hypocaust.store.blobs.errors import BlobError, Busy, TooLarge
from hypocaust.store.blobs.store import BLOCK_BYTES, BlobStore, Partial
from hypocaust.transport.blobs.client import OFFSET_HEADER

SILENCE_S = 60
_RANGE = re.compile(r"bytes=([0-9]{0,18})-([0-9]{0,18})")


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
    size = os.fstat(file.fileno()).st_size
    headers = {"Accept-Ranges": "bytes", "ETag": f'"{digest}"', "X-Content-Type-Options": "nosniff"}
    part = _range(request.headers.get("Range", ""), size)
    if part is not None:
        if not part:
            file.close()
            raise HTTPException(416, "no such range", {"Content-Range": f"bytes */{size}"})
        headers["Content-Range"] = f"bytes {part.start}-{part.stop - 1}/{size}"
    headers["Content-Length"] = str(len(part or range(size)))

    def damaged() -> None:
        store.delete(digest)
        spoiled()

    content = _read(file, part) if part else _checked(_read(file, range(size)), digest, damaged)
    return StreamingResponse(content, 206 if part else 200, headers, "application/octet-stream")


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


def _range(header: str, size: int) -> range | None:
    """The one range asked for. Anything else is answered with the whole file, as HTTP allows."""
    match = _RANGE.fullmatch(header)
    if not match or not any(match.groups()):
        return None
    first, last = match.groups()
    if not first:
        return range(max(0, size - int(last)), size)
    return range(int(first), min(size, int(last) + 1) if last else size)


async def _read(file: BinaryIO, part: range) -> AsyncIterator[bytes]:
    with file:
        file.seek(part.start)
        for start in part[::BLOCK_BYTES]:
            yield await asyncio.to_thread(file.read, min(BLOCK_BYTES, part.stop - start))


async def _checked(
    content: AsyncIterator[bytes], digest: str, damaged: Callable[[], None]
) -> AsyncIterator[bytes]:
    """Runs one block behind, so that a damaged file is gone before its reader can ask again."""
    checksum, held = hashlib.sha256(), b""
    async for block in content:
        if held:
            yield held
        await asyncio.to_thread(checksum.update, block)
        held = block
    if checksum.hexdigest() != digest:
        damaged()
    yield held
