"""Lockstep: sleeps and connections that the host moves on. The scheduler is MicroPython's own."""

import asyncio
import binascii
import errno
import gc
import sys

from .world import world

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_PIECE_BYTES = 192
_asyncio: "Any" = asyncio
_real_sleep_ms = _asyncio.sleep_ms
_sleepers: "dict[Any, tuple[int, asyncio.Event]]" = {}
_main: "list[Any]" = []


def start() -> None:
    _asyncio.sleep_ms = _sleep_ms
    _asyncio.sleep = lambda seconds: _sleep_ms(round(seconds * 1000))
    _asyncio.wait_for, _asyncio.run, _asyncio.open_connection = _wait_for, _run, _Diverted.dial
    asyncio.create_task(_follow_host())  # noqa: RUF006


def _sleep_ms(ms: int) -> "Any":
    return _park(ms, asyncio.Event()) if ms else _real_sleep_ms(0)


async def _park(ms: int, alarm: asyncio.Event) -> None:
    task = asyncio.current_task()
    _sleepers[task] = (world.virtual_ms + ms, alarm)
    try:
        await alarm.wait()
    finally:
        del _sleepers[task]


async def _wait_for(job: "Any", seconds: float) -> "Any":
    alarm, results, errors = asyncio.Event(), [], []

    async def attempt() -> None:
        try:
            results.append(await job)
        except Exception as error:
            errors.append(error)
        alarm.set()

    task = asyncio.create_task(attempt())
    try:
        await _park(round(seconds * 1000), alarm)
    finally:
        task.cancel()
    if results:
        return results[0]
    raise errors[0] if errors else asyncio.TimeoutError()


def _task_died(_: object, context: "dict[str, Any]") -> None:
    """Nobody awaits the rig's own task, so its end would leave the host waiting."""
    getattr(sys, "print_exception")(context["exception"])  # noqa: B009
    sys.exit()


def _run(job: "Any") -> "Any":
    _asyncio.get_event_loop().set_exception_handler(_task_died)
    _main.append(asyncio.create_task(job))
    return _asyncio.get_event_loop().run_until_complete(_main[-1])


async def _settle() -> None:
    while _asyncio.core._task_queue.peek():
        await _real_sleep_ms(0)


async def _follow_host() -> None:
    """Run everything that is due, report, and wait for the host to move time on."""
    await _real_sleep_ms(0)
    while True:
        await _settle()
        while True:
            answer = world.exchange()
            if _Diverted.current:
                _Diverted.current.take(answer)
            if not answer.get("stall"):  # in a stall time passes, and the loop gets no turn
                break
        await _settle()
        # The control loop is the main task. It goes last, and also early if the host asks.
        for task, (due_ms, alarm) in list(_sleepers.items()):
            if due_ms <= world.virtual_ms and task not in _main:
                alarm.set()
        await _settle()
        if _main[-1] in _sleepers:
            due_ms, alarm = _sleepers[_main[-1]]
            if answer.get("tick", due_ms <= world.virtual_ms):
                alarm.set()
        if answer.get("weigh"):
            await _settle()
            gc.collect()
            world.report["free_bytes"] = gc.mem_free()


class _Diverted:
    """A connection whose bytes travel in the line protocol, to the host's stand-in broker."""

    current: "_Diverted | None" = None

    def __init__(self) -> None:
        self._received = b""
        self._ended = False
        self._arrived = asyncio.Event()
        _Diverted.current = self
        world.report["dialled"] = True

    @staticmethod
    async def dial(host: str, port: int, **_: object) -> "tuple[_Diverted, _Diverted]":
        if world.state["broker"] == "down":
            world.report["refused"] = True
            raise OSError(errno.ECONNREFUSED)
        stream = _Diverted()
        return stream, stream

    def take(self, answer: "dict[str, Any]") -> None:
        if "received" in answer or "hung_up" in answer:
            self._received += binascii.a2b_base64(answer.get("received", ""))
            self._ended = self._ended or "hung_up" in answer
            self._arrived.set()

    async def read(self, most: int) -> bytes:
        while not (self._received or self._ended):
            self._arrived.clear()
            await self._arrived.wait()
        data, self._received = self._received[:most], self._received[most:]
        return data

    def write(self, data: bytes) -> None:
        for at in range(0, len(data), _PIECE_BYTES):  # a radio takes no copy on the heap either
            world.output.write(b"+" + binascii.b2a_base64(data[at : at + _PIECE_BYTES]))

    async def drain(self) -> None:
        while world.state["broker"] == "stalled":
            await asyncio.sleep(1)

    async def wait_closed(self) -> None:
        _Diverted.current = None
        world.report["closed"] = True
