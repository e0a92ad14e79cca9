"""Files by their SHA-256. An account reads only what it has uploaded or its jobs have written."""

import asyncio
from functools import partial
from typing import Annotated

from fastapi import APIRouter, HTTPException, Path, Request, Response

from hypocaust.api.access import Services, role
from hypocaust.api.backend import Backend
from hypocaust.base.clock import now_ms
from hypocaust.store import queries, rows, tables
from hypocaust.store.accounts import Account
from hypocaust.transport.blobs import http

router = APIRouter(tags=["files"])

Digest = Annotated[str, Path(pattern=r"^[0-9a-f]{64}$")]
Mover = Annotated[Account, role("operator", "customer", "household", "site")]
_BYTES = {"content": {"application/octet-stream": {"schema": {"type": "string"}}}}


async def _may_read(backend: Backend, caller: Account, digest: str) -> bool:
    if caller.role == "site":
        return await backend.store.read(partial(queries.needed_by_sites, digest=digest))
    query = partial(queries.readable, account=caller.name, digests=[digest])
    return caller.role == "operator" or bool(await backend.store.read(query))


@router.head("/blobs/{digest}")
async def probe_file(backend: Services, caller: Mover, digest: Digest) -> Response:
    """404 means that it must be uploaded, from the byte named in the Upload-Offset header."""
    if caller.role == "site":
        visible = backend.receipts.held([caller.name], digest, backend.blobs.size(digest) or 0)
    else:
        visible = await _may_read(backend, caller, digest)
    return http.probe(backend.blobs, digest, owner=caller.name, visible=visible)


@router.get("/blobs/{digest}", response_class=Response, responses={200: _BYTES, 206: _BYTES})
async def download_file(
    backend: Services, caller: Mover, digest: Digest, request: Request
) -> Response:
    """Takes one Range."""
    if not await _may_read(backend, caller, digest):
        raise HTTPException(404, f"there is no file {digest[:12]}")
    return http.serve(backend.blobs, digest, request)


@router.put("/blobs/{digest}", status_code=204, openapi_extra={"requestBody": _BYTES})
async def upload_file(backend: Services, caller: Mover, digest: Digest, request: Request) -> None:
    """The body is the file, or the rest of it from the byte named in the Upload-Offset header."""
    name, most_bytes = caller.name, backend.limits.file_bytes
    with http.as_http_errors():
        async with backend.storage.room_for(caller, digest, http.announced(request)[1]):
            size = await http.receive(
                backend.blobs, digest, request, limit_bytes=most_bytes, owner=name
            )
            await _claim(backend, caller, digest, size)


async def _claim(backend: Backend, caller: Account, digest: str, size: int) -> None:
    name = caller.name
    if caller.role == "site":  # A result becomes its job's when the ending is stored.
        await asyncio.to_thread(backend.receipts.issue, name, digest, size)
    else:
        row = (digest, name, size, now_ms())
        await backend.store.write(lambda writer: rows.put(writer, tables.uploads, [row], "replace"))
