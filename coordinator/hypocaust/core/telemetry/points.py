"""Line protocol. Every number is a float, so no field ever changes its type."""

import math
from collections.abc import Mapping

Fields = Mapping[str, float | str | None]

_CONTROLS = dict.fromkeys([*range(0x20), 0x7F, *range(0xD800, 0xE000)], "\ufffd")
# Line protocol cannot say every run of backslashes in a tag, so a look-alike stands in for them.
_TAG = _CONTROLS | str.maketrans({",": r"\,", "=": r"\=", " ": r"\ ", "\\": "\uff3c"})
_STRING = _CONTROLS | str.maketrans({'"': r"\"", "\\": r"\\"})


def series(measurement: str, **tags: str) -> str:
    pairs = (f",{key}={value.translate(_TAG) or '-'}" for key, value in sorted(tags.items()))
    return measurement + "".join(pairs)


def line(series: str, fields: Fields, at_ms: int) -> str:
    """A field that is None or not finite is left out. One at least must remain."""
    pairs = [
        f'{name}="{value.translate(_STRING)}"' if isinstance(value, str) else f"{name}={value:.12g}"
        for name, value in fields.items()
        if value is not None and (isinstance(value, str) or math.isfinite(value))
    ]
    return f"{series} {','.join(pairs)} {at_ms}"
