"""One write to InfluxDB 1, 2 or 3, and what the server's answer means for the points."""

import base64
import gzip
import os
import re
import ssl
import time
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from typing import Literal, Self
from urllib.parse import parse_qsl, unquote

import httpx

from hypocaust.base.errors import BadInput
from hypocaust.base.urls import split_url

TIMEOUT_S = 10
_DEFAULT_NAME = "hypocaust"
_EXAMPLE = "http://TOKEN@host:8086/BUCKET?org=ORG, or http://USER:PASSWORD@host:8086/DATABASE"


@dataclass(frozen=True)
class Database:
    """Where points go. Printing one never shows the login."""

    address: str
    bucket: str = _DEFAULT_NAME
    org: str | None = None  # None: write as to InfluxDB 1, which has neither orgs nor tokens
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
            token = f"{unquote(parts.username or '')}:{unquote(parts.password)}"
        # InfluxDB takes USER:PASSWORD as a token only from version 1.8.
        if parts.password is not None or (":" in token and "org" not in options):
            token, authorization = "", "Basic " + base64.b64encode(token.encode()).decode()
        elif not (token.isascii() and token.isprintable()):
            raise BadInput("InfluxDB's token holds a character that no token has; copy it again")
        else:
            authorization = token and f"Token {token}"
        prefix, _slash, bucket = parts.path.rstrip("/").rpartition("/")
        return cls(
            f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{prefix}",
            unquote(bucket) or _DEFAULT_NAME,
            options.get("org") or (_DEFAULT_NAME if token else None),
            authorization or None,
        )

    def client(self) -> httpx.Client:
        return httpx.Client(
            base_url=self.address,
            headers={"Authorization": self.authorization} if self.authorization else {},
            timeout=TIMEOUT_S,
            trust_env=False,
            verify=ssl.create_default_context(),
        )

    def refuse_if_real(self) -> None:
        """Simulated points could never be told from a real fleet's again, so keep them apart.

        A server that is away, or that will not be queried, gets the benefit of the doubt.
        """
        asked = {"db": self.bucket, "q": 'SELECT "real" FROM "telemetry" WHERE "real" = 1 LIMIT 1'}
        try:
            with self.client() as http:
                found = http.get("/query", params=asked).json()["results"][0]["series"]
        except (httpx.HTTPError, ValueError, LookupError, TypeError):
            return
        if found:
            raise BadInput(
                f"--influx: {self} holds a real fleet's telemetry; name another bucket for "
                f"simulated heaters, as in {self.address}/simulated"
            )

    def __str__(self) -> str:
        return f"{self.address}/{self.bucket}"


@dataclass(frozen=True, slots=True)
class Answer:
    """stored: all but `rejected`, which no retry would mend. Otherwise send the points again."""

    verdict: Literal["stored", "later", "too large"]
    problem: str = ""
    rejected: int = 0
    wait_s: float = 0


def write(http: httpx.Client, database: Database, lines: list[str]) -> Answer:
    """It blocks, so it belongs on a thread."""
    bucket, org = database.bucket, database.org
    where = {"bucket": bucket, "org": org} if org else {"db": bucket}
    try:
        answer = http.post(
            "/api/v2/write" if org else "/write",
            params=where | {"precision": "ms"},
            content=gzip.compress("\n".join(lines).encode(), compresslevel=1),
            headers={"Content-Type": "text/plain; charset=utf-8", "Content-Encoding": "gzip"},
        )
        if answer.status_code == 404 and "database not found" in answer.text:
            name = bucket.replace("\\", "\\\\").replace('"', '\\"')
            answer = http.post("/query", params={"q": f'CREATE DATABASE "{name}"'})
            if answer.is_success and "error" not in answer.text:
                return Answer("later")
            problem = f"the database cannot be created ({_reason(answer)})"
            return Answer("later", f"{problem}; check the login in --influx")
    except httpx.HTTPError as error:
        return Answer("later", f"no answer ({_printable(str(error))})")
    return _judge(answer, len(lines))


def _judge(answer: httpx.Response, points: int) -> Answer:
    status = answer.status_code
    if answer.is_success:
        if "html" in answer.headers.get("Content-Type", ""):  # as many servers greet any path
            return Answer("later", "a web page answered; check the port and the path in --influx")
        return Answer("stored")
    problem = f"HTTP {status}: {_reason(answer)}"
    if status == 413:
        return Answer("too large", problem)
    if status in (400, 422):
        dropped = re.search(r"dropped=(\d+)", answer.text)
        counted = int(dropped[1]) if dropped else 0
        return Answer("stored", problem, min(points, counted or points))
    if status in (401, 403):
        problem += "; check the login in --influx"
    elif status == 404:
        problem += "; check the bucket and org in --influx, and give InfluxDB 1 no token or org"
    return Answer("later", problem, wait_s=_wait_s(answer.headers.get("Retry-After", "0")))


def _reason(answer: httpx.Response) -> str:
    try:
        said = answer.json()
        return _printable(str(said.get("message") or said["error"]))
    except (ValueError, KeyError, AttributeError):
        return _printable(answer.text or answer.reason_phrase)


def _printable(text: str) -> str:
    return "".join(each if each.isprintable() else " " for each in text[:200]).strip()


def _wait_s(retry_after: str) -> float:
    """Retry-After is a number of seconds or a date."""
    try:
        if retry_after.strip().isdecimal():
            return int(retry_after)
        return parsedate_to_datetime(retry_after).timestamp() - time.time()
    except ValueError:
        return 0
