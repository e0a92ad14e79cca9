"""Runs from the rescue folder: counts the boot, runs a slot, and resets when that ends.

It trusts nothing in a slot. A crash is caught here, a blocked loop meets the watchdog, and a trial
that never reaches a verdict meets a deadline. All it asks of a firmware is `boot.start.main()`.
"""

import asyncio
import os
import sys

import machine

from hypocaust_firmware.boot.record import BootRecord
from hypocaust_firmware.wire.update import HOLD, trial_limit_s

_PACKAGE = "hypocaust_firmware"
_WATCHDOG_MS = 8000


def run() -> None:
    if HOLD in os.listdir():
        # A watchdog cannot be stopped, so the installer's tools ask for a boot without one.
        os.remove(HOLD)
        from hypocaust_firmware.boot.safe_mode import outputs_off

        outputs_off()
        return
    record = BootRecord()
    slot = record.begin_boot()
    machine.WDT(timeout=_WATCHDOG_MS)
    try:
        asyncio.run(_firmware(slot, record) if slot else _safe_mode())
    except Exception as error:
        reason = "%s: %s" % (type(error).__name__, error)
        print("hypocaust:", reason)
        if slot:
            BootRecord().crashed(reason)
    machine.reset()


def enter(slot: str) -> None:
    """Make every later import of the firmware come from this slot."""
    for name in list(sys.modules):
        if name.split(".")[0] == _PACKAGE:
            del sys.modules[name]
    sys.path[0] = slot


async def _firmware(slot: str, record: BootRecord) -> None:
    if record.trial:
        asyncio.create_task(_end_trial(2 * trial_limit_s(record.prove_s)))  # noqa: RUF006
    enter(slot)
    from hypocaust_firmware.boot.start import main

    await main()


async def _safe_mode() -> None:
    from hypocaust_firmware.boot.safe_mode import main

    await main()


async def _end_trial(after_s: int) -> None:
    await asyncio.sleep(after_s)
    record = BootRecord()
    if record.trial:
        record.reject("it never finished proving itself")
        machine.reset()
