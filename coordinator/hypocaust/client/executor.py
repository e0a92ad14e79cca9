"""`Executor`: Python functions as jobs, behind the standard library's interface."""

import concurrent.futures
import sys
import tempfile
import threading
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

from hypocaust.base.backoff import Backoff
from hypocaust.client.connection import Client
from hypocaust.client.functions import calling, packing, runner
from hypocaust.client.functions.answers import Answer, Reader, RemoteError, printable
from hypocaust.client.functions.packages import bundle
from hypocaust.client.models import Job, Result
from hypocaust.client.polling import PATIENCE_S
from hypocaust.client.transport import Refused, Unavailable

P = ParamSpec("P")
T = TypeVar("T")
Call = tuple[tuple[Any, ...], dict[str, Any]]

_RUNNER = "hypocaust-runner.zip"
_VERSION = f"{sys.version_info.major}.{sys.version_info.minor}"
# The first of these interpreters that the board has. It may have the customer's very environment.
_START = (
    'for p in "$0" "python$1" python3; do command -v "$p" >/dev/null && break; done; '
    f'exec "$p" "$HYPOCAUST_INPUTS/{_RUNNER}" "$@"'
)
_START_NAMED = f'exec "$0" "$HYPOCAUST_INPUTS/{_RUNNER}" "$@"'
_OURS = {"command", "array", "script", "key"}
_STDERR_SHOWN = 2000


class Executor(concurrent.futures.Executor):
    """Runs each `submit` as a job, and each `map` as one array.

    `options` are those of `Client.submit`, such as `cores` or `image`. `python` names the board's
    interpreter, and `packages` those of pure Python to send along.
    `max_workers` jobs are out at once. Results come back as plain data; with
    `trust_hosts` they are pickles, through which any host can run code on this machine.
    """

    def __init__(
        self,
        client: Client | None = None,
        *,
        max_workers: int = 64,
        python: str | None = None,
        packages: Iterable[str] = (),
        trust_hosts: bool = False,
        **options: Any,
    ) -> None:
        if wrong := options.keys() - (Client.submit.__annotations__.keys() - _OURS):
            raise TypeError(f"Executor takes no {min(wrong)!r}")
        if isinstance(options.get("inputs"), str | Path):
            raise TypeError('inputs is a list, such as ["data.csv"]')
        self._threads = ThreadPoolExecutor(max_workers, "hypocaust-executor")
        self._max_workers = max_workers  # Dask reads it
        self._client, self._closes = client or Client(), client is None
        self._inputs, self._options = list(options.pop("inputs", ())), options
        self._trusted, self._turn = trust_hosts, threading.Lock()
        self._packages = (packages,) if isinstance(packages, str) else tuple(packages)
        own = sys.executable if sys.prefix != "/usr" else f"python{_VERSION}"
        self._command = ["sh", "-c", _START_NAMED if python else _START, python or own, _VERSION]
        self._command.append("trusted" if trust_hosts else "plain")
        self._open: set[_Batch] = set()

    def submit(self, fn: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        return self._start(fn, [[(args, kwargs)]])[0]

    def map(
        self,
        fn: Callable[..., T],
        *iterables: Iterable[Any],
        timeout: float | None = None,
        chunksize: int = 1,
    ) -> Iterator[T]:
        """Each instance of the array makes `chunksize` calls."""
        if chunksize < 1:
            raise ValueError("chunksize must be at least 1")
        end_s = None if timeout is None else time.monotonic() + timeout
        calls: list[Call] = [(each, {}) for each in zip(*iterables, strict=False)]
        chunks = [calls[at : at + chunksize] for at in range(0, len(calls), chunksize)]
        futures = self._start(fn, chunks) if chunks else []

        def results() -> Iterator[T]:
            try:
                for future in futures:
                    yield future.result(end_s and end_s - time.monotonic())
            finally:
                for future in futures:
                    future.cancel()

        return results()

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        for batch in list(self._open) if cancel_futures else ():
            batch.cancel()
        self._threads.shutdown(wait)
        if wait and self._closes:
            self._client.close()

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self.shutdown(cancel_futures=kind is KeyboardInterrupt)

    def _start(self, function: Callable[..., T], chunks: list[list[Call]]) -> list[Future[T]]:
        batch = _Batch(self._client, list(map(len, chunks)))
        futures = [future for chunk in batch.chunks for future in chunk]
        try:
            calls, classes = packing.pack([function, *chunks])
        except Exception as error:
            batch.fail(error)
            return futures
        name = getattr(getattr(function, "func", function), "__name__", "")[:200]
        reader = Reader(classes, self._trusted)
        # Dask's tasks are its own objects, so it must be there even for the plainest function.
        for_dask = str(getattr(function, "__module__", "")).startswith("dask.")
        queue = partial(
            self._queue, len(chunks), name, calls, self._packages + ("dask",) * for_dask
        )
        self._open.add(batch)
        work = self._threads.submit(self._see_through, batch, queue, reader)
        work.add_done_callback(lambda _: self._open.discard(batch))
        return futures

    def _see_through(self, batch: "_Batch", queue: Callable[[], Job], reader: Reader) -> None:
        try:
            if batch.wanted:
                batch.begin(job := queue())
                for result in self._client.results(job.id, wait=True):
                    count = len(batch.chunks[result.index])
                    batch.settle(result.index, self._answers(job, result, reader, count))
                reason = self._client.job(job.id).reason if batch.wanted else ""
                batch.fail(RemoteError(f"job {job.id} did not run: {reason}"))
        except Exception as error:
            batch.fail(error)
        finally:
            batch.fail(RemoteError("the call was abandoned"))

    def _queue(self, count: int, name: str, calls: bytes, packages: tuple[str, ...]) -> Job:
        files = {_RUNNER: packing.runner(), runner.CALLS: calls}
        if packages:
            with self._turn:  # so that it is made once
                files[calling.PACKAGES] = bundle(packages)
        with tempfile.TemporaryDirectory() as folder:
            for file, content in files.items():
                Path(folder, file).write_bytes(content)
            options: dict[str, Any] = {"name": name, "entry_point": False} | self._options
            options |= {
                "inputs": [*sorted(Path(folder).iterdir()), *self._inputs],
                "key": uuid.uuid4().hex,
            }
            return _patiently(
                partial(self._client.submit, self._command, array=range(count), **options)
            )

    def _answers(self, job: Job, result: Result, reader: Reader, count: int) -> list[Answer]:
        file = next((file for file in result.files if file.name == runner.ANSWERS), None)
        if result.state == "completed" and file:
            return reader.answers(_patiently(partial(self._client.read_file, file)), count)
        said = printable(result.stderr[-_STDERR_SHOWN:]).strip()
        mend = f"give Executor(image='python:{_VERSION}-slim'), or `python=` if the board has it"
        if result.exit_status == runner.WRONG_PYTHON:
            text = f"this is Python {_VERSION} and the board has {said[-20:]}; {mend}"
        elif result.exit_status == 127 and "not found" in said:
            text = f"the board has no Python {_VERSION} ({said}); {mend}"
        else:
            why = result.reason or f"exit status {result.exit_status}"
            text = f"instance {result.index} of job {job.id}: {result.state}: {why}\n{said}"
        return [Answer(error=RemoteError(text.strip()))] * count


class _Batch:
    """The futures of one job. They can be cancelled until they are done; the last takes the job."""

    def __init__(self, client: Client, sizes: list[int]) -> None:
        self.chunks: list[list[Future[Any]]] = [[Future() for _ in range(size)] for size in sizes]
        self.wanted = sum(sizes)
        self._client, self._turn = client, threading.RLock()
        self._job: int | None = None
        self._abandoned = False
        for future in self._futures():
            future.add_done_callback(self._done)

    def begin(self, job: Job) -> None:
        with self._turn:
            self._job = job.id
        self._stop_if_unwanted()

    def settle(self, index: int, answers: list[Answer]) -> None:
        for future, answer in zip(self.chunks[index], answers, strict=True):
            with suppress(concurrent.futures.InvalidStateError):  # it is done already
                if answer.error is None:
                    future.set_result(answer.value)
                else:
                    future.set_exception(answer.error)

    def fail(self, error: BaseException) -> None:
        if self.wanted:
            self._abandoned = True
            for index, chunk in enumerate(self.chunks):
                self.settle(index, [Answer(error=error)] * len(chunk))

    def cancel(self) -> None:
        for future in self._futures():
            future.cancel()

    def _futures(self) -> Iterator[Future[Any]]:
        return (future for chunk in self.chunks for future in chunk)

    def _done(self, future: Future[Any]) -> None:
        with self._turn:
            self.wanted -= 1
            if future.cancelled():
                self._abandoned = True
                future.set_running_or_notify_cancel()  # or `wait` would never see it
        self._stop_if_unwanted()

    def _stop_if_unwanted(self) -> None:
        if self._abandoned and not self.wanted and self._job is not None:
            with suppress(Refused, Unavailable):
                self._client.cancel(self._job)


def _patiently(request: Callable[[], T]) -> T:
    give_up_s, backoff = time.monotonic() + PATIENCE_S, Backoff(0.25, 2.0)
    while True:
        try:
            return request()
        except Unavailable:
            if time.monotonic() > give_up_s:
                raise
        time.sleep(backoff.next_s())
