"""The controller: MicroPython firmware that regulates one heater."""

import gc

VERSION = "0.1.0"

# MicroPython never moves an object. Collecting often while code loads packs it into one end of the
# heap, and leaves the rest in one piece for messages and TLS.
if hasattr(gc, "threshold"):
    gc.threshold(2048)
