"""The routes by which agents take inputs from their site and bring results to it."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Annotated

from fastapi import APIRouter, Depends, Header, HTTPException, Path, Request, Response
from fastapi.security import HTTPBasic, HTTPBasicCredentials

from hypocaust.transport.blobs import ATTEMPT_HEADER, INPUTS_PATH, RESULTS_PATH, http
from hypocaust.transport.blobs.site import SiteFiles

# Whether a user name and key are those of an agent of this site.
CheckLogin = Callable[[str, str], Awaitable[bool]]
# Whether that user's heater has work that starts from the file with this digest.
CheckNeed = Callable[[str, str], bool]
AttemptTag = Annotated[str, Header(alias=ATTEMPT_HEADER, pattern=r"^[0-9.]{0,80}$")]
DigestInPath = Annotated[str, Path(pattern=r"^[0-9a-f]{64}$")]


def agent_routes(
    files: SiteFiles, check: CheckLogin, needs: CheckNeed = lambda *_: True
) -> APIRouter:
    async def agent(login: Annotated[HTTPBasicCredentials, Depends(HTTPBasic())]) -> str:
        with http.as_http_errors():
            if await check(login.username, login.password):
                return login.username
        raise HTTPException(401, "the site refused this login", {"WWW-Authenticate": "Basic"})

    router = APIRouter(include_in_schema=False, dependencies=[Depends(agent)])

    @router.get(INPUTS_PATH + "/{digest}")
    async def take(
        digest: DigestInPath, request: Request, user: Annotated[str, Depends(agent)]
    ) -> Response:
        if not needs(user, digest):
            raise HTTPException(404, f"there is no file {digest[:12]}")
        if digest not in files.cache:
            files.lost(digest)
        return http.serve(files.cache, digest, request, lambda: files.lost(digest))

    @router.head(RESULTS_PATH + "/{digest}")
    async def ask(
        digest: DigestInPath, user: Annotated[str, Depends(agent)], attempt: AttemptTag = ""
    ) -> Response:
        size = files.brought.size(digest) or 0
        sent = files.receipts.held([f"{user} {attempt}"], digest, size)
        return http.probe(files.brought, digest, owner=user, visible=sent)

    @router.put(RESULTS_PATH + "/{digest}", status_code=204)
    async def bring(
        digest: DigestInPath,
        request: Request,
        user: Annotated[str, Depends(agent)],
        attempt: AttemptTag = "",
    ) -> None:
        offset, size = http.announced(request)
        limit = files.brought_bytes
        with http.as_http_errors(), files.room_for(size - offset if size <= limit else 0):
            await http.receive(files.brought, digest, request, limit_bytes=limit, owner=user)
        await asyncio.to_thread(files.receipts.issue, f"{user} {attempt}", digest, size)

    return router
