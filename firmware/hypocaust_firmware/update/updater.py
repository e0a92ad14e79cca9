"""The life of an update on a board: check the offer, fetch, drain, switch, prove.

The board leads: every status says what it wants next, and it answers every message with one. So
the sender keeps no state, and a lost, repeated or late message costs only a retry.

The code that checks an offer or takes a step is loaded for that moment, as the code that checks a
household's patch is. No two are ever in the heap together, so an update needs no more than running.
"""

import sys
from binascii import a2b_base64, hexlify, unhexlify

from hypocaust_firmware.heap import unload
from hypocaust_firmware.update.record import BootRecord
from hypocaust_firmware.wire import update as wire

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Protocol

    from hypocaust_firmware.ports import Message
    from hypocaust_firmware.update.transfer import Place, Wanted

    class Host(Protocol):
        """The firmware around an updater: the whole controller, or safe mode."""

        safe_mode: bool

        def send(self, status: Message) -> None: ...

        def drain(self, wanted: bool) -> None:
            """Stop asking for work, or start again. Heating goes on."""

        def drained(self) -> bool: ...

        def ailing(self) -> list[str]:
            """Which of "sensors", "control" and "link" are unwell now."""

        def restart(self) -> None:
            """Shut the computers down, save what must be kept, and then reset the chip."""


_STEADY_MS = 120_000
_ABANDON_MS = 600_000
_ON_DEMAND = "update.hmac wire.offer update.transfer update.files boot.safe_mode"


class Updater:
    def __init__(self, heater: str, key_hex: str, host: "Host", now_ms: int) -> None:
        from hypocaust_firmware.update.files import hash_of

        self._heater, self._key, self._host = heater, unhexlify(key_hex), host
        self._record = record = BootRecord()
        # The loader strays from the record when flash fails, or when it borrows a safe mode.
        self._slot = sys.path[0] if sys.path[0] in wire.SLOTS else record.running
        manifest = self._slot + "/" + wire.MANIFEST
        self._bundle = hash_of(manifest)
        unload("update", "files")
        try:
            with open(manifest) as file:
                self._version = str(file.readline()[len(wire.MANIFEST_HEADER) :].strip())
        except (OSError, ValueError):
            self._version = ""
        self._booted_ms = self._well_since_ms = self._heard_ms = now_ms
        self._ailed = "health"
        self._restarting = False
        self._offer: Message = {}
        self._place: Place = None
        self._wanted: Wanted | None = None
        self._switch_by_ms: int | None = None
        # Each is loaded once now. Their names stay in a table that doubles when it is full, and a
        # boot has the room for that. Firmware that cannot load them could never be replaced.
        for path in () if host.safe_mode else _ON_DEMAND.split():
            try:
                __import__("hypocaust_firmware." + path)
            except Exception:
                if record.trial:
                    raise
            unload(*path.split("."))

    @property
    def busy(self) -> bool:
        return self._place is not None or self._switch_by_ms is not None

    @property
    def working(self) -> bool:
        """Whether tick() has more to do at once."""
        return self._place is not None and not self._wanted

    def hear(self, now_ms: int, message: "Message") -> None:
        if self._restarting:
            return
        op = message.get("op")
        try:
            if op == wire.OFFER:
                self._consider(now_ms, message)
            elif op == wire.CHUNK and self.busy and isinstance(message.get("data"), str):
                self._heard_ms = now_ms
                self._take(message, a2b_base64(message["data"]))
        except ValueError as error:
            self.tell(message.get("serial"), str(error))
        except OSError as error:
            self._abandon("the flash is full or failing (%s)" % error)
        else:
            if not self.working:
                self.tell()

    def tick(self, now_ms: int) -> None:
        record = self._record
        if self._restarting:
            return
        try:
            if record.trial and self._slot == record.active:
                record.reject("the flash is full or failing")
            elif record.trial:
                self._prove(now_ms)
            elif self.busy:
                self._advance(now_ms)
            steady = not self._host.safe_mode and now_ms - self._booted_ms >= _STEADY_MS
            if record.boots and not record.trial and steady:
                record.steady()
        except (ValueError, MemoryError) as error:
            self._abandon(str(error))
        except OSError as error:
            self._abandon("the flash is full or failing (%s)" % error)

    def _consider(self, now_ms: int, offer: "Message") -> None:
        record = self._record
        try:
            from hypocaust_firmware.update.hmac import hmac_sha256, same
            from hypocaust_firmware.wire.offer import signed_text

            mac = hexlify(hmac_sha256(self._key, signed_text(self._heater, offer)))
            signed = self._key and same(mac, str(offer.get("mac")).encode())
        finally:
            unload("update", "hmac")
            unload("wire", "offer")
        if not signed:
            raise ValueError("the offer is not signed with this heater's key")
        serial = offer["serial"]
        newest = max(record.serial, self._offer.get("serial", 0))
        if serial < newest:
            raise ValueError("a newer offer has been seen")
        if serial == record.serial or (serial == newest and self.busy):
            return
        if record.trial:
            raise ValueError("another update is still proving itself")
        self._stop()
        self._offer = {
            name: offer[name] for name in ("serial", "bundle", "size", "drain_s", "prove_s")
        }
        self._heard_ms = now_ms
        if offer["bundle"] == self._bundle and not self._host.safe_mode:
            record.spend(serial)
        else:
            if self._slot == record.spare:
                record.confirm()  # fill the damaged slot, not the only one that can still run
            self._place = 0

    def _take(self, chunk: "Message", data: bytes) -> None:
        """Store a chunk if it is the one wanted. Repeats and strays are ignored."""
        if self._wanted:
            digest, at, size, part = self._wanted
            after = at + len(data)
            if (chunk.get("file"), chunk.get("offset")) == (digest, at) and at < after <= size:
                with open(part, "ab") as file:
                    file.write(data)
                self._wanted = (digest, after, size, part) if after < size else None

    def _advance(self, now_ms: int) -> None:
        record, place = self._record, self._place
        if place is not None and not self._wanted:
            try:
                from hypocaust_firmware.update.transfer import step

                self._place, self._wanted = step(record.spare, record.active, self._offer, place)
            finally:
                unload("update", "transfer")
                unload("update", "files")
            if self._place is None:
                self._switch_by_ms = now_ms + self._offer["drain_s"] * 1000
                self._host.drain(True)
            if not self.working:
                self.tell()
        elif self._switch_by_ms is None:
            if now_ms - self._heard_ms > _ABANDON_MS:
                self._stop()
        elif self._host.drained() or now_ms >= self._switch_by_ms:
            record.switch(self._offer["serial"], self._offer["prove_s"])
            self._restarting = True
            self._host.restart()

    def _prove(self, now_ms: int) -> None:
        record, ailing = self._record, self._host.ailing()
        if ailing:
            self._well_since_ms, self._ailed = now_ms, " and ".join(ailing)
        if now_ms - self._well_since_ms >= record.prove_s * 1000:
            record.confirm()
            self.tell()
        elif now_ms - self._booted_ms >= wire.trial_limit_s(record.prove_s) * 1000:
            record.reject("unhealthy " + self._ailed)
            self._restarting = True
            self._host.restart()

    def _stop(self) -> None:
        if self._switch_by_ms is not None:
            self._host.drain(False)
        self._place = self._wanted = self._switch_by_ms = None

    def _abandon(self, reason: str) -> None:
        self._record = BootRecord()  # after a failed write, flash is the authority
        if self.busy:
            self._stop()
            self.tell(self._offer["serial"], reason)

    def tell(self, serial: object = 0, refusal: str = "") -> None:
        """Report the state, or else the refusal of the offer with this serial."""
        if self._restarting:  # the record already speaks of the next boot
            return
        record = self._record
        refused = serial if type(serial) is int else 0
        state, serial, reason = wire.RUNNING, record.serial, record.reason
        if refusal:
            state, serial, reason = wire.REFUSED, refused, refusal
        elif self.busy:
            state = wire.DRAINING if self._place is None else wire.RECEIVING
            serial = self._offer["serial"]
        elif record.trial:
            state = wire.PROVING
        elif record.rejected:
            state = wire.ROLLED_BACK
        status: Message = {
            "state": state,
            "serial": serial,
            "reason": reason[: wire.REASON_MAX],
            "version": self._version,
            "bundle": self._bundle,
            "safe_mode": self._host.safe_mode,
            "mpy": getattr(sys.implementation, "_mpy", 0) & 0xFF,
        }
        if self._wanted:
            status["file"], status["offset"] = self._wanted[:2]
        self._host.send(status)
