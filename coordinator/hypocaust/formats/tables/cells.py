"""Text on its way into a CSV file."""

import re

_PLAIN_NUMBER = re.compile(r"-?\d+(\.\d+)?([eE][-+]?\d+)?")
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f]")
# A spreadsheet set to another separator starts a cell after a semicolon too, quoted or not.
_FORMULA_START = re.compile(r'(^|[;,])(?=[\s"]*[-=+@\uff1d\uff0b\uff0d\uff20])')


def safe_cell(value: object) -> str:
    """The value as text that no spreadsheet takes for a formula. Numbers stay numbers."""
    text = "" if value is None else str(value)
    if _PLAIN_NUMBER.fullmatch(text):
        return text
    return _FORMULA_START.sub(r"\1'", _CONTROLS.sub(" ", text))
