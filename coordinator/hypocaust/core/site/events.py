"""What the site core hears, and what it asks its shell to do."""

from dataclasses import dataclass

from hypocaust.base.timers import Tick, WakeAt
from hypocaust.wire.board import Assignment, BoardReport
from hypocaust.wire.heater import Advice, Pull
from hypocaust.wire.site import Grant, SiteReport
from hypocaust.wire.work import File


@dataclass(slots=True)
class Pulled:
    heater: str
    pull: Pull


@dataclass(slots=True)
class Reported:
    heater: str
    board: int
    report: BoardReport


@dataclass(slots=True)
class Granted:
    grant: Grant
    own: bool = False  # from the site's own queue of local jobs


@dataclass(slots=True)
class Fetched:
    """A Fetch has ended. A broken link is no end: the shell resumes until it is told to Drop."""

    digest: str
    error: str = ""  # such as a full disk, or a file that the fleet does not have
    gone: bool = False  # the error is the file's own, so no site will ever get it
    disk_full: bool = False  # the error is the site's disk's


@dataclass(slots=True)
class Spoiled:
    """A cached file has gone or fails its checksum."""

    digest: str


@dataclass(slots=True)
class Uploaded:
    digest: str
    error: str = ""  # the site no longer has the file


@dataclass(slots=True)
class Removed:
    """A heater's login is revoked: forget it and hand back its work."""

    heater: str


@dataclass(slots=True)
class Linked:
    """The link to the fleet is up again, so it should hear everything now."""


Event = Pulled | Reported | Granted | Fetched | Spoiled | Uploaded | Removed | Linked | Tick


@dataclass(slots=True)
class Assign:
    heater: str
    board: int
    assignment: Assignment


@dataclass(slots=True)
class Advise:
    heater: str
    advice: Advice


@dataclass(slots=True)
class Report:
    report: SiteReport
    own: bool = False  # to the site's own queue


@dataclass(slots=True)
class Fetch:
    file: File
    own: bool = False  # a local job's: the fleet must not hear even its digest


@dataclass(slots=True)
class Drop:
    """Delete a cached file, or give up fetching it."""

    digest: str


@dataclass(slots=True)
class Upload:
    """Copy to the fleet a file that an agent has brought, retrying until it is there."""

    file: File


Instruction = Assign | Advise | Report | Fetch | Drop | Upload | WakeAt
