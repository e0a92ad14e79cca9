"""The routes by which agents take inputs from their site and bring results to it."""

from collections.abc import Awaitable, Callable
from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Path, Request, Response
from fastapi.security import HTTPBasic, HTTPBasicCredentials

from hypocaust.blobs import INPUTS_PATH, RESULTS_PATH, http
from hypocaust.blobs.site import SiteFiles

# Whether a user name and key are those of an agent of this site.
CheckLogin = Callable[[str, str], Awaitable[bool]]
DigestInPath = Annotated[str, Path(pattern=r"^[0-9a-f]{64}$")]


def agent_routes(files: SiteFiles, check: CheckLogin) -> APIRouter:
    async def agent(login: Annotated[HTTPBasicCredentials, Depends(HTTPBasic())]) -> str:
        with http.as_http_errors():
            if await check(login.username, login.password):
                return login.username
        raise HTTPException(401, "the site refused this login", {"WWW-Authenticate": "Basic"})

    router = APIRouter(include_in_schema=False, dependencies=[Depends(agent)])

    @router.get(INPUTS_PATH + "/{digest}")
    async def take(digest: DigestInPath, request: Request) -> Response:
        if digest not in files.cache:
            files.lost(digest)
        return http.serve(files.cache, digest, request, lambda: files.lost(digest))

    @router.head(RESULTS_PATH + "/{digest}")
    async def ask(digest: DigestInPath, user: Annotated[str, Depends(agent)]) -> Response:
        return http.probe(files.brought, digest, owner=user)

    @router.put(RESULTS_PATH + "/{digest}", status_code=204)
    async def bring(
        digest: DigestInPath, request: Request, user: Annotated[str, Depends(agent)]
    ) -> None:
        offset, size = http.announced(request)
        limit = files.brought_bytes
        with http.as_http_errors(), files.room_for(size - offset if size <= limit else 0):
            await http.receive(files.brought, digest, request, limit_bytes=limit, owner=user)

    return router
