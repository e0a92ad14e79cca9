"""`Client`: a connection to a coordinator or a site, and all that can be asked of it."""

import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from hypocaust.base.home import Access
from hypocaust.client import local_files
from hypocaust.client.downloads import save_results, transfer_errors
from hypocaust.client.drafts import Draft, array_text, milliseconds, variables_text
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
from hypocaust.client.sbatch import Script, is_script, read_script
from hypocaust.client.stitching import Stitcher
from hypocaust.client.transport import Refused, Transport, find, segment
from hypocaust.transport.blobs.client import BlobClient
from hypocaust.wire.work import DEFAULT_PRIORITY, FILES_MAX, File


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
        command: Sequence[str] | os.PathLike[str] = (),
        *,
        array: str | Iterable[int] | None = None,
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
        cores: int | None = None,
        gpus: int | None = None,
        architecture: str = "",
        env: Mapping[str, object] | None = None,
        image: str | None = None,
        entry_point: bool = True,
        input_from: int | Iterable[int] = (),
        script: str | os.PathLike[str] | Script | None = None,
    ) -> Job:
        """Upload the inputs and queue the job. Repeating a `key` returns the first job again.

        With a `script`, `command` is its arguments. A script alone may stand in `command`'s place.
        """
        if isinstance(command, str | os.PathLike) and script is None and is_script(command):
            script = command
            command = ()
        if isinstance(command, str | os.PathLike) or isinstance(inputs, str | os.PathLike):
            raise TypeError('command and inputs are lists, such as ["sh", "-c", "echo hello"]')
        draft = Draft(
            *(command, array_text(array), name, list(after), time_limit_s, memory_mb, cores, gpus),
            *(architecture, variables_text(env)),
        )
        sources = [input_from] if isinstance(input_from, int) else list(input_from)
        if script is not None:
            draft.add_script(script if isinstance(script, Script) else read_script(script))
        if image is not None:
            self._check_destination()  # before a long download
            draft.add_image(image, entry_point)
        most = FILES_MAX - len(draft.layers) - bool(sources)
        with local_files.gather(inputs, draft.programs, most) as own, transfer_errors():
            if (files := own | draft.layers) or self._local:
                self._check_destination()
            for file, path in files.items():
                self._blobs.upload(file.digest, path)
        body = draft.fields() | {
            "priority": priority,
            "inputs": list(files),
            "input_from": sources,
            "estimate_ms": milliseconds(estimate_s),
            "retries": retries,
            "checkpoint_grace_ms": milliseconds(checkpoint_grace_s),
            "network": network,
            "local": self._local,
            "key": key,
        }
        return self._api.call("POST", "/v1/jobs", Job, body=body)

    def retry(
        self, id: int, *, time_limit_s: float | None = None, memory_mb: int | None = None
    ) -> Job:
        """Queue the failed instances of an ended job as a new job, with other limits if given."""
        body = {"time_limit_ms": milliseconds(time_limit_s), "memory_mb": memory_mb}
        return self._api.call("POST", f"/v1/jobs/{id:d}/retry", Job, body=body)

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

    def read_file(self, file: File) -> bytes:
        """One of a result's files, whole."""
        with transfer_errors():
            return b"".join(self._blobs.read(file.digest, file.size_bytes))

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
        job = first = self.job(id)
        while first.retry_of is not None:  # so that a retry fills the gaps in the same folder
            first = self.job(first.retry_of)
        results = self.results(id, index=index)
        return save_results(self._blobs, job, results, Path(folder), overwrite, first.instances > 1)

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


def _settings_of(heater: str) -> str:
    return f"/v1/heaters/{segment(heater)}/settings"
