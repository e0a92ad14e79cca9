"""The rig: the shipped firmware on MicroPython, with its pins wired to the plant."""
