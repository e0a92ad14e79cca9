"""A service's HTTP port: uvicorn on the service's own event loop, and the health routes."""

import asyncio
import contextlib
import socket
import ssl
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from pathlib import Path

import uvicorn
from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse

from hypocaust.base.errors import BadInput, Failure

_FINISH_WITHIN_S = 2


class Port:
    """Bound at once, so that a port in use stops a service before it has done anything else."""

    def __init__(self, host: str, port: int, cert: Path | None, key: Path | None) -> None:
        self._cert, self._key = cert, key
        if cert:
            try:
                ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(cert, key, password="")
            except OSError as error:
                raise BadInput(
                    f"--tls-cert {cert} and --tls-key {key} must be a certificate and its "
                    f"unencrypted key, both in PEM ({error.strerror})"
                ) from None
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            self._socket = socket.create_server((host, port), family=family, backlog=1024)
        except OSError as error:
            cause = (error.strerror or str(error)).split(" (while")[0]
            raise Failure(
                f"cannot listen on {host} port {port}: {cause}; choose another --host or --port"
            ) from None
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # connections inherit it
        near = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        near = f"[{near}]" if ":" in near else near
        self.url = f"{'https' if cert else 'http'}://{near}:{self._socket.getsockname()[1]}"

    def close(self) -> None:
        self._socket.close()

    @contextlib.asynccontextmanager
    async def serving(self, app: FastAPI) -> AsyncIterator[None]:
        """The port stays bound afterwards, so one app can follow another."""
        server = _Server(
            uvicorn.Config(
                app,
                ssl_certfile=self._cert,
                ssl_keyfile=self._key,
                log_config=None,
                log_level="warning",
                access_log=False,
                server_header=False,
                ws="none",
                timeout_keep_alive=75,  # outlasts clients' own, so that they close first
                timeout_graceful_shutdown=_FINISH_WITHIN_S,
            )
        )
        task = asyncio.create_task(server.serve([self._socket.dup()]))
        try:
            yield
        finally:
            server.should_exit = True
            await task


class _Server(uvicorn.Server):
    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Signals belong to the service."""
        yield


def add_health(app: FastAPI, problems: Callable[[], Awaitable[list[str]]]) -> None:
    """Two routes that need no token, and so say nothing about heaters or jobs."""

    async def alive() -> JSONResponse:
        return JSONResponse({"alive": True})

    async def ready() -> JSONResponse:
        found = await problems()
        return JSONResponse({"ready": not found, "problems": found}, 503 if found else 200)

    app.add_api_route("/healthz", alive, include_in_schema=False)
    app.add_api_route("/readyz", ready, include_in_schema=False)


def standby_app(hindrance: Callable[[], str | None]) -> FastAPI:
    """What a coordinator answers until it leads. `hindrance` says why it could not take over."""

    async def problems() -> list[str]:
        return ["standing by", *filter(None, [hindrance()])]

    async def refuse(request: Request, error: Exception) -> JSONResponse:
        detail = f"this coordinator is standing by; {hindrance() or 'another one leads'}"
        return JSONResponse({"detail": detail}, 503, {"Retry-After": "5"})

    app = FastAPI(openapi_url=None, exception_handlers={404: refuse})
    add_health(app, problems)
    return app
