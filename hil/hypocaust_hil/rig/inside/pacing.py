"""The firmware's sleeps, on the rig's clock. The scheduler under them is MicroPython's own."""

import asyncio
import gc
import sys

from .world import world

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_asyncio: "Any" = asyncio
_real_sleep_ms = _asyncio.sleep_ms
_real_wait_for = _asyncio.wait_for
_sleepers: "dict[Any, tuple[int, asyncio.Event]]" = {}
_main: "list[Any]" = []


def _replace_sleep(sleep_ms: "Callable[[int], Any]") -> None:
    _asyncio.sleep_ms = sleep_ms
    _asyncio.sleep = lambda seconds: sleep_ms(round(seconds * 1000))


def scale_time() -> None:
    speed = world.state["speed"]
    _replace_sleep(lambda ms: _real_sleep_ms(ms and max(1, ms // speed)))
    _asyncio.wait_for = lambda job, seconds: _real_wait_for(job, seconds / speed)


def stop_time() -> None:
    _replace_sleep(lambda ms: _park(ms, asyncio.Event()) if ms else _real_sleep_ms(0))
    _asyncio.wait_for, _asyncio.run = _wait_for, _run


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


async def follow_host() -> None:
    """Run everything that is due, report, and wait for the host to move time on."""
    await _real_sleep_ms(0)
    while True:
        await _settle()
        answer = world.exchange()
        while answer.get("stall"):  # time passes, and the loop gets no turn
            answer = world.exchange()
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
