"""The topics beyond a controller's own, and the reading of any topic."""

from typing import NamedTuple

from hypocaust_firmware.wire.fields import BOARDS_MAX
from hypocaust_firmware.wire.topics import ROOT, is_name

# Under a board.
ASSIGN = "assign"
REPORT = "report"
EQUIPMENT = "equipment"  # of a board, as a site passes it on
OUTPUT = "output"

# Under a site, on the fleet's broker. A site also publishes REPORT and OUTPUT.
GRANT = "grant"


class Address(NamedTuple):
    kind: str  # "heater" or "site"
    name: str
    board: int | None
    leaf: str


def site_topic(site: str, leaf: str) -> str:
    return f"{ROOT}site/{site}/{leaf}"


def parse(topic: str) -> Address | None:
    """Say whom a topic belongs to, or None if it is not one of ours."""
    if not topic.startswith(ROOT):
        return None
    match topic[len(ROOT) :].split("/", 2):
        case [("heater" | "site") as kind, name, leaf] if is_name(name):
            if kind == "site" or not leaf.startswith("board/"):
                return Address(kind, name, None, leaf)
            number, _, leaf = leaf.removeprefix("board/").partition("/")
            if number in _BOARD_NUMBERS:
                return Address(kind, name, int(number), leaf)
    return None


_BOARD_NUMBERS = frozenset(str(board) for board in range(BOARDS_MAX))
