"""One write to InfluxDB 1, 2 or 3, and what the server's answer means for the points."""

import base64
import gzip
import json
import os
import re
import ssl
import time
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from typing import Any, Literal, Self
from urllib.parse import parse_qsl, unquote

import httpx
from influxdb_client.client.influxdb_client import InfluxDBClient
from influxdb_client.rest import ApiException
from urllib3.exceptions import HTTPError

from hypocaust.base.errors import BadInput
from hypocaust.base.urls import split_url

TIMEOUT_S = 10
_DEFAULT_NAME = "hypocaust"
_EXAMPLE = "http://TOKEN@host:8086/BUCKET?org=ORG, or http://USER:PASSWORD@host:8086/DATABASE"
_V2, _V1 = "/api/v2/write", "/write"


@dataclass(frozen=True)
class Database:
    """Where points go. Printing one never shows the login."""

    address: str
    bucket: str = _DEFAULT_NAME
    org: str = _DEFAULT_NAME
    authorization: str | None = field(default=None, repr=False)

    @classmethod
    def parse(cls, url: str) -> Self:
        """The last part of the path is the bucket. Without a login, $INFLUX_TOKEN is used."""
        parts = split_url(url, "--influx", ("http", "https"), _EXAMPLE)
        options = dict(parse_qsl(parts.query, keep_blank_values=True))
        if options.keys() - {"org"}:
            raise BadInput(f"--influx takes no option but org; write {_EXAMPLE}")
        token = unquote(parts.username or "") or os.environ.get("INFLUX_TOKEN", "").strip()
        if parts.password is not None:
            login = f"{unquote(parts.username or '')}:{unquote(parts.password)}"
            authorization = "Basic " + base64.b64encode(login.encode()).decode()
        elif not (token.isascii() and token.isprintable()):
            raise BadInput("InfluxDB's token holds a character that no token has; copy it again")
        else:
            authorization = token and f"Token {token}"
        prefix, _slash, bucket = parts.path.rstrip("/").rpartition("/")
        return cls(
            f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{prefix}",
            unquote(bucket) or _DEFAULT_NAME,
            options.get("org") or _DEFAULT_NAME,
            authorization or None,
        )

    def refuse_if_real(self) -> None:
        """Simulated points could never be told from a real fleet's again, so keep them apart.

        A server that is away, or that will not be queried, gets the benefit of the doubt.
        """
        asked = {"db": self.bucket, "q": 'SELECT "real" FROM "telemetry" WHERE "real" = 1 LIMIT 1'}
        headers = {"Authorization": self.authorization} if self.authorization else {}
        try:
            with httpx.Client(
                headers=headers,
                timeout=TIMEOUT_S,
                trust_env=False,
                verify=ssl.create_default_context(),
            ) as http:
                found = http.get(f"{self.address}/query", params=asked).json()["results"][0][
                    "series"
                ]
        except (httpx.HTTPError, ValueError, LookupError, TypeError):
            return
        if found:
            raise BadInput(
                f"--influx: {self} holds a real fleet's telemetry; name another bucket for "
                f"simulated heaters, as in {self.address}/simulated"
            )

    def __str__(self) -> str:
        return f"{self.address}/{self.bucket}"


class _WebPage(Exception):
    """Many servers answer a path that they do not know with a page of their own, and 200."""


@dataclass(frozen=True, slots=True)
class Answer:
    """stored: all but `rejected`, which no retry would mend. Otherwise send the points again."""

    verdict: Literal["stored", "later", "too large"]
    problem: str = ""
    rejected: int = 0
    wait_s: float = 0


class Connection:
    """Finds out which write route the server has. It blocks, so it belongs on a thread."""

    def __init__(self, database: Database) -> None:
        self.database = database
        self._client: Any = InfluxDBClient(database.address, timeout=TIMEOUT_S * 1000)
        self._routes = [_V2, _V1]

    def write(self, lines: list[str]) -> Answer:
        body = gzip.compress("\n".join(lines).encode(), compresslevel=1)
        try:
            self._write(body)
        except ApiException as error:
            return _judge(error, len(lines))
        except _WebPage:
            return Answer("later", "a web page answered; check the port and the path in --influx")
        except (HTTPError, OSError) as error:
            return Answer("later", f"no answer ({_printable(str(error.__cause__ or error))})")
        return Answer("stored")

    def close(self) -> None:
        self._client.close()

    def _write(self, body: bytes) -> None:
        missing = {}
        for route in self._routes:
            try:
                self._write_by(route, body)
            except ApiException as error:
                if error.status != 404:
                    raise
                missing[route] = error
            else:
                self._routes.sort(key=lambda each: each != route)
                return
        if "database not found" not in _reason(missing[_V1]):
            raise missing[_V2]
        name = self.database.bucket.replace("\\", "\\\\").replace('"', '\\"')
        self._post("/query", {"q": f'CREATE DATABASE "{name}"'})
        self._write_by(_V1, body)

    def _write_by(self, route: str, body: bytes) -> None:
        bucket, org = self.database.bucket, self.database.org
        where = {"bucket": bucket, "org": org} if route == _V2 else {"db": bucket}
        self._post(route, where | {"precision": "ms"}, body)

    def _post(self, route: str, query: dict[str, str], body: bytes = b"") -> None:
        headers = {"Content-Type": "text/plain; charset=utf-8"}
        if body:
            headers["Content-Encoding"] = "gzip"
        if self.database.authorization:
            headers["Authorization"] = self.database.authorization
        _, _, answered = self._client.api_client.call_api(
            route, "POST", query_params=list(query.items()), header_params=headers, body=body
        )
        if "html" in answered.get("Content-Type", ""):
            raise _WebPage


def _judge(error: Any, points: int) -> Answer:
    reason = _reason(error)
    problem = f"HTTP {error.status}: {reason}"
    if error.status == 413:
        return Answer("too large", problem)
    if error.status in (400, 422):
        dropped = re.search(r"dropped=(\d+)", _text(error))
        counted = int(dropped[1]) if dropped else 0
        return Answer("stored", problem, min(points, counted or points))
    if error.status in (401, 403):
        problem += "; check the login in --influx"
    elif error.status == 404:
        problem += "; check the bucket and org in --influx"
    return Answer("later", problem, wait_s=_wait_s((error.headers or {}).get("Retry-After")))


def _text(error: Any) -> str:
    body = error.body or error.reason or ""
    return body.decode(errors="replace") if isinstance(body, bytes) else str(body)


def _reason(error: Any) -> str:
    text = _text(error)
    try:
        said = json.loads(text)
        text = str(said.get("message") or said["error"])
    except (ValueError, KeyError, AttributeError):
        pass
    return _printable(text)


def _printable(text: str) -> str:
    return "".join(each if each.isprintable() else " " for each in text[:200]).strip()


def _wait_s(retry_after: str | None) -> float:
    """Retry-After is a number of seconds or a date."""
    if not retry_after:
        return 0
    try:
        if retry_after.strip().isdecimal():
            return int(retry_after)
        return parsedate_to_datetime(retry_after).timestamp() - time.time()
    except ValueError:
        return 0
