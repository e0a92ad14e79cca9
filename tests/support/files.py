"""Real file servers on loopback: a site's routes for agents, and a plain store."""

import contextlib
import hashlib

from fastapi import FastAPI, Request

from hypocaust.transport.blobs import http
from hypocaust.transport.http import Port
from hypocaust.wire.work import File


def file_of(content, name="data", executable=False):
    return File(name, hashlib.sha256(content).hexdigest(), len(content), executable)


@contextlib.asynccontextmanager
async def serving(app, cert=None, key=None):
    with contextlib.closing(Port("127.0.0.1", 0, cert, key)) as port:
        async with port.serving(app):
            yield port.url


def store_app(store, limit_bytes=1 << 40):
    """Serves /blobs/{digest} to anyone, and notes each request in `app.state.requests`."""
    app = FastAPI()
    app.state.requests = []

    @app.api_route("/blobs/{digest}", methods=["GET", "HEAD", "PUT"])
    async def blob(digest: str, request: Request):
        headers = request.headers
        app.state.requests.append(
            (request.method, headers.get("Range") or headers.get("Upload-Offset"))
        )
        if request.method == "PUT":
            return await http.receive(store, digest, request, limit_bytes=limit_bytes)
        if request.method == "HEAD":
            return http.probe(store, digest)
        return http.serve(store, digest, request)

    return app
