"""Messages of a firmware update, and how `rollout` exchanges them through the coordinator."""

from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import Field

from hypocaust_firmware.wire.update import REASON_MAX

_Text = Annotated[str, Field(max_length=REASON_MAX)]


@dataclass(frozen=True, slots=True)
class Status:
    """What a controller says on `update-status`."""

    state: _Text
    serial: int = 0
    version: _Text = ""
    bundle: _Text = ""
    reason: _Text = ""
    safe_mode: bool = False
    mpy: int = 0
    file: _Text = ""
    offset: Annotated[int, Field(ge=0)] = 0


@dataclass(frozen=True, slots=True)
class Send:
    heater: str
    message: dict[str, Any]


@dataclass(frozen=True, slots=True)
class Heard:
    number: int
    heater: str
    status: Status


@dataclass(frozen=True, slots=True)
class Exchange:
    send: list[Send]
    after: int | None = None  # the `count` of the previous answer


@dataclass(frozen=True, slots=True)
class News:
    count: int
    heard: list[Heard]
