"""Flashed as /main.py, which MicroPython runs at power-on. No update replaces it or the loader."""

import sys

sys.path.insert(0, "rescue")

from hypocaust_firmware.boot import loader

loader.run()
