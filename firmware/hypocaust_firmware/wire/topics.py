"""Topic names. A device's identity is its topic, so names are restricted to safe characters."""

ROOT = "hypocaust/v1/"
NAME_MAX = 32
_NAME_CHARACTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"

# Leaves under a heater that its controller publishes.
PULL = "pull"
THROTTLE = "throttle"
SETTINGS = "settings"
ONLINE = "online"
UPDATE_STATUS = "update-status"

# Leaves that it subscribes to. LOAD sits under a board.
SET = "set"
ADVICE = "advice"
TARIFF = "tariff"
OUTLOOK = "outlook"
PROBE = "probe"
UPDATE = "update"
LOAD = "load"


def is_name(text: object) -> bool:
    """Whether text can name a heater or a site."""
    return (
        isinstance(text, str)
        and 0 < len(text) <= NAME_MAX
        and text[:1] not in "_-"
        and not text.strip(_NAME_CHARACTERS)  # a loop would leave each letter in a chip's heap
    )


def heater_topic(heater: str, leaf: str) -> str:
    return ROOT + "heater/" + heater + "/" + leaf


def board_topic(heater: str, board: int | str, leaf: str) -> str:
    return heater_topic(heater, "board/" + str(board) + "/" + leaf)
