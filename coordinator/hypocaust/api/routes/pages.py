"""The pages' files, which hold no data and are open, and what a browser cannot do for itself.

The pages act only through /v1, which takes nothing but a bearer token. No browser sends one of
its own accord, so another site's page can change nothing.
"""

from importlib.resources import files
from pathlib import PurePath
from typing import Annotated

import segno
from fastapi import APIRouter, Body, Depends, HTTPException, Query, Request, Response
from fastapi.responses import JSONResponse, RedirectResponse

from hypocaust.api.access import Operator, Services, role
from hypocaust.api.routes.heaters import Viewer
from hypocaust.formats.time_zones import posix_rule
from hypocaust.store.accounts import Account

_STATIC = files("hypocaust.api") / "static"
_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self' data:; connect-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}
_REMEMBERED_S = 400 * 86_400  # the longest that browsers allow; each visit starts it again


async def private(response: Response) -> None:
    response.headers.update(_HEADERS)


open_router = APIRouter(include_in_schema=False, dependencies=[Depends(private)])


@open_router.get("/")
async def front_door() -> Response:
    return RedirectResponse("status")


@open_router.get("/status")
def page() -> Response:
    return page_file("index.html")


@open_router.get("/status/static/{name}")
def page_file(name: str) -> Response:
    media_type = _TYPES.get(PurePath(name).suffix)
    if media_type is None or name not in {file.name for file in _STATIC.iterdir()}:
        raise HTTPException(404, "the pages have no such file")
    return Response((_STATIC / name).read_bytes(), headers=_HEADERS, media_type=media_type)


@open_router.put("/status/session")
async def remember_household(
    request: Request, _: Annotated[Account, role("household")]
) -> Response:
    """Safari clears what scripts store after a week unused, so a cookie keeps this token."""
    return _session(request, request.headers["Authorization"].split()[-1])


@open_router.get("/status/session")
async def recall_household(request: Request, backend: Services) -> Response:
    """The cookie opens this route alone, and only a page of this address may read the answer."""
    token = request.cookies.get(_cookie(request), "")
    if request.headers.get("X-Hypocaust") != "page":
        raise HTTPException(403, "only Hypocaust's own page may ask this")
    return _session(request, token if backend.accounts.authenticate(token) else "")


@open_router.delete("/status/session")
async def forget_household(request: Request) -> Response:
    """A browser lets no other site send a DELETE here, since no answer permits it."""
    return _session(request, "")


@open_router.post("/status/qr")
def draw_qr_code(_: Operator, text: Annotated[str, Body(pattern=r"^[ -~]{1,1000}$")]) -> str:
    return segno.make_qr(text).svg_data_uri(scale=5, light="white")


@open_router.get("/status/time-zone")
def find_time_zone(_: Viewer, name: Annotated[str, Query(max_length=64)]) -> str | None:
    return posix_rule(name)


def _cookie(request: Request) -> str:
    return f"hypocaust-{request.url.port or 0}"  # Browsers share a host's cookies among its ports.


def _session(request: Request, token: str) -> Response:
    response = JSONResponse({"token": token}, headers=_HEADERS)
    response.set_cookie(
        _cookie(request),
        token,
        max_age=_REMEMBERED_S if token else 0,
        path=None,  # so it is this route's folder, whatever a proxy has put before it
        secure=request.url.scheme == "https",
        httponly=True,
        samesite="strict",
    )
    return response
