"""The decisions. Nothing here does I/O or reads a clock, so every driver runs the same code."""
