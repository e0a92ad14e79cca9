"""Messages to bytes and back. Whatever decode() returns is safe to hand to the controller."""

import json

from hypocaust_firmware.wire import strict_json, topics
from hypocaust_firmware.wire.fields import INBOUND, MESSAGE_MAX_BYTES, heard_bounds

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

ID_MAX = 64
PRICES_MAX = 48
_BOUNDS = heard_bounds()
del heard_bounds  # it would keep the whole table of fields in the heap


def encode(message: object) -> bytes:
    return json.dumps(message, separators=(",", ":")).encode()


def decode(leaf: str, payload: bytes) -> "dict[str, Any]":
    """Return the known fields of a message that arrived on this leaf, or raise ValueError."""
    if len(payload) > MESSAGE_MAX_BYTES:
        raise ValueError("the message is too long")
    fields = strict_json.loads(payload)
    if not isinstance(fields, dict):
        raise ValueError("the message is not an object")
    required, optional = INBOUND[leaf]
    message: dict[str, Any] = {}
    for name in required + optional:
        value = fields.get(name)
        if value is not None or name in required:
            _require(name, _in_bounds(name, value))
            message[name] = value
    if leaf == topics.SET:
        message["id"] = patch_id = fields.get("id")
        _require("id", isinstance(patch_id, str) and len(patch_id) <= ID_MAX)
        message["changes"] = fields.get("changes")
        _require("changes", isinstance(message["changes"], dict))
    elif leaf == topics.TARIFF:
        message["prices"] = prices = fields.get("prices")
        _require(
            "prices",
            isinstance(prices, list)
            and len(prices) <= PRICES_MAX
            and all(_in_bounds("price", price) for price in prices),
        )
    return message


def _in_bounds(name: str, value: object) -> bool:
    return type(value) is int and _BOUNDS[name][0] <= value <= _BOUNDS[name][1]


def _require(name: str, valid: bool) -> None:
    if not valid:
        raise ValueError(name + " is missing or out of bounds")
