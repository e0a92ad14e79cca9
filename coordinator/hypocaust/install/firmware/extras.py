"""The tools of the `flash` extra, which a coordinator that flashes nothing can do without."""

import importlib
from typing import Any

from hypocaust.base.errors import Failure


def needed(module: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError:
        raise Failure(
            f"{module.partition('.')[0]} is not installed; install hypocaust[flash], "
            "which brings the tools for controllers"
        ) from None
