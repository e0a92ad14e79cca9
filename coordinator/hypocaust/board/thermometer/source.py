"""What every kind of thermometer shares: who is told of a reading, and what becomes of trouble."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from hypocaust.base.errors import BadInput
from hypocaust.board.thermometer.payload import (
    Absent,
    Misconfigured,
    Reading,
    Unit,
    Unusable,
    read_payload,
    shown,
)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Terms:
    """What the owner has said about the thermometer, beside its address."""

    field_name: str = ""
    unit: Unit | None = None
    secret: str = field(default="", repr=False)
    ca: Path | None = None
    poll_s: float = 10


class Thermometer(ABC):
    """`name` holds no secret. `on_reading` is given millidegrees, and their time if it is known."""

    def __init__(self, name: str, terms: Terms) -> None:
        self.name, self.terms = name, terms
        self.on_reading: Callable[[int, float | None], None] = lambda temp_mc, unix_s: None
        self.mark = ""  # of what it last sent, by which a replay is known
        self.problem = ""  # since the last reading
        self.answering = True  # so that silence may mean a steady room
        self.only_changes = False  # it is known beforehand to report nothing else
        self.proven = False  # it has given a reading since we started
        self._field = ""

    @abstractmethod
    async def run(self) -> None:
        """Until cancelled. Raises BadInput if it is set up wrongly and has never worked."""

    def _read(self, text: str, per_k: int = 1) -> Reading:
        terms = self.terms
        reading = read_payload(text, terms.field_name, terms.unit, per_k)
        if self._field and reading.field not in ("", self._field):  # as from a Zigbee bridge
            rival = Absent(
                f"it sends both {shown(self._field)} and {shown(reading.field)}, and only the "
                "first is used; name the room's with --field"
            )
            self._complain(rival)
            raise rival
        self._field = self._field or reading.field
        self.proven, self.problem = True, ""
        return reading

    def _complain(self, trouble: Unusable, aloud: bool = True) -> None:
        """A thermometer that has worked may mend itself, so then nothing ends the heating."""
        text = str(trouble).replace(self.terms.secret, "***") if self.terms.secret else str(trouble)
        if isinstance(trouble, Misconfigured) and not self.proven:
            raise BadInput(f"the thermometer {self.name}: {text}")
        if aloud and not self.problem:
            log.warning("the thermometer %s: %s", self.name, text)
        self.problem = text
