"""Puts the API together. Every refusal is a status and {"detail": one sentence}."""

import importlib
import pkgutil
from importlib.metadata import version

from fastapi import Depends, FastAPI, HTTPException, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from hypocaust.api import routes
from hypocaust.api.access import RateLimiter, authenticate
from hypocaust.api.backend import Backend, CoordinatorParts
from hypocaust.base.errors import BadInput
from hypocaust.client.models import Problem
from hypocaust.core.fleet.events import OverLimit, QueueFull, Refused
from hypocaust.services.fleet import Forbidden
from hypocaust.services.health import Health
from hypocaust.store.database import DiskFull, Unavailable

_STATUSES: dict[type[Exception], int] = {
    BadInput: 422,
    Refused: 422,
    Forbidden: 403,
    OverLimit: 403,
    QueueFull: 429,
    Unavailable: 503,
    DiskFull: 507,
}
_RETRY_AFTER = {"Retry-After": "5"}
_STREAMS = ("/v1/blobs/", "/v1/site/")  # these take files: from accounts, and from a site's agents


def create_app(backend: Backend, coordinator: CoordinatorParts | None, health: Health) -> FastAPI:
    app = FastAPI(
        title="Hypocaust",
        version=version("hypocaust"),
        openapi_url="/v1/openapi.json",
        docs_url=None,  # Those pages load their scripts from other people's servers.
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.backend, app.state.coordinator, app.state.health = backend, coordinator, health
    app.state.limiter = RateLimiter()
    for found in pkgutil.iter_modules(routes.__path__):
        module = importlib.import_module(f"{routes.__name__}.{found.name}")
        if router := getattr(module, "router", None):
            app.include_router(
                router,
                prefix="/v1",
                dependencies=[Depends(authenticate)],
                responses={status: {"model": Problem} for status in ("4XX", "5XX")},
            )
        if router := getattr(module, "open_router", None):
            app.include_router(router)
    for kind in _STATUSES:
        app.add_exception_handler(kind, _refuse)
    app.add_exception_handler(RequestValidationError, _name_the_field)
    app.add_middleware(_BoundedBodies, backend)
    return app


async def _refuse(_: Request, error: Exception) -> JSONResponse:
    status = next(_STATUSES[kind] for kind in type(error).__mro__ if kind in _STATUSES)
    return _problem(status, str(error), None if status in (403, 422) else _RETRY_AFTER)


async def _name_the_field(_: Request, error: Exception) -> JSONResponse:
    assert isinstance(error, RequestValidationError)
    first = error.errors()[0]
    if first["type"] == "json_invalid":
        return _problem(422, "the body is not valid JSON")
    where = ".".join(str(part) for part in first["loc"][1:]) or "body"
    return _problem(422, f"{where[:200]}: {first['msg'].removeprefix('Value error, ')}")


def _problem(status: int, detail: str, headers: dict[str, str] | None = None) -> JSONResponse:
    return JSONResponse({"detail": detail.encode(errors="replace").decode()}, status, headers)


class _BoundedBodies:
    """Refuses a large body by its stated length, or as soon as it has grown past the limit."""

    def __init__(self, app: ASGIApp, backend: Backend) -> None:
        self._app, self._backend = app, backend

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["path"].startswith(_STREAMS):
            await self._app(scope, receive, send)
            return
        limit, taken = self._backend.limits.request_bytes, 0
        stated = dict(scope["headers"]).get(b"content-length", b"")

        def check(size: int) -> None:
            if size > limit:
                raise HTTPException(413, f"a request may have {limit:,} bytes; send data as files")

        async def bounded() -> Message:
            nonlocal taken
            check(int(stated[:20]) if stated.isdigit() else 0)
            message = await receive()
            taken += len(message.get("body", b""))
            check(taken)
            return message

        await self._app(scope, bounded, send)
