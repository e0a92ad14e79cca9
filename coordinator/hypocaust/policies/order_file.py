"""An order with its options as a TOML file: what `learn` writes and `--order FILE.toml` reads."""

from typing import Any

import tomli_w

from hypocaust.base.errors import BadInput
from hypocaust.formats.textfile import read_toml

FORMAT = 1
_KEYS = ("format", "order", "options", "learned")


def is_order_file(name: str) -> bool:
    return name.lower().endswith(".toml")


def resolve_order(name: str, options: dict[str, Any] | None) -> tuple[str, dict[str, Any]]:
    """The order that `name` stands for. `options` go over those of a file."""
    if not is_order_file(name):
        return name, options or {}
    document = read_toml(name)
    version, order, stored = (document.get(key) for key in _KEYS[:3])
    if isinstance(version, int) and version > FORMAT:
        raise BadInput(f"{name}: has format {version}, from a newer release; upgrade Hypocaust")
    if version != FORMAT or not isinstance(order, str) or not isinstance(stored, dict):
        raise BadInput(
            f'{name}: an order file needs format = {FORMAT}, order = "NAME" and a table [options];'
            " `hypocaust learn` writes one"
        )
    for key in document:
        if key not in _KEYS:
            raise BadInput(f"{name}: there is no key {key!r}; an option goes under [options]")
    return order, stored | (options or {})


def order_text(order: str, options: dict[str, Any], learned: dict[str, Any]) -> str:
    """`learned` says where the options came from. Nothing reads it but people."""
    return tomli_w.dumps(dict(zip(_KEYS, (FORMAT, order, options, learned), strict=True)))
