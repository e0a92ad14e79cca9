"""The firmware's controller, hosted on Linux: for the demo's homes, and for a PC that heats."""
