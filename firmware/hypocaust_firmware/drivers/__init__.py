"""Pins, buses, the clock and the file system: the only code that touches the hardware."""
