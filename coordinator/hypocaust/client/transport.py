"""Finds the API and calls it. Whatever goes wrong comes out as one of two errors."""

import json
import os
import ssl
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Self, TypeVar, overload
from urllib.parse import quote

import httpx
from pydantic import ValidationError

from hypocaust.base.backoff import Backoff
from hypocaust.base.errors import BadInput, Failure
from hypocaust.base.home import Access, Home
from hypocaust.client.models import Page
from hypocaust.wire.codec import adapter

T = TypeVar("T")

_TIMEOUT_S = 75  # longer than the longest long poll
_BACKOFF_S = (0.25, 1.0)
_PASSING = (408, 429)


class Refused(BadInput):
    """The request was understood and turned down. Repeating it will not help."""


class Unavailable(Failure):
    """The service is down, full or busy. The same request may succeed later."""


def find(local: bool = False) -> tuple[Access, str]:
    """Where to connect, and a name for it: the environment first, then the home folder.

    `local` puts a site on this machine before both.
    """
    home = Home.find()
    url, token, ca = (os.environ.get(f"HYPOCAUST_{name}") for name in ("URL", "TOKEN", "CA"))
    site = home.site.access()
    if site and local:
        return site, "site"
    near = home.access() or site
    if url:
        if not token and near and near.url == url.rstrip("/"):
            token, ca = near.token, ca or near.ca
        if not token:
            raise Refused("HYPOCAUST_URL is set, so HYPOCAUST_TOKEN must be too")
        return Access(url, token, ca=ca), "coordinator"
    if near is None:
        raise Unavailable(
            f"no coordinator is running (there is no {home.access_file}); start one with "
            "`hypocaust serve` or `hypocaust demo --keep`, or set HYPOCAUST_URL and HYPOCAUST_TOKEN"
        )
    found = Access(near.url, token or near.token, ca=ca or near.ca)
    return found, "site" if near is site else "coordinator"


def segment(name: str) -> str:
    """A user's word as one part of a path."""
    return quote(name, safe="", errors="replace").replace(".", "%2E")


class Transport:
    def __init__(self, access: Access, called: str = "coordinator") -> None:
        self.url, self.token = access.url.strip().rstrip("/"), access.token.strip()
        self.ca = Path(access.ca) if access.ca else None
        self.called = called
        if not (self.token and self.token.isascii() and self.token.isprintable()):
            raise Refused("the token is empty or has odd characters in it; copy it again")
        try:
            parsed = httpx.URL(self.url)
        except httpx.InvalidURL:
            parsed = httpx.URL()
        if parsed.scheme not in ("http", "https") or not parsed.host:
            raise Refused(f"{self.url!r} is not an address; write it as https://HOST:PORT")
        self.is_on_this_machine = parsed.host in ("127.0.0.1", "::1", "localhost")
        self.trust = self._trust(parsed.scheme)
        self._http = httpx.Client(
            base_url=self.url,
            headers={"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"},
            timeout=httpx.Timeout(_TIMEOUT_S, connect=10),
            verify=self.trust,
            trust_env=False,
        )

    def _trust(self, scheme: str) -> ssl.SSLContext:
        if scheme == "http":  # Loading the system's authorities takes longer than a request.
            return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        try:
            context = ssl.create_default_context(cafile=self.ca)
            # The home folder names the server's own certificate, which need not be a root.
            context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
            context.check_hostname = not self._is_published_here()
            return context
        except OSError as error:
            raise Refused(f"{self.ca} is not a PEM certificate: {error.strerror}") from None

    def _is_published_here(self) -> bool:
        """A service publishes an address on its own machine, which its certificate may not name."""
        home, ours = Home.find(), (self.url, str(self.ca))
        found = (each.access() for each in (home, home.site) if self.ca)
        return any((access.url, access.ca) == ours for access in found if access)

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @overload
    def call(self, method: str, path: str, kind: type[T], **request: Any) -> T: ...

    @overload
    def call(self, method: str, path: str, kind: Any = Any, **request: Any) -> Any: ...

    def call(self, method: str, path: str, kind: Any = Any, **request: Any) -> Any:
        """Takes `params`, `body`, `timeout_s` and `patience_s`, for which it outlasts a restart."""
        content = self._persist(method, path, **request)
        try:
            return adapter(kind).validate_json(content) if content else None
        except ValidationError:
            raise Unavailable(f"{self.url} does not answer as a Hypocaust {self.called}") from None

    def pages(self, path: str, kind: type[T], params: Mapping[str, Any] = {}) -> Iterator[T]:
        params = {"limit": 1000, **params}
        while True:
            page = self.call("GET", path, Page[kind], params=params)  # type: ignore[valid-type]
            yield from page.items
            if page.next is None:
                return
            params["cursor"] = page.next

    def _persist(self, method: str, path: str, patience_s: float = 0, **request: Any) -> bytes:
        give_up, backoff = time.monotonic() + patience_s, Backoff(*_BACKOFF_S)
        while True:
            try:
                return self._once(method, path, **request)
            except Unavailable:
                if time.monotonic() >= give_up:
                    raise
            time.sleep(backoff.next_s())

    def _once(
        self,
        method: str,
        path: str,
        params: Mapping[str, Any] = {},
        body: object = None,
        timeout_s: float = _TIMEOUT_S,
    ) -> bytes:
        try:
            answer = self._http.request(
                method,
                path,
                params={name: value for name, value in params.items() if value is not None},
                content=None if body is None else json.dumps(body, default=_as_json),
                timeout=httpx.Timeout(timeout_s, connect=10),
            )
        except httpx.TransportError as error:
            raise self._unreachable(error) from None
        except UnicodeError:
            raise Refused("a name has bytes in it that are not UTF-8; type it again") from None
        if answer.is_success:
            return answer.content
        try:
            detail = str(answer.json()["detail"])
        except (ValueError, KeyError, TypeError):
            detail = f"{self.url} answered {answer.status_code} {answer.reason_phrase}"
        passing = answer.is_server_error or answer.status_code in _PASSING
        raise Unavailable(detail) if passing else Refused(detail)

    def _unreachable(self, error: httpx.TransportError) -> Exception:
        if "CERTIFICATE_VERIFY_FAILED" in str(error):
            return Refused(f"{self.url} has a certificate that is not trusted; set HYPOCAUST_CA")
        if isinstance(error, httpx.ConnectError):
            start = "site" if self.called == "site" else "serve"
            return Unavailable(
                f"the {self.called} is not running at {self.url} ({error}); "
                f"start it with `hypocaust {start}`, or check HYPOCAUST_URL"
            )
        return Unavailable(f"lost the {self.called} at {self.url}: {error or type(error).__name__}")


def _as_json(value: object) -> Any:
    kind: Any = type(value)
    return adapter(kind).dump_python(value, mode="json")
