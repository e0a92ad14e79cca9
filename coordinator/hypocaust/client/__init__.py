"""Hypocaust from Python.

    from hypocaust.client import Client

    with Client() as client:
        job = client.submit(["sh", "-c", "echo $HYPOCAUST_INDEX"], array="1-8")
        for result in client.results(job.id, wait=True):
            print(result.index, result.stdout)

Everything in __all__ keeps working in later releases. A call raises Refused when repeating it
will not help, and Unavailable when it may.
"""

import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from hypocaust.base.home import Access
from hypocaust.client import local_files
from hypocaust.client.downloads import save_results, transfer_errors
from hypocaust.client.models import (
    Attempt,
    Change,
    Heater,
    Job,
    Me,
    Output,
    Result,
    Settings,
    Stream,
)
from hypocaust.client.polling import LINGER_S, PATIENCE_S, POLL_MS, result_pages
from hypocaust.client.stitching import Stitcher
from hypocaust.client.transport import Refused, Transport, Unavailable, find, segment
from hypocaust.transport.blobs.client import BlobClient
from hypocaust.wire.work import DEFAULT_PRIORITY, File

__all__ = [
    "Attempt",
    "Change",
    "Client",
    "File",
    "Heater",
    "Job",
    "Output",
    "Refused",
    "Result",
    "Unavailable",
]


class Client:
    """A connection to a coordinator or a site.

    Without `url` and `token` it looks where the commands do. `ca` is a PEM file to trust.
    With `local` it talks to the site on this machine, and its jobs and their data stay there.
    """

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        ca: str | os.PathLike[str] | None = None,
        local: bool = False,
    ) -> None:
        if url and not token:
            raise Refused("a url needs a token")
        found, called = (Access(url, ""), "coordinator") if url else find(local)
        trusted = os.fspath(ca) if ca else found.ca
        self._api = Transport(Access(found.url, token or found.token, ca=trusted), called)
        self._local = local
        self._blobs = BlobClient(
            f"{self._api.url}/v1/blobs", token=self._api.token, ca=self._api.trust
        )

    def close(self) -> None:
        self._api.close()
        self._blobs.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def submit(
        self,
        command: Sequence[str],
        *,
        array: str = "1",
        name: str = "",
        priority: int = DEFAULT_PRIORITY,
        inputs: Iterable[str | os.PathLike[str]] = (),
        after: Iterable[int] = (),
        estimate_s: float | None = None,
        time_limit_s: float | None = None,
        memory_mb: int | None = None,
        retries: int = 0,
        checkpoint_grace_s: float | None = None,
        network: bool = False,
        key: str | None = None,
        cores: int = 1,
        gpus: int = 0,
        architecture: str = "",
        env: Mapping[str, str] | None = None,
    ) -> Job:
        """Upload the inputs and queue the job. Repeating a `key` returns the first job again."""
        if isinstance(command, str) or isinstance(inputs, str | os.PathLike):
            raise TypeError('command and inputs are lists, such as ["sh", "-c", "echo hello"]')
        with local_files.gather(inputs) as files, transfer_errors():
            if files or self._local:
                self._check_destination()
            for file, path in files.items():
                self._blobs.upload(file.digest, path)
        body = {
            "command": list(command),
            "array": array,
            "name": name,
            "priority": priority,
            "inputs": list(files),
            "after": list(after),
            "estimate_ms": _ms(estimate_s),
            "time_limit_ms": _ms(time_limit_s),
            "memory_mb": memory_mb,
            "retries": retries,
            "checkpoint_grace_ms": _ms(checkpoint_grace_s),
            "network": network,
            "local": self._local,
            "key": key,
            "cores": cores,
            "gpus": gpus,
            "architecture": architecture,
            "env": dict(env or {}),
        }
        return self._api.call("POST", "/v1/jobs", Job, body=body)

    def job(self, id: int) -> Job:
        return self._api.call("GET", f"/v1/jobs/{id:d}", Job)

    def jobs(self, *, unfinished: bool = False, account: str | None = None) -> Iterator[Job]:
        """Newest first."""
        params = {"unfinished": unfinished, "account": account, "limit": 100}
        return self._api.pages("/v1/jobs", Job, params)

    def wait(self, id: int, timeout_s: float | None = None) -> Job:
        """Return the job once it has ended, however it ended, or raise TimeoutError."""
        began = time.monotonic()
        while True:
            left_s = PATIENCE_S if timeout_s is None else began + timeout_s - time.monotonic()
            params = {"wait_ms": max(0, min(POLL_MS, round(left_s * 1000)))}
            job = self._api.call(
                "GET", f"/v1/jobs/{id:d}", Job, params=params, patience_s=min(left_s, PATIENCE_S)
            )
            if job.ended_ms is not None:
                return job
            if left_s <= 0:
                raise TimeoutError(f"job {id} is still {job.state}")

    def cancel(self, id: int, *, spare_running: bool = False) -> Job:
        params = {"spare_running": spare_running}
        return self._api.call("POST", f"/v1/jobs/{id:d}/cancel", Job, params=params)

    def delete(self, id: int) -> Job:
        """Free an ended job's logs, results and inputs. Its record and its bill stay."""
        return self._api.call("DELETE", f"/v1/jobs/{id:d}", Job)

    def results(
        self, id: int, *, index: int | None = None, wait: bool = False, linger_s: float = 0
    ) -> Iterator[Result]:
        """Results in the order they came: those so far or, with `wait`, until the job ends.

        `linger_s` is the longest wait, in all, for the output of instances just cancelled.
        """
        for page in result_pages(self._api, id, index, wait, live=False, linger_s=linger_s):
            yield from page.items

    def output(
        self,
        id: int,
        *,
        index: int | None = None,
        wait: bool = False,
        skip: bool = False,
        on_gap: Callable[[Output], None] = lambda _: None,
    ) -> Iterator[Output | Result]:
        """What instances have printed, running ones too, each followed by its Result.

        Bytes come in order and once, unless an instance that is run again prints other ones. When
        live pieces are missing, `on_gap` gets the one after them, and the rest comes when the
        instance ends; with `skip`, or without `wait`, the missing ones are left out instead.
        """
        stitcher = Stitcher(self.read, skip or not wait, on_gap)
        for page in result_pages(self._api, id, index, wait, live=True, linger_s=LINGER_S):
            for result in page.items:
                yield from stitcher.rest(result)
                yield result
            for piece in page.live:
                yield from stitcher.fresh(piece)

    def read(self, printer: Result | Attempt, stream: Stream = "stdout") -> Iterator[bytes]:
        """Every byte of a result's, or an attempt's, stdout or stderr, a block at a time."""
        if file := next((file for file in printer.output if file.name == stream), None):
            with transfer_errors():
                yield from self._blobs.read(file.digest, file.size_bytes)
        elif text := getattr(printer, stream):
            yield text.encode()

    def attempts(self, id: int, index: int) -> Iterator[Attempt]:
        """Those of an instance that have ended, oldest first."""
        return self._api.pages(f"/v1/jobs/{id:d}/instances/{index:d}/attempts", Attempt)

    def set_aside(self, id: int, *, index: int | None = None) -> Iterator[Attempt]:
        """The attempts that printed something and are no instance's result."""
        return self._api.pages(f"/v1/jobs/{id:d}/set-aside", Attempt, {"index": index})

    def fetch(
        self,
        id: int,
        folder: str | os.PathLike[str],
        *,
        index: int | None = None,
        overwrite: bool = False,
    ) -> list[Path]:
        """Save the result files so far; an array's go in a folder for each index.

        If the coordinator has lost some, the rest are saved before Refused names them.
        """
        job = self.job(id)
        return save_results(
            self._blobs, job, self.results(id, index=index), Path(folder), overwrite
        )

    def heaters(self) -> Iterator[Heater]:
        return self._api.pages("/v1/heaters", Heater)

    def settings(self, heater: str) -> dict[str, Any]:
        return self._api.call("GET", _settings_of(heater), Settings).settings

    def change_settings(self, heater: str, changes: dict[str, Any]) -> Change:
        """Ask the heater's controller to make all these changes, or none."""
        return self._api.call("PATCH", _settings_of(heater), Change, body=changes)

    def _check_destination(self) -> None:
        """Before any file is sent: is anyone there, and may local data go to them?"""
        me = self._api.call("GET", "/v1/me", Me)
        if self._local and me.service != "site" and not self._api.is_on_this_machine:
            raise Refused(
                f"{self._api.url} is a coordinator, and a local job must not leave its site; "
                "submit on the site's server, or set HYPOCAUST_URL to the site's address"
            )


def _ms(seconds: float | None) -> int | None:
    return None if seconds is None else round(seconds * 1000)


def _settings_of(heater: str) -> str:
    return f"/v1/heaters/{segment(heater)}/settings"
