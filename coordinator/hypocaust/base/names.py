"""The order in which people expect names: tank-3 before tank-29."""

import re
from functools import lru_cache


@lru_cache(maxsize=2**18)
def natural(name: str) -> str:
    """A sort key. No two names share one, so it can also place a cursor."""
    return re.sub(r"[0-9]+", lambda digits: digits[0].zfill(20), name.lower()) + " " + name
