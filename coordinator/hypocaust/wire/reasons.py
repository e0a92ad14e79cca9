"""Why an attempt was stopped, handed back or lost: a code for programs, and a text for people.

Decisions read only the code. One that a receiver does not know calls for nothing special.
"""

from typing import NamedTuple

from hypocaust.wire.resources import Lack


class Reason(NamedTuple):
    code: str
    text: str

    def saying(self, text: str) -> "Reason":
        """The same code with a text of its own, cut to what a message may carry."""
        return Reason(self.code, "".join(c if c.isprintable() else " " for c in text[:200]))


NONE = Reason("", "")

# A board's.
CORE_BUSY = Reason("core-busy", "the core was busy")
NOT_NOW = Reason("not-now", "the board takes no work now")
CROWDED_OUT = Reason("crowded-out", "another job filled the board's disk")
FILLED_DISK = Reason("filled-disk", "it filled the board's disk")
UNSUITABLE = Reason("unsuitable-board", "the heater's boards cannot run it")
OUTGROWN = Reason("outgrown", "the board ran out of memory")
BOARD_FAULT = Reason("board-fault", "stopped by the board")
JOB_FAULT = Reason("job-fault", "it cannot be run as it is")
OVER_LIMIT = Reason("over-limit", "it passed a limit")
TIME_LIMIT = Reason("time-limit", "time limit")
NO_HEAT = Reason("no-heat-wanted", "the heater wants no more heat")
PAUSED = Reason("paused-too-long", "paused for too long")
UNPAUSABLE = Reason("unpausable", "its GPU worked on when the heater wanted no more heat")
SHUT_DOWN = Reason("shut-down", "the agent was shut down")
# A site's.
NO_HEATER = Reason("no-heater", "no heater has room for it")
NO_CORE = Reason("no-core", "the heater has no core for it")
NOT_REACHED = Reason("not-reached", "the instances before it took longer than usual")
NO_DISK = Reason("no-disk", "the site's disk has no room for its data")
NO_DATA = Reason("no-data", "its data did not arrive in time")
INPUT_LOST = Reason(
    "input-lost", "one of its inputs is missing or damaged at the coordinator; upload it again"
)
CHECKPOINT_LOST = Reason("checkpoint-lost", "its checkpoint is lost")
FILES_LOST = Reason("files-lost", "its files were lost at the site")
PRE_EMPTED = Reason("pre-empted", "pre-empted by a higher priority")
REJECTED = Reason("rejected", "rejected by the policy")
DRAINED = Reason("drained", "its heater was drained")
HEATER_GONE = Reason("heater-gone", "its heater was removed")
BOARD_SILENT = Reason("board-silent", "its board fell silent")
MISSING = Reason("missing", "its board no longer had it")
# The fleet's.
CANCELLED = Reason("cancelled", "cancelled")
UNWANTED = Reason("unwanted", "no longer wanted")
MOVED = Reason("moved", "moved to a better site")
SOONER = Reason("sooner", "it can start sooner at another site")  # only while it waits
SITE_SILENT = Reason("site-silent", "its site fell silent")
OVER_BUDGET = Reason("over-budget", "its account's budget is spent")
OVER_STORAGE = Reason("over-storage", "its account's storage is full")

_LACKING = {
    "architecture": "the board has another architecture",
    "network": "it needs the network, which this board's operator does not allow",
    "gpus": "the board has too few GPUs",
    "cores": "the board has too few cores",
    "memory": "the board has too little memory",
}


def lacking(lack: Lack) -> Reason:
    return UNSUITABLE.saying(_LACKING[lack])


# A board's refusals that will pass. After any other, the job tries other heaters for a while.
PASSING = (CORE_BUSY.code, NOT_NOW.code, CROWDED_OUT.code)

# An ending may come without a code: from a version 1 spool, or from an agent that follows the
# protocol page and sends or echoes only the text. These texts must therefore never change.
_FIXED = (CORE_BUSY, NOT_NOW, CROWDED_OUT, FILLED_DISK, CHECKPOINT_LOST, REJECTED, OVER_BUDGET)
CODE_OF_TEXT = {reason.text: reason.code for reason in _FIXED}
