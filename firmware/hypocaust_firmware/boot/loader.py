"""Runs from the rescue folder: counts the boot, runs a slot, and resets when that ends.

It trusts nothing in a slot. A crash is caught here, a blocked loop meets the watchdog, and a trial
that never reaches a verdict meets a deadline. All it asks of a firmware is `main()` in
`boot.start` and in `boot.safe_mode`, and `outputs_off()` in the latter.
"""

import asyncio
import json
import os
import sys

import machine

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hypocaust_firmware.update.record import BootRecord

_PACKAGE = "hypocaust_firmware"
_WATCHDOG_MS = 8000


# The rescue folder's other modules are imported inside functions, so that they leave the heap
# while a slot runs.
def run() -> None:
    if _held():
        return
    rescue, slot = sys.path[0], _begin()
    machine.WDT(timeout=_WATCHDOG_MS)
    if slot:
        if reason := _run(slot, "start"):
            enter(rescue)
            read_record().crashed(reason)
    else:
        record = read_record()
        # If the active slot is too damaged even for this, the firmware before it may not be.
        for slot in (record.active, record.spare):
            _run(slot, "safe_mode")
    machine.reset()


def _run(slot: str, entry: str) -> str:
    """Run one of a slot's entry points, and say how it crashed."""
    try:
        enter(slot)
        asyncio.run(__import__(_PACKAGE + ".boot." + entry, None, None, ("main",)).main())
    except Exception as error:
        reason = "%s: %s" % (type(error).__name__, error)
        print("hypocaust:", reason)
        asyncio.new_event_loop()
        return reason
    return "the firmware returned"


def read_record() -> "BootRecord":
    from hypocaust_firmware.update.record import BootRecord

    return BootRecord()


def _held() -> bool:
    """A watchdog cannot be stopped, so the installer's tools ask for a boot without one."""
    from hypocaust_firmware.wire.update import HOLD

    if HOLD not in os.listdir():
        return False
    os.remove(HOLD)
    enter(read_record().active)
    from hypocaust_firmware.boot.safe_mode import outputs_off

    outputs_off()
    return True


def _begin() -> str | None:
    from hypocaust_firmware.wire.update import BOOT_RECORD, trial_limit_s

    record = read_record()
    slot = record.begin_boot()
    if record.trial:
        after_s = 2 * trial_limit_s(record.prove_s)
        asyncio.create_task(_end_trial(after_s, sys.path[0], BOOT_RECORD))  # noqa: RUF006
    return slot


def enter(slot: str) -> None:
    """Make every later import of the firmware come from this slot."""
    for name in list(sys.modules):
        if name.split(".")[0] == _PACKAGE:
            module = sys.modules.pop(name)
            if hasattr(module, "__path__"):  # or one stale word on the stack keeps all its modules
                module.__dict__.clear()
    sys.path[0] = slot


async def _end_trial(after_s: int, rescue: str, record_path: str) -> None:
    """It keeps none of the rescue folder's code meanwhile, so a trial has the whole heap."""
    await asyncio.sleep(after_s)
    try:
        with open(record_path) as file:
            if not json.load(file)["trial"]:
                return
    except (OSError, KeyError, ValueError):
        return
    try:
        enter(rescue)
        read_record().reject("it never finished proving itself")
    finally:
        machine.reset()  # a boot that cannot write the record runs the proven slot
