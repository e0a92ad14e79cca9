"""Gives back the heap of code that is seldom needed. Its next import loads it from flash again."""

import sys


def unload(package: str, name: str) -> None:
    package = "hypocaust_firmware." + package
    module = sys.modules.pop(package + "." + name, None)
    if module:
        module.__dict__.clear()  # or one stale word on the stack would keep it all
        delattr(sys.modules[package], name)
