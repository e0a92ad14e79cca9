"""The household's settings. Flash is their authority, and each patch is applied at most once."""

from hypocaust_firmware.config import Config
from hypocaust_firmware.flash import Flash
from hypocaust_firmware.wire.faults import SETTINGS_RESET

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hypocaust_firmware.ports import Message

_ANSWERS_KEPT = 8
_REASON_MAX = 200
# However wild an automation gets, it has a burst of writes and then one each half minute.
_WRITE_EVERY_MS = 30_000
_WRITE_BURST = 60


class Household:
    def __init__(self, config: Config, flash: Flash, now_ms: int) -> None:
        from hypocaust_firmware.wire.settings import defaults

        self._config, self._flash = config, flash
        stored = flash.load("settings")
        self.revision: int = stored.get("revision", 0)
        self.settings = defaults(config.kind)
        self.alarms: tuple[str, ...] = ()
        self._applied: list[str] = list(stored.get("applied", ()))
        self._writes_paid_ms = now_ms
        # Settings that only a later release knows are left out, as after a rollback.
        known = {k: v for k, v in stored.get("settings", {}).items() if k in self.settings}
        if known and not self._restore(known):
            self.alarms = (SETTINGS_RESET,)
            for name in sorted(known):
                self._restore({name: known[name]})

    def _patched(self, changes: "Message") -> "Message":
        from hypocaust_firmware.wire.settings import patched  # app.py unloads it after each use

        return patched(self.settings, changes, self._config.kind, self._config.ceiling_mc)

    def _restore(self, changes: "Message") -> bool:
        try:
            self.settings = self._patched(changes)
        except ValueError:
            return False
        return True

    def patch(self, now_ms: int, wall_s: int | None, patch: "Message") -> "Message":
        """Apply a patch, whole or not at all, and return the answer to it."""
        reason = ""
        if patch["id"] not in self._applied:
            try:
                if wall_s is not None and wall_s > patch["expires_s"]:
                    raise ValueError("the request has expired")
                self._apply(now_ms, patch["id"], self._patched(patch["changes"]))
            except ValueError as error:
                reason = str(error)[:_REASON_MAX]
        return {"id": patch["id"], "applied": not reason, "reason": reason}

    def _apply(self, now_ms: int, patch_id: str, settings: "Message") -> None:
        applied = self._applied[1 - _ANSWERS_KEPT :] + [patch_id]
        if settings != self.settings:
            paid_ms = max(self._writes_paid_ms, now_ms) + _WRITE_EVERY_MS
            if paid_ms - now_ms > _WRITE_BURST * _WRITE_EVERY_MS:
                raise ValueError("too many changes; try again in a minute")
            record = {"revision": self.revision + 1, "settings": settings, "applied": applied}
            if not self._flash.save("settings", record):
                raise ValueError("the controller's flash could not be written")
            self.settings, self.alarms = settings, ()
            self.revision += 1
            self._writes_paid_ms = paid_ms
        self._applied = applied
