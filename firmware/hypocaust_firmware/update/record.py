"""Which slot to boot. Each change is one atomic write, so a power cut falls before it or after.

    active --switch--> trial --confirm--> the trial is now active
       ^                 |
       +-----reject------+   (a crash, poor health, or too many boots)

The loader and every later firmware share this record: keys may be added, never changed.
"""

import json
import os

from hypocaust_firmware.wire.update import BOOT_FORMAT, BOOT_RECORD, REASON_MAX, SLOTS

_TRIAL_BOOTS_MAX = 3
_BAD_BOOTS_MAX = 5


class BootRecord:
    def __init__(self) -> None:
        try:
            with open(BOOT_RECORD) as file:
                stored = dict(json.load(file))
        except (OSError, TypeError, ValueError):
            stored = {}
        self._stored = stored
        self.active: str = stored.get("active", SLOTS[0])
        self.trial: bool = stored.get("trial", False)  # the spare slot is being tried
        self.prove_s: int = stored.get("prove_s", 0)
        self.boots: int = stored.get("boots", 0)  # since the firmware last ran steadily
        self.serial: int = stored.get("serial", 0)  # offers up to this one are spent
        self.rejected: bool = stored.get("rejected", False)  # what became of that offer
        self.reason: str = stored.get("reason", "")

    @property
    def spare(self) -> str:
        return SLOTS[1] if self.active == SLOTS[0] else SLOTS[0]

    @property
    def running(self) -> str:
        return self.spare if self.trial else self.active

    def begin_boot(self) -> str | None:
        """Count this boot as bad until told otherwise, and name its slot. None is safe mode."""
        try:
            if self.trial and self.boots >= _TRIAL_BOOTS_MAX:
                self.reject("restarted %d times before it had proved itself" % self.boots)
            safe = not self.trial and self.boots >= _BAD_BOOTS_MAX
            # Whatever ends safe mode, its timer or a power cycle, earns the firmware one more try.
            self.boots = _BAD_BOOTS_MAX - 1 if safe else self.boots + 1
            self._save()
        except OSError:
            # Worn or full flash must not keep a home cold, nor start a trial that cannot end.
            self.trial = False
            return self.active
        return None if safe else self.running

    def steady(self) -> None:
        if self.boots:
            self.boots = 0
            self._save()

    def crashed(self, reason: str) -> None:
        if self.trial:
            self.reject(reason)
        elif reason[:REASON_MAX] != self.reason:
            self.reason = reason[:REASON_MAX]
            self._save()

    def spend(self, serial: int) -> None:
        """Retire every offer up to this one, which asks for what already runs."""
        self.serial, self.rejected, self.reason = serial, False, ""
        self._save()

    def switch(self, serial: int, prove_s: int) -> None:
        self.trial, self.prove_s, self.boots = True, prove_s, 0
        self.spend(serial)

    def confirm(self) -> None:
        self.active, self.trial, self.boots = self.spare, False, 0
        self._save()

    def reject(self, reason: str) -> None:
        self.trial, self.boots, self.rejected, self.reason = False, 0, True, reason[:REASON_MAX]
        self._save()

    def _save(self) -> None:
        self._stored["format"] = BOOT_FORMAT
        for name in ("active", "trial", "prove_s", "boots", "serial", "rejected", "reason"):
            self._stored[name] = getattr(self, name)
        with open(BOOT_RECORD + ".new", "w") as file:
            file.write(json.dumps(self._stored))
        os.rename(BOOT_RECORD + ".new", BOOT_RECORD)
